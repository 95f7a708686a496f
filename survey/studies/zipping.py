"""A zip file that is sent while it is being written."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping


def zip_chunks(files: Mapping[str, Iterable[bytes]]) -> Iterator[bytes]:
    """Files are read in turn, so a generator that comes last can sum up the others."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in files.items():
            with archive.open(name, "w", force_zip64=name.endswith(".csv")) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield sink.drain()
    yield sink.drain()


class _Sink(io.RawIOBase):
    """Collects what a ZipFile writes. It cannot seek, so the zip is written front to back."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, piece: bytes) -> int:  # type: ignore[override]
        self.pieces.append(bytes(piece))
        return len(piece)

    def drain(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)
