import json
from pathlib import Path

import pandas as pd
import pytest

from cohorts.errors import InputError
from fairmodel.learning.predictor import Predictor
from fairsay.cli import run_own_command
from tests.fairmodel.learning.tables import make_dataset, make_frame, make_weights

INPUTS = "table.csv --schema schema.toml --epochs 2"


def fairsay(line):
    name, *arguments = line.split()
    run_own_command(name, arguments)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = make_frame(500)
    frame.to_csv("table.csv", index=False)
    Path("schema.toml").write_text(make_dataset(frame).schema.to_toml())
    Path("weights.json").write_text(json.dumps(make_weights().document))


def test_train_predict_and_evaluate_agree(capsys):
    fairsay(f"train {INPUTS} --weights weights.json --out model")
    report = json.loads(Path("model/report.json").read_text())
    table = pd.read_csv("table.csv", dtype=str, keep_default_na=False)
    held_out = table.iloc[pd.read_csv("model/test-rows.csv")["row"] - 1]
    held_out.drop(columns="outcome").assign(id="007").to_csv("new.csv", index=False)
    held_out.to_csv("later.csv", index=False)

    fairsay("predict model new.csv --keep id --out scores.csv")
    fairsay(
        "evaluate later.csv --schema schema.toml --weights weights.json "
        "--predictor model --out later"
    )

    test = report["frontier"][report["chosen"]]["test"]
    scores = pd.read_csv("scores.csv", dtype={"id": str})
    assert report["settings"]["method"] == "social"
    assert (scores.columns.tolist(), set(scores["id"])) == (["id", "score", "decision"], {"007"})
    assert scores["decision"].mean() == pytest.approx(test["yes_share"]["after"]["value"])
    later = json.loads(Path("later/evaluation.json").read_text())
    assert later["unfairness"]["value"] == test["unfairness"]["after"]["value"]
    assert f"{later['unfairness']['value']:.4f}" in capsys.readouterr().out
    assert "table.csv (SHA-256 " in Path("model/model-card.md").read_text()
    assert Predictor.load("model/frontier/1").threshold == report["frontier"][1]["threshold"]


def test_predict_names_the_columns_with_unseen_values(capsys):
    fairsay(f"train {INPUTS} --out model")
    make_frame(50).replace({"sex": {"M": "Male", "F": "Female"}}).to_csv("new.csv", index=False)
    fairsay("predict model new.csv --out scores.csv")
    assert 'Note: In 50 of 50 rows, first in row 1, "sex" has' in capsys.readouterr().err


def test_training_again_leaves_no_point_of_the_earlier_run():
    fairsay(f"train {INPUTS} --weights weights.json --out model")
    Path("model/mine.txt").write_text("kept")
    fairsay(f"train {INPUTS} --out model")
    assert json.loads(Path("model/report.json").read_text())["settings"]["method"] == "feri"
    assert [path.name for path in Path("model/frontier").iterdir()] == ["0"]
    assert Path("model/mine.txt").read_text() == "kept"


def test_evaluate_writes_the_table_and_the_figures():
    fairsay(f"evaluate {INPUTS} --attribute sex --out folds")
    table = pd.read_csv("folds/disparities.csv")
    assert table["method"].tolist() == ["baseline", "feri", "social"] * 3
    assert table["mean"].tolist() == pytest.approx(table.filter(like="fold_").mean(axis=1).tolist())
    assert {path.name for path in Path("folds").glob("*.svg")} == {
        "losses.svg",
        "auroc.svg",
        "auprc.svg",
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"train {INPUTS} --method social --out out", "needs weights"),
        (f"train {INPUTS} --split-by centre --out out", 'no column "centre"'),
        (f"train {INPUTS} --out table.csv", "needs a folder"),
        ("predict nowhere table.csv --out out", "nowhere is not a predictor"),
        ("predict model table.csv --out table.csv", "would replace the input"),
        ("predict model table.csv --out model/predictor.json", "would replace the input"),
        (f"train {INPUTS} --out table.csv/model", "table.csv is not a folder"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        fairsay(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
