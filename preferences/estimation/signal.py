"""The test of whether ratings follow the gaps at all.

Nobody knows beforehand which weights people hold, or how they add gaps up. So the test takes a few
hundred candidates for a tuple's unfairness, and averages the evidence that ratings fall with each.
Its p-value compares that average with what pure noise gives on the same tuples. With few tuples
this has far more power than an F test, which spends its level on weights that nobody could hold.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from preferences.estimation.forms import GapForms, spread_weights
from preferences.estimation.regression import Regression, TupleResponse

LEVEL = 0.05
DOUBTFUL = 0.005
REVERSED = 0.002  # the one-sided p-value at which ratings are taken to rise with the gaps
BEYOND_DOUBT = 1e-4
ROOM_FOR_CURVE = 30  # tuples from which the test allows for a curved response to the covariates
ABSOLUTE_PRIOR = 0.7  # the rest is shared by the one-sided and net forms
SHRINKAGE = 0.93  # g / (1 + g) of a g-prior, tuned to effects of three or four standard errors
NOISE_DRAWS = 3000


@dataclass(frozen=True)
class SignalTest:
    p_value: float
    reversed_scale: bool = False


def find_signal(
    response: TupleResponse, forms: GapForms, covariates: np.ndarray, remedies: np.ndarray
) -> SignalTest:
    """Test whether tuples with larger gaps were rated lower, all else equal.

    `response` must come from a fit that knew nothing of the gaps.
    """
    base = np.column_stack([covariates, remedies])
    if len(response.rated) >= ROOM_FOR_CURVE:
        base = np.column_stack([base, covariates**2])
    variance = response.tuple_variance(np.column_stack([base, forms.sizes]))
    regression = Regression(response, base, variance)
    by_mean_gap = regression.t_test(forms.sizes.mean(axis=1))
    if by_mean_gap < BEYOND_DOUBT**2:
        return SignalTest(by_mean_gap / BEYOND_DOUBT)
    if regression.df < 2 or regression.unexplained <= 0:
        return SignalTest(1.0)

    absolute, others = _candidates(forms, regression.rated)
    direction, candidates, lengths = regression.directions(np.hstack([absolute, *others]))
    correlations = direction @ candidates
    # Where tuples trade one gap for another, ratings can rise with the mean gap and be sound.
    if 1 - by_mean_gap < REVERSED and -correlations.min() > correlations.max():
        return SignalTest(1.0, reversed_scale=True)
    prior = _prior(lengths, absolute.shape[1], forms.sizes.shape[1])
    return SignalTest(_p_value(correlations, candidates, prior, regression.df))


def _candidates(forms: GapForms, tuples: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return unfairness (tuples, candidates) under many weights: absolute, then in other forms."""

    def weighed(columns: np.ndarray) -> np.ndarray:
        return columns[tuples] @ spread_weights((False,) * columns.shape[1]).T

    others = []
    if forms.two_sided.any():
        others += [weighed(forms.one_sided(only).columns)[:, :32] for only in (1, -1, 0)]
    if forms.can_cancel:
        net = np.abs(forms.signed[tuples] @ spread_weights(tuple(forms.mirrored)).T)
        others += [net[:, ::2], net[:, 1::2] ** 2]
    return weighed(forms.sizes), others


def _prior(lengths: np.ndarray, absolute: int, sets: int) -> np.ndarray:
    """Share belief among the candidates, of which the first are in the absolute form.

    Those get theirs in three equal parts: on equal weights, which come first; evenly over the
    weights; and evenly over directions, because where tuples trade one gap for another, a narrow
    band of weights covers most of the directions that ratings could take.
    """
    by_direction = lengths[:absolute] ** -sets + 1e-300
    prior = np.full(len(lengths), (1 - ABSOLUTE_PRIOR) / max(len(lengths) - absolute, 1))
    prior[:absolute] = ABSOLUTE_PRIOR * (1 / absolute + by_direction / by_direction.sum()) / 3
    prior[0] += ABSOLUTE_PRIOR / 3
    return prior


def _p_value(correlations: np.ndarray, candidates: np.ndarray, prior: np.ndarray, df: int) -> float:
    """The candidates are unit vectors in `df` dimensions, where noise points any way alike."""
    best = min(correlations.max(), 1 - 1e-12)
    bonferroni = len(prior) * stdtr(df - 1, -best * np.sqrt((df - 1) / (1 - best**2)))
    if bonferroni < BEYOND_DOUBT:
        return float(bonferroni)

    def evidence(correlations: np.ndarray) -> np.ndarray:
        return np.exp(-df / 2 * np.log1p(-SHRINKAGE * np.maximum(correlations, 0) ** 2)) @ prior

    # Noise matters only within the candidates' span, and through its length outside it.
    _, sizes, axes = np.linalg.svd(candidates, full_matrices=False)
    loadings = (sizes[:, None] * axes)[:df]
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((NOISE_DRAWS, len(loadings)))
    outside = 2 * rng.standard_gamma((df - len(loadings)) / 2, NOISE_DRAWS)
    noise /= np.sqrt((noise**2).sum(axis=1) + outside)[:, None]
    by_chance = evidence(noise.astype(np.float32) @ loadings.astype(np.float32))
    return float((1 + (by_chance >= evidence(correlations)).sum()) / (1 + NOISE_DRAWS))
