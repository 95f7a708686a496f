import numpy as np
import pytest

from accounts.models import AuditEntry
from cohorts.domain import purge_cohort
from cohorts.errors import InputError
from survey.models import Participant, Rating, Study
from survey.studies.domain import create_study, launch_study
from survey.studies.preparing import update_study
from survey.studies.ratings import tuples_frame
from tests.cohorts.factories import make_cohort, make_scores
from tests.cohorts.samples import make_frame
from tests.survey.factories import add_ratings, make_study
from tests.survey.participation.fieldwork import visit
from tests.survey.studies.pages import submit, text, upload, url


def test_a_study_goes_from_the_form_to_a_link_that_works(client, researcher, run_jobs):
    frame = make_frame()
    frame = frame[(frame["donor_id"] > 3) | (frame.index % 12 < 5)]
    scores = make_cohort(researcher, frame=frame).scores.get()

    waiting = submit(client, url("new", scores=scores.pk), name="Round 1")
    study = Study.objects.get()
    assert "Preparing the tuples" in text(waiting)
    assert "still being prepared" in text(client.post(url("launch", study), follow=True))
    run_jobs()
    ready = text(client.get(url("detail", study)))
    assert "150 designed sets" in ready
    assert "3 cases were too short to show" in ready
    assert "still your table's column name" in ready

    link = "http://testserver" + study.channels.get().get_absolute_url()
    assert link not in ready
    assert link in text(client.post(url("launch", study), follow=True))
    visit(link).finish()
    assert Rating.objects.count() == 40
    assert AuditEntry.objects.filter(action="launch study").count() == 1


def test_without_scores_the_page_says_how_to_get_them(client):
    assert "Add a cohort" in text(client.get(url("new")))
    assert "New study" in text(client.get(url("list")))


def test_tuples_come_only_from_held_out_rows(researcher):
    held_out = np.arange(600) < 240
    study = make_study(scores=make_scores(owner=researcher, held_out=held_out))
    assert max(max(item.rows) for item in study.tuples.all()) < 240


def test_a_small_table_gives_a_shorter_study_that_still_launches(researcher):
    scores = make_scores(
        owner=researcher, held_out=(np.arange(600) < 48) & (np.arange(600) % 12 < 9)
    )
    study = make_study(scores=scores, tuples=150)
    assert (study.status, study.tuples.count(), study.channels.get().tuples_each) == ("open", 4, 4)


def test_columns_and_approval_change_what_is_shown_but_not_the_tuples(client, draft, run_jobs):
    before = [item.rows for item in draft.tuples.all()]
    submit(client, url("columns", draft), person_columns=["wait"], approval_reference="IRB-7")
    run_jobs()

    assert [item.rows for item in draft.tuples.all()] == before
    first = draft.tuples.first()
    real = draft.cohort.load_dataset().frame["wait"][first.rows]
    shown = [person["values"] for person in first.display["people"]]
    assert sorted(float(values.pop("wait")) for values in shown) == sorted(real)
    assert not any(shown)
    assert AuditEntry.objects.get(action="record approval").details == {"reference": "IRB-7"}


def test_questions_change_together_with_the_tuples_that_serve_them(client, draft, run_jobs):
    changes = {"attributes": ["race"], "scale": 5, "name_1": "", "name_5": "blood group"}
    submit(client, url("questions", draft), changes, options_5="A; B;O")
    run_jobs()

    draft.refresh_from_db()
    assert (draft.questions, draft.scale) == (["overall", "race"], 5)
    assert list(draft.tuples.first().gaps) == ["race"]
    assert [question["name"] for question in draft.demographics][:2] == ["role", "gender"]
    assert draft.demographics[-1] == {"name": "blood_group", "options": ["A", "B", "O"]}


def test_saving_a_step_unchanged_starts_no_job(client, draft):
    for step in ("columns", "tuples", "questions"):
        assert submit(client, url(step, draft)).redirect_chain
    draft.refresh_from_db()
    assert draft.job is None


def test_uploaded_tuples_keep_their_numbers_and_rows(client, draft, run_jobs):
    file = upload("Tuple;Rows\n2;13 14 15 16\n1;3 1 2\n1;1 2 3\n")
    submit(client, url("tuples", draft), tuple_method="uploaded", file=file)
    run_jobs()

    draft.refresh_from_db()
    listed = tuples_frame(draft).groupby("tuple")["rows"].first()
    assert listed.to_dict() == {1: "1 2 3", 2: "13 14 15 16"}
    assert "shows each person 10 tuples, but the study has only 2" in text(
        client.get(url("detail", draft))
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("tuple,rows\n1,1 2 9999\n", "row 9999, which the cohort does not have"),
        ("tuple,rows\n1,1 2 13\n", 'mixes rows with different "donor_id"'),
        ("tuple,rows\n1,1 2 2\n", "each listed once"),
        ("tuple,rows\n1,1 2\n3,3 4\n", "has no tuple 2"),
        ("tuple,rows\n1,one two\n", "whole numbers"),
        ("tuple,members\n1,1 2\n", 'no column "rows"'),
    ],
)
def test_bad_tuples_are_refused_and_the_old_ones_stay(client, draft, run_jobs, content, cause):
    page = submit(client, url("tuples", draft), tuple_method="uploaded", file=upload(content))
    if run_jobs():
        page = client.get(url("detail", draft))
    assert cause in text(page)
    draft.refresh_from_db()
    assert (draft.tuple_method, draft.tuples.count()) == ("random", 12)


def test_a_second_change_is_refused_while_the_first_is_being_prepared(draft):
    for _ in ("a double click", "changes nothing"):
        update_study(study=draft, user=draft.owner, changes={"seed": 1})
    with pytest.raises(InputError, match="still being prepared"):
        update_study(study=draft, user=draft.owner, changes={"seed": 2})


@pytest.mark.parametrize(
    "changes",
    [{"scale": 5}, {"seed": 3}, {"person_columns": []}, {"quality_rule": {"comprehension": False}}],
)
def test_launching_freezes_tuples_questions_and_rule(study, changes):
    with pytest.raises(InputError, match="frozen"):
        update_study(study=study, user=study.owner, changes=changes | {"name": "Other"})
    assert Study.objects.get().name == "Pilot"


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"scale": 12}, "'scale' is not valid"),
        ({"attributes": ["height"]}, 'no attribute "height"'),
        ({"colour": "red"}, "no setting 'colour'"),
        ({"quotas": {"role": {"pilot": 3}}}, 'cannot answer "pilot"'),
        ({"target_shares": {"gender": {"male": 0.6, "female": 0.6}}}, "more than 100%"),
        ({"demographics": [{"name": "rating", "options": ["a", "b"]}]}, "cannot be called"),
        ({"person_columns": ["donor_id"]}, "cannot be shown"),
    ],
)
def test_bad_settings_store_nothing(researcher, wanted, cause):
    scores = make_cohort(researcher).scores.get()
    with pytest.raises(InputError, match=cause):
        create_study(owner=researcher, name="Bad", scores=scores, **wanted)
    assert not Study.objects.exists()


def test_pause_close_reopen_and_lock(client, study):
    def after(action):
        page = text(client.post(url(action, study), follow=True))
        study.refresh_from_db()
        return page

    assert "Close the study before locking" in after("lock")
    assert "Nobody new is admitted" in after("pause")
    assert "accepts no more answers" in after("close")
    assert "Recruiting" in after("launch")
    assert (study.status, study.closed_at) == ("open", None)
    after("close")
    assert "no longer tied to anyone" in after("lock")
    assert "cannot open again" in after("launch")
    assert study.status == "closed"


def test_a_purged_cohort_cannot_be_launched_but_keeps_its_gaps(draft):
    before = tuples_frame(draft)
    purge_cohort(cohort=draft.cohort, user=draft.owner)
    with pytest.raises(InputError, match="purged"):
        launch_study(study=draft, user=draft.owner)
    assert tuples_frame(draft).equals(before)


@pytest.mark.parametrize(
    ("vendor", "simulated", "warned"),
    [("sqlite", False, True), ("sqlite", True, False), ("postgresql", False, False)],
)
def test_a_real_study_on_sqlite_points_to_postgresql(
    client, researcher, monkeypatch, vendor, simulated, warned
):
    draft = make_study(researcher, launched=False, simulated=simulated)
    monkeypatch.setattr(
        "survey.studies.domain.connection", type("Database", (), {"vendor": vendor})
    )
    assert ("PostgreSQL" in text(client.get(url("detail", draft)))) == warned


def test_deleting_needs_a_closed_study_and_takes_its_files(
    client, study, file_store, django_capture_on_commit_callbacks
):
    visit(study.channels.get()).finish()
    add_ratings(study, 2)
    client.post(url("imports", study), {"file": upload("id,t1_age\na,3\nb,4\n")})
    assert len(list(file_store.glob("imports/*"))) == 1

    assert client.post(url("delete", study)).status_code == 400
    client.post(url("close", study))
    with django_capture_on_commit_callbacks(execute=True):
        client.post(url("delete", study))

    assert not (Study.objects.exists() or Participant.objects.exists() or Rating.objects.exists())
    assert not list(file_store.glob("imports/*"))
