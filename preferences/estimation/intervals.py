"""Weights as shares of the slopes, with intervals that carry both kinds of sampling error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from preferences.estimation.forms import GapDesign
from preferences.estimation.newton import positive_definite
from preferences.estimation.ordinal import OrdinalFit


@dataclass(frozen=True)
class Shares:
    """A weight for each set of notions, with its 95% interval."""

    weight: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Uncertainty:
    """First-order errors of the weights, for combining and comparing them."""

    influence: np.ndarray  # (participants, sets): how far each person moves the weights
    participant_variance: np.ndarray  # (sets,)
    tuple_variance: np.ndarray  # (sets,)
    tuple_sd: float  # of the tuples' own effects, in logits
    df: int


def estimate_shares(fit: OrdinalFit, gaps: GapDesign) -> tuple[Shares, Uncertainty]:
    """Return the weights of a fit whose first columns are those of `gaps`.

    The participants' error is a sandwich clustered on them, never below the model's own. The
    tuples' error is what effects of their estimated variance would do to the slopes.
    """
    columns = fit.likelihood.first_slope + np.arange(len(gaps.owner))
    totals = gaps.totals
    inverse = np.linalg.inv(fit.optimum.information)
    scores = fit.residuals.scores
    influence = (scores - scores.mean(axis=0)) @ (inverse[:, columns] @ totals.T)
    people = len(influence)
    from_people = _at_least(
        influence.T @ influence * people / max(people - len(totals), people / 2),
        totals @ inverse[np.ix_(columns, columns)] @ totals.T,
    )

    response = fit.response
    tuple_variance = response.sample().tuple_variance(fit.design)
    design = np.column_stack([fit.design, np.ones(len(fit.design))])[response.rated]
    bread = np.linalg.inv(positive_definite((design.T * response.precision) @ design))
    exposure = design @ (bread[:, : len(gaps.owner)] @ totals.T) * response.precision[:, None]
    from_tuples = tuple_variance * (exposure.T * response.shared) @ exposure

    slopes = totals @ fit.parameters[columns]
    weight = slopes / slopes.sum()
    df = min(len(design) - design.shape[1], people - 1)
    # Without the bounds the interval keeps its level even for a weight of 0 or 1. With them it is
    # sure to hold the estimate. Take both.
    centres = np.stack([slopes, totals @ fit.optimum.unconstrained[columns]])
    low, high = _fieller(centres, from_people + from_tuples, df)
    if len(weight) == 1:
        low = high = np.ones((1, 1))
    to_weights = (np.eye(len(weight)) - weight[:, None]) / slopes.sum()
    return Shares(weight, low.min(axis=0), high.max(axis=0)), Uncertainty(
        influence=influence @ to_weights.T,
        participant_variance=(to_weights @ from_people @ to_weights.T).diagonal(),
        tuple_variance=(to_weights @ from_tuples @ to_weights.T).diagonal(),
        tuple_sd=float(np.sqrt(tuple_variance)),
        df=df,
    )


def symmetric_shares(weight: np.ndarray, variance: np.ndarray, df: int) -> Shares:
    """Return t intervals, cut off at 0 and 1."""
    reach = stdtrit(df, 0.975) * np.sqrt(np.maximum(variance, 0)) if df > 0 else np.inf
    return Shares(weight, np.maximum(weight - reach, 0), np.minimum(weight + reach, 1))


def _fieller(centres: np.ndarray, covariance: np.ndarray, df: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest share r in [0, 1] at which slope - r * sum(slopes) passes for
    zero, for each slope in each row of `centres`."""
    if df < 1:
        return np.zeros_like(centres), np.ones_like(centres)
    critical = stdtrit(df, 0.975) ** 2
    total = centres.sum(axis=1, keepdims=True)
    # The shares that pass are those with a r^2 - 2 b r + c <= 0.
    a = total**2 - critical * covariance.sum()
    b = centres * total - critical * covariance.sum(axis=1)
    c = centres**2 - critical * covariance.diagonal()
    with np.errstate(invalid="ignore", divide="ignore"):
        roots = (b + np.array([-1, 1])[:, None, None] * np.sqrt(b**2 - a * c)) / a
    ends = np.stack([np.where(c <= 0, 0.0, np.nan), np.where(a - 2 * b + c <= 0, 1.0, np.nan)])
    passing = np.concatenate([np.where((roots >= 0) & (roots <= 1), roots, np.nan), ends])
    nearest = np.clip(centres[0] / total[0], 0, 1)
    return np.fmin(np.fmin.reduce(passing), nearest), np.fmax(np.fmax.reduce(passing), nearest)


def _at_least(covariance: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Raise `covariance` to `floor` in each direction in which it is smaller."""
    root = np.linalg.cholesky(positive_definite(floor))
    inverse = np.linalg.inv(root)
    values, vectors = np.linalg.eigh(inverse @ covariance @ inverse.T)
    axes = root @ vectors
    return (axes * np.maximum(values, 1)) @ axes.T
