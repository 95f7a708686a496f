import io
import json
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from cohorts.audit import audit
from cohorts.errors import InputError
from fairmodel.learning.card import model_card
from fairmodel.learning.later import evaluate_predictor
from fairmodel.learning.predictor import DESCRIPTION_FILE, TENSOR_FILE, Predictor
from fairmodel.learning.settings import TrainingSettings
from fairmodel.learning.training import train
from tests.fairmodel.learning.tables import make_dataset, make_frame, make_weights

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def predictor(social_run):
    return social_run.predictor


@pytest.fixture
def rows():
    return make_frame(40, seed=3).drop(columns="outcome")


def test_a_row_scores_exactly_the_same_alone_or_in_a_batch(predictor, rows, monkeypatch):
    together = predictor.predict(rows)
    alone = pd.concat(predictor.predict(rows.iloc[[n]]) for n in range(len(rows)))
    pd.testing.assert_frame_equal(alone, together, check_exact=True)
    monkeypatch.setattr("fairmodel.learning.predictor.CHUNK_ROWS", 7)
    pd.testing.assert_frame_equal(predictor.predict(rows[::-1])[::-1], together, check_exact=True)


def test_extra_reordered_and_respelt_columns_change_nothing(predictor, rows):
    messy = rows.assign(sex=" " + rows["sex"].str.lower(), note="x", score=1).iloc[:, ::-1]
    messy = messy.rename(columns=str.upper).astype(object).where(lambda f: f.notna(), None)
    pd.testing.assert_frame_equal(predictor.predict(messy), predictor.predict(rows))


def test_missing_values_and_unseen_categories_are_scored(predictor, rows):
    strange = pd.concat(
        [rows[:1].assign(sex="X", ward="new", age=500), rows[:1].map(lambda _: None)]
    )
    assert predictor.predict(strange)["score"].between(0.001, 0.999).all()
    assert predictor.predict(rows[:0]).columns.tolist() == ["score", "decision"]


def test_faults_in_the_rows_are_named(predictor, rows):
    with pytest.raises(InputError, match='new.csv has no column "lab"'):
        predictor.predict(rows.drop(columns="lab"), source="new.csv")
    with pytest.raises(InputError, match='new.csv: The column "lab".*row 2.*high'):
        predictor.predict(rows[5:7].assign(lab=["1.5", "high"]), source="new.csv")
    with pytest.raises(InputError, match='"score" cannot be kept'):
        predictor.predict(rows.assign(score=1), keep=["score"])


def test_the_schemas_missing_markers_apply_to_new_rows(predictor, rows):
    marked = replace(predictor, description=replace(predictor.description, missing=["-99"]))
    pd.testing.assert_frame_equal(
        marked.predict(rows.assign(lab=-99)), predictor.predict(rows.assign(lab=np.nan))
    )


def test_a_file_keeps_codes_and_identifiers_as_written(predictor):
    file = io.BytesIO(b"id,age,sex,job,ward,lab\n12.50,61,F,nurse,007,0.5\n")
    row = pd.DataFrame([{"age": 61, "sex": "F", "job": "nurse", "ward": "007", "lab": 0.5}])
    expected = {"id": "12.50", **predictor.predict(row).to_dict("records")[0]}
    assert predictor.predict_file(file, name="one.csv", keep=["id"]).to_dict("records") == [
        expected
    ]


def test_a_row_of_empty_cells_keeps_its_place_in_a_file(predictor, rows):
    rows = rows.mask(pd.Series(rows.index == 1), axis=0)
    scored = predictor.predict_file(io.BytesIO(rows.to_csv(index=False).encode()))
    pd.testing.assert_frame_equal(scored, predictor.predict(rows))


@pytest.mark.parametrize(
    ("line", "others"),
    [("61,NA,NA,north,0.5", "30,F,nurse,south,NA"), ("61,F,nurse,north,unknown", "30,F,,south,{}")],
)
def test_a_word_for_missing_means_the_same_alone_or_in_a_batch(predictor, line, others):
    def first_score(*lines):
        text = "\n".join(["age,sex,job,ward,lab", *lines])
        return predictor.predict_file(io.BytesIO(text.encode()))["score"][0]

    blank = line.replace("NA", "").replace("unknown", "")
    batch = first_score(line, *map(others.format, range(20)))
    assert first_score(line) == batch == first_score(blank)


def test_unseen_values_are_counted_by_column_and_never_quoted(predictor, rows):
    notes = []
    predictor.predict(rows.assign(job=None), on_note=notes.append)
    assert notes == []
    rows.loc[2:4, "ward"] = "Jane Doe"
    predictor.predict(rows.assign(sex=1), on_note=notes.append)
    assert [note.split(" has ")[0] for note in notes] == [
        'In 40 of 40 rows, first in row 1, "sex"',
        'In 3 of 40 rows, first in row 3, "ward"',
    ]
    assert "Jane" not in notes[1]


def test_a_code_that_is_no_known_group_is_noted():
    frame, notes = make_frame(300).assign(sex=lambda f: 1 + (f["sex"] == "M")), []
    predictor = train(make_dataset(frame), TrainingSettings("baseline", epochs=1)).predictor
    predictor.predict(frame[:3].assign(sex=[1, 0, None]), on_note=notes.append)
    assert [note.split(" has ")[0] for note in notes] == ['In 1 of 3 rows, first in row 2, "sex"']


def test_a_predictor_of_format_1_still_loads_and_scores_without_torch_or_django():
    script = (
        "import sys, pandas; from fairmodel.learning import card, later, plan, predictor, summary\n"
        f"model = predictor.Predictor.load({str(FORMAT_1)!r})\n"
        "row = dict(age=61, sex='F', ward='007', lab=0.5, day='2020-03-01')\n"
        "print(model.predict(pandas.DataFrame([row]))['score'][0])\n"
        "assert not {'torch', 'django'} & set(sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert float(output) == pytest.approx(0.778698695, abs=1e-7)


def test_the_description_has_a_format_a_dictionary_and_invented_check_rows(
    predictor, biased_cohort
):
    document = json.loads(predictor.to_files()[DESCRIPTION_FILE])
    kinds = {entry["name"]: (entry["kind"], entry["sensitive"]) for entry in document["dictionary"]}
    checks = pd.DataFrame([check["row"] for check in document["check_rows"]])
    assert document["format"] == 1
    assert kinds == {
        "sex": ("category", True),
        "job": ("category", False),
        "ward": ("category", False),
        "age": ("number", True),
        "lab": ("number", False),
    }
    assert predictor.predict(checks)["score"].tolist() == [
        c["score"] for c in document["check_rows"]
    ]
    assert checks.merge(biased_cohort.frame.astype({"age": float})).empty


def test_damaged_mixed_or_newer_files_are_refused(social_run, tmp_path):
    files = social_run.predictor.to_files()
    faults = [
        (TENSOR_FILE, files[TENSOR_FILE][:-9], "is damaged"),
        (TENSOR_FILE, social_run.baseline.to_files()[TENSOR_FILE], "check rows no longer"),
        (TENSOR_FILE, (FORMAT_1 / TENSOR_FILE).read_bytes(), "tensors do not fit"),
        (DESCRIPTION_FILE, b"[]", "is damaged"),
        (DESCRIPTION_FILE, b'{"format": 1}', "is damaged"),
        (DESCRIPTION_FILE, b'{"format": 2}', "Upgrade Fairsay"),
    ]
    for name, content, message in faults:
        with pytest.raises(InputError, match=message):
            Predictor.from_files(files | {name: content})
    with pytest.raises(InputError, match="has no predictor.json"):
        Predictor.load(tmp_path)


def test_the_card_gives_lineage_and_limits_and_keeps_text_as_text(social_run):
    report = deepcopy(social_run.report)
    hostile = "<b>x</b> | [a](b) *c* _d_\n# e"
    report["frontier"][0]["test"]["attributes"][0]["groups"][0]["name"] = hostile
    card = model_card(social_run.frontier[0], report, 0, {"Study": hostile})
    html = MarkdownIt("commonmark").enable("table").render(card)
    assert html.count("<td>&lt;b&gt;x&lt;/b&gt; | [a](b) *c* _d_ # e</td>") == 2
    assert "not cleared for clinical decisions" in html
    assert "picked by hand" in html


def test_a_later_cohort_is_measured_at_the_stored_threshold(predictor):
    frame = make_frame(900, seed=8)
    later = make_dataset(frame.assign(lab=frame["lab"] + 1))
    result = evaluate_predictor(predictor, later, make_weights())
    truth = audit(
        later.y, predictor.predict(later.frame)["decision"], later.groupings, make_weights()
    )
    assert result["unfairness"]["value"] == pytest.approx(truth.unfairness, abs=1e-6)
    assert result["attributes"][1]["groups"][0]["rates"]["EO"]["value"] == pytest.approx(
        truth.attributes["sex"].rates[0, 3], abs=1e-6
    )
    assert f"It says yes to {truth.yes_share:.1%} of these rows" in result["notes"][0]
