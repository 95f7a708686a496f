"""Excel, Parquet, Stata, SPSS and SAS files, and the column names of OPTN's files."""

import datetime
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from itertools import chain, count
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cohorts.errors import InputError
from cohorts.reading.columns import check_width
from cohorts.reading.layout import SAMPLE_ROWS, clean_name, find_header
from cohorts.reading.numbers import NumberStyle
from cohorts.reading.sheet import Sheet, loose_sheet, text_piece
from cohorts.values import as_text, quoted

STATISTICS_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
PIECE_CELLS = 10_000_000
# A workbook is unpacked in memory, at about thirty times its size.
MAX_WORKBOOK_BYTES = 200 * 10**6


def read_workbook(file: IO[bytes], source: str, *, verbatim: bool) -> Sheet:
    """The largest visible sheet, unless another has the same columns."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(file)
    visible = [m.name for m in book.sheets_metadata if m.visible == SheetVisibleEnum.Visible]
    has_merges = not source.lower().endswith(".ods")  # the library cannot list an ODS file's
    pages = [book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in visible]
    pages = [page for page in pages if page.height]
    pages.sort(key=lambda page: -page.height * page.width)
    samples = [_texts(page.to_python(nrows=SAMPLE_ROWS)) for page in pages] or [[]]
    header = find_header(samples[0], source)
    names = samples[0][header]
    check_width(len(names) - names.count(""), source)
    twins = [page.name for page, sample in zip(pages, samples, strict=True) if names in sample]
    if len(twins) > 1:
        raise InputError(
            f"{source} has the same columns on the sheets {quoted(twins)}. Put the rows that you "
            "want on one sheet, and remove the others."
        )
    rows = (_unmerged(pages[0], header) if has_merges else pages[0].to_python())[header + 1 :]
    step = PIECE_CELLS // 20 // len(names) + 1
    pieces = (
        text_piece(_texts(rows[at : at + step]), len(names)) for at in range(0, len(rows), step)
    )
    sheet = loose_sheet(names, samples[0][header + 1 :], pieces, verbatim=verbatim)
    # Numbers stored as text may have either decimal mark, whatever the true numbers show.
    typed = chain.from_iterable(rows[:SAMPLE_ROWS])
    sheet.style = NumberStyle.from_sample((c.strip() for c in typed if isinstance(c, str)), ";")
    if len(pages) > 1:
        sheet.notes.insert(0, f'Read "{pages[0].name}", the largest of {len(pages)} sheets.')
    return sheet


def read_parquet(file: IO[bytes], source: str) -> Sheet:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(file)
    names = parquet.schema_arrow.names
    check_width(len(names), source)
    batches = parquet.iter_batches(PIECE_CELLS // max(len(names), 1), use_threads=False)
    pieces = (pa.table([_plain(c) for c in batch.columns], names=names) for batch in batches)
    return Sheet([None if name.startswith("__index_level_") else name for name in names], pieces)


def read_statistics(file: IO[bytes], source: str, suffix: str) -> Sheet:
    """Stata, SPSS or SAS. A column whose values all have labels is read as those labels."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{source} needs the package pyreadstat. Run `pip install pyreadstat`, or save the "
            "file as CSV."
        ) from None

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        file.seek(0)
        return getattr(pyreadstat, STATISTICS_READERS[suffix])(file, **options)

    names = read(metadataonly=True)[1].column_names
    check_width(len(names), source)
    step = PIECE_CELLS // max(len(names), 1)
    first, about = read(row_limit=step)
    labels, notes = {}, []
    for name, meanings in about.variable_value_labels.items():
        values = first[name].dropna()
        if (labelled := values.isin(list(meanings))).all():
            labels[name] = meanings
        elif labelled.any():
            code = values[labelled].iloc[0]
            notes.append(
                f'In "{name}", {as_text(code)} stands for "{meanings[code]}" and is read as a '
                "number. If it means no value, list it as missing."
            )
    frames = chain([first], _later_frames(read, step) if len(first) == step else ())
    return Sheet(list(names), (_frame_piece(frame, labels) for frame in frames), notes=notes)


def optn_column_names(html: str, source: str) -> list[str]:
    """The LABEL column of the first table in the .htm file that comes with a .DAT file."""
    parser = _FirstTable()
    parser.feed(html)
    rows = [[clean_name(cell) for cell in row] for row in parser.rows]
    for at, row in enumerate(rows):
        if "LABEL" in (headings := [cell.upper() for cell in row]):
            place = headings.index("LABEL")
            if names := [row[place] for row in rows[at + 1 :] if len(row) > place]:
                return names
    raise InputError(
        f"{source} has no table with a LABEL column. Use the .htm file that came with the .DAT."
    )


class _FirstTable(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        self.finished = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "tr" and not self.finished:
            self.rows.append([])
        elif tag in ("td", "th") and self.rows and not self.finished:
            self.rows[-1].append("")

    def handle_endtag(self, tag: str) -> None:
        # SAS puts a title in a one-cell table of its own.
        self.finished |= tag == "table" and any(len(row) > 1 for row in self.rows)

    def handle_data(self, data: str) -> None:
        if self.rows and self.rows[-1] and not self.finished:
            self.rows[-1][-1] += data


def _unmerged(page: Any, header: int) -> list[list[Any]]:
    """A sheet's rows. A value that is merged down over rows of data belongs to each of them."""
    rows, (top, left) = page.to_python(), page.start
    for (first, column), (last, _) in page.merged_cell_ranges or ():
        if header < first - top < len(rows) and 0 <= column - left < page.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[_cell_text(cell) for cell in row] for row in rows]


def _cell_text(cell: object) -> str:
    """A true number gets a fourth decimal, so that 1.234 cannot be taken for 1234."""
    text = _text(cell)
    return f"{text}0" if isinstance(cell, float) and abs(cell) >= 1 and text[-4:-3] == "." else text


def _text(cell: object) -> str:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return as_text(cell).strip()


def _plain(column: pa.Array) -> pa.Array:
    """A typed column as int64, float64 or text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.dictionary_decode())
    if pa.types.is_float64(kind):
        return pc.if_else(pc.is_finite(column), column, None) if _has_nan(column) else column
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    # Text keeps a float32's 0.59 from becoming 0.5899999, and a long identifier whole.
    return column.cast(pa.string())


def _has_nan(column: pa.Array) -> bool:
    return pc.all(pc.is_finite(column)).as_py() is False


def _later_frames(
    read: Callable[..., tuple[pd.DataFrame, Any]], step: int
) -> Iterator[pd.DataFrame]:
    for offset in count(step, step):
        frame = read(row_offset=offset, row_limit=step)[0]
        if len(frame):
            yield frame
        if len(frame) < step:
            return


def _frame_piece(frame: pd.DataFrame, labels: dict[str, dict[Any, str]]) -> pa.Table:
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "f" and name not in labels:
            numbers = column.to_numpy()
            # Stata's default type is float32, which the reader widens without rounding.
            narrow = numbers.astype("float32")
            exact = ((narrow == numbers) | (numbers != numbers)).all()
            columns[name] = pa.array(narrow if exact else numbers, from_pandas=True).cast(
                pa.string()
            )
        else:
            meanings = labels.get(str(name), {})
            codes, values = pd.factorize(column)
            texts = pa.array([_text(meanings.get(v, v)) or None for v in values], pa.string())
            columns[name] = texts.take(pa.array(codes, mask=codes < 0))
    return pa.table(columns)
