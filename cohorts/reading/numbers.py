"""Telling numbers from text, however the numbers are spelt."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from cohorts.errors import InputError

# These mean "no value" among numbers. Among words, most of them can be categories.
MISSING = ("na", "n/a", "n.a.", "nan", "<na>", "null", "\\n", ".", "..", "-", "--", "–", "—", "?")
# "None" beside 1, 2 and 3 may well mean 0, so these are missing only among many numbers.
MISSING_WORDS = ("none", "unknown", "unk", "missing")
# What R, databases and statistics packages write for a missing value, in every column.
EXPORTED_MISSING = ("NA", "NULL", "null", "NaN", "nan", "<NA>", "\\N", ".", "?")
MANY_NUMBERS = 10
ERROR_CELL = r"^#(N/A|NV|NUM!|NULL!|REF!|VALUE!|DIV/0!|NAME\?)$"

_SIGN, _EXPONENT = r"^[+-]?", r"([eE][+-]?[0-9]{1,3})?$"
_PLAIN = re.compile(rf"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+){_EXPONENT}")
_EITHER_WAY = r"^[+-]?([0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})$"
_CURRENCY = r"^([+-]?)[$€£¥] ?| ?[$€£¥]$"
_LARGEST_EXACT = 10**15
_OTHER = {".": ",", ",": "."}


def _spelling(mark: str) -> str:
    """Numbers with this decimal mark. A leading zero makes a code, such as 01234."""
    grouped = rf"[1-9][0-9]{{0,2}}([{_OTHER[mark]} '’][0-9]{{3}})+"
    fraction = f"[{mark}][0-9]+"
    return rf"{_SIGN}((0|[1-9][0-9]*|{grouped})({fraction})?|{fraction}){_EXPONENT}"


_SPELLINGS = {mark: _spelling(mark) for mark in ".,"}
_COMPILED = {mark: re.compile(pattern) for mark, pattern in _SPELLINGS.items()}
_SHOWS_MARK = {
    mark: re.compile(rf"^(?=.*[.,])(?!{_EITHER_WAY}){pattern}", re.M)
    for mark, pattern in _SPELLINGS.items()
}


@dataclass(frozen=True)
class NumberStyle:
    """What the file as a whole says about "1.234" and "1,234", which could each be two numbers.

    `decimal` is the file's decimal mark, if known. Without it, `trust_points` takes "1.234" as a
    decimal, and anything else that could go either way is refused.
    """

    decimal: str | None = None
    trust_points: bool = True

    @classmethod
    def from_sample(cls, cells: Iterable[str], separator: str) -> "NumberStyle":
        text = "\n".join(cells).replace("%", "")
        # Between commas, a file with no comma in a cell has nothing to settle.
        marks = "" if separator == "," and "," not in text else ".,"
        shown = {mark for mark in marks if mark in text and _SHOWS_MARK[mark].search(text)}
        if len(shown) == 1:
            return cls(shown.pop())
        return cls("." if separator == "," else None, trust_points=separator != ";")


def looks_like_number(cell: str) -> bool:
    return cell.isdecimal() or any(pattern.match(cell) for pattern in _COMPILED.values())


def plain_numbers(
    cells: pa.ChunkedArray, style: NumberStyle, head: list[str]
) -> pa.ChunkedArray | None:
    """A column that starts with `head`, if one cast reads it. None leaves the question open."""
    if style.decimal == "," and any("," in cell for cell in head):
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        head = [cell.replace(",", ".") for cell in head]
        return plain_numbers(pc.replace_substring(cells, ",", "."), NumberStyle("."), head)
    if not all(map(_PLAIN.match, head)):
        return None
    if all(cell.removeprefix("-").isdecimal() for cell in head):
        kinds = [pa.int64(), pa.float64()]
    else:
        kinds = [pa.float64()]
    points_are_decimal = style.decimal == "." or (style.decimal is None and style.trust_points)
    if not points_are_decimal and not any(re.search(r"\.(\d\d?|\d{4,})$", c) for c in head):
        kinds.pop()
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            numbers = cells.cast(kind)
            return numbers if _loses_nothing(cells, numbers) else None
    return None


def spelt_numbers(values: pa.Array, style: NumberStyle, *, forced: bool = False) -> pa.Array:
    """Each of a column's distinct, trimmed values as a number, or null if it is not one.

    `forced` reads codes such as 007, and numbers too long to stay exact, as numbers too.
    """
    if not pc.all(pc.string_is_ascii(values)).as_py():
        values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "\u2212", "-")
    values = pc.replace_substring_regex(values, _CURRENCY, r"\1")
    if forced:
        values = pc.replace_substring_regex(values, r"^([+-]?)0+([0-9])", r"\1\2")
    percent = pc.match_substring_regex(values, "^[^eE]*%$")
    if in_percent := pc.any(percent).as_py():
        # A bare 45 among percentages could be 45% or 4500%.
        values = pc.if_else(percent, pc.utf8_rtrim(values, "% "), None)
    fits = {mark: pc.match_substring_regex(values, _SPELLINGS[mark]) for mark in ".,"}
    mark = _decimal_mark(values, fits, style)
    digits = pc.replace_substring_regex(pc.if_else(fits[mark], values, None), _drop(mark), "")
    digits = pc.replace_substring(digits, ",", ".")
    if in_percent:
        return pc.cast(pc.replace_substring_regex(digits, "^(.+)$", r"\1e-2"), pa.float64())
    if pc.all(pc.match_substring_regex(digits, r"^-?[0-9]{1,15}$")).as_py():
        return pc.cast(digits, pa.int64())
    numbers = pc.cast(digits, pa.float64())
    exact = pc.is_finite(numbers)
    if not forced:
        exact = pc.and_not(exact, pc.match_substring_regex(digits, r"^-?[0-9]{16,}$"))
    return pc.if_else(exact, numbers, None)


def missing_markers(values: pa.Array, distinct_numbers: int) -> pa.Array:
    """Which values stand for a missing number."""
    words = MISSING + (MISSING_WORDS if distinct_numbers > MANY_NUMBERS else ())
    return pc.is_in(pc.utf8_lower(values), pa.array(words))


def _drop(mark: str) -> str:
    return rf"^\+|[{_OTHER[mark]} '’]"


def _loses_nothing(cells: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether the numbers are finite, short enough to be exact, and had no leading zeros."""
    if numbers.null_count == len(numbers):
        return True
    low, high = pc.min_max(numbers).as_py().values()
    if not -_LARGEST_EXACT < low <= high < _LARGEST_EXACT:
        return False
    return high < 1 or (pc.max(numbers.filter(pc.starts_with(cells, "0"))).as_py() or 0) < 1


def _decimal_mark(values: pa.Array, fits: dict[str, pa.Array], style: NumberStyle) -> str:
    """The mark that reads more of the values; if both read them all, the file's."""
    points, commas = (pc.sum(fits[mark]).as_py() or 0 for mark in ".,")
    if points != commas:
        return "." if points > commas else ","
    if style.decimal:
        return style.decimal
    marked = "," if style.trust_points else "[.,]"
    doubtful = pc.and_(
        pc.match_substring_regex(values, _EITHER_WAY), pc.match_substring_regex(values, marked)
    )
    if points > pc.count(values).as_py() / 2 and pc.any(doubtful).as_py():
        value = values.filter(doubtful)[0].as_py()
        raise InputError(
            f'has "{value}", which could be {value.replace(",", ".")} or '
            f"{re.sub('[.,]', '', value)}. Save the file without thousands separators, or with "
            "commas between columns and decimal points."
        )
    return "."
