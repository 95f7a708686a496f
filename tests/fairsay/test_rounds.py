"""The dashboard and the rounds page."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from fairsay.rounds import follow_rounds
from survey.studies.comparison import create_comparison
from tests.accounts.factories import make_user
from tests.fairmodel.factories import make_predictor
from tests.preferences.factories import add_raters, make_fit
from tests.survey.factories import make_study


def go_round(owner):
    study = make_study(owner=owner)
    fit = make_fit(study)
    predictor = make_predictor(fit=fit)
    comparison = create_comparison(owner=owner, name="Both", old=study.scores, new=predictor.scores)
    return study, fit, predictor, comparison


def test_a_round_follows_the_fit_that_went_furthest_not_the_latest(researcher):
    study, fit, predictor, comparison = go_round(researcher)
    make_fit(study)

    (found,) = follow_rounds([study], researcher)

    assert (found.fit, found.predictor, found.comparison) == (fit, predictor, comparison)
    assert found.verdict.outcome == "too-few"
    assert not found.out_of_date


def test_new_ratings_mark_a_round_out_of_date(researcher, client):
    add_raters(make_fit(owner=researcher).studies.get(), 5)
    client.force_login(researcher)

    assert "Ratings have changed since the fit" in client.get("/rounds/").text


def test_only_an_admin_is_offered_retraining(researcher, admin, client):
    make_fit(owner=researcher)
    for user, offered in ((researcher, False), (admin, True)):
        client.force_login(user)
        for path in ("/", "/rounds/"):
            assert (">Retrain</a>" in client.get(path).text) is offered


@pytest.mark.parametrize(
    ("path", "next_step"), [("/", "Start here."), ("/rounds/", "See the first step")]
)
def test_a_newcomer_sees_the_next_step_and_nobody_elses_work(researcher, client, path, next_step):
    make_fit(make_study(owner=make_user(), name="Another's study"))
    client.force_login(researcher)

    page = client.get(path).text

    assert next_step in page
    assert "Another" not in page


def test_more_rounds_need_no_more_queries(researcher, client):
    client.force_login(researcher)
    counts = []
    for _ in range(2):
        go_round(researcher)
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/").status_code == client.get("/rounds/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
