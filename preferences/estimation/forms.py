"""The ways in which gaps may add up in a rater's mind, as columns of a design matrix."""

import functools
from dataclasses import dataclass

import numpy as np

from preferences.estimation.documents import Form
from preferences.estimation.regression import Regression
from survey.design.separability import Separability, gap_sizes

FEWEST_OF_A_SIGN = 3  # tuples, for a gap's two directions to get a weight each
SPREAD = 128  # weights tried, where the best must be searched for


@dataclass(frozen=True)
class GapDesign:
    """Columns whose slopes are not negative, and add up to the weights of the sets of notions."""

    form: Form
    columns: np.ndarray  # (tuples, columns)
    owner: np.ndarray  # (columns,) the set that each belongs to
    direction: np.ndarray  # (columns,) +1 or -1 for a column that counts gaps of one sign, else 0
    flips: np.ndarray | None = None  # net form: (columns,) -1 where a mirrored set counts reversed
    power: int = 1  # net form

    @property
    def totals(self) -> np.ndarray:
        """The matrix (sets, columns) that sums slopes by set."""
        return np.eye(self.owner.max() + 1)[:, self.owner]

    def unfairness(self, forms: "GapForms", slopes: np.ndarray) -> np.ndarray:
        """Weigh the gaps of any tuples in this form."""
        if self.flips is not None:
            net = forms.signed @ (self.flips * slopes) / slopes.sum()
            return slopes.sum() * np.abs(net) ** self.power
        return forms.by_direction(self.owner, self.direction) @ slopes


class GapForms:
    """One question's gaps, with a column for each set of notions that cannot be told apart.

    With `like`, notions are oriented as in those forms, so that slopes carry over.
    """

    def __init__(
        self, gaps: np.ndarray, separability: Separability, like: "GapForms | None" = None
    ) -> None:
        self.sizes = separability.merge(gap_sizes(gaps))
        self.undefined = separability.merge(np.isnan(gaps))
        signed = np.nan_to_num(gaps)
        self.orientation: np.ndarray = like.orientation if like else np.ones(gaps.shape[1])
        for first, *rest in () if like else separability.sets:
            self.orientation[rest] = np.where(signed[:, first] @ signed[:, rest] < 0, -1, 1)
        self.signed = separability.merge(signed * self.orientation)
        # A mirrored set has notions of opposite sign, as EO and OMR are: either sign can be minded.
        self.mirrored = separability.merge(self.orientation[None])[0] < 1
        fewer = np.minimum((self.signed > 0).sum(axis=0), (self.signed < 0).sum(axis=0))
        self.two_sided = fewer >= FEWEST_OF_A_SIGN
        self.can_cancel = bool(((self.signed > 0).any(1) & (self.signed < 0).any(1)).any())

    def absolute(self) -> GapDesign:
        sets = self.sizes.shape[1]
        return GapDesign("absolute", self.sizes, np.arange(sets), np.zeros(sets, int))

    def one_sided(self, only: int = 0) -> GapDesign:
        """Give each sign of a gap its own column, or keep `only` the sign +1 or -1."""
        parts = []
        for owner, mirrored in enumerate(self.mirrored):
            signs = (only,) if only and not mirrored else (1, -1)
            parts += [(owner, sign) for sign in (signs if self.two_sided[owner] else (0,))]
        owners, directions = np.array(parts).T
        return GapDesign("one-sided", self.by_direction(owners, directions), owners, directions)

    def by_direction(self, owners: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return the sizes of those sets' gaps that have the given signs; 0 takes either sign."""
        columns = self.signed[:, owners]
        columns *= directions
        columns[:, directions == 0] = self.sizes[:, owners[directions == 0]]
        return np.maximum(columns, 0, out=columns)

    def net(self, regression: Regression, power: int = 1) -> GapDesign:
        """Find the weights at which abs(weights . gaps) ** power fits best, and return the form
        made linear about them.

        Power 2 suits raters who shrug off a small net gap, as those of SAFF's model do. The search
        is by Gauss-Newton steps, from the best few of many directions.
        """
        directions, signed = spread_weights(tuple(self.mirrored)), self.signed[regression.rated]

        def explained(weights: np.ndarray) -> np.ndarray:
            return regression.explained_by_each(np.abs(signed @ weights.T) ** power)

        promise = explained(directions)
        best, most = directions[0], -1.0
        for start in np.argsort(-promise)[:2]:
            weights, value = directions[start], promise[start]
            for _ in range(8):
                design = _net_about(signed, weights, power)
                slopes = regression.fit(design.columns, ~self.mirrored)[0] * design.flips
                if not slopes.any():
                    break
                trials = weights + np.outer([1, 0.4], slopes / np.abs(slopes).sum() - weights)
                values = explained(trials)
                if values.max() <= value * (1 + 1e-4):
                    break
                weights, value = trials[values.argmax()], values.max()
                weights = weights / np.abs(weights).sum()
            if value > most:
                best, most = weights, value
        return _net_about(self.signed, best, power)


def _net_about(signed: np.ndarray, weights: np.ndarray, power: int) -> GapDesign:
    flips, net = np.where(weights < 0, -1, 1), (signed @ weights)[:, None]
    tangent = power * np.sign(net) * signed * flips - (power - 1) * np.abs(net)
    owner = np.arange(len(weights))
    columns = np.abs(net) ** (power - 1) * tangent
    return GapDesign("net", columns, owner, np.zeros_like(owner), flips, power)


@functools.cache
def spread_weights(mirrored: tuple[bool, ...]) -> np.ndarray:
    """Equal weights, then a fixed spread over the simplex, of either sign for mirrored sets."""
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(len(mirrored), 0.8), SPREAD)
    weights[0] = 1 / len(mirrored)
    return weights * np.where(mirrored, rng.choice([-1, 1], weights.shape), 1)
