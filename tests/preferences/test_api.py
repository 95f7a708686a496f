import pytest

from accounts.tokens import issue_token
from preferences.models import Fit
from tests.preferences.factories import make_fit
from tests.survey.factories import add_ratings, make_study


@pytest.fixture
def api(client, researcher):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user=researcher, name='R')}"
    return client


def start(api, **body):
    return api.post("/api/v1/fits/", body, content_type="application/json")


def test_a_fit_is_started_awaited_and_read(api, researcher, run_jobs):
    study = make_study(researcher)
    add_ratings(study, 3)
    started = start(api, studies=[study.pk], seed=4)
    assert (started.status_code, started.json()["job"]["status"]) == (202, "queued")
    url = f"/api/v1/fits/{started.json()['id']}/"
    for early in ("weights/", "analysis/"):
        assert "has not finished" in api.get(url + early).json()["detail"]
    run_jobs()

    fit = api.get(url).json()
    assert (fit["finished"], fit["out_of_date"], fit["seed"]) == (True, False, 4)
    assert fit["statuses"] == dict.fromkeys(["age", "gender", "race"], "too-few")
    assert fit["sources"][0]["counts"]["ratings"] == 48
    assert api.get(f"{url}weights/?estimator=saff").json()["estimator"] == "saff"
    assert "It has mixed, saff" in api.get(f"{url}weights/?estimator=best").json()["detail"]


def test_a_studys_weights_are_those_of_its_latest_fit_alone(api, researcher):
    study, other = make_study(researcher), make_study(researcher)
    url = f"/api/v1/studies/{study.pk}/weights/"
    assert "no finished fit" in api.get(url).json()["detail"]
    make_fit(study)
    latest = make_fit(study, weights={"age": {"C": 1.0}})
    make_fit(study).sources.create(study=other)
    document = api.get(url).json()
    assert (document["fit"], document["attributes"]["age"]["weights"]["C"]) == (str(latest.pk), 1)


def test_the_list_holds_ones_own_fits_and_can_be_narrowed_to_a_study(api, researcher):
    first, second = make_fit(owner=researcher), make_fit(owner=researcher)
    make_fit()

    def listed(**query):
        return [fit["id"] for fit in api.get("/api/v1/fits/", query).json()["results"]]

    assert listed() == [str(second.pk), str(first.pk)]
    assert listed(study=first.studies.get().pk) == [str(first.pk)]
    assert api.get("/api/v1/fits/", {"study": "x"}).status_code == 400


def test_bad_requests_start_nothing(api, researcher):
    own, foreign = make_study(researcher), make_study()
    add_ratings(foreign, 3)
    assert start(api, studies=[foreign.pk]).status_code == 404
    assert "no ratings to fit yet" in start(api, studies=[own.pk]).json()["detail"]
    assert set(start(api, studies=[], seed=-1).json()) == {"studies", "seed"}
    assert not Fit.objects.exists()
