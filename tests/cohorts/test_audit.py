import json

import numpy as np
import pandas as pd
import pytest

from cohorts import notions
from cohorts.audit import audit
from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.weights import Weights
from fairsay.cli import run_own_command
from tests.cohorts.samples import make_dataset, make_frame, make_schema

# The example tuple of Telukunta et al. (2024).
EXAMPLE = pd.DataFrame(
    {
        "age": [19, 48, 73, 73, 63, 67, 67, 71, 73, 38],
        "race": ["Black" if row in (2, 3) else "White" for row in range(1, 11)],
        "gender": ["Female" if row in (2, 6, 10) else "Male" for row in range(1, 11)],
        "arp": [0.59, 0.81, 0.49, 0.97, 0.54, 0.78, 0.78, 0.78, 0.78, 0.59],
        "accepted": ["N"] * 9 + ["Y"],
    }
)
EXAMPLE_GAPS = {
    "age": [1 / 7, 1 / 3, 4 / 21, np.nan, 1 / 7, np.nan],
    "gender": [-1 / 7, -1 / 3, -4 / 21, np.nan, -1 / 7, np.nan],
    "race": [1 / 2, 1 / 8, -3 / 8, np.nan, 1 / 2, np.nan],
}


def audited(dataset, weights=None):
    return audit(dataset.y, dataset.scores >= dataset.threshold, dataset.groupings, weights)


def test_the_published_example_has_the_published_gaps():
    result = audited(Dataset.from_frame(EXAMPLE, make_schema(case=None)))
    for name, expected in EXAMPLE_GAPS.items():
        np.testing.assert_allclose(result.gaps[name], expected)
    assert "under 30 rows" in result.notes[0]


def test_rates_and_gaps_agree_with_fairlearn():
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score, precision_score

    theirs = [
        metrics.selection_rate,
        precision_score,
        accuracy_score,
        metrics.true_positive_rate,
        metrics.false_positive_rate,
        metrics.false_negative_rate,
    ]
    dataset = make_dataset(attributes={"gender": {}, "race": {}})
    for name, ours in audited(dataset).attributes.items():
        frame = metrics.MetricFrame(
            metrics=dict(zip(notions.NOTIONS, theirs, strict=True)),
            y_true=dataset.y,
            y_pred=(dataset.scores >= 0.5).astype(int),
            sensitive_features=dataset.frame[name],
        )
        np.testing.assert_allclose(ours.rates, frame.by_group.loc[list(ours.groups)])
        np.testing.assert_allclose(np.abs(ours.gaps), frame.difference())


def test_cells_are_counted_in_batches_without_ungrouped_rows():
    cells = notions.confusion_cells([0, 1, 1, 0], [[0, 1, 0, 1], [1, 1, 1, 1]], [0, 0, 1, -1], 2)
    assert cells.tolist() == [[[1, 0, 0, 1], [0, 0, 1, 0]], [[0, 1, 0, 1], [0, 0, 0, 1]]]


def test_a_gap_needs_two_defined_rates():
    rates = [[0.2, 0.2, np.nan], [np.nan, np.nan, np.nan], [0.7, np.nan, np.nan]]
    np.testing.assert_allclose(notions.gaps(rates), [0.5, np.nan, np.nan])


def test_unfairness_is_the_mean_over_attributes_that_have_weights():
    rated = {
        "Age": {"weights": {"SP": 1, "C": 1}},
        "gender": {"status": "no-signal", "weights": None},
        "race": {"weights": {"AE": 0.5, "EO": 0.5}},
        "income": {"weights": {"SP": 1}},
    }
    dataset = Dataset.from_frame(EXAMPLE, make_schema(case=None))
    result = audited(dataset, Weights.from_dict({"attributes": rated}))
    assert result.unfairness == pytest.approx(((1 / 7 + 1 / 3) / 2 + 3 / 16) / 2)
    assert [note.split('"')[1] for note in result.notes[1:]] == ["gender", "income", "race"]


def test_the_command_prints_a_table_or_json(tmp_path, capsys):
    EXAMPLE.to_csv(tmp_path / "t.csv", index=False)
    (schema := tmp_path / "s.toml").write_text(make_schema(case=None).to_toml())
    (weights := tmp_path / "w.json").write_text('{"attributes": {"race": {"weights": {"SP": 1}}}}')
    arguments = [str(tmp_path / "t.csv"), "--schema", str(schema), "--weights", str(weights)]
    run_own_command("audit", arguments)
    text = " ".join(capsys.readouterr().out.split())
    assert "gap (Other minus Black) 0.5000 0.1250 -0.3750 undefined 0.5000 undefined" in text
    assert "Social unfairness: 0.5000" in text
    run_own_command("audit", [*arguments, "--json"])
    gaps = json.loads(capsys.readouterr().out)["attributes"]["race"]["gaps"]
    assert gaps == {"SP": 0.5, "C": 0.125, "AE": -0.375, "EO": None, "PE": 0.5, "OMR": None}
    schema.write_text(make_schema(case=None, score=None).to_toml())
    with pytest.raises(InputError, match="s.toml names no score column"):
        run_own_command("audit", arguments)


def test_a_fault_in_a_feature_does_not_stop_the_command(tmp_path, capsys):
    frame = make_frame().astype({"wait": object}).assign(cost="1,234", arps=1)
    frame.loc[3, "wait"] = "<0.1"
    frame.assign(arp=frame["arp"] > 0.5).astype({"arp": int}).to_csv(
        table := tmp_path / "t.csv", index=False, sep=";"
    )
    (schema := tmp_path / "s.toml").write_text(make_schema(types={"arps": "number"}).to_toml())
    run_own_command("audit", [str(table), "--schema", str(schema), "--json"])
    assert json.loads(capsys.readouterr().out)["yes_share"] == (frame["arp"] > 0.5).mean()
