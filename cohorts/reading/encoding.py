"""Bytes to text."""

import codecs
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import chardet

from cohorts.errors import InputError

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
MAX_TEXT_BYTES = 20_000_000


def text_blocks(blocks: Iterable[bytes], source: str) -> Iterator[str]:
    """A file's text, block by block, in the encoding that chardet names."""
    encoding: str | None = "ascii"
    for block in blocks:
        try:
            if encoding == "ascii":  # which says nothing about the blocks still to come
                found = chardet.detect(block, include_encodings=ENCODINGS, max_bytes=len(block))
                encoding = found["encoding"]
                decoder = codecs.getincrementaldecoder(str(encoding))()
            yield decoder.decode(block)
        except (UnicodeError, LookupError):
            raise InputError(
                f"{source} is not a text file, or mixes encodings. Save it again as UTF-8."
            ) from None


def read_document(file: str | Path | IO[bytes], name: str | None = None) -> tuple[str, str]:
    """A small file's text, and its name for messages."""
    if isinstance(file, str | Path):
        with Path(file).open("rb") as opened:
            return read_document(opened, name or str(file))
    name = name or str(getattr(file, "name", "the file"))
    content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{name} is over {MAX_TEXT_BYTES // 10**6} MB. Is it the right file?")
    if not content.strip():
        raise InputError(f"{name} is empty.")
    return "".join(text_blocks([content], name)), name
