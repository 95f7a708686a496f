import json

import pytest

from survey.models import Study
from survey.studies.channels import open_channel
from survey.studies.definition import definition_of
from survey.studies.preparing import amend_texts
from tests.cohorts.factories import make_cohort, make_scores
from tests.cohorts.samples import make_frame, make_schema
from tests.survey.factories import add_ratings, make_study
from tests.survey.studies.pages import submit, text, upload, url


@pytest.fixture
def original(researcher):
    study = make_study(
        researcher, scale=5, seed=4, quotas={"role": {"public": 9}}, approval_reference="IRB-7"
    )
    open_channel(study=study, user=researcher, kind="clinic", contact="The study nurse")
    amend_texts(study=study, user=researcher, texts={"consent.clinic": "¿Acepta?"}, language="es")
    add_ratings(study, 2)
    return study


def other_than(study):
    return Study.objects.exclude(pk=study.pk).get()


def test_an_exported_definition_makes_the_same_study_again(client, original, run_jobs):
    content = client.get(url("definition", original)).content
    assert b"IRB-7" not in content and original.channels.first().key.encode() not in content

    submit(client, url("new"), name="Pilot", scores=original.scores_id, definition=upload(content))
    run_jobs()

    again = other_than(original)
    assert definition_of(again) == json.loads(content)
    assert (again.status, again.participants.count(), again.shows_stand_ins) == ("draft", 0, True)


def test_a_copy_with_new_scores_keeps_the_wording_and_draws_new_tuples(client, original, run_jobs):
    scores = make_scores(original.cohort)
    submit(client, client.get(url("copy", original, scores=scores.pk)).url)
    run_jobs()

    copy, before = definition_of(other_than(original)), definition_of(original)
    assert copy["texts"] == before["texts"] and copy["channels"] == before["channels"]
    assert len(copy["tuples"]) == 12 and copy["tuples"] != before["tuples"]


def test_on_another_table_only_what_it_has_carries_over(client, original, run_jobs):
    cohort = make_cohort(
        original.owner,
        frame=make_frame().drop(columns=["wait", "race"]),
        schema=make_schema(attributes={"Gender": {"column": "gender"}}),
    )
    submit(client, url("new"), name="Elsewhere", scores=cohort.scores.get().pk, like=original.pk)
    run_jobs()

    made = other_than(original)
    assert (made.questions, made.person_columns) == (["overall", "Gender"], ["age", "gender"])
    assert made.tuples.count() == 12


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda document: "{", "not a study's definition"),
        (lambda document: [document], "not a study's definition"),
        (lambda document: document | {"format": 2}, "Upgrade Fairsay"),
        (lambda document: document | {"texts": []}, "damaged"),
        (lambda document: document | {"settings": {"scale": "seven"}}, "'scale' is not valid"),
        (lambda document: document | {"settings": {"owner": 1}}, "no setting 'owner'"),
        (lambda document: document | {"channels": [{"key": "a"}]}, "no setting 'key'"),
        (lambda document: document | {"channels": [{"tuples_each": "x"}]}, "tuples_each"),
    ],
)
def test_a_damaged_definition_stores_nothing(client, draft, damage, cause):
    damaged = damage(definition_of(draft))
    file = upload(damaged if isinstance(damaged, str) else json.dumps(damaged))
    page = submit(client, url("new"), name="Bad", scores=draft.scores_id, definition=file)
    assert cause in text(page)
    assert Study.objects.count() == 1
