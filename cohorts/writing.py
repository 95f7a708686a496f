"""Writing tables and files: whole or not at all, with users' text kept as text."""

import io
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


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder, and move it to `path` if all went well.

    A folder's files join an existing folder, replacing only those of the same name.
    """
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".fairsay-") as scratch:
        draft = Path(scratch) / target.name
        yield draft
        if target.exists() and target.is_dir() != draft.is_dir():
            kind = "folder" if target.is_dir() else "file"
            raise InputError(f"{path} is an existing {kind}. Choose another name for the output.")
        if target.is_dir():
            shutil.copytree(draft, target, copy_function=shutil.move, dirs_exist_ok=True)
        else:
            draft.replace(target)


def _defuse(column: pd.Series) -> pd.Series:
    """Put an apostrophe before any text that a spreadsheet would run."""
    if column.dtype.kind != "O":
        return column
    text = column.astype("str")
    risky = text.str.match(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER)
    return text.mask(risky, "'" + text) if risky.any() else column
