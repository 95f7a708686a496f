"""The ways in which gaps may add up in a rater's mind, as columns of a design matrix."""

import functools
from dataclasses import dataclass

import numpy as np

from preferences.estimation.documents import Form
from preferences.estimation.regression import Regression
from survey.design.separability import Separability, gap_sizes

FEWEST_OF_A_SIGN = 3  # tuples, for a gap's two directions to get a weight each
NET_STARTS = 128


@dataclass(frozen=True)
class GapDesign:
    """Columns whose slopes are not negative, and add up to the weights of the sets of notions."""

    form: Form
    columns: np.ndarray  # (tuples, columns)
    owner: np.ndarray  # (columns,) the set that each belongs to
    direction: np.ndarray  # (columns,) +1 or -1 for a column that counts gaps of one sign, else 0
    flips: np.ndarray | None = None  # net form: (columns,) -1 where a mirrored set counts reversed

    @property
    def totals(self) -> np.ndarray:
        """The matrix (sets, columns) that sums slopes by set."""
        return np.eye(self.owner.max() + 1)[:, self.owner]

    def unfairness(self, forms: "GapForms", slopes: np.ndarray) -> np.ndarray:
        """Weigh the gaps of any tuples in this form."""
        if self.flips is not None:
            return np.abs(forms.signed @ (self.flips * slopes))
        one_way = np.maximum(self.direction * forms.signed[:, self.owner], 0)
        return np.where(self.direction == 0, forms.sizes[:, self.owner], one_way) @ slopes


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
        for owner, signed in enumerate(self.signed.T):
            if not self.two_sided[owner]:
                parts.append((self.sizes[:, owner], owner, 0))
                continue
            signs = (only,) if only and not self.mirrored[owner] else (1, -1)
            parts += [(np.maximum(sign * signed, 0), owner, sign) for sign in signs]
        columns, owners, directions = zip(*parts, strict=True)
        return GapDesign(
            "one-sided", np.column_stack(columns), np.array(owners), np.array(directions)
        )

    def net(self, regression: Regression) -> GapDesign:
        """Find the w at which abs(w . gaps) fits best, and return the form made linear there.

        Once each tuple's sign of w . gaps is known the form is linear, so signs and slopes are
        solved in turn, from the best few of many directions.
        """
        directions = _directions(tuple(self.mirrored))
        batches = np.array_split(directions, 1 + len(self.signed) // 10_000)
        promise = np.concatenate(
            [regression.explained_by_each(np.abs(self.signed @ batch.T)) for batch in batches]
        )
        best, most = directions[0], -1.0
        for slopes in directions[np.argsort(-promise)[:3]]:
            for _ in range(8):
                signs = np.sign(self.signed @ slopes)
                slopes, _ = regression.fit(signs[:, None] * self.signed, ~self.mirrored)
                net = self.signed @ slopes
                explained = regression.explained_by_each(np.abs(net)[:, None])[0]
                if explained > most:
                    best, most = slopes, explained
                if np.array_equal(np.sign(net), signs):
                    break
        flips = np.where(best < 0, -1, 1)
        columns = np.sign(self.signed @ best)[:, None] * self.signed * flips
        return GapDesign("net", columns, np.arange(len(best)), np.zeros(len(best), int), flips)


@functools.cache
def _directions(mirrored: tuple[bool, ...]) -> np.ndarray:
    """A fixed spread of weights over the simplex, of either sign for mirrored sets."""
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(len(mirrored)), NET_STARTS)
    return weights * np.where(mirrored, rng.choice([-1, 1], weights.shape), 1)
