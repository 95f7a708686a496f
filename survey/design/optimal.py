"""Greedy A-optimal choice of tuples."""

from collections.abc import Iterable, Iterator

import numpy as np

from survey.design.separability import find_separability, gap_sizes

PRIOR_VARIANCE = 100.0  # keeps the variances finite until there are more tuples than weights
NET_SLOPE = 4.5  # how steeply ratings are taken to fall with the square of a net gap


def choose_informative(
    gaps: Iterable[np.ndarray],
    covariates: np.ndarray,
    *,
    case: np.ndarray,
    preference: np.ndarray,
    count: int,
) -> np.ndarray:
    """Pick `count` candidates, each the one that most lowers the weights' summed variance.

    `gaps` holds a (candidates, notions) array for each attribute. The intercept and `covariates`
    are estimated alongside the weights, as the fit will do. Each candidate's gain is scaled by its
    `preference`. No case is used again until all have been.
    """
    variances = [_WeightVariance(slopes, covariates) for own in gaps for slopes in _readings(own)]
    uses = np.zeros(len(case))
    chosen = np.empty(count, int)
    for step in range(count):
        gain = preference * sum(variance.gains() for variance in variances)
        chosen[step] = best = int(np.where(uses == uses.min(), gain, -1.0).argmax())
        uses[case == case[best]] += 1
        uses[best] = np.inf
        for variance in variances:
            variance.add(best)
    return chosen


def _readings(gaps: np.ndarray) -> Iterator[np.ndarray]:
    """Yield how a rating moves with each weight, (candidates, weights), for each kind of rater.

    Most add up the gaps' sizes. Those who let gaps cancel, as SAFF's do, show their weights only
    where the net gap is large, so a pool needs such tuples too.
    """
    separability = find_separability(gaps)
    yield separability.merge(gap_sizes(gaps))
    if (gaps < 0).any():
        signed = np.nan_to_num(gaps)
        net = signed.mean(axis=1, keepdims=True)
        yield NET_SLOPE * net * signed[:, [first for first, *_ in separability.sets]]


class _WeightVariance:
    """One regression's covariance V, kept as V x for every candidate x."""

    def __init__(self, slopes: np.ndarray, covariates: np.ndarray) -> None:
        self.weights = slopes.shape[1]
        self.design = np.vstack([slopes.T, covariates.T, np.ones(len(slopes))], dtype=np.float32)
        self.design = np.ascontiguousarray(self.design)
        self.projected = PRIOR_VARIANCE * self.design
        self.leverage = (self.projected * self.design).sum(axis=0)

    def gains(self) -> np.ndarray:
        slopes = self.projected[: self.weights]
        squares = np.einsum("wc,wc->c", slopes, slopes)
        if self.weights > 1:
            # Weights are shares, so part of an error common to all slopes cancels. This is the
            # mean part, over all weights that people could hold.
            squares -= slopes.sum(axis=0) ** 2 * (2 / self.weights / (self.weights + 1))
        return np.maximum(squares, 0) / (1 + self.leverage)

    def add(self, candidate: int) -> None:
        """Apply the Sherman-Morrison update for one more tuple."""
        direction = self.projected[:, candidate] / np.sqrt(1 + self.leverage[candidate])
        overlap = direction @ self.design
        self.projected -= direction[:, None] * overlap
        self.leverage -= overlap**2
