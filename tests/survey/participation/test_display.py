"""Stand-in people, and what a tuple's page shows of them."""

import re

import numpy as np
import pytest

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.models import Cohort
from cohorts.notions import NAMES
from cohorts.synthetic import kidney_offers
from survey.models import Study
from survey.participation.cases import letter, percent
from survey.participation.columns import showable_columns
from survey.participation.display import build_displays
from survey.participation.questionnaire import Questionnaire
from tests.cohorts.factories import make_cohort, make_scores
from tests.cohorts.samples import make_frame, make_schema
from tests.survey.factories import make_study
from tests.survey.participation.fieldwork import open_channel, open_study, row_of, visit

ROWS = [np.arange(10) + 12 * donor for donor in range(20)]


@pytest.fixture(scope="module")
def dataset():
    frame = make_frame(600)
    # Each value says which row or donor it came from.
    frame["height"] = 100 + np.random.default_rng(0).permutation(600) / 1000
    frame["wait"] = frame["weight"] = np.random.default_rng(1).permutation(600) * 7.0 + 100.5
    frame["quality"] = frame["donor_id"] * 2
    frame["patient_id"] = np.arange(600)
    frame["born"] = "1970-01-0" + (frame["age"] % 9 + 1).astype(str)
    frame["note"] = "seen by doctor " + (frame.index % 150).astype(str)
    frame.loc[1, "gender"] = "Rare"
    frame["age"] = frame["age"] + 0.99
    return Dataset.from_frame(frame, make_schema())


def displays(dataset, *, scores=None, synthetic="", **fields):
    defaults = {"case_columns": ["quality"], "person_columns": ["age", "gender", "wait", "weight"]}
    study = Study(
        cohort=Cohort(synthetic=synthetic),
        attributes=[{"name": name} for name in dataset.groupings],
        **defaults | fields,
    )
    # Falling scores keep people in the order of their rows.
    scores = np.linspace(1, 0, len(dataset)) if scores is None else scores
    return build_displays(study=study, dataset=dataset, scores=scores, threshold=0.8, rows=ROWS)


def people_by_row(shown):
    people = [person for display in shown for person in display["people"]]
    return dict(zip(np.concatenate(ROWS), people, strict=True))


def test_stand_ins_keep_all_that_gaps_depend_on(dataset):
    real = people_by_row(displays(dataset, approval_reference="IRB-7"))
    for row, person in people_by_row(displays(dataset)).items():
        assert person | {"values": None} == real[row] | {"values": None}
        assert person["actual"] == dataset.y[row]
        assert (float(person["values"]["age"]) < 50) == (person["groups"]["age"] == "under 50")
        assert person["values"]["gender"] == person["groups"]["gender"]


def test_no_stand_in_shows_its_own_row_or_any_one_real_row(dataset):
    shown = displays(dataset)
    row_with = {f"{int(wait)}": row for row, wait in dataset.frame["wait"].items()}
    lenders = {
        row: [row_with[person["values"][name]] for name in ("wait", "weight")]
        for row, person in people_by_row(shown).items()
    }

    assert not any(row in pair for row, pair in lenders.items())
    assert np.mean([first == second for first, second in lenders.values()]) < 0.1
    assert np.mean([dataset.y[row] == dataset.y[pair[0]] for row, pair in lenders.items()]) > 0.9
    for rows, display in zip(ROWS, shown, strict=True):
        assert int(display["case"]["quality"]) != dataset.frame["quality"][rows[0]]


def test_a_value_too_rare_to_be_a_group_is_not_shown(dataset):
    assert "Rare" not in str(displays(dataset))


@pytest.mark.parametrize("allowed", [{"approval_reference": "IRB-7"}, {"synthetic": "kidney"}])
def test_real_values_need_an_approval_or_synthetic_rows(dataset, allowed):
    shown = displays(dataset, person_columns=["race"], **allowed)
    values = [person["values"] for person in people_by_row(shown).values()]
    assert values == dataset.frame.loc[np.concatenate(ROWS), ["race"]].to_dict("records")


def test_two_predictors_get_the_same_stand_ins(dataset):
    rising = displays(dataset, scores=np.linspace(0, 1, len(dataset)))
    for one, other in zip(displays(dataset), rising, strict=True):
        assert one["case"] == other["case"]
        assert [p["values"] for p in one["people"]] == [p["values"] for p in other["people"]][::-1]


@pytest.mark.parametrize("column", ["patient_id", "born", "note", "donor_id", "accepted", "arp"])
def test_an_identifier_is_never_shown_even_with_an_approval(dataset, column):
    with pytest.raises(InputError, match=column):
        displays(dataset, person_columns=[column], approval_reference="IRB-7")


def test_columns_are_sorted_into_the_cases_and_the_persons(dataset):
    assert showable_columns(dataset) == (
        ["quality"],
        ["age", "gender", "race", "wait", "height", "weight"],
    )


@pytest.mark.django_db
@pytest.mark.parametrize("synthetic", ["kidney", ""])
def test_kidney_offers_show_the_published_columns_and_explain_them(synthetic):
    frame, schema = kidney_offers(donors=60)
    cohort = make_cohort(frame=frame, schema=schema, synthetic=synthetic)
    study = make_study(scores=make_scores(cohort), tuples=3)
    example = visit(study.channels.get()).walk_until(lambda page: page.title == "An example").html

    assert study.case_columns == ["donor_age", "donor_race", "donor_gender", "kdpi"]
    assert study.person_columns == ["age", "race", "gender", "epts", "distance"]
    assert example.count("<details open>") == 2
    assert re.findall(r"<dt>([^<]*)</dt><dd>(?:From|Miles)", example) == [
        "Kidney quality (0 is best)",
        "Survival score",
        "Miles away",
    ]


@pytest.mark.django_db
def test_another_table_shows_its_attributes_then_what_explains_the_scores():
    frame, rng = make_frame(600), np.random.default_rng(0)
    for place, values in enumerate((2, 30, 90)):
        frame.insert(1, f"noise{place}", rng.choice([f"v{n}" for n in range(values)], 600))
    frame["urgency"] = np.where(frame["arp"] + rng.normal(0, 0.2, 600) > 0.5, "high", "low")
    frame = frame.rename(columns={"race": "Race1"})
    attributes = make_schema().to_dict()["attributes"]
    attributes["race"]["column"] = "Race1"
    cohort = make_cohort(frame=frame, schema=make_schema(attributes=attributes))
    study = make_study(scores=cohort.scores.get(), tuples=3)
    html = visit(study.channels.get()).walk_to_tuples().html

    assert study.person_columns == ["age", "gender", "Race1", "urgency", "wait"]
    assert '<th scope="col" class="field">Race</th>' in html
    assert set(re.findall(r"Urgency</span> (\w+)", html)) == {"High", "Low"}


@pytest.mark.django_db
def test_the_example_is_none_of_the_cases_to_be_rated():
    study = open_study()
    example = Questionnaire(open_channel(study), study.texts, "en").example
    shown = [person["values"] for person in example.people]
    in_common = [
        sum(person["values"] in shown for person in display["people"])
        for display in study.tuples.values_list("display", flat=True)
    ]

    assert in_common == [0, 1, 1, 1, 1, 0]
    assert len({person["groups"]["age"] for person in example.people}) == 2


def test_coded_groups_are_shown_by_name():
    frame = make_frame(600).assign(race=lambda rows: np.where(rows["race"] == "Black", 2, 1))
    attribute = {"column": "race", "groups": {"Black": ["2"]}, "rest": "Other"}
    coded = Dataset.from_frame(frame, make_schema(attributes={"race": attribute}))
    people = people_by_row(displays(coded, case_columns=[], person_columns=["race"])).values()
    assert {person["values"]["race"] for person in people} == {"Black", "Other"}


@pytest.mark.django_db
def test_each_group_shows_its_own_people_and_no_notion_is_named():
    study = open_study()
    person = visit(open_channel(study))
    html = person.walk_to_tuples().html
    row = row_of(person)
    people = study.tuples.get(number=row.plan[row.step]["tuple"]).display["people"]

    for group in ("Male", "Female"):
        strip = html.partition(f"<h3>{group}</h3>")[2].partition("</div>")[0]
        members = {
            letter(at): one for at, one in enumerate(people) if one["groups"]["gender"] == group
        }
        marks = [one[who] for who in ("predicted", "actual") for one in members.values()]
        assert re.findall(r'"person">(\w)<', strip) == list(members)
        assert [said == "Yes" for said in re.findall(r'aria-label="(Yes|No)"', strip)] == marks
    for word in (*NAMES.values(), "gap", "donor_id"):
        assert word.lower() not in html.lower()


def test_letters_and_percentages():
    assert [letter(place) for place in (0, 25, 26, 49)] == ["A", "Z", "AA", "AX"]
    assert [percent(chance) for chance in (0.004, 0.081, 0.995)] == ["<1%", "8%", ">99%"]
