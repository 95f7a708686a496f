"""Projected Newton ascent, for parameters of which some must not be negative."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MOST_STEPS = 100
LONGEST_STEP = 6.0
# Twice the log-likelihood still to be gained: the estimate is within 0.03 standard errors, and
# takes one more step from there.
TOLERANCE = 1e-3

# Returns the value, the gradient, and minus the Hessian.
Objective = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Optimum:
    parameters: np.ndarray
    unconstrained: np.ndarray  # where one more step would go, were there no bounds
    information: np.ndarray  # minus the Hessian, made positive definite
    converged: bool


def maximise(objective: Objective, start: np.ndarray, bounded: np.ndarray) -> Optimum:
    """Climb from `start`, keeping the parameters in the mask `bounded` at or above zero."""
    point = start
    value, gradient, curvature = objective(point)
    for _ in range(MOST_STEPS):
        information = positive_definite(curvature)
        # The Newton step, projected on the bounds in the Hessian's own metric.
        target = solve_bounded(information, information @ point + gradient, bounded)
        step = target - point
        promised = gradient @ step
        unconstrained = point + np.linalg.solve(information, gradient)
        if promised < TOLERANCE:
            near = np.abs(step).max() < 0.5  # a flat direction can promise little and go far
            return Optimum(target if near else point, unconstrained, information, True)
        length = min(1.0, LONGEST_STEP / np.abs(step).max())
        while (trial := objective(point + length * step))[0] < value + 1e-4 * length * promised:
            length /= 3
            if length < 1e-8:
                return Optimum(point, unconstrained, information, False)
        point = point + length * step
        value, gradient, curvature = trial
    return Optimum(point, unconstrained, information, False)


def positive_definite(matrix: np.ndarray) -> np.ndarray:
    """Turn any wrong-way curvature round, as a mixture's likelihood is not concave everywhere."""
    scale = np.sqrt(np.maximum(np.abs(matrix.diagonal()), 1e-8))
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    vectors = vectors * scale[:, None]
    return (vectors * np.maximum(np.abs(values), 1e-9)) @ vectors.T


def solve_bounded(gram: np.ndarray, target: np.ndarray, bounded: np.ndarray) -> np.ndarray:
    """Minimise x.gram.x / 2 - target.x with x[bounded] >= 0, for a positive definite `gram`.

    This is block principal pivoting: swap every variable that is on the wrong side, and fall back
    to one at a time (which cannot cycle) if that stops helping.
    """
    free = np.ones(len(target), bool)
    fewest = len(target) + 1
    for _ in range(20 * len(target)):
        solution = np.zeros(len(target))
        solution[free] = np.linalg.solve(gram[free][:, free], target[free])
        slack = gram @ solution - target
        wrong = np.flatnonzero(bounded & np.where(free, solution < 0, slack < -1e-10))
        if not len(wrong):
            break
        free[wrong if len(wrong) < fewest else wrong[-1]] ^= True
        fewest = min(fewest, len(wrong))
    return np.where(bounded, np.maximum(solution, 0), solution)
