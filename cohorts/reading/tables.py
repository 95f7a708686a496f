"""Opening a file of any format as a table."""

import gzip
import io
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cohorts.errors import InputError
from cohorts.progress import Progress, silent
from cohorts.reading import formats
from cohorts.reading.cells import Typed, apply_types, to_pandas, type_cells
from cohorts.reading.columns import MAX_FILE_BYTES, check_size, find_column, too_large
from cohorts.reading.delimited import read_delimited, read_headerless
from cohorts.reading.encoding import read_document
from cohorts.reading.layout import clean_name
from cohorts.reading.numbers import EXPORTED_MISSING
from cohorts.reading.sheet import Sheet
from cohorts.values import name_key, quoted

TableSource = str | Path | IO[bytes]

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz", ".zst")
_ROWS_WORTH_THREADS = 20_000  # with fewer, the time goes to Python and not to Arrow
_UNNAMED = re.compile(r"unnamed column \d+")


class TableFile:
    """An open table. Its `pieces` can be filtered before `to_frame` types what is left."""

    def __init__(self, sheet: Sheet, source: str, file: IO[bytes], size: int, repeats: bool):
        self.sheet, self.source, self._file, self._size = sheet, source, file, size
        self._places = [place for place, name in enumerate(sheet.names) if name is not None]
        names = [
            clean_name(sheet.names[place]) or f"unnamed column {place + 1}"
            for place in self._places
        ]
        self.columns = _distinct(names, source, repeats)
        if len(names) == 1 and re.search(r"\S[,;|]\S", names[0]):
            raise InputError(
                f"{source} has each whole row in a single cell, starting with {quoted(names)}. "
                "Use the file as it was exported, or split it with Excel's Text to Columns."
            )

    def pieces(self, progress: Progress = silent) -> Iterator[pa.Table]:
        """The rows, once, in pieces whose cells are not yet typed."""
        rows = 0
        while True:
            with _readable(self.source):
                piece = next(self.sheet.pieces, None)
            if piece is None:
                return
            rows += piece.num_rows
            progress(min(self._file.tell() / self._size, 1), f"Read {rows:,} rows of {self.source}")
            yield piece.select(self._places).rename_columns(self.columns)

    def typed(self, piece: pa.Table, name: str, kind: str | None = None) -> Typed:
        cells = piece[name]
        try:
            return type_cells(_blank(cells, self.sheet.missing), self.sheet.style, kind)
        except InputError as error:
            raise InputError(f'{self.source}: the column "{name}" {error}') from None

    def to_frame(
        self,
        pieces: Iterable[pa.Table],
        as_text: Iterable[str] = (),
        progress: Progress = silent,
        unused: Container[str] = (),
    ) -> pd.DataFrame:
        """Join pieces and type each column, but for those wanted `as_text`.

        An `unused` column is typed too, since it shows how the file marks missing values, but
        doubtful numbers in it are left as text.
        """
        gathered, rows = [], 0
        for piece in pieces:
            gathered.append(piece)
            if rows := rows + piece.num_rows:
                check_size(rows, piece.num_columns, self.source)
        check_size(rows, 0, self.source)
        table, as_text = pa.concat_tables(gathered), set(as_text)
        raw, columns = {name: table.select([name]) for name in table.column_names}, {}
        del table, piece
        gathered.clear()

        def typed(name: str) -> Typed:
            cells = raw.pop(name)  # so that they are freed once typed
            try:
                return self.typed(cells, name, "category" if name in as_text else None)
            except InputError:
                if name not in unused:
                    raise
                return self.typed(cells, name, "category")

        names = list(raw)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            each = pool.map if rows >= _ROWS_WORTH_THREADS else map
            for done, (name, column) in enumerate(zip(names, each(typed, names), strict=True)):
                progress(done / len(names), f"Checking the values of {self.source}")
                if column.values.null_count < rows or not _UNNAMED.fullmatch(name):
                    columns[name] = column
        check_size(rows, len(columns), self.source)
        markers = self._exported_markers(columns.values())
        return to_pandas({name: _blank(typed.values, markers) for name, typed in columns.items()})

    def _exported_markers(self, columns: Iterable[Typed]) -> set[str]:
        """A file with no empty cell, whose numbers have NA for missing, means it in words too."""
        spellings = set().union(*(column.missing for column in columns))
        if len(spellings) != 1 or not spellings.issubset(EXPORTED_MISSING):
            return set()
        self.sheet.notes.append(f'"{min(spellings)}" marks a missing value in every column.')
        return spellings


@contextmanager
def open_table(
    file: TableSource,
    *,
    name: str | None = None,
    column_names: Sequence[str] = (),
    verbatim: bool = False,
    repeated_names: bool = False,
) -> Iterator[TableFile]:
    """Open a path or a seekable binary file. `column_names` are those of an OPTN .DAT file."""
    with ExitStack() as stack:
        if isinstance(file, str | Path):
            name, column_names = name or str(file), column_names or _names_beside(Path(file))
            file = stack.enter_context(Path(file).open("rb"))
            if not file.seekable():  # a pipe
                file = io.BytesIO(file.read())
        source = name or str(getattr(file, "name", "the table"))
        if (size := file.seek(0, io.SEEK_END)) > MAX_FILE_BYTES:
            raise too_large(source)
        with _readable(source):
            sheet = _open_sheet(file, source, size, column_names, verbatim)
        yield TableFile(sheet, source, file, max(size, 1), repeated_names)


def read_table(
    file: TableSource,
    *,
    name: str | None = None,
    types: Mapping[str, str] | None = None,
    needed: Iterable[str] | None = None,
    as_text: bool = False,
    repeated_names: bool = False,
    empty_rows: bool = False,
    progress: Progress = silent,
    on_skip: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Read a table of any supported format. Its columns are int64, float64 or text.

    `name` stands for the file in messages, and its ending tells Stata, SPSS and SAS apart.
    `types` makes a column a "number" or a "category". `as_text` leaves every column as text and
    keeps the rows of questions under a survey export's header. `repeated_names` numbers columns
    that share a name ("Q", "Q (2)") instead of refusing them. With `needed`, a doubtful number
    in any other column is no fault. `empty_rows` keeps rows of empty cells among the data, and
    `on_skip` gets a sentence for each kind of row that was not data.
    """
    types = types or {}
    with open_table(file, name=name, verbatim=as_text, repeated_names=repeated_names) as table:
        table.sheet.empty_rows = empty_rows
        kinds = {find_column(n, table.columns, table.source): kind for n, kind in types.items()}
        texts = [column for column in table.columns if as_text or kinds.get(column) == "category"]
        used = set(map(name_key, table.columns if needed is None else needed))
        unused = {column for column in table.columns if name_key(column) not in used}
        frame = table.to_frame(table.pieces(progress), texts, unused=unused)
    if on_skip:
        for note in table.sheet.skipped:
            on_skip(note)
    return apply_types(frame, types, source=table.source) if types else frame


def _open_sheet(
    file: IO[bytes], source: str, size: int, column_names: Sequence[str], verbatim: bool
) -> Sheet:
    file.seek(0)
    start, suffix = file.read(4), PurePath(source).suffix.lower()
    file.seek(0)
    if start == b"PAR1":
        return formats.read_parquet(file, source)
    if suffix in _ARCHIVES:
        raise InputError(f"{source} is an archive. Unpack it, and use the table inside.")
    if start in _WORKBOOK_STARTS:
        if size > formats.MAX_WORKBOOK_BYTES:
            raise InputError(f"{source} is over 200 MB, the limit for workbooks. Save it as CSV.")
        return formats.read_workbook(file, source, verbatim=verbatim)
    if suffix in formats.STATISTICS_READERS and size:
        return formats.read_statistics(file, source, suffix)
    if start.startswith(b"\x1f\x8b"):
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
    if column_names:
        return read_headerless(file, source, column_names)
    return read_delimited(file, source, verbatim=verbatim)


@contextmanager
def _readable(source: str) -> Iterator[None]:
    """Each format's library fails in its own way on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise  # the disk's fault, not the file's
        raise InputError(
            f"{source} is damaged, or not a table that Fairsay reads ({str(error)[:200]}). "
            "Save it again, as CSV if you can."
        ) from error


def optn_stem(name: str) -> str | None:
    """The name that a .DAT file, gzipped or not, shares with its .htm file."""
    stem = PurePath(name).name.lower().removesuffix(".gz")
    return stem.removesuffix(".dat") if stem.endswith(".dat") else None


def _names_beside(path: Path) -> list[str]:
    if stem := optn_stem(path.name):
        for other in path.parent.iterdir():
            if other.name.lower() in (f"{stem}.htm", f"{stem}.html"):
                return formats.optn_column_names(*read_document(other))
    return []


def _distinct(names: list[str], source: str, repeats: bool) -> list[str]:
    seen: Counter[str] = Counter()
    distinct: dict[str, None] = {}
    for name in names:
        if name in distinct and not repeats:
            raise InputError(f'{source} has two columns named "{name}". Rename or remove one.')
        numbered = name
        while numbered in distinct:
            seen[name] += 1
            numbered = f"{name} ({seen[name] + 1})"
        distinct[numbered] = None
    return list(distinct)


def _blank(cells: pa.ChunkedArray, markers: Iterable[str]) -> pa.ChunkedArray:
    if not (markers := list(markers)) or not pa.types.is_string(cells.type):
        return cells
    return pc.if_else(pc.is_in(cells, pa.array(markers)), None, cells)
