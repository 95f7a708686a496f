"""What every file format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from cohorts.reading.layout import (
    Rows,
    count_footers,
    count_subheadings,
    counts_rows,
    drop_empty_rows,
    drop_inserted_rows,
)
from cohorts.reading.numbers import NumberStyle


@dataclass
class Sheet:
    """Column names, and the rows in pieces whose columns are numbers or raw text, in that order.

    A name is empty for a column without one, and None for one that is not data. `missing` lists
    the words with which the file is known to mark a missing value.
    """

    names: list[str | None]
    pieces: Iterator[pa.Table]
    style: NumberStyle = field(default_factory=lambda: NumberStyle("."))
    missing: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    month_first: bool = False


def text_piece(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    """Rows of `width` cells as a piece, with null for an empty cell."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
    return pa.table(arrays, names=[str(place) for place in range(width)])


def loose_sheet(
    names: Sequence[str], sample: Rows, pieces: Iterable[pa.Table], *, verbatim: bool
) -> Sheet:
    """A Sheet from cells that a person may have laid out, without what is not data.

    `sample` holds the first rows under the header. `verbatim` keeps rows of units or questions.
    """
    notes: list[str] = []
    kept: list[str | None] = list(names)
    if len(names) > 1 and not names[0] and counts_rows(sample):
        kept[0] = None
        notes.append("The first column only numbers the rows, and was skipped.")
    subheadings = 0 if verbatim else count_subheadings(sample)
    if subheadings:
        notes.append(f"Skipped {_rows(subheadings)} of units or descriptions under the header.")
    return Sheet(kept, _data_rows(pieces, names, subheadings, notes), notes=notes)


def _data_rows(
    pieces: Iterable[pa.Table], names: Sequence[str], skip: int, notes: list[str]
) -> Iterator[pa.Table]:
    # One piece is held back, as the last may end in totals.
    held, inserted = None, 0
    for piece in map(drop_empty_rows, pieces):
        whole, skip = piece.slice(skip), max(skip - piece.num_rows, 0)
        piece = drop_inserted_rows(whole, names)
        inserted += whole.num_rows - piece.num_rows
        if held is not None and piece.num_rows < 20:
            piece = pa.concat_tables([held, piece])
        elif held is not None:
            yield held
        held = piece
    if inserted:
        notes.append(f"Skipped {_rows(inserted)} of comments or repeated column names.")
    if held is not None:
        if footers := count_footers(held):
            notes.append(f"Skipped {_rows(footers)} of totals or notes at the end.")
        yield held.slice(0, held.num_rows - footers)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"
