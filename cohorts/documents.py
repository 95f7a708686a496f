"""What the small hand-written files (schemas, weights) have in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeGuard

import chardet

from cohorts.errors import InputError

MAX_DOCUMENT_BYTES = 20_000_000


def detect_encoding(sample: bytes) -> str | None:
    """The codec for a file that starts with `sample`, or None if it is not text."""
    return chardet.detect(sample, prefer_superset=True)["encoding"]


def read_document(file: str | Path | IO[bytes], name: str | None = None) -> tuple[str, str]:
    """A small file's text, and its name for messages."""
    if isinstance(file, str | Path):
        with open(file, "rb") as opened:
            return read_document(opened, name or str(file))
    name = name or str(getattr(file, "name", "the file"))
    content = file.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{name} is over {MAX_DOCUMENT_BYTES // 10**6} MB. Is it the right file?")
    if not content.strip():
        raise InputError(f"{name} is empty.")
    try:
        return content.decode(detect_encoding(content) or "utf-8"), name
    except UnicodeError:
        raise InputError(f"{name} is not a text file. Save it as UTF-8 text.") from None


def is_number(value: object) -> TypeGuard[float]:
    """Whether a parsed value is a number that fits a float (true and false are not)."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def check_format(document: Mapping[str, Any], newest: int) -> None:
    """Refuse a document written by a later release."""
    number = document.get("format", 1)
    if not is_number(number) or not 1 <= number <= newest:
        raise InputError(
            f"It is in format {number}, and this release reads up to format {newest}. "
            "Upgrade Fairsay to open it."
        )
