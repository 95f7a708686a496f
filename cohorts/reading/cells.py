"""Raw cells to typed columns. Every column ends as int64, float64 or text."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cohorts.errors import InputError
from cohorts.reading.columns import find_column
from cohorts.reading.numbers import (
    ERROR_CELL,
    EXPORTED_MISSING,
    MANY_NUMBERS,
    MISSING,
    MISSING_WORDS,
    NumberStyle,
    missing_markers,
    plain_numbers,
    spelt_numbers,
)
from cohorts.values import canonical, canonical_value, quoted

# Terminal colour codes, control characters and zero-width marks.
_NOISE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x{200b}\x{feff}]"
_TIDY = re.compile(r"(?![ #])[ -~]*[!-~]")
_NUMERALS = re.compile(r"[\W\de]+")
_CODE = re.compile(r"[A-Za-z]{1,3}[\d.]+|0\d[\d.]*|\d{16,}|\d+[A-Z]\w*")
# Such as <0.1, (20.5), 20.5- or, among decimal points, 0,5.
_MARKED_NUMBER = re.compile(r"\W*\d[\d.,]*\W*")
_EXPORTED_MISSING = pa.array(EXPORTED_MISSING)
_HEAD_CELLS = 20
_MAX_STRAY_SHARE = 0.2
_MAX_STRAY_VALUES = 5


class Typed(NamedTuple):
    """A typed column, and how it spelt its missing cells ("" for an empty one)."""

    values: pa.ChunkedArray
    missing: frozenset[str] = frozenset()


def type_cells(cells: pa.ChunkedArray, style: NumberStyle, kind: str | None = None) -> Typed:
    """Read a column as numbers if all its values are numbers; `kind` overrules that."""
    blanks = frozenset([""] if cells.null_count else [])
    if not pa.types.is_large_string(cells.type) and not pa.types.is_string(cells.type):
        if kind != "category":
            return Typed(cells, blanks)
        cells = pc.cast(cells, pa.string())
    if kind != "category" and (plain := _plain(cells, style)) is not None:
        return Typed(plain.values, plain.missing | blanks)
    distinct = pc.unique(cells).drop_null()
    values = _tidy(distinct)
    if kind == "number" or (kind is None and _may_be_numbers(values)):
        numbers = spelt_numbers(values, style, forced=kind == "number")
        markers = missing_markers(values, len(numbers) - numbers.null_count)
        stray = pc.and_not(pc.and_not(pc.is_null(numbers), markers), pc.is_null(values))
        if kind == "number" and pc.any(stray).as_py():
            raise _StrayText(pc.index(pc.is_in(cells, distinct.filter(stray)), True).as_py())
        some_numbers = numbers.null_count < len(numbers) or values.null_count == len(values)
        if kind == "number" or (some_numbers and not pc.any(stray).as_py()):
            spellings = blanks.union(values.filter(markers).to_pylist())
            return Typed(numbers.take(pc.index_in(cells, distinct)), spellings)
    if not values.equals(distinct):
        cells = values.take(pc.index_in(cells, distinct))
    return Typed(cells, blanks)


def to_pandas(columns: Mapping[str, pa.ChunkedArray]) -> pd.DataFrame:
    text = dict.fromkeys([pa.string(), pa.large_string()], pd.StringDtype(na_value=np.nan))
    return pa.table(columns).to_pandas(use_threads=False, types_mapper=text.get)


def to_series(values: pa.ChunkedArray) -> pd.Series:
    return to_pandas({"values": values})["values"]


def kind_of(column: pd.Series) -> str:
    return "number" if column.dtype.kind in "iuf" else "category"


def to_numbers(column: pd.Series) -> pd.Series:
    """A column as numbers, or an error that names its first row that is not one.

    Rows are named by the column's index, counted from 1.
    """
    if column.dtype.kind in "iufb":
        return column
    cells = pa.chunked_array([pa.array(column.astype("str"), from_pandas=True)])
    try:
        numbers = to_series(type_cells(cells, NumberStyle(), "number").values)
    except _StrayText as stray:
        raise InputError(
            f'The column "{column.name}" needs numbers, but {_cell(column, stray.position)}. '
            "Correct it, or leave it empty."
        ) from None
    except InputError as error:
        raise InputError(f'The column "{column.name}" {error}') from None
    return numbers.set_axis(column.index).rename(column.name)


def apply_types(
    frame: pd.DataFrame,
    types: Mapping[str, str],
    missing: Iterable[str] = (),
    source: str = "table",
    spare: Iterable[str] = (),
) -> pd.DataFrame:
    """Empty the cells that equal a `missing` value, except in `spare` columns, and set `types`."""
    frame = frame.copy(deep=False)
    kinds = {find_column(name, frame.columns, source): kind for name, kind in types.items()}
    spared = {find_column(name, frame.columns, source) for name in spare}
    markers = {canonical_value(value) for value in missing}
    try:
        for name in frame.columns:
            kind = kinds.get(name)
            if markers and name not in spared:
                frame[name] = _without(frame[name], markers, kind)
            if kind == "number":
                frame[name] = to_numbers(frame[name])
            elif kind == "category" and kind_of(frame[name]) == "number":
                frame[name] = canonical(frame[name])
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return frame


def stray_text(column: pd.Series) -> str | None:
    """Describe the few words that keep a column of measurements from being numbers, if so.

    Left alone, such a column would be learned from as hundreds of unrelated categories.
    """
    if kind_of(column) == "number" or not column.iloc[:200].astype("str").str.contains(r"\d").any():
        return None
    counts = column.astype("str").value_counts(sort=False)
    values = pa.array(counts.index.array, pa.large_string())
    words = counts[pc.is_null(spelt_numbers(values, NumberStyle("."))).to_numpy(False)]
    distinct_numbers = len(counts) - len(words)
    if distinct_numbers <= MANY_NUMBERS or any(_CODE.fullmatch(word) for word in words.index):
        return None
    words = words[~words.index.str.lower().isin(MISSING)]
    few = len(words) <= _MAX_STRAY_VALUES or words.sum() <= 0.01 * counts.sum()
    rare = few and words.sum() <= _MAX_STRAY_SHARE * counts.sum()
    if not len(words) or not (rare or all(map(_MARKED_NUMBER.fullmatch, words.index))):
        return None
    first = int(np.argmax(column.isin(words.index)))
    others = f" (other rows have {quoted(words.index[1:], 3)})" if len(words) > 1 else ""
    return f"holds numbers, but {_cell(column, first)}{others}"


class _StrayText(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


def _plain(cells: pa.ChunkedArray, style: NumberStyle) -> Typed | None:
    """The fast path: numbers as programs write them, perhaps with a marker such as NA."""
    head = [cell for cell in cells[:_HEAD_CELLS].to_pylist() if cell]
    unmarked = [cell for cell in head if cell not in EXPORTED_MISSING]
    if not all(_NUMERALS.fullmatch(cell.lower()) for cell in unmarked):
        return None
    if len(unmarked) == len(head) and (numbers := plain_numbers(cells, style, head)) is not None:
        return Typed(numbers)
    marked = pc.is_in(cells, _EXPORTED_MISSING)
    if not unmarked or not pc.any(marked).as_py():
        return None
    numbers = plain_numbers(pc.if_else(marked, None, cells), style, unmarked)
    spellings = frozenset(pc.unique(cells.filter(marked)).to_pylist())
    return None if numbers is None else Typed(numbers, spellings)


def _cell(column: pd.Series, position: int) -> str:
    label = column.index[position]
    row = label if isinstance(label, int | np.integer) else position
    return f"row {row + 1} has {quoted([column.iloc[position]])}"


def _tidy(values: pa.Array) -> pa.Array:
    """Trim each value, and make null those that are empty or a spreadsheet's error."""
    if len(values) < 200 and all(map(_TIDY.fullmatch, values.to_pylist())):
        return values  # far quicker than the calls below, for the usual few categories
    if not pc.all(pc.ascii_is_printable(values)).as_py():
        values = pc.utf8_normalize(pc.replace_substring_regex(values, _NOISE, ""), "NFC")
    values = pc.utf8_trim_whitespace(values)
    return pc.if_else(pc.match_substring_regex(values, f"^$|{ERROR_CELL}"), None, values)


def _may_be_numbers(values: pa.Array) -> bool:
    """A cheap look at the first few values, which rules out most columns of words."""
    head = [value.lower() for value in values[:_HEAD_CELLS].to_pylist() if value]
    return all(_NUMERALS.fullmatch(value) or value in MISSING + MISSING_WORDS for value in head)


def _without(column: pd.Series, markers: set[str], kind: str | None) -> pd.Series:
    marked = [value for value in column.unique() if canonical_value(value) in markers]
    if not marked:
        return column
    column = column.mask(column.isin(marked))
    if kind is None and kind_of(column) == "category":
        cells = pa.chunked_array([pa.array(column.astype("str"), from_pandas=True)])
        return to_series(type_cells(cells, NumberStyle(".")).values).set_axis(column.index)
    return column
