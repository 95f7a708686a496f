import io
import os

import pandas as pd
import pytest

from cohorts.errors import InputError
from cohorts.reading import read_table
from cohorts.writing import atomic_path, csv_chunks, excel_bytes, write_csv


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_formulas_in_a_csv_become_text_and_numbers_stay(dtype):
    notes = pd.Series(["=1+1", " @cmd", "-2+3", "-2.5", None], dtype=dtype)
    frame = pd.DataFrame({"+note": notes, "gap": [-0.5, 1, 2, 3, None]})

    written = b"".join(csv_chunks(frame)).decode()

    assert written == "'+note,gap\n'=1+1,-0.5\n' @cmd,1.0\n'-2+3,2.0\n-2.5,3.0\n,\n"


def test_pieces_share_one_header():
    piece = pd.DataFrame({"a": [1]})
    assert b"".join(csv_chunks([piece.head(0), piece, piece])) == b"a\n1\n1\n"


def test_formulas_in_a_workbook_stay_text():
    frame = pd.DataFrame({"note": ["=1+1"]})
    read = read_table(io.BytesIO(excel_bytes({"Notes": frame})))
    assert read["note"].tolist() == ["=1+1"]


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")

    with pytest.raises(RuntimeError), atomic_path(target) as draft:
        draft.write_text("half")
        raise RuntimeError

    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]


def test_writing_a_folder_keeps_the_users_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "model.json").write_text("old")

    with atomic_path(tmp_path) as draft:
        draft.mkdir()
        (draft / "model.json").write_text("new")

    contents = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert contents == {"notes.txt": "mine", "model.json": "new"}


def test_a_file_never_replaces_a_folder(tmp_path):
    with pytest.raises(InputError, match="existing folder"), atomic_path(tmp_path) as draft:
        draft.write_text("text")


def test_a_private_folder_stays_private(tmp_path):
    (folder := tmp_path / "private").mkdir(0o700)
    with atomic_path(folder) as draft:
        assert folder in draft.parents  # its parent may be read-only, or on another disk
        (draft / "inner").mkdir(parents=True)
    assert (folder.stat().st_mode & 0o777, [*folder.iterdir()]) == (0o700, [folder / "inner"])


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(RuntimeError), atomic_path(tmp_path / "a/b/out.csv"):
        raise RuntimeError
    assert not any(tmp_path.iterdir())


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_csv(pd.DataFrame({"a": [1]}), pipe)
        assert (reader.read(), pipe.is_fifo()) == (b"a\n1\n", True)
