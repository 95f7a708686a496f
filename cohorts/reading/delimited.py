"""CSV and its relatives, read in pieces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cohorts.errors import InputError
from cohorts.reading.columns import MAX_FILE_BYTES, check_width, too_large
from cohorts.reading.encoding import text_blocks
from cohorts.reading.layout import SAMPLE_ROWS, Rows, counts_rows, find_header, is_note
from cohorts.reading.numbers import NumberStyle
from cohorts.reading.sheet import Sheet, loose_sheet, text_piece

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
BLOCK_BYTES = 8 * 2**20
MAX_ROW_BYTES = 2**20
SAMPLE_BYTES = 2**20
_MARKUP = re.compile(r'\s*(<(\?xml|!doctype|html|table)\b|(\[\s*)?\{\s*"[^"]*"\s*:)', re.I)


def read_delimited(file: IO[bytes], source: str, *, verbatim: bool) -> Sheet:
    blocks = _blocks(file, source)
    first = next(blocks, b"")
    lines = _first_lines(first)
    if _MARKUP.match("".join(lines[:3])):
        raise InputError(f"{source} holds HTML, XML or JSON, not a table. Save it as CSV.")
    separator, rows, ends = _separated(lines)
    header = find_header(rows, source)
    names, sample = rows[header], rows[header + 1 :]
    width = max(len(names), _regularity(sample)[1])
    check_width(len(names) - names.count(""), source)
    # R writes no name for its row numbers, and no separator for one either. Between commas, an
    # extra value is more likely half of a number such as 0,5, unless R's quotes are there.
    one_more = width == len(names) + 1 and any(row[-1] for row in sample if row)
    if one_more and counts_rows(sample) and (separator != "," or lines[ends[header]][0] == '"'):
        names = ["", *names]
    parser = _Parser(source, separator, len(names), width, line=ends[header])
    body = first[len("".join(lines[: ends[header]]).encode()) :]
    sheet = loose_sheet(names, sample, parser.pieces(chain([body], blocks)), verbatim=verbatim)
    sheet.style = NumberStyle.from_sample(chain.from_iterable(sample), separator)
    # R quotes all text, so that its bare NA is not a category.
    if lines[ends[header] - 1].startswith('"') and _only_bare_na(body[:SAMPLE_BYTES]):
        sheet.missing = ("NA",)
    sheet.notes.insert(0, f"Columns are separated by {SEPARATORS[separator]}.")
    if header:
        sheet.notes.insert(1, f"The column names are on line {ends[header]}.")
    if sheet.style.decimal == ",":
        sheet.notes.insert(1, "Numbers have decimal commas.")
    return sheet


def read_headerless(file: IO[bytes], source: str, names: Sequence[str]) -> Sheet:
    """An OPTN .DAT file: tabs, no header, no quoting, and "." for a missing value."""
    parser = _Parser(source, "\t", len(names), len(names), line=0, quoted=False)
    sheet = loose_sheet(names, [], parser.pieces(_blocks(file, source)), verbatim=True)
    sheet.missing, sheet.month_first = (".",), True
    return sheet


class _Parser:
    """Arrow reads each block whose rows are regular. Python reads the rest, and names faults."""

    def __init__(
        self, source: str, separator: str, named: int, width: int, line: int, quoted: bool = True
    ) -> None:
        self.source, self.separator, self.quoted = source, separator, quoted
        self.named, self.width, self.line = named, width, line
        cell = rf'("([^"]|"")*"|[^"{separator}\r\n]*)'
        self.well_quoted = rf"^{cell}([{separator}\r\n]{cell})*$"

    def pieces(self, blocks: Iterable[bytes]) -> Iterator[pa.Table]:
        rest = b""
        for block in blocks:
            block, rest = rest + block, b""
            if (piece := self._read_regular(block)) is None:
                piece, rest = self._read_irregular(block)
            else:
                codes = np.frombuffer(block, np.uint8)  # counts six times as fast as bytes do
                self.line += int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))
            if len(rest) > MAX_ROW_BYTES:
                break
            yield piece
        if rest:
            raise self._quote_error(self.line + 1)

    def _read_regular(self, block: bytes) -> pa.Table | None:
        has_quotes = self.quoted and b'"' in block
        # Arrow lets a stray quote swallow the rows after it.
        if has_quotes and not pc.match_substring_regex(pa.scalar(block), self.well_quoted).as_py():
            return None
        names = [str(place) for place in range(self.width)]
        try:
            piece = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_ROW_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if has_quotes else False,
                    newlines_in_values=has_quotes,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if any(extra.null_count < len(extra) for extra in piece.columns[self.named :]):
            return None
        return piece.select(range(self.named))

    def _read_irregular(self, block: bytes) -> tuple[pa.Table, bytes]:
        """The block's whole rows, and its end if that stops inside a quoted cell."""
        lines = list(io.StringIO(block.decode(), newline=""))
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        rows, done = [], 0
        try:
            for row in reader:
                if len(row) > 1 or lines[done].strip():  # a blank line is no row of empty cells
                    rows.append(row if len(row) == self.named else self._fit(row, done))
                done = reader.line_num
        except csv.Error as error:
            if "end of data" not in str(error):
                raise self._quote_error(self.line + done + 1) from None
        self.line += done
        return text_piece(rows, self.named), "".join(lines[done:]).encode()

    def _fit(self, row: list[str], offset: int) -> list[str]:
        """Pad or cut a row where no value can have landed in the wrong column."""
        cells = [cell.strip() for cell in row]
        spare_ends = len(row) > self.named and not any(cells[self.named :])
        if spare_ends or not any(cells) or (len(row) == 1 and is_note(cells)):
            return (row + [""] * self.named)[: self.named]
        decimals = ", decimal commas too" if self.separator == "," else ""
        mend = (
            f"Put quotes around values that contain {SEPARATORS[self.separator]}{decimals}"
            if len(row) > self.named
            else "Add the missing values, or check that the file is complete"
        )
        raise InputError(
            f"{self.source}: line {self.line + offset + 1} has {len(row):,} values, but there "
            f"are {self.named:,} column names. {mend}."
        )

    def _quote_error(self, line: int) -> InputError:
        return InputError(
            f"{self.source}: line {line} has a quotation mark that is not closed properly, or a "
            'value of over 100,000 characters. Inside quotes, write a quotation mark as "".'
        )


def _blocks(file: IO[bytes], source: str) -> Iterator[bytes]:
    """The file as UTF-8, in blocks of whole lines."""
    blocks = text_blocks(iter(lambda: file.read(BLOCK_BYTES) + file.readline(4096), b""), source)
    pending, size = b"", 0
    for block in map(str.encode, blocks):
        if (size := size + len(block)) > MAX_FILE_BYTES:
            raise too_large(source)
        cut = (pending.rfind(b"\n") + 1) or (pending.rfind(b"\r") + 1)
        if len(pending) - cut > MAX_ROW_BYTES:
            raise InputError(f"{source} has a line of over 1 MB. Is it a table?")
        if cut:
            yield pending[:cut]
        pending = pending[cut:] + block
    if pending:
        yield pending


def _first_lines(block: bytes) -> list[str]:
    text = io.TextIOWrapper(io.BytesIO(block[:SAMPLE_BYTES]), "utf-8", "ignore", newline="")
    lines = list(islice(text, 2 * SAMPLE_ROWS))
    cut_short = len(block) > SAMPLE_BYTES and 1 < len(lines) < 2 * SAMPLE_ROWS
    return lines[:-1] if cut_short else lines


def _separated(lines: list[str]) -> tuple[str, list[list[str]], list[int]]:
    """The sample under the separator that gives the most regular rows."""
    best = max((_sample(lines, mark) for mark in "\t;|,"), key=lambda s: _regularity(s[1]))
    regular = _regularity(best[1])[0]
    # Text is full of spaces, so they separate only where nothing else does, and on every line.
    if regular > len(best[1]) / 2:
        return best
    spaced = _sample(lines, " ")
    throughout = all(len(row) > 1 for row in spaced[1] if any(row))
    return spaced if throughout and _regularity(spaced[1])[0] > 2 * regular else best


def _sample(lines: list[str], separator: str) -> tuple[str, list[list[str]], list[int]]:
    """The first rows under this separator, and the line on which each ends."""
    rows, ends = [], []
    if separator == "," or separator in "".join(lines):
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for row in islice(reader, SAMPLE_ROWS):
                rows.append(list(map(str.strip, row)))
                ends.append(reader.line_num)
        except csv.Error:
            pass  # The parser names the fault when it gets there.
    return separator, rows, ends


def _regularity(rows: Rows) -> tuple[int, int]:
    """How many rows share the commonest number of cells, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, bool(rows)))


def _only_bare_na(text: bytes) -> bool:
    return b'"NA"' not in text and b'"' in text and bool(re.search(rb"[,;\t\n]NA[,;\t\r\n]", text))
