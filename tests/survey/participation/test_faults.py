"""Nothing lost or doubled: one test for each kind of fault that other survey tools have had."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from survey.models import Participant, Rating
from survey.participation import statements
from survey.participation.channels import invite
from survey.participation.questionnaire import launched_questionnaire
from tests.survey.participation.fieldwork import (
    dealt,
    open_channel,
    open_study,
    row_of,
    stored_ratings,
    visit,
)

pytestmark = pytest.mark.django_db
in_parallel = pytest.mark.django_db(transaction=True)


def at_once(actions):
    barrier = Barrier(len(actions))

    def run(action):
        barrier.wait()
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def go_idle():
    Participant.objects.update(hold_until=timezone.now() - timedelta(seconds=1))


def test_the_database_allows_one_rating_per_participant_tuple_and_question():
    person = visit(open_channel())
    page = person.walk_to_tuples()
    person.transport.send(page.url, person.answers() | {"rating_age": ["1", "2", "6"]})
    again = Rating.objects.get(attribute="age")
    again.pk = None

    with pytest.raises(IntegrityError), transaction.atomic():
        again.save()


def test_a_repeat_shows_the_next_page_and_keeps_the_first_answers():
    person = visit(open_channel())
    first = person.walk_to_tuples()
    person.submit(first, rating_age="1")

    assert person.submit(first, rating_age="7").title == "Case 2 of 3"
    assert stored_ratings(person) == person.acknowledged
    assert stored_ratings(person)[1, "age"] == 1


@in_parallel
def test_simultaneous_clicks_store_once():
    channel = open_channel()
    person = visit(channel)
    consent, tabs = person.page, [visit(channel, seed=seed) for seed in range(4)]
    at_once([lambda tab=tab: tab.submit(consent) for tab in tabs])
    assert Participant.objects.count() == 1

    page = tabs[0].walk_to_tuples()
    landed = at_once([lambda tab=tab: tab.submit(page) for tab in tabs])

    assert [page.title for page in landed] == ["Case 2 of 3"] * 4
    assert stored_ratings(tabs[0]) in [tab.acknowledged for tab in tabs]
    assert row_of(tabs[0]).tuples_rated == 1


def test_a_failure_while_saving_stores_nothing_and_the_retry_works(monkeypatch):
    person = visit(open_channel())
    page = person.walk_to_tuples()
    person.transport.client.raise_request_exception = False

    def drop(*_):
        raise OperationalError("the connection dropped")

    with monkeypatch.context() as patch:
        patch.setattr(statements, "insert_ratings", drop)
        assert person.submit().status >= 500
    assert (row_of(person).tuples_rated, stored_ratings(person)) == (0, {})

    assert person.submit(page).title == "Case 2 of 3"
    assert stored_ratings(person) == person.acknowledged


def test_back_refresh_skipping_ahead_and_a_restart_all_resume_in_place():
    person = visit(open_channel())
    first = person.walk_to_tuples()
    second = person.submit()
    launched_questionnaire.cache_clear()

    for url in (first.url, second.url, f"/s/p/{person.token}/99/"):
        assert visit(url).page.html == second.html
    assert person.transport.last_response["Cache-Control"] == "no-store"


def test_reopening_the_link_offers_to_resume_and_a_second_tab_joins_nobody_new():
    channel = open_channel()
    person = visit(channel)
    other_tab = person.open(channel.get_absolute_url())
    person.open(channel.get_absolute_url())
    person.walk_to_tuples()

    assert person.submit(other_tab).title == "Case 1 of 3"
    assert person.open(channel.get_absolute_url()).title == "Welcome back"
    assert person.submit(action="resume").title == "Case 1 of 3"
    assert Participant.objects.count() == 1


def test_two_people_can_share_a_computer():
    channel = open_channel()
    person = visit(channel)
    person.finish()
    person.open(channel.get_absolute_url())
    person.submit(action="reset")
    person.finish()

    prolific = open_channel(channel.study, kind="prolific")
    for name in ("first", "second"):
        person.open(f"{prolific.get_absolute_url()}?PROLIFIC_PID={name}")
        person.finish()

    assert Participant.objects.filter(status="completed").count() == 4


def test_a_browser_that_refuses_cookies_can_finish():
    person = visit(open_channel(), enforce_csrf_checks=True)
    person.walk_until(lambda page: person.transport.client.cookies.clear())
    assert person.finished


@in_parallel
def test_simultaneous_arrivals_get_their_own_ids_an_even_deal_and_respect_the_cap():
    channel = open_channel(open_study(cap=8))
    people = [visit(channel) for _ in range(12)]

    landed = at_once([person.submit for person in people])

    assert [page.title for page in landed].count("This study is full") == 4
    assert sorted(Participant.objects.values_list("arrangement", flat=True)) == list(range(8))
    assert dealt(channel.study) == [4] * 6


def test_a_dropout_gives_back_their_place_and_tuples_but_can_still_finish():
    channel = open_channel(open_study(cap=2))
    visit(channel).finish()
    dropout = visit(channel)
    dropout.walk_to_tuples()
    dropout.submit()
    assert visit(channel).page.title == "This study is full"

    go_idle()
    visit(channel).finish()
    assert dealt(channel.study) == [1] * 6

    dropout.finish()
    assert stored_ratings(dropout) == dropout.acknowledged
    assert sorted(dealt(channel.study)) == [1, 1, 1, 2, 2, 2]


def writes_during(action):
    with CaptureQueriesContext(connection) as queries:
        action()
    return [query["sql"] for query in queries if not query["sql"].lstrip().startswith("SELECT")]


@pytest.mark.parametrize("status", ["draft", "open"])
def test_a_preview_never_counts(status):
    channel = open_channel(open_study(status=status), kind="prolific")
    person = visit(channel.get_preview_url())

    assert writes_during(person.finish) == []
    assert len(person.acknowledged) == 12
    assert "Preview: nothing" in person.page.html
    assert channel.code_completed not in person.page.html


def test_opening_a_link_changes_nothing():
    study = open_study(cap=1)
    links = [
        open_channel(study).get_absolute_url(),
        open_channel(study, kind="prolific").get_absolute_url() + "?PROLIFIC_PID=abc",
        invite(channel=open_channel(study, kind="invitation"), count=1)[0].get_absolute_url(),
    ]
    assert writes_during(lambda: [visit(link) for link in links * 2]) == []

    person = visit(links[2])
    person.walk_to_tuples()
    assert writes_during(lambda: person.open(f"/s/p/{person.token}/leave/")) == []
    assert writes_during(lambda: person.open(links[2])) == []


def test_a_comparison_deals_both_predictors_evenly_and_never_the_same_rows_twice():
    study = open_study(tuples=12, kind="comparison")
    old = study.cohort.scores.get()
    old.pk, old._state.adding = None, True
    old.save()
    for item in study.tuples.all():
        item.pair = (item.number - 1) // 2
        item.scores = old if item.number % 2 else study.scores
        item.save()
    channel = open_channel(study, tuples_each=4)

    for _ in range(9):
        person = visit(channel)
        assert 'class="mark"' not in person.walk_to_tuples().html
        numbers = [step["tuple"] for step in row_of(person).plan if "tuple" in step]
        assert sum(number % 2 for number in numbers) == 2
        assert len({(number - 1) // 2 for number in numbers}) == 4

    assert max(dealt(study)) - min(dealt(study)) <= 2
