import numpy as np
import pandas as pd
import pytest

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.groups import assign_groups
from cohorts.hints import column_hints
from tests.cohorts.samples import make_dataset, make_frame, make_schema


def dataset_with(cells=(), **schema):
    frame = make_frame()
    for (column, rows), value in dict(cells).items():
        if isinstance(value, str):
            frame[column] = frame[column].astype("str")
        frame.loc[rows, column] = value
    return Dataset.from_frame(frame, make_schema(**schema), "t.csv")


def race(**entry):
    return {"attributes": {"race": entry}}


def test_case_and_spacing_of_names_and_values_make_no_difference():
    frame = make_frame()
    frame.loc[::7, "gender"] = " " + frame["gender"].str.upper()
    frame.loc[::9, "accepted"] = frame["accepted"].str.lower()
    frame.loc[::11, "race"] = frame["race"] + "."
    frame.columns = [name.replace("_", " ").title() for name in frame]
    messy, clean = Dataset.from_frame(frame, make_schema()), make_dataset()
    assert messy.y.tolist() == clean.y.tolist()
    for name, grouping in clean.groupings.items():
        assert messy.groupings[name].groups == grouping.groups
        assert messy.groupings[name].codes.tolist() == grouping.codes.tolist()


def test_small_and_unrecorded_groups_are_counted_but_not_measured():
    cells = {("gender", range(3)): "X", ("gender", 5): None, ("race", 5): None}
    groupings = dataset_with(cells).groupings
    assert groupings["gender"].groups == ("Male", "Female")
    assert groupings["gender"].left_out == {"X": 3, "not recorded": 1}
    assert np.flatnonzero(groupings["gender"].codes < 0).tolist() == [0, 1, 2, 5]
    assert groupings["race"].codes[5] == -1


def test_new_rows_fall_into_the_same_groups():
    attributes = make_schema().attributes
    ages = assign_groups(["49.9", "50", None], attributes["age"], ["50 and over", "under 50"])
    assert ages.tolist() == [1, 0, -1]
    assert assign_groups([" male", "X"], attributes["gender"], ["Male"]).tolist() == [0, -1]


def test_left_out_labels_keep_the_files_row_numbers():
    dataset = dataset_with({("accepted", 0): "B", ("accepted", 2): None}, leave_out=["b", ""])
    assert dataset.row_numbers[:2].tolist() == [2, 4]
    assert dataset.take([1]).row_numbers.tolist() == [4]


def test_declared_missing_values_leave_a_column_of_numbers():
    dataset = dataset_with({("wait", 1): "refused", ("age", 2): 999}, missing=["Refused", 999])
    assert np.flatnonzero(dataset.frame["wait"].isna()).tolist() == [1]
    assert dataset.frame["wait"].dtype == float and dataset.groupings["age"].codes[2] == -1


@pytest.mark.parametrize("types", [{}, {"age": "category"}])
def test_a_column_with_cuts_is_numbers_even_if_padded_with_zeros(types):
    frame = make_frame()
    padded = frame.assign(age=frame["age"].map("{:03}".format))
    assert Dataset.from_frame(padded, make_schema(types=types)).frame["age"].equals(frame["age"])


def test_codes_among_numbers_are_categories():
    assert dataset_with({("wait", 1): "V57"}).frame["wait"][1] == "V57"
    assert dataset_with({("wait", 1): "<1"}, types={"wait": "category"}).frame["wait"][1] == "<1"


@pytest.mark.parametrize(
    ("cells", "schema", "message"),
    [
        ({}, {"label": "acepted"}, 'no column "acepted". Did you mean "accepted"'),
        ({("accepted", 4): "maybe"}, {}, 'two values but has 3: .* "maybe" is in row 5'),
        ({("accepted", 4): None}, {}, "is empty in row 5.*leave_out"),
        ({}, {"positive": "1"}, 'never has the positive value "1"; it holds "N" and "Y"'),
        ({("accepted", range(600)): "Y"}, {}, "only one value"),
        ({("gender", range(600)): "Male"}, {}, '"gender".* has only one group'),
        ({("gender", range(580)): "Male"}, {}, "only one group of at least 30 rows"),
        ({("arp", 7): 59}, {}, "from 0 to 1, but is outside that in row 8, where it is 59"),
        ({("arp", 7): None}, {}, '"arp" is empty in row 8'),
        ({("arp", 7): "high"}, {}, '"arp" needs numbers, but row 8 has "high"'),
        ({("donor_id", 7): None}, {}, '"donor_id" is empty in row 8'),
        ({("age", 7): ">89"}, {}, '"age" needs numbers, but row 8 has ">89"'),
        ({("wait", 7): "about 3.8"}, {}, '"wait" holds numbers, but row 8 has "about 3.8"'),
        ({}, {"ignore": ["waitt"]}, 'Did you mean "wait"'),
        ({}, {"types": {"waitt": "category"}}, 'Did you mean "wait"'),
        ({}, race(groups={"B": ["2"]}, rest="O"), '"2", which never occurs in the column "race"'),
        ({}, race(groups={"B": ["Black", "Assian"]}, rest="O"), 'Did you mean "Asian"'),
        ({}, race(reference="Other"), 'reference of "race" is "Other"'),
        ({}, {"attributes": {"age": {}, "b": {"column": "AGE"}}}, 'for both "age" and "AGE"'),
        ({}, race(cuts=[2]), '"race" needs numbers'),
        ({}, {"attributes": {"wait": {}}}, 'Give "wait" cuts'),
    ],
)
def test_bad_input_names_the_file_and_the_cause(cells, schema, message):
    with pytest.raises(InputError, match=f"^t.csv.*{message}"):
        dataset_with(cells, **schema)


def test_identifiers_and_leaks_are_pointed_out_and_other_columns_are_not():
    frame, rng = make_frame(), np.random.default_rng(0)
    yes = frame["accepted"] == "Y"
    frame = frame.assign(
        serial=rng.permutation(600),
        who=[f"Person {n}" for n in range(600)],
        PatientID=rng.integers(0, 200, 600),
        charges=rng.integers(100, 900_000, 600),
        tx_day=pd.Series(rng.random(600)).where(yes),
        days=np.where(yes, 9, 0) + rng.random(600),
        died=np.where(yes, 1, rng.integers(0, 2, 600)),
    )
    hints = column_hints(Dataset.from_frame(frame, make_schema()))
    assert {hint["column"]: hint["kind"] for hint in hints} == {
        **dict.fromkeys(["serial", "who", "PatientID"], "identifier"),
        **dict.fromkeys(["tx_day", "days", "died"], "leak"),
    }


def test_a_score_for_the_other_label_is_pointed_out():
    assert Dataset.from_frame(make_frame(), make_schema()).notes == ()
    (note,) = Dataset.from_frame(make_frame(), make_schema(positive="N")).notes
    assert note.startswith('The score "arp" is lower where "accepted" is "N"')
