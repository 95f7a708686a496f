"""Finding the table within a sheet of cells: its header, and the rows that are not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cohorts.errors import InputError
from cohorts.reading.numbers import MISSING, MISSING_WORDS, looks_like_number

SAMPLE_ROWS = 100
Rows = Sequence[Sequence[str]]

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totaal|totale):?", re.I)
_STATISTIC = re.compile(r"(mean|average|median|min(imum)?|max(imum)?|count|sd):?", re.I)
_IDENTIFIER = re.compile(r"\w+([-./]\w+)*")
_RULER = re.compile(r":?[-=_]+:?")
_MAX_EXTRA_ROWS = 10


def find_header(rows: Rows, source: str) -> int:
    """The position of the row of column names, among the first rows (with trimmed cells).

    Titles and group headings fill fewer cells than the header, so it comes no later than the
    first full row. Its cells are words that do not come back further down their column.
    """
    filled = [len(row) - row.count("") for row in rows]
    if not any(filled):
        raise InputError(f"{source} is empty. It needs a row of column names, then rows of data.")
    fullest = max(filled)
    candidates = [at for at in range(filled.index(fullest) + 1) if filled[at] > fullest / 2]
    names = {at: _names_in(rows, at) for at in candidates[: SAMPLE_ROWS // 2]}
    header = max(names, key=lambda at: len(names[at]))
    if 0 not in names[header] and len(names[header]) < 0.75 * filled[header]:
        raise InputError(
            f"{source} has no row of column names: line {header + 1} looks like data. Add one "
            "above it. An OPTN .DAT file needs its .htm file beside it."
        )
    return header


def clean_name(name: object) -> str:
    printable = "".join(filter(str.isprintable, " ".join(str(name).split())))
    return unicodedata.normalize("NFC", printable)


def counts_rows(rows: Rows) -> bool:
    """Whether the first column is the row index that pandas and R write."""
    cells = [row[0] for row in rows if any(row)]
    if not all(cell.isascii() and cell.isdecimal() and len(cell) < 12 for cell in cells):
        return False
    return len(set(cells)) == len(cells)


def filled_rows(piece: pa.Table) -> np.ndarray:
    """The positions of the rows that hold anything."""
    empty = None
    for column in piece.columns:
        blank = pc.is_null(column)
        if pa.types.is_string(column.type):
            blank = pc.or_kleene(blank, pc.utf8_is_space(column))
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return np.arange(piece.num_rows)
    return np.flatnonzero(pc.invert(empty).to_numpy())


def drop_empty_rows(piece: pa.Table) -> pa.Table:
    filled = filled_rows(piece)
    return piece if len(filled) == piece.num_rows else piece.take(filled)


def drop_inserted_rows(piece: pa.Table, names: Sequence[str]) -> pa.Table:
    """Without comments, and the header's repeats that joining files or printing pages leaves."""
    if piece.num_columns < 2:
        return piece
    first = piece.column(0)
    at = max(range(len(names)), key=lambda place: bool(names[place]))
    suspect = pc.or_kleene(pc.ends_with(piece.column(at), names[at]), pc.starts_with(first, "# "))
    if not pc.any(suspect).as_py():
        return piece
    repeats = [
        pc.fill_null(pc.equal(pc.utf8_trim(column, " \ufeff"), name), False)
        for column, name in zip(piece.columns, names, strict=True)
        if name
    ]
    comments = [
        pc.fill_null(pc.starts_with(first, "# "), False),
        *map(pc.is_null, piece.columns[1:]),
    ]
    return piece.filter(pc.invert(pc.or_(reduce(pc.and_, repeats), reduce(pc.and_, comments))))


def count_subheadings(rows: Rows) -> int:
    """How many of the first rows under the header are units or descriptions, not data."""
    rows = [row for row in rows if any(row)]
    count = 0
    while count < min(3, len(rows) - 2) and _is_subheading(rows[count], rows[3:] or rows[-1:]):
        count += 1
    return count


def count_footers(piece: pa.Table) -> int:
    """How many of the last rows are totals or notes, not data."""
    if piece.num_columns < 2:
        return 0
    tail = piece.slice(max(piece.num_rows - _MAX_EXTRA_ROWS - 1, 0)).to_pydict().values()
    rows = [[(cell or "").strip() for cell in row] for row in zip(*tail, strict=True)]
    count = 0
    for row in reversed(rows[1:]):
        at, first = next(((at, cell) for at, cell in enumerate(row) if cell), (0, ""))
        if looks_like_number(rows[0][at]):
            total = bool(_TOTAL.fullmatch(first) or _STATISTIC.fullmatch(first))
        else:
            total = bool(_TOTAL.fullmatch(first)) and not all(row)
        note = is_note(row) and len(row) > 2 and not _IDENTIFIER.fullmatch(first)
        if not (total or note) or pc.sum(pc.equal(piece.column(at), first)).as_py() > 1:
            break
        count += 1
    return count


def is_note(row: Sequence[str]) -> bool:
    """Whether a row is a lone piece of text, such as "Source: our registry"."""
    return bool(row) and not any(row[1:]) and not looks_like_number(row[0])


def _names_in(rows: Rows, at: int) -> set[int]:
    """The positions of the row's cells that could be column names."""
    below = rows[at + 1 : at + 30]
    words = {place: cell for place, cell in enumerate(rows[at]) if cell}
    recurring = Counter(
        place for row in below for place, cell in enumerate(row) if words.get(place) == cell
    )
    return {p for p, cell in words.items() if recurring[p] < 2 and not looks_like_number(cell)}


def _is_subheading(row: Sequence[str], below: Rows) -> bool:
    """It has no number, has words where the other rows have numbers, and shares no value."""
    if all(_RULER.fullmatch(cell) for cell in row if cell) and max(map(len, row)) > 2:
        return True
    if any(looks_like_number(cell) for cell in row):
        return False
    units = words = 0
    for place, cell in enumerate(row):
        column = [other[place] for other in below if place < len(other) and other[place]]
        if not cell or not column:
            continue
        if sum(map(looks_like_number, column)) > len(column) / 2:
            units += cell == "-" or cell.lower() not in MISSING + MISSING_WORDS
        elif cell in column:
            return False
        else:
            words += 1
    # One odd cell in an otherwise plausible row is a fault in the data, to be named later.
    return units > min(words, 1)
