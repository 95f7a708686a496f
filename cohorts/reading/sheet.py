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
    filled_rows,
)
from cohorts.reading.numbers import NumberStyle


@dataclass
class Sheet:
    """Column names, and the rows in pieces whose columns are numbers or raw text, in that order.

    A name is empty for a column without one, and None for one that is not data. `missing` lists
    the words with which the file is known to mark a missing value. `skipped` repeats the `notes`
    about rows. With `empty_rows`, a row of empty cells is data if other data follows it.
    """

    names: list[str | None]
    pieces: Iterator[pa.Table]
    style: NumberStyle = field(default_factory=lambda: NumberStyle("."))
    missing: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    month_first: bool = False
    empty_rows: bool = False

    def note_skipped(self, count: int, what: str) -> None:
        if count:
            self.skipped.append(f"Skipped {count:,} {'row' if count == 1 else 'rows'} of {what}.")
            self.notes.append(self.skipped[-1])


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
    sheet = Sheet(list(names), iter(()))
    if len(names) > 1 and not names[0] and counts_rows(sample):
        sheet.names[0] = None
        sheet.notes.append("The first column only numbers the rows, and was skipped.")
    subheadings = 0 if verbatim else count_subheadings(sample)
    sheet.note_skipped(subheadings, "units or descriptions under the header")
    sheet.pieces = _data_rows(sheet, pieces, names, subheadings)
    return sheet


def _data_rows(
    sheet: Sheet, pieces: Iterable[pa.Table], names: Sequence[str], skip: int
) -> Iterator[pa.Table]:
    # One piece is held back, as the last may end in totals.
    held, inserted = None, 0
    for whole in pieces if sheet.empty_rows else map(drop_empty_rows, pieces):
        if skip and len(subheadings := filled_rows(whole)[:skip]):
            whole, skip = whole.slice(subheadings[-1] + 1), skip - len(subheadings)
        piece = drop_inserted_rows(whole, names)
        inserted += whole.num_rows - piece.num_rows
        if held is not None and len(filled_rows(piece)) < 20:
            piece = pa.concat_tables([held, piece])
        elif held is not None:
            yield held
        held = piece
    sheet.note_skipped(inserted, "comments or repeated column names")
    if held is not None:
        filled, footers = filled_rows(held), count_footers(drop_empty_rows(held))
        end = int(filled[-1 - footers]) + 1 if len(filled) else 0
        sheet.note_skipped(footers, "totals or notes at the end")
        sheet.note_skipped(held.num_rows - end - footers, "empty cells at the end")
        yield held.slice(0, end)
