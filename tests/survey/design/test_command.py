from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cohorts.errors import InputError
from fairsay.cli import run_own_command
from survey.design.formats import TUPLE_COLUMNS
from tests.survey.design.tables import make_dataset, make_frame


def design(*options):
    run_own_command("design", ["table.csv", "--schema", "schema.toml", "--out", "t.csv", *options])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = make_frame().astype({"accepted": "Int64"})
    frame.loc[::7, "accepted"] = None
    frame.to_csv("table.csv", index=False)
    Path("schema.toml").write_text(make_dataset(case="donor", leave_out=[""]).schema.to_toml())


def test_rows_count_the_files_lines_even_when_some_have_no_label():
    design("--tuples", "12")

    table, tuples = pd.read_csv("table.csv"), pd.read_csv("t.csv")
    assert (tuple(tuples.columns), len(tuples)) == (TUPLE_COLUMNS, 36)
    for line in tuples[tuples["attribute"] == "age"].itertuples():
        shown = table.iloc[np.array(line.rows.split(), int) - 1]
        yes, young = shown["score"] >= 0.5, shown["age"] < 50
        assert shown["accepted"].notna().all() and shown["donor"].nunique() == 1
        assert line.gap_SP == pytest.approx(yes[young].mean() - yes[~young].mean())
        assert line.error_rate == pytest.approx((yes != shown["accepted"]).mean())


def test_a_negative_seed_is_refused():
    with pytest.raises(InputError, match="seed must be 0 or more"):
        design("--seed", "-1")


def test_a_schema_without_scores_is_refused_and_nothing_is_written():
    Path("schema.toml").write_text(Path("schema.toml").read_text().replace('score = "score"', ""))
    with pytest.raises(InputError, match="schema.toml names no score column"):
        design()
    assert not Path("t.csv").exists()


def test_a_threshold_that_no_score_reaches_is_pointed_out(capsys):
    design("--tuples", "5")
    assert "same decision" not in capsys.readouterr().err
    pd.read_csv("table.csv").eval("score = score / 10").to_csv("table.csv", index=False)
    design("--tuples", "5")
    assert "every row shown gets the same decision" in capsys.readouterr().err
