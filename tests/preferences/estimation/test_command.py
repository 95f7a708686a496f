import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cohorts.errors import InputError
from fairsay.cli import run_own_command
from preferences.estimation import fit_weights
from tests.preferences.estimation.studies import simulate


def fit(*options):
    run_own_command("fit", ["ratings.csv", "--out", "weights.json", *options])
    return json.loads(Path("weights.json").read_text())


@pytest.fixture(autouse=True)
def ratings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings = simulate("age", "gender", participants=30, overall=True)
    ratings.to_csv("ratings.csv", index=False)
    return ratings


@pytest.mark.parametrize("estimator", ["mixed", "saff"])
def test_it_writes_what_the_function_returns(ratings, estimator, capsys):
    written = fit("--estimator", estimator, "--seed", "4")
    assert written == fit_weights(ratings, estimator=estimator, seed=4)
    assert "age: ok (30 participants)" in capsys.readouterr().out


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_weights(ratings):
    clean = fit()
    untidy = ratings.rename(columns=str.upper).assign(NOTE="a; b")
    untidy.to_csv("ratings.csv", index=False, sep=";", decimal=",", na_rep="NA", encoding="utf-16")
    assert fit() == clean


def test_it_compares_people_by_a_column(ratings):
    role = (ratings["participant"] % 2).map({0: "patient", 1: "public"})
    ratings.assign(role=role).to_csv("ratings.csv", index=False)

    weights = fit("--analysis", "analysis.json", "--by", "role")

    analysis = json.loads(Path("analysis.json").read_text())
    (comparison,) = analysis["attributes"]["age"]["comparisons"]
    assert analysis["weights"]["mixed"] == weights
    assert [group["participants"] for group in comparison["groups"]] == [15, 15]


def test_a_column_that_varies_within_a_person_cannot_group_people():
    with pytest.raises(InputError, match="participant .1. has more than one 'tuple'"):
        fit("--analysis", "analysis.json", "--by", "tuple")


def test_it_starts_without_the_slow_libraries():
    script = "import sys, fairsay.cli; fairsay.cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "fit", "ratings.csv", "--out", "weights.json"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"django", "torch", "sklearn", "scipy.stats", "scipy.optimize"}


def in_row_3(column, value):
    def change(ratings):
        ratings = ratings.astype({column: object})
        ratings.loc[2, column] = value
        return ratings

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (in_row_3("rating", 9), "row 3: 'rating' is 9. Ratings are whole numbers from 1 to 7"),
        (in_row_3("rating", 0), "row 3: 'rating' is 0"),
        (in_row_3("rating", 4.5), "row 3: 'rating' is 4.5"),
        (in_row_3("rating", "fair"), "row 3: 'rating' is .fair."),
        (in_row_3("participant", None), "row 3: 'participant' is blank"),
        (in_row_3("gap_SP", 35), "row 3: 'gap_SP' is 35. It must lie between -1 and 1"),
        (in_row_3("error_rate", -0.1), "row 3: 'error_rate' is -0.1"),
        (lambda lines: lines.assign(tuple=1), "has two values of 'gap_SP'"),
        (lambda lines: lines.assign(rating=None), "holds no ratings"),
        (lambda lines: lines.assign(attribute="Overall"), "every line is about 'overall'"),
        (lambda lines: lines.drop(columns="rating"), "rating"),
        (lambda lines: lines.iloc[:, :5], "two or more gap columns"),
        (lambda lines: lines[:0], "no rows"),
        (lambda lines: pd.DataFrame(), "empty"),
    ],
)
def test_bad_ratings_are_named_and_nothing_is_written(ratings, change, message):
    change(ratings).to_csv("ratings.csv", index=False)
    with pytest.raises(InputError, match=f"ratings.csv.*{message}"):
        fit()
    assert not Path("weights.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scale 5", "whole numbers from 1 to 5"),
        ("--scale 12", "3 to 11 points"),
        ("--seed -1", "0 or more"),
        ("--sigma 0.5", "need --estimator saff"),
        ("--by role", "needs --analysis"),
        ("--out ratings.csv", "would replace the input"),
        ("--analysis analysis.json --out .", "is an existing folder"),
        ("--out ratings.csv/weights.json", "ratings.csv is not a folder"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(*options.split())
    assert [path.name for path in Path().iterdir()] == ["ratings.csv"]
