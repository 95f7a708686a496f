"""Writing tables and files: whole or not at all, with users' text kept as text."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from cohorts.errors import InputError

# What a spreadsheet would run as a formula. A plain signed number is harmless and stays as it is.
FORMULA = r"[\t\r]|\s*[=+\-@]"
SIGNED_NUMBER = r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def csv_chunks(frames: pd.DataFrame | Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Yield one UTF-8 CSV, in pieces, from frames that share their columns."""
    for number, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
        safe = frame.apply(_defuse) if len(frame) else frame
        safe = safe.set_axis(_defuse(pd.Series(frame.columns, dtype="str")), axis=1)
        yield safe.to_csv(index=False, header=number == 0, lineterminator="\n").encode()


def excel_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a workbook with one sheet for each frame."""
    buffer = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs={"options": options}) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
            book.sheets[name].autofit()
    return buffer.getvalue()


def write_csv(frames: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path) -> None:
    with atomic_path(path) as draft, draft.open("wb") as file:
        file.writelines(csv_chunks(frames))


def check_writable(path: str | Path, *, folder: bool = False) -> None:
    """Refuse a path at which a file, or a `folder`, could not be written."""
    target = Path(path).absolute()
    if target.exists() and target.is_dir() != folder:
        found, needed = ("file", "folder") if folder else ("folder", "file")
        raise InputError(
            f"{path} is an existing {found}, and the output needs a {needed}. Choose another name."
        )
    if not _is_stream(target):
        home = _nearest_folder(target.resolve())
        if not home.is_dir() or not os.access(home, os.W_OK):
            fault = "is read-only" if home.is_dir() else "is not a folder"
            raise InputError(f"{path} cannot be written, as {home} {fault}. Choose another place.")


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder, and move it to `path` if all went well.

    A folder's files join an existing folder, replacing only those of the same name.
    """
    target, stream = Path(path).resolve(), _is_stream(Path(path))
    home = None if stream else _nearest_folder(target)
    with tempfile.TemporaryDirectory(dir=home, prefix=".fairsay-") as scratch:
        draft = Path(scratch) / (target.name or "draft")
        yield draft
        check_writable(path, folder=draft.is_dir())
        if stream:
            with draft.open("rb") as source, Path(path).open("wb") as sink:
                shutil.copyfileobj(source, sink)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            _move(draft, target)


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, never replaced."""
    return path.is_fifo() or path.is_char_device()


def _nearest_folder(target: Path) -> Path:
    """The deepest part of the path that exists, other than the file to be replaced."""
    return target if target.is_dir() else next(filter(Path.exists, target.parents))


def _move(draft: Path, target: Path) -> None:
    if draft.is_dir() and target.is_dir():  # which keeps its owner and its permissions
        for child in list(draft.iterdir()):
            _move(child, target / child.name)
    else:
        draft.replace(target)


def _defuse(column: pd.Series) -> pd.Series:
    """Put an apostrophe before any text that a spreadsheet would run."""
    if column.dtype.kind != "O":
        return column
    text = column.astype("str")
    risky = text.str.match(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER)
    return text.mask(risky, "'" + text) if risky.any() else column
