import numpy as np
import pandas as pd
import pytest

from cohorts.errors import InputError
from cohorts.weights import Weights
from fairmodel.learning.plan import check_training, usable_weights
from fairmodel.learning.settings import TrainingSettings
from fairmodel.learning.splits import split_rows
from tests.fairmodel.learning.tables import make_dataset, make_frame, make_weights

GROUPS = {"age": ["under 50", "50 and over"], "sex": ["F", "M"]}
SOCIAL = TrainingSettings(method="social")


def parts(split):
    return split.train, split.validation, split.test


def straddling(split, values):
    sets = [set(np.asarray(values)[rows]) for rows in parts(split)]
    return sum(map(len, sets)) - len(set.union(*sets))


def test_settings_survive_json():
    settings = TrainingSettings(attributes=("age",), split="date", split_column="day", budget=0)
    assert TrainingSettings.from_dict(settings.to_dict()) == settings


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"budget": 97}, "budget must be between 0 and 1"),
        ({"budget": float("nan")}, "budget"),
        ({"selection_rate": 0}, "selection rate"),
        ({"seed": -1}, "seed"),
        ({"epochs": 0}, "epochs"),
        ({"method": "fair"}, "one of baseline, feri, social"),
        ({"split": "date"}, "needs the name of a column"),
        ({"colour": 1}, "Unknown training settings: colour"),
    ],
)
def test_a_setting_out_of_range_is_refused(choices, message):
    with pytest.raises(InputError, match=message):
        TrainingSettings.from_dict(choices)


def test_five_folds_test_every_row_once_with_the_labels_spread_evenly():
    dataset = make_dataset(make_frame(1000, base=-5))
    splits = [split_rows(dataset, TrainingSettings(), fold) for fold in range(5)]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(1000))
    assert [len(rows) for rows in parts(splits[0])] == [600, 200, 200]
    assert np.ptp([dataset.y[split.test].sum() for split in splits]) <= 1


def test_the_seed_decides_the_split(biased_cohort):
    tests = [
        split_rows(biased_cohort, TrainingSettings(seed=seed)).test.tolist() for seed in (0, 0, 1)
    ]
    assert tests[0] == tests[1] != tests[2]


def test_cases_of_uneven_length_stay_whole():
    donors = np.random.default_rng(0).geometric(0.02, 1000)
    split = split_rows(
        make_dataset(make_frame(1000).assign(donor=donors), case="donor"), TrainingSettings()
    )
    assert straddling(split, donors) == 0
    assert 180 <= len(split.test) <= 220


@pytest.mark.parametrize("nested", [True, False])
def test_holding_out_by_a_column_keeps_cases_whole_where_it_can(nested):
    row = np.arange(600)
    frame = make_frame(600).assign(donor=row // 6, centre=row // 15 if nested else row % 23)
    settings = TrainingSettings(split="column", split_column="Centre")
    plan = check_training(make_dataset(frame, case="donor"), settings)
    assert straddling(plan.split, frame["centre"]) == 0
    assert (straddling(plan.split, frame["donor"]) == 0) == nested
    assert ("can be divided" in plan.split.description) != nested
    assert "centre" not in plan.columns


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("fold", [0, 4])
def test_holding_out_by_date_never_trains_on_the_future(form, fold):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(500) * 7 % 400, "D")
    dataset = make_dataset(make_frame(500).assign(day=days.strftime(form)))
    split = split_rows(dataset, TrainingSettings(split="date", split_column="day"), fold)
    assert days[split.train].max() < days[split.validation].min()
    assert days[split.validation].max() < days[split.test].min()
    assert len(split.test) == pytest.approx(100 if fold == 4 else 60, abs=2)


@pytest.mark.parametrize(
    ("split", "values", "message"),
    [
        ("date", ["01/02/2020", "03/04/2020"], "day first or month first"),
        ("date", ["spring", "autumn"], "not all dates or numbers"),
        ("date", [2020, None], "empty in row 2"),
        ("date", [2020, 2020], "too little to train on"),
        ("column", ["a", "b"], "at least 5 different values"),
    ],
)
def test_a_column_that_cannot_split_is_refused(split, values, message):
    dataset = make_dataset(make_frame(200).assign(key=values * 100))
    with pytest.raises(InputError, match=message):
        split_rows(dataset, TrainingSettings(split=split, split_column="key"))


def test_two_positives_are_too_few():
    dataset = make_dataset(make_frame(200).assign(outcome=[1, 1] + [0] * 198))
    with pytest.raises(InputError, match='would have 0 with "1" in "outcome"'):
        check_training(dataset, TrainingSettings())


def test_ungrouped_rows_and_tiny_groups_join_the_largest_groups_task():
    frame = make_frame(300).assign(sex=["F", "M", "M"] * 100)
    frame.loc[:2, "sex"], frame.loc[3, "sex"] = "X", None
    tasks = check_training(make_dataset(frame), TrainingSettings(attributes=("Sex",))).tasks
    assert tasks.names == ["sex: F", "sex: M"]
    assert tasks.of_row[:4].tolist() == [[1]] * 4


def test_attributes_without_usable_weights_are_named():
    entries = {
        "Age": {"weights": {"SP": 2}},
        "sex": {"status": "no-signal"},
        "race": {"weights": {"C": 1}},
    }
    social = usable_weights(GROUPS, SOCIAL, Weights.from_dict({"attributes": entries}))
    assert list(social.vectors) == ["age"]
    assert social.left_out == {
        "sex": "the ratings showed no signal",
        "race": "the cohort has no such attribute",
    }


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"status": "too-few"}, '"age": there were too few ratings'),
        (
            {"weights": {"SP": 1}, "groups": ["under 65", "65 and over"]},
            'learned on the groups "under 65"',
        ),
    ],
)
def test_weights_that_cannot_be_trained_on_are_refused(entry, message):
    with pytest.raises(InputError, match=message):
        usable_weights(GROUPS, SOCIAL, Weights.from_dict({"attributes": {"age": entry}}))


def test_social_training_needs_weights_and_known_attributes():
    with pytest.raises(InputError, match="needs weights"):
        usable_weights(GROUPS, SOCIAL, None)
    with pytest.raises(InputError, match='no attribute "height"'):
        usable_weights(GROUPS, TrainingSettings(attributes=("height",)), None)


def test_importance_counts_only_when_asked_for():
    weights = Weights.from_dict({**make_weights().document, "importance": {"age": 3, "sex": 1}})
    asked = TrainingSettings(use_importance=True)
    assert usable_weights(GROUPS, SOCIAL, weights).shares == {"age": 0.5, "sex": 0.5}
    assert usable_weights(GROUPS, asked, weights).shares == {"age": 0.75, "sex": 0.25}
    with pytest.raises(InputError, match="no importance"):
        usable_weights(GROUPS, asked, make_weights())
