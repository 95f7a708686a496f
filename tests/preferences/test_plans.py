from functools import partial

import pytest
from django.urls import reverse

from cohorts.errors import InputError
from preferences.estimation import plan_study
from preferences.models import Plan
from preferences.planning import current_plan, start_plan
from survey.studies.pool import prepare_tuples
from tests.accounts.factories import make_user
from tests.preferences.factories import add_raters
from tests.preferences.test_pages import read, text_of
from tests.survey.factories import make_study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def one_simulation_of_each_size(monkeypatch):
    monkeypatch.setattr("preferences.estimation.plan_study", partial(plan_study, studies=1))


@pytest.fixture
def study(client, researcher):
    client.force_login(researcher)
    return make_study(researcher, tuples=40, attributes=["age"], launched=False)


def test_a_draft_says_what_its_tuples_can_tell_apart_before_any_job(client, study):
    page = read(client, "plan", study.pk)
    assert "Gets a weight of its own: statistical parity, calibration" in page
    assert "cannot tell equal opportunity and overall misclassification rate apart" in page


def test_a_plan_gives_the_participants_needed_and_the_precision_so_far(client, study, run_jobs):
    add_raters(study, 12)
    url = reverse("preferences:plan", args=[study.pk])
    waiting = client.post(url, {"width": 60, "per_participant": 8}, follow=True)
    assert "Planning Pilot Queued" in text_of(waiting)
    run_jobs()

    plan = Plan.objects.get()
    assert (plan.result["target_width"], plan.result["per_participant"]) == (0.6, 8)
    page = text_of(client.get(url))
    assert f"Recruit about {plan.result['needed_for_all']} participants" in page
    assert "With 12 participants" in page
    chart = reverse("preferences:plan_chart", args=[plan.pk, "curve"])
    assert b"Expected interval width" in client.get(chart).content
    client.force_login(make_user())
    assert client.get(chart).status_code == 404


def test_too_few_tuples_are_said_to_be_the_limit(client, researcher, run_jobs):
    study = make_study(researcher, tuples=5, attributes=["age"])
    start_plan(study=study, user=researcher, per_participant=5)
    run_jobs()
    client.force_login(researcher)
    page = read(client, "plan", study.pk)
    assert "would not give intervals 20 points wide for: Age" in page
    assert "too few tuples for any weights" in page


def test_choosing_the_tuples_again_sets_a_plan_aside(study):
    plan = start_plan(study=study, user=study.owner)
    assert start_plan(study=study, user=study.owner) == current_plan(study) == plan
    prepare_tuples(study=study, user=study.owner)
    assert current_plan(study) is None


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"per_participant": 41}, "from 1 to 40 tuples"), ({"target_width": 20}, "from 0.02 to 0.8")],
)
def test_impossible_plans_are_refused(study, asked, message):
    with pytest.raises(InputError, match=message):
        start_plan(study=study, user=study.owner, **asked)


def test_a_plan_is_started_and_read_through_the_api(client, study):
    url = f"/api/v1/studies/{study.pk}/plan/"
    assert client.get(url).status_code == 404
    started = client.post(url, {"target_width": 0.3}, content_type="application/json")
    assert started.status_code == 202
    assert client.get(url).json() == started.json()
    assert (started.json()["per_participant"], started.json()["result"]) == (10, None)
