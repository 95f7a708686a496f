"""How fast each column's weights may learn, so that a wide table's noise is not memorised.

With many inputs and few labels, a network fits the idle columns before it has learned the useful
ones. So a column that shows no tie to the label on its own starts smaller and learns more slowly.
It is never dropped, since it may matter in combination, and with many labels it is hardly slowed.
"""

from dataclasses import dataclass

import numpy as np

from fairmodel.learning.encoding import Encoded, Encoder

LABELS_PER_INPUT = 10  # with this many of the rarer label, an idle column learns at half speed


@dataclass(frozen=True, eq=False)
class InputSpeeds:
    """Factors up to 1: one for each categorical column, and one for each numeric input."""

    tokens: np.ndarray
    numbers: np.ndarray


def screen(encoder: Encoder, encoded: Encoded, y: np.ndarray, rows: np.ndarray) -> InputSpeeds:
    """Judge each column by a chi-squared score test on the training `rows`."""
    labels = y[rows]
    residuals = (labels - labels.mean()) / labels.std()
    tests: list[tuple[float, int]] = []
    for slots in encoded.patterns[encoded.pattern_of_row[rows]].T:
        counts, sums = np.bincount(slots), np.bincount(slots, residuals)
        tests.append(((sums**2 / counts.clip(1)).sum(), int(np.count_nonzero(counts)) - 1))
    widths = [len(column.centres) for column in encoder.numbers]
    for end, width in zip(np.cumsum(widths), widths, strict=True):
        inputs = encoded.numbers[rows, end - width : end].astype(float)
        sums = residuals @ inputs
        tests.append((sums @ np.linalg.lstsq(inputs.T @ inputs, sums)[0], width))
    explained, freedom = np.array(tests).T
    by_chance = freedom + np.sqrt(2 * freedom)  # the statistic's mean plus its SD
    signal = np.sqrt((1 - by_chance / (explained + 1e-9)).clip(0))
    rarer = min(labels.sum(), len(labels) - labels.sum())
    slowest = rarer / (rarer + LABELS_PER_INPUT * freedom.sum())
    speeds = slowest + (1 - slowest) * signal
    tokens, numbers = np.split(speeds / speeds.max(), [len(encoder.categories)])
    return InputSpeeds(tokens, numbers.repeat(widths))
