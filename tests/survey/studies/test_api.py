import pytest
from rest_framework.test import APIClient

from accounts.models import AuditEntry
from accounts.tokens import issue_token
from survey.models import Study
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_scores
from tests.survey.factories import add_ratings, make_ratings
from tests.survey.participation.fieldwork import visit
from tests.survey.studies import exports_of_tools as tools
from tests.survey.studies.pages import upload

STUDIES = "/api/v1/studies/"


def api_of(user):
    api = APIClient(HTTP_AUTHORIZATION=f"Bearer {issue_token(user=user, name='Test')}")
    api.default_format = "json"
    return api


@pytest.fixture
def api(researcher):
    return api_of(researcher)


def test_a_study_is_run_from_draft_to_deletion(api, researcher, run_jobs):
    wanted = {"name": "By API", "scores": make_scores(owner=researcher).pk, "tuple_count": 10}
    wanted |= {"tuple_method": "random", "quality_rule": {"fastest_seconds": 0}}
    made = api.post(STUDIES, wanted)
    assert (made.status_code, made.json()["job"]["finished"]) == (202, False)
    study = f"{STUDIES}{made.json()['id']}/"
    run_jobs()
    api.patch(study, {"attributes": ["race"], "scale": 5})
    run_jobs()
    texts = api.post(study + "texts/", {"texts": {"word_person": "patient"}}).json()["texts"]
    assert texts["word_person"] == "patient"
    channel = api.post(study + "channels/", {"kind": "invitation", "tuples_each": 3}).json()
    [link] = api.post(f"{study}channels/{channel['id']}/invitations/", {"count": 1}).json()["links"]
    assert api.post(study + "launch/").json()["status"] == "open"

    visit(link).finish()

    ratings = api.get(study + "ratings/").json()["results"]
    assert sorted(rating["attribute"] for rating in ratings) == ["overall"] * 3 + ["race"] * 3
    assert api.get(study + "monitor/").json()["total"]["included"] == 1
    assert "frozen" in api.patch(study, {"scale": 7}).json()["detail"]
    copy = api.post(STUDIES, wanted | {"definition": api.get(study + "definition/").json()})
    assert copy.json()["scale"] == 5
    assert [api.post(f"{study}{move}/").status_code for move in ("close", "lock")] == [200, 200]
    assert api.delete(study).status_code == 204
    assert [item["id"] for item in api.get(STUDIES).json()["results"]] == [copy.json()["id"]]


def test_ratings_come_in_pages_and_follow_exclusions(api, study, monkeypatch):
    monkeypatch.setattr("survey.api.fieldwork.ById.page_size", 10)
    first, second = add_ratings(study, 2)
    excluded = api.post(f"{STUDIES}{study.pk}/participants/{first.pk}/exclude/", {"reason": "Test"})
    assert excluded.json()["standing"] == "excluded"

    page = api.get(f"{STUDIES}{study.pk}/ratings/").json()
    lines = page["results"] + api.get(page["next"]).json()["results"]

    assert [line["rating"] for line in lines] == make_ratings(study, 2)["rating"].tolist()[16:]
    assert {line["participant"] for line in lines} == {str(second)}
    export = api.get(f"{STUDIES}{study.pk}/exports/ratings/", HTTP_ACCEPT="text/csv")
    assert b"".join(export.streaming_content).count(b"\n") == 1 + 16


@pytest.mark.parametrize("table", ["ratings", "participants"])
@pytest.mark.parametrize("start", [{}, {"cursor": ""}])
def test_paging_through_peoples_data_is_logged_once(api, study, monkeypatch, table, start):
    monkeypatch.setattr("survey.api.fieldwork.ById.page_size", 1)
    add_ratings(study, 2)
    api.get(api.get(f"{STUDIES}{study.pk}/{table}/", start).json()["next"])
    assert AuditEntry.objects.get(action="export study data").details == {"table": table}


def test_a_survey_tools_file_waits_for_its_mapping(api, study, run_jobs):
    imports = f"{STUDIES}{study.pk}/imports/"
    waiting = api.post(imports, {"file": upload(tools.LIMESURVEY)}, format="multipart").json()
    assert (waiting["job"], waiting["summary"]["columns"][1]["target"]) == (None, [1, "age"])
    confirm = f"{imports}{waiting['id']}/confirm/"
    columns = {"T1[age]": {"tuple": 5, "question": "race"}}

    assert '"4"' in api.post(confirm, {"columns": columns, "points": {"2": 1}}).json()["detail"]
    api.post(confirm, {"columns": columns, "points": {"2": 1, "4": 7}})
    run_jobs()

    ratings = api.get(f"{STUDIES}{study.pk}/ratings/").json()["results"]
    assert [(r["tuple"], r["attribute"], r["rating"]) for r in ratings] == [
        (5, "race", 1),
        (5, "race", 7),
    ]


@pytest.mark.parametrize("changes", [{"scael": 5}, {"scale": 12}, {"quotas": []}, {"name": " "}])
def test_bad_settings_are_a_400(api, draft, changes):
    assert api.patch(f"{STUDIES}{draft.pk}/", changes).status_code == 400


def test_others_see_nothing_and_viewers_change_nothing(study):
    api = api_of(other := make_user())
    parts = ["", "channels/", "participants/", "ratings/", "texts/", "exports/ratings/"]
    assert {api.get(f"{STUDIES}{study.pk}/{part}").status_code for part in parts} == {404}
    assert api.post(STUDIES, {"name": "Mine", "scores": study.scores_id}).status_code == 404

    study.viewers.add(other)
    assert {api.get(f"{STUDIES}{study.pk}/{part}").status_code for part in parts} == {200}
    moves = ["close/", "channels/", "texts/", "imports/", "participants/1/exclude/"]
    assert {api.post(f"{STUDIES}{study.pk}/{part}").status_code for part in moves} == {403}
    assert Study.objects.get().status == "open"
