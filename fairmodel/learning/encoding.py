"""Turning a table's columns into the network's inputs, with rules learned on training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cohorts.dates import date_formats, to_days
from cohorts.errors import InputError
from cohorts.reading import to_numbers
from cohorts.values import as_text, canonical_value, categorise
from fairmodel.learning.network import Batch

MISSING_SLOT, UNSEEN_SLOT, FIRST_VALUE_SLOT = 0, 1, 2
# Rarer values cannot be learned, and storing them could store a name or an identifier.
MIN_VALUE_ROWS = 5
MAX_CATEGORIES = 2_000
MAX_BINS = 10
MAX_EXACT_VALUES = 64
EXACT_VALUE_Z = 3.0
MAX_STANDARD_SCORE = 8.0
LARGEST_NUMBER = 1e100  # so that differences and squares stay finite


@dataclass(frozen=True)
class CategoryColumn:
    """One token. Each value has a slot, after one for missing and one for unseen values."""

    name: str
    values: list[str]

    def slots(self, column: pd.Series) -> np.ndarray:
        codes, keys, _ = categorise(column)
        known = {canonical_value(value): slot for slot, value in enumerate(self.values)}
        lookup = [FIRST_VALUE_SLOT + known[key] if key in known else UNSEEN_SLOT for key in keys]
        return np.array([*lookup, MISSING_SLOT])[codes]


@dataclass(frozen=True)
class NumberColumn:
    """Inputs in order: a ramp from 0 to 1 between each pair of `knots`, a flag for each of the
    `exact` values, and a flag for missing. Each is less its entry of `centres` and times `scale`.
    A missing number stands at the centre of every ramp, and the ramps end at the outer knots.
    """

    name: str
    kind: Literal["number", "date"]
    knots: list[float]
    exact: list[float]
    flag_missing: bool
    centres: list[float]
    scale: float
    date_format: str | None = None

    def read(self, column: pd.Series) -> np.ndarray:
        return _read_numbers(column, self.date_format)

    def inputs(self, numbers: np.ndarray) -> np.ndarray:
        """(rows,) -> (inputs, rows)."""
        raw = _raw_inputs(numbers, self.knots, self.exact, self.flag_missing)
        raw -= np.array(self.centres, dtype=np.float32)[:, None]
        raw[: max(len(self.knots) - 1, 0), np.isnan(numbers)] = 0
        return raw if self.scale == 1 else raw * np.float32(self.scale)


@dataclass(frozen=True)
class Encoded:
    """A table's inputs. `patterns` holds each distinct combination of categories once."""

    patterns: np.ndarray
    pattern_of_row: np.ndarray
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def batch(self, rows: np.ndarray, precision: type = np.float32) -> Batch:
        used, pattern_of_row = np.unique(self.pattern_of_row[rows], return_inverse=True)
        numbers: np.ndarray = self.numbers.take(rows, 0).astype(precision, copy=False)
        return Batch(self.patterns.take(used, 0), pattern_of_row, numbers)

    def pieces(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        """Divide rows so that those with the same categories meet, and share one pass."""
        if len(rows) > size:
            rows = rows[np.argsort(self.pattern_of_row[rows], kind="stable")]
        return [rows[start : start + size] for start in range(0, len(rows), size)]


@dataclass(frozen=True)
class Encoder:
    categories: list[CategoryColumn]
    numbers: list[NumberColumn]

    @property
    def columns(self) -> list[str]:
        return [c.name for c in self.categories] + [c.name for c in self.numbers]

    @property
    def slot_offsets(self) -> np.ndarray:
        """Where each column's slots start in the embedding table; the last is the table's size."""
        return np.cumsum([0, *(FIRST_VALUE_SLOT + len(c.values) for c in self.categories)])

    @property
    def number_inputs(self) -> int:
        return sum(len(column.centres) for column in self.numbers)

    def encode(self, frame: pd.DataFrame) -> Encoded:
        slots = np.empty((len(self.categories), len(frame)), dtype=np.int32)
        for row, offset, column in zip(slots, self.slot_offsets, self.categories, strict=False):
            row[:] = offset + column.slots(frame[column.name])
        pattern_of_row, first_rows = _distinct_patterns(slots, int(self.slot_offsets[-1]))
        numbers = np.empty((len(frame), self.number_inputs), dtype=np.float32)
        start = 0
        for number in self.numbers:
            end = start + len(number.centres)
            numbers[:, start:end] = number.inputs(number.read(frame[number.name])).T
            start = end
        return Encoded(np.ascontiguousarray(slots[:, first_rows].T), pattern_of_row, numbers)


def fit_encoder(
    frame: pd.DataFrame, y: np.ndarray, columns: Sequence[str], rows: np.ndarray, *, binned: bool
) -> Encoder:
    """Learn the encoding from the training `rows`. A column that tells none apart is left out."""
    categories, numbers = [], []
    for name in columns:
        column, formats = frame[name].take(rows), date_formats(frame[name])
        if formats or column.dtype.kind in "iuf":
            if number := _fit_number(column, y[rows], formats[0] if formats else None, binned):
                numbers.append(number)
        elif category := _fit_category(column):
            categories.append(category)
    return Encoder(categories, numbers)


def _fit_category(column: pd.Series) -> CategoryColumn | None:
    codes, keys, labels = categorise(column)
    counts = np.bincount(codes + 1, minlength=len(keys) + 1)
    frequent = np.flatnonzero(counts[1:] >= MIN_VALUE_ROWS).tolist()
    frequent = sorted(frequent, key=lambda code: (-counts[code + 1], keys[code]))[:MAX_CATEGORIES]
    known = counts[1:][frequent]
    largest_slot = max(counts[0], known.max(initial=0), counts[1:].sum() - known.sum())
    if len(column) - largest_slot < MIN_VALUE_ROWS:
        return None
    return CategoryColumn(str(column.name), [labels[code] for code in frequent])


def _fit_number(
    column: pd.Series, y: np.ndarray, date_format: str | None, binned: bool
) -> NumberColumn | None:
    numbers = _read_numbers(column, date_format)
    present = ~np.isnan(numbers)
    values, value_of_row, counts = np.unique(
        numbers[present], return_inverse=True, return_counts=True
    )
    flag_missing = bool(min(present.sum(), (~present).sum()) >= MIN_VALUE_ROWS)
    knots, exact, scale = np.empty(0), np.empty(0), 1.0
    if len(values) > 1 and binned:
        knots = _knots(values, counts, rarer_label=min(y.sum(), len(y) - y.sum()))
        exact = _exceptional_values(values, counts, np.bincount(value_of_row, y[present]), knots)
    elif len(values) > 1:
        reach = MAX_STANDARD_SCORE * numbers[present].std()
        knots, scale = numbers[present].mean() + np.array([-reach, reach]), 2 * MAX_STANDARD_SCORE
    raw = _raw_inputs(numbers, knots.tolist(), exact.tolist(), flag_missing)
    if not len(raw):
        return None
    return NumberColumn(
        name=str(column.name),
        kind="date" if date_format else "number",
        knots=knots.tolist(),
        exact=exact.tolist(),
        flag_missing=flag_missing,
        centres=np.nanmean(raw, axis=1, dtype=float).round(6).tolist(),
        scale=scale,
        date_format=date_format,
    )


def _knots(values: np.ndarray, counts: np.ndarray, rarer_label: int) -> np.ndarray:
    """Quantiles, with as many bins as the rarer label can support."""
    bins = int(np.clip(rarer_label ** (1 / 3) * 0.7, 2, MAX_BINS))
    if len(values) <= bins + 1:
        return values
    # A value that fills most of a column, such as zero, must not swallow the other values' bins.
    capped = counts.astype(float)
    for _ in range(bins):
        capped = np.minimum(capped, capped.sum() / bins)
    levels = np.linspace(0, 1, bins + 1).clip(0.002, 0.998)
    return np.unique(values[np.searchsorted(capped.cumsum() / capped.sum(), levels)])


def _exceptional_values(
    values: np.ndarray, counts: np.ndarray, positives: np.ndarray, knots: np.ndarray
) -> np.ndarray:
    """Values whose labels the ramps cannot explain: codes stored as numbers, and the like."""
    frequent = counts >= MIN_VALUE_ROWS
    if len(values) <= len(knots) or not frequent.any():
        return np.empty(0)
    ramps = np.vstack([np.ones(len(values)), _raw_inputs(values, knots.tolist(), [], False)])
    line = np.linalg.lstsq((ramps * counts) @ ramps.T, ramps @ positives)[0] @ ramps
    expected = counts * line.clip(1e-3, 1 - 1e-3)
    # The binomial deviance, which unlike a squared residual keeps its level when labels are rare.
    deviance = sum(
        2 * seen * np.log(np.maximum(seen, 1e-9) / due)
        for seen, due in ((positives, expected), (counts - positives, counts - expected))
    )
    order = np.argsort(-(deviance * frequent), kind="stable")[:MAX_EXACT_VALUES]
    return np.sort(values[order[(deviance * frequent)[order] > EXACT_VALUE_Z**2]])


def _raw_inputs(
    numbers: np.ndarray, knots: list[float], exact: list[float], flag_missing: bool
) -> np.ndarray:
    parts = [numbers == np.array(exact)[:, None]]
    if len(knots) > 1:
        position = np.interp(numbers, knots, np.arange(len(knots))).astype(np.float32)
        parts.insert(
            0, (position - np.arange(len(knots) - 1, dtype=np.float32)[:, None]).clip(0, 1)
        )
    if flag_missing:
        parts.append(np.isnan(numbers)[None])
    return np.concatenate(parts, dtype=np.float32)


def _read_numbers(column: pd.Series, date_format: str | None) -> np.ndarray:
    if date_format is None:
        numbers = to_numbers(column).to_numpy(dtype=float, na_value=np.nan)
        return numbers.clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    days = to_days(column, date_format)
    for row, value in column[np.isnan(days)].dropna().items():
        if canonical_value(value):
            raise InputError(
                f'The column "{column.name}" holds dates, but row {row + 1} has '
                f'"{as_text(value)}". Write it like 2024-12-31, or leave it empty.'
            )
    return days


def _distinct_patterns(slots: np.ndarray, table_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct columns of `slots`, and find the first row that has each."""
    pattern = np.zeros(slots.shape[1], dtype=np.int64)
    for column in slots:
        if pattern.max(initial=0) >= 2**62 // table_size:
            pattern = pd.factorize(pattern)[0]
        pattern = pattern * table_size + column
    _, first_rows, pattern_of_row = np.unique(pattern, return_index=True, return_inverse=True)
    return pattern_of_row, first_rows
