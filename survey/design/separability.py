"""Which notions a set of tuples measures, and which of them it cannot tell apart."""

from dataclasses import dataclass

import numpy as np

# A gap is taken to depend on others when under 1% of its spread is its own; that forgives rounding.
OWN_SPREAD = 0.01


@dataclass(frozen=True)
class Separability:
    """Notions are given by their positions in `cohorts.notions.NOTIONS`."""

    sets: tuple[tuple[int, ...], ...]  # the notions of one set share one weight
    unmeasured: tuple[int, ...]
    rank: int

    def merge(self, columns: np.ndarray) -> np.ndarray:
        """Average (tuples, notions) into (tuples, sets): a set's weight is split evenly."""
        merged = np.empty((len(columns), len(self.sets)))
        for position, members in enumerate(self.sets):
            merged[:, position] = columns[:, members].mean(axis=1)
        return merged


def gap_sizes(gaps: np.ndarray) -> np.ndarray:
    """Return absolute gaps as a rating model reads them: an undefined gap adds nothing."""
    return np.abs(np.nan_to_num(gaps))


def find_separability(gaps: np.ndarray) -> Separability:
    """Group the notions by the linear dependences among their absolute gaps, (tuples, notions)."""
    sizes = gap_sizes(gaps)
    varied = np.ptp(sizes, axis=0) > 1e-9 if len(sizes) else np.zeros(gaps.shape[1], bool)
    measured = np.flatnonzero(varied)
    unmeasured = tuple(np.flatnonzero(~varied).tolist())
    if not len(measured):
        return Separability((), unmeasured, 0)

    correlation = np.atleast_2d(np.corrcoef(sizes[:, measured], rowvar=False))
    values, vectors = np.linalg.eigh(correlation)
    null = vectors[:, values < OWN_SPREAD**2]
    # The projector on the null space links exactly those notions that stand in one dependence.
    linked = (np.abs(null @ null.T) > 2 * OWN_SPREAD) | np.eye(len(measured), dtype=bool)
    reach = np.linalg.matrix_power(linked, len(measured))
    sets = sorted({tuple(measured[row].tolist()) for row in reach})
    return Separability(tuple(sets), unmeasured, len(measured) - null.shape[1])
