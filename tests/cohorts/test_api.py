import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from cohorts.importing import actions
from cohorts.models import Cohort, Draft
from cohorts.schema import Schema
from tests.cohorts.factories import make_cohort
from tests.cohorts.samples import make_frame, make_schema

COHORTS = "/api/v1/cohorts/"


@pytest.fixture
def api(researcher):
    client = APIClient()
    client.force_authenticate(researcher)
    return client


def upload(api, **changes):
    table = SimpleUploadedFile("offers.csv", make_frame().to_csv(index=False).encode())
    return api.post(COHORTS, {"table": table, "schema": make_schema().to_toml()} | changes)


def test_an_upload_answers_with_the_cohort_and_its_scores(api):
    response = upload(api)
    cohort = response.json()
    assert (response.status_code, cohort["row_count"]) == (201, 600)
    assert Schema.from_dict(cohort["schema"]) == make_schema()
    assert Schema.from_toml(api.get(f"{COHORTS}{cohort['id']}/schema/").text) == make_schema()
    scores = api.get(f"/api/v1/scores/{cohort['scores'][0]}/").json()
    assert scores["audit"]["yes_share"] == (make_frame()["arp"] >= 0.5).mean()


def test_an_upload_follows_its_plan(api):
    plan = {"filters": [{"column": {"name": "donor_id"}, "test": "at most", "values": ["40"]}]}
    assert upload(api, plan=json.dumps(plan)).json()["row_count"] == 480


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schema": "lable = 1"}, "unknown key"),
        ({"schema": make_schema(label="died").to_toml()}, "has no column"),
        ({"plan": '{"sample": {"size": 0}}'}, "sample.size"),
        ({"plan": '{"main": "other.csv"}'}, "There is no file"),
        ({"table": "text"}, "not a file"),
    ],
)
def test_bad_input_is_a_400_that_names_the_cause(api, changes, cause):
    response = upload(api, **changes)
    assert response.status_code == 400 and cause in response.text
    assert not Cohort.objects.exists() and not Draft.objects.exists()


def test_a_large_upload_answers_with_a_job(api, monkeypatch, run_jobs):
    monkeypatch.setattr(actions, "SMALL_BYTES", 0)
    good, bad = upload(api), upload(api, schema=make_schema(label="died").to_toml())
    assert good.status_code == bad.status_code == 202
    run_jobs()
    assert api.get(f"{COHORTS}{good.json()['id']}/").json()["row_count"] == 600
    assert "has no column" in api.get(f"/api/v1/jobs/{bad.json()['job']['id']}/").json()["error"]
    assert not Draft.objects.exists()


def test_synthetic_cohorts_are_flagged(api):
    response = api.post(f"{COHORTS}synthetic/", {"kind": "kidney", "donors": 60}, format="json")
    assert (response.status_code, response.json()["simulated"]) == (201, True)


def test_strangers_see_nothing_and_viewers_change_nothing(api, researcher):
    cohort = make_cohort()
    url, scores = f"{COHORTS}{cohort.pk}/", f"/api/v1/scores/{cohort.scores.get().pk}/"

    def statuses():
        calls = [api.get(url), api.get(scores), api.patch(url, {"name": "Mine"})]
        return [r.status_code for r in [*calls, api.post(f"{url}purge/"), api.delete(url)]]

    assert statuses() == [404] * 5
    assert api.get(COHORTS).json()["count"] == api.get("/api/v1/scores/").json()["count"] == 0
    cohort.viewers.add(researcher)
    assert statuses() == [200, 200, 403, 403, 403]
    Cohort.objects.update(owner=researcher)
    assert statuses() == [200, 200, 200, 200, 204]
