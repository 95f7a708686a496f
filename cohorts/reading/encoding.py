"""Bytes to text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from cohorts.errors import InputError

ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
MAX_TEXT_BYTES = 20_000_000
_NOT_ASCII = re.compile(rb"[^\x01-\x7f]")


def utf8_blocks(blocks: Iterable[bytes], source: str) -> Iterator[bytes]:
    """Recode a file as UTF-8. Its encoding is told from its first bytes that are not ASCII."""
    decoder = None
    for block in blocks:
        if decoder is None and block.isascii() and b"\0" not in block:
            yield block
            continue
        try:
            decoder = decoder or _decoder(block)
            yield decoder.decode(block).encode()
        except UnicodeError:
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
    return b"".join(utf8_blocks([content], name)).decode(), name


def _decoder(block: bytes) -> codecs.IncrementalDecoder:
    import chardet  # most files are ASCII, and never need it

    first = next(_NOT_ASCII.finditer(block)).start()
    sample = block[max(first - 1000, 0) :]
    found = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    return codecs.getincrementaldecoder(found or "utf-8")()
