"""Cells of new rows that are unlike those that a predictor was trained on."""

import numpy as np
import pandas as pd

from cohorts.reading import kind_of
from cohorts.reading.numbers import EXPORTED_MISSING, MISSING_WORDS
from cohorts.values import canonical_value, quoted
from fairmodel.learning.encoding import Encoder

_NO_NUMBER = [spell(word) for word in MISSING_WORDS for spell in (str, str.title, str.upper)]


def without_markers(inputs: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
    """Empty the cells that only say "no value", unless training knew that word as a category.

    The reader judges such words by the rest of their file, which a row's score must not depend on.
    """
    markers = {column.name: _NO_NUMBER for column in encoder.numbers}
    for category in encoder.categories:
        known = set(map(canonical_value, category.values))
        markers[category.name] = [m for m in EXPORTED_MISSING if canonical_value(m) not in known]
    inputs = inputs.copy(deep=False)
    for name, words in markers.items():
        if kind_of(column := inputs[name]) != "number" and (marked := column.isin(words)).any():
            inputs[name] = column.mask(marked)
    return inputs


def unseen_note(name: str, unseen: np.ndarray, known: list[str]) -> str:
    """It quotes no cell, since notes are stored and a rare value may be a person's name."""
    return (
        f"In {unseen.sum():,} of {len(unseen):,} rows, first in row {unseen.argmax() + 1}, "
        f'"{name}" has a value that training saw rarely or never, which is scored as unknown. '
        f"The predictor knows {quoted(known)}."
    )
