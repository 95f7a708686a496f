"""The two files that people write by hand: schemas and weights."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.importing.plan import parse_plan
from cohorts.schema import Schema, load_schema
from cohorts.weights import Weights, load_weights, social_unfairness
from tests.cohorts.samples import make_frame, make_schema
from tests.manual import code_blocks

WEIGHTS = {
    "format": 1,
    "attributes": {"age": {"status": "ok", "weights": {"SP": 3, "C": None, "pe": 1}}},
    "importance": {"age": 1},
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


def damaged(document, data):
    """A copy of `document` with one entry, at any depth, replaced by anything."""
    key = data.draw(st.sampled_from(sorted(document)))
    deeper = isinstance(document[key], dict) and data.draw(st.integers(0, 3))
    return document | {key: damaged(document[key], data) if deeper else data.draw(VALUES)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_schema_survives_being_saved(encoding):
    schema = make_schema(threshold=0, ignore=["Größe"], leave_out=[""], types={"a b": "number"})
    assert load_schema(io.BytesIO(schema.to_toml().encode(encoding))) == schema


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lable": "x"}, 'unknown key, "lable". Did you mean "label"'),
        ({"positive": None}, 'no "positive"'),
        ({"attributes": {}}, 'no "attributes"'),
        ({"threshold": 50}, "from 0 to 1"),
        ({"format": 2}, "format 2"),
        ({"score": "accepted"}, "both the label and the score"),
        ({"types": {"age": "int"}}, '"number" or "category"'),
        ({"attributes": {"overall": {"column": "age"}}}, "kept for the overall question"),
        ({"attributes": {"age": {"cut": [50]}}}, 'attributes.age has an unknown key, "cut"'),
        ({"attributes": {"age": {"cuts": [65, 50]}}}, "rising numbers"),
        ({"attributes": {"age": {"cuts": [50], "reference": "young"}}}, '"under 50" and "50 and'),
        ({"attributes": {"a": {"groups": {"X": ["1"], "Y": [1.0]}}}}, 'in both "X" and "Y"'),
        ({"attributes": {"a": {"groups": {"X": ["1"]}}}}, "only one group"),
    ],
)
def test_a_faulty_schema_says_what_to_mend(changes, message):
    with pytest.raises(InputError, match=f"^schema: .*{message}"):
        make_schema(**changes)


@given(st.data())
def test_any_schema_gives_a_dataset_or_a_message(data):
    document = make_schema(ignore=["wait"], leave_out=["B"], missing=["?"]).to_dict()
    try:
        schema = Schema.from_dict(damaged(document, data))
        dataset = Dataset.from_frame(make_frame(50), schema)
    except InputError as error:
        assert str(error).startswith(("schema", "table"))
    else:
        assert Schema.from_toml(schema.to_toml()) == dataset.schema


def test_weights_are_normalised_and_unmeasured_notions_count_for_nothing():
    weights = load_weights(io.BytesIO(json.dumps(WEIGHTS).encode("utf-16")))
    assert weights.usable["age"].tolist() == [0.75, 0, 0, 0, 0.25, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("{'attributes': 1}", "not valid JSON"),
        ("[]", 'no "attributes"'),
        ('{"attributes": {"age": {"SP": 1}}}', "attributes.age.weights is missing"),
        ('{"attributes": {"age": {"weights": {"DP": 1}}}}', '"DP", which is no notion'),
        ('{"attributes": {"age": {"weights": {"SP": -1}}}}', "SP must be a number of 0 or more"),
        ('{"attributes": {"age": {"weights": {"SP": NaN}}}}', "SP must be a number"),
        ('{"attributes": {"age": {"weights": {"SP": 0}}}}', "all zero"),
        ('{"attributes": {"age": {"weights": {"SP": 1, "SP": 2}}}}', '"SP" is given twice'),
        ('{"attributes": {"age": {"status": "fine"}}}', 'status is "fine"'),
    ],
)
def test_faulty_weights_say_what_to_mend(text, message):
    with pytest.raises(InputError, match=f"^w.json.*{message}"):
        load_weights(io.BytesIO(text.encode()), "w.json")


def test_weights_for_none_of_a_schemas_attributes_are_refused():
    with pytest.raises(InputError, match='weights are for "age", but .* are "sex"'):
        Weights.from_dict(WEIGHTS).for_attributes(["sex"])


@given(st.data())
def test_any_weights_file_gives_weights_or_a_message(data):
    try:
        weights = load_weights(io.BytesIO(json.dumps(damaged(WEIGHTS, data)).encode()), "w.json")
    except InputError as error:
        assert str(error).startswith("w.json")
    else:
        assert all(v.min() >= 0 and np.isclose(v.sum(), 1) for v in weights.usable.values())


def test_unfairness_works_in_batches_and_by_importance():
    gaps = {"a": [[-0.2] * 6, [np.nan] * 6], "b": [[0.6] * 6, [0.4] * 6]}
    weights = {"a": np.eye(6)[0], "b": np.eye(6)[1]}
    np.testing.assert_allclose(social_unfairness(gaps, weights), [0.4, 0.2])
    np.testing.assert_allclose(social_unfairness(gaps, weights, {"a": 3, "b": 1}), [0.3, 0.1])


def test_the_manuals_examples_are_valid():
    ((_, schema),) = code_blocks("docs/data-formats.md", "toml")
    assert Schema.from_toml(schema).attributes["race"].declared_groups == ["Black", "Other"]
    plan, weights = (json.loads(text) for _, text in code_blocks("docs/data-formats.md", "json"))
    assert parse_plan(plan).sample.size == 2000
    assert list(Weights.from_dict(weights).usable["age"]) == [0.6, 0, 0, 0, 0.4, 0]
