"""Greedy A-optimal choice of tuples."""

from collections.abc import Iterable

import numpy as np

from survey.design.separability import find_separability, gap_sizes

PRIOR_VARIANCE = 100.0  # keeps the variances finite until there are more tuples than weights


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
    variances = [_WeightVariance(attribute_gaps, covariates) for attribute_gaps in gaps]
    uses = np.zeros(len(case))
    chosen = np.empty(count, int)
    for step in range(count):
        gain = preference * np.sum([variance.gains() for variance in variances], axis=0)
        chosen[step] = best = np.argmax(np.where(uses == uses.min(), gain, -1.0))
        uses[case == case[best]] += 1
        uses[best] = np.inf
        for variance in variances:
            variance.add(best)
    return chosen


class _WeightVariance:
    """One attribute's regression covariance V, kept as V x for every candidate x."""

    def __init__(self, gaps: np.ndarray, covariates: np.ndarray) -> None:
        sizes = find_separability(gaps).merge(gap_sizes(gaps))
        self.weights = sizes.shape[1]
        self.design = np.vstack([sizes.T, covariates.T, np.ones(len(gaps))])
        self.projected = PRIOR_VARIANCE * self.design
        self.leverage = (self.projected * self.design).sum(axis=0)

    def gains(self) -> np.ndarray:
        slopes = self.projected[: self.weights]
        squares = np.einsum("wc,wc->c", slopes, slopes)
        if self.weights > 1:
            # Weights are shares, so an error common to all slopes cancels.
            squares -= slopes.sum(axis=0) ** 2 / self.weights
        return np.maximum(squares, 0) / (1 + self.leverage)

    def add(self, candidate: int) -> None:
        """Apply the Sherman-Morrison update for one more tuple."""
        direction = self.projected[:, candidate] / np.sqrt(1 + self.leverage[candidate])
        overlap = direction @ self.design
        self.projected -= direction[:, None] * overlap
        self.leverage -= overlap**2
