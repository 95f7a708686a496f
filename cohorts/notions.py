"""The six fairness notions, each a ratio of sums of a group's four confusion cells.

``rate = cells @ NUMERATORS / (cells @ DENOMINATORS)`` holds for counts and for soft counts.
"""

import numpy as np
from numpy.typing import ArrayLike

NOTIONS = ("SP", "C", "AE", "EO", "PE", "OMR")
NAMES = {
    "SP": "statistical parity",
    "C": "calibration",
    "AE": "accuracy equality",
    "EO": "equal opportunity",
    "PE": "predictive equality",
    "OMR": "overall misclassification rate",
}
MEANINGS = {
    "SP": "share predicted yes",
    "C": "share truly yes, of those predicted yes",
    "AE": "share predicted correctly",
    "EO": "share predicted yes, of those truly yes",
    "PE": "share predicted yes, of those truly no",
    "OMR": "share predicted no, of those truly yes",
}
CELLS = ("TN", "FP", "FN", "TP")

_RATIOS = {
    "SP": (("FP", "TP"), CELLS),
    "C": (("TP",), ("FP", "TP")),
    "AE": (("TN", "TP"), CELLS),
    "EO": (("TP",), ("FN", "TP")),
    "PE": (("FP",), ("TN", "FP")),
    "OMR": (("FN",), ("FN", "TP")),
}
NUMERATORS = np.array([[cell in _RATIOS[n][0] for n in NOTIONS] for cell in CELLS], dtype=float)
DENOMINATORS = np.array([[cell in _RATIOS[n][1] for n in NOTIONS] for cell in CELLS], dtype=float)


def confusion_cells(y: ArrayLike, d: ArrayLike, codes: ArrayLike, n_groups: int) -> np.ndarray:
    """Count TN, FP, FN and TP in each group: (..., rows) -> (..., groups, 4).

    The three inputs broadcast against each other. Rows with code -1 are left out.
    """
    y, d, codes = (np.asarray(values).astype(np.intp, copy=False) for values in (y, d, codes))
    # Code -1 is counted in a group of its own, which is cut off at the end.
    slots = 4 * (codes + 1) + 2 * y + d
    batch_shape, width = slots.shape[:-1], 4 * (n_groups + 1)
    batches = int(np.prod(batch_shape))
    slots += width * np.arange(batches).reshape(*batch_shape, 1)
    counts = np.bincount(slots.ravel(), minlength=batches * width)
    return counts.reshape(*batch_shape, n_groups + 1, 4)[..., 1:, :]


def rates(cells: ArrayLike) -> np.ndarray:
    """Each notion's rate: (..., groups, 4) -> (..., groups, 6), NaN with an empty denominator."""
    cells = np.asarray(cells, dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (cells @ NUMERATORS) / (cells @ DENOMINATORS)


def gaps(rates: ArrayLike) -> np.ndarray:
    """Each notion's gap: (..., groups, 6) -> (..., 6), NaN without two defined rates.

    With exactly two groups it is the first minus the second, else the highest minus the lowest.
    """
    rates = np.asarray(rates, dtype=float)
    if rates.shape[-2] == 2:
        return rates[..., 0, :] - rates[..., 1, :]
    spread = np.fmax.reduce(rates, axis=-2) - np.fmin.reduce(rates, axis=-2)
    return np.where((~np.isnan(rates)).sum(axis=-2) >= 2, spread, np.nan)
