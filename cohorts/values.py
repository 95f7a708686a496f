"""How names and category values compare, and how they are quoted in messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_DECIMAL = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]+)?")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad"))
# Word processors swap these in as one types.
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")


def as_text(value: object) -> str:
    """A value as a person would write it: 1.0 is "1", and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def canonical_value(value: object) -> str:
    """The form in which values compare: case, spacing, a full stop and 1.0 for 1 do not count."""
    text = as_text(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE).translate(_TYPOGRAPHY)
    text = " ".join(text.casefold().split())
    if _DECIMAL.fullmatch(text):
        text = text.removeprefix("+")
        return text.rstrip("0").rstrip(".") if "." in text else text
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def categorise(values: Any) -> tuple[np.ndarray, list[str], list[str]]:
    """Number the distinct values in order of appearance.

    Returns each row's code (-1 if empty), each code's canonical form, and its commonest spelling.
    """
    raw_codes, spellings = pd.factorize(pd.Series(values))
    texts = [as_text(spelling) for spelling in spellings.tolist()]
    keys = np.array([canonical_value(text) or None for text in texts], dtype=object)
    merged, distinct = pd.factorize(keys)
    labels = [""] * len(distinct)
    counts = np.bincount(raw_codes + 1, minlength=len(texts) + 1)[1:]
    for position in np.argsort(-counts, kind="stable")[::-1].tolist():
        if merged[position] >= 0:
            labels[merged[position]] = " ".join(texts[position].split())
    return np.append(merged, -1)[raw_codes], list(distinct), labels


def canonical(values: Any) -> pd.Series:
    """Each value's canonical form, as text; missing where the value is empty."""
    values = pd.Series(values)
    codes, keys, _ = categorise(values)
    texts = pd.array(keys, dtype="str").take(codes, allow_fill=True)
    return pd.Series(texts, index=values.index, name=values.name)


def name_key(name: object) -> str:
    """The form in which column and attribute names compare: "Donor ID" is "donor_id"."""
    return re.sub(r"[\s_-]+", "", canonical_value(name))


def quoted(values: Iterable[object], limit: int = 6) -> str:
    """A short list for a message: "a", "b" and 3 more."""
    texts = [as_text(value) for value in values]
    shown = [f'"{text[:57]}..."' if len(text) > 60 else f'"{text}"' for text in texts[:limit]]
    if len(texts) > limit:
        shown.append(f"{len(texts) - limit:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def closest(wanted: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `wanted` is probably a misspelling of. Digits must agree."""
    digits = re.findall(r"\d+", wanted)
    keys = {name_key(text): text for text in candidates if re.findall(r"\d+", text) == digits}
    matches = difflib.get_close_matches(name_key(wanted), keys, n=1, cutoff=0.8)
    return keys[matches[0]] if matches else None


def suggestion(wanted: str, candidates: Iterable[str]) -> str:
    """A question to append to a message, if there is a likely misspelling."""
    match = closest(wanted, candidates)
    return f' Did you mean "{match}"?' if match else ""
