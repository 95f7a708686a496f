"""Weighted least squares on tuples, where every test of the gaps is made.

Raters react to things in a tuple that no gap captures, so the unit that was sampled is the tuple:
a million ratings of twelve tuples are twelve observations.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from preferences.estimation.newton import solve_bounded

DEPENDENT = 1e-6  # a column with less of its variance left than this adds nothing
SAMPLE_TUPLES = 20_000  # an effect that this many cannot show is too faint to matter


@dataclass(frozen=True)
class TupleResponse:
    """How unfair each rated tuple was found, in logits, and how precisely."""

    rated: np.ndarray  # positions among the question's tuples
    value: np.ndarray
    precision: np.ndarray  # one over the variance that the raters' noise gives
    shared: np.ndarray  # 1 - 1 / raters: a lone rater's tuple effect passes for noise
    noise: float  # the weighted sum of squares to expect of that noise

    def tuple_variance(self, design: np.ndarray) -> float:
        """Estimate, by moments, the variance of what tuples do beyond the columns of `design`."""
        fit = Regression(self, design, 0.0)
        exposure = self.precision @ self.shared * fit.df / len(self.value)
        excess = fit.unexplained - self.noise * fit.df / len(self.value)
        return max(excess / exposure, 0.0) if exposure > 1e-6 else 0.0

    def sample(self) -> "TupleResponse":
        """Keep as many tuples as a search among weights needs. Their order is random."""
        arrays = ("rated", "value", "precision", "shared")
        kept = {name: getattr(self, name)[:SAMPLE_TUPLES] for name in arrays}
        return replace(self, **kept, noise=self.noise * min(SAMPLE_TUPLES / len(self.value), 1))


class Regression:
    """A response with an intercept and the `base` columns regressed out.

    Columns may have a row for each of the question's tuples, or for the `rated` ones alone.
    """

    def __init__(self, response: TupleResponse, base: np.ndarray, tuple_variance: float) -> None:
        self.rated = response.rated
        variance = 1 / response.precision + tuple_variance * response.shared
        self._root = variance[:, None] ** -0.5
        columns = np.column_stack([self._root, self._weigh(base)])
        gram = columns.T @ columns
        self._basis = columns @ _whitener(gram, gram.diagonal())
        value = response.value * self._root[:, 0]
        self._residual = value - self._basis @ (value @ self._basis)
        self.unexplained = float(self._residual @ self._residual)
        self.df = len(value) - self._basis.shape[1]

    def f_test(self, columns: np.ndarray) -> float:
        """Return the p-value that `columns` add nothing, by an F test.

        Only slopes with a positive sum count, which by symmetry halves it.
        """
        _, cross, whitener = self._moments(columns)
        rank, whitened = whitener.shape[1], cross @ whitener
        explained, df = whitened @ whitened, self.df - rank
        if df < 1 or explained <= 0:
            return 0.5
        half = float(fdtrc(rank, df, explained / rank / (self.left_after(explained) / df))) / 2
        return half if (whitener @ whitened).sum() > 0 else 1 - half

    def t_test(self, column: np.ndarray) -> float:
        """Return the one-sided p-value that the response does not rise with `column`."""
        return self.f_test(column[:, None])

    def left_after(self, explained: float) -> float:
        return max(self.unexplained - explained, 1e-12 * self.unexplained)

    def directions(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return what the base leaves of the response and of each column, as unit vectors, and the
        columns' lengths. One with nothing left is zero, and infinitely long."""
        columns = self._weigh(columns)
        own = columns - self._basis @ (self._basis.T @ columns)
        lengths = np.linalg.norm(own, axis=0)
        lengths[lengths**2 <= DEPENDENT * (columns**2).sum(axis=0)] = np.inf
        return self._residual / np.sqrt(self.unexplained), own / lengths, lengths

    def fit(self, columns: np.ndarray, bounded: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the slopes, those in `bounded` not negative, and the sum of squares explained."""
        gram, cross, _ = self._moments(columns)
        slopes = solve_bounded(
            gram + (1e-9 * gram.trace() + 1e-9) * np.eye(len(gram)), cross, bounded
        )
        return slopes, float(slopes @ cross)

    def explained_by_each(self, columns: np.ndarray) -> np.ndarray:
        """Return what each column would explain alone, with a positive slope."""
        columns = self._weigh(columns)
        own = (columns**2).sum(axis=0) - ((self._basis.T @ columns) ** 2).sum(axis=0)
        return np.maximum(self._residual @ columns, 0) ** 2 / np.maximum(own, 1e-9)

    def _moments(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = self._weigh(columns)
        whole, overlap = columns.T @ columns, self._basis.T @ columns
        gram = whole - overlap.T @ overlap
        return gram, self._residual @ columns, _whitener(gram, whole.diagonal())

    def _weigh(self, columns: np.ndarray) -> np.ndarray:
        return (columns if len(columns) == len(self.rated) else columns[self.rated]) * self._root


def independent_columns(candidates: np.ndarray, given: np.ndarray) -> list[int]:
    """Return the positions of the candidates that add something to `given` and to each other."""
    columns = np.column_stack([given, candidates])
    columns = columns - columns.mean(axis=0)
    gram = columns.T @ columns
    sizes, kept = gram.diagonal().copy(), []
    for position, size in enumerate(sizes):
        if gram[position, position] > 1e-4 * size + 1e-12:
            gram = gram - np.outer(gram[position], gram[position]) / gram[position, position]
            kept.append(position - given.shape[1])
    return [position for position in kept if position >= 0]


def _whitener(gram: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return W with W.T gram W the identity, leaving out directions in which nothing varies."""
    scale = np.sqrt(np.maximum(sizes, 1e-300))
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    kept = values > DEPENDENT
    return vectors[:, kept] / np.sqrt(values[kept]) / scale[:, None]
