"""The whole path, from consent to the completion code."""

import re
from collections import Counter
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.db.models import F
from django.utils import timezone

from benchmarks.participant import Page
from survey.models import Channel, Consent, Participant, Study
from survey.participation.arrangement import balanced, cycle
from survey.participation.channels import add_channel
from survey.quality import included_participants
from tests.survey.participation.fieldwork import (
    open_channel,
    open_study,
    row_of,
    stored_ratings,
    visit,
)

pytestmark = pytest.mark.django_db


def at_checks(channel):
    person = visit(channel)
    person.walk_until(lambda page: "check_task" in page.html)
    return person


def test_the_default_path_is_the_published_survey():
    channel = add_channel(study=open_study(tuples=12))
    person = visit(channel)
    titles = []
    end = person.walk_until(lambda page: titles.append(page.title))

    assert titles == [
        "How fair is this kidney offer predictor?",
        "How kidneys are placed",
        "An example",
        "Two quick questions",
        *(f"Case {number} of 10" for number in range(1, 11)),
        "About you",
        "Anything to add?",
        "Thank you. Your answers are saved.",
    ]
    assert channel.code_completed in end.html
    assert len(person.acknowledged) == 40
    assert stored_ratings(person) == person.acknowledged
    row = included_participants(channel.study).get()
    assert (row.status, row.tuples_rated, row.attention_failures) == ("completed", 10, 0)
    assert sum("attention" in step for step in row.plan) == 2
    assert set(row.demographics) == {"role", "age", "gender", "race", "education"}


def test_consent_is_stored_with_its_time_and_text():
    channel = open_channel(contact="ethics@example.org")
    person, before = visit(channel), timezone.now()
    person.submit()
    visit(channel).submit()

    row = row_of(person)
    assert before <= row.started_at <= timezone.now()
    assert row.consent == Consent.objects.get()
    for promise in ("look at 3 cases", "closed and locked", "ethics@example.org", "I agree"):
        assert promise in row.consent.text


def test_declining_stores_only_a_count():
    channel = open_channel(kind="prolific")
    person = visit(channel.get_absolute_url() + "?PROLIFIC_PID=abc")
    page = person.submit(decline="yes")

    assert f"complete?cc={channel.code_no_consent}" in page.html
    assert not Participant.objects.exists()
    assert not person.transport.client.cookies
    assert Channel.objects.get().declined == 1


def test_cannot_tell_is_not_the_midpoint():
    person = visit(open_channel())
    page = person.walk_to_tuples()
    assert {tuple(values) for values in page.fields[1].values()} == {(*"1234567", "cannot-tell")}

    person.submit(rating_age="cannot-tell", rating_race="4")

    assert stored_ratings(person)[1, "age"] is None
    assert stored_ratings(person)[1, "race"] == 4


@pytest.mark.parametrize("bad", [None, "9", "0", "4.0", "", "<b>"])
def test_a_skipped_or_impossible_answer_keeps_the_others(bad):
    person = visit(open_channel())
    person.walk_to_tuples()
    page = person.submit(rating_age=bad, rating_race="6", rating_overall="cannot-tell")

    assert page.title == "Case 1 of 3"
    assert 'name="rating_race" value="6" checked' in page.html
    assert 'name="rating_overall" value="cannot-tell" checked' in page.html
    assert page.html.count('<a href="#') == 1
    assert 'href="#rating_age"' in page.html
    assert stored_ratings(person) == {}


def test_questions_about_oneself_and_the_comment_are_optional():
    person = visit(open_channel())
    page = person.walk_until(lambda page: page.title == "About you")
    person.submit(**dict.fromkeys(page.fields[1]) | {"about_role": "patient", "about_age": "7"})
    assert "shorten" in person.submit(comment="x" * 5001).html
    person.submit(comment=" Too few\r\nolder people\0 ")

    row = row_of(person)
    assert (row.demographics, row.comment) == ({"role": "patient"}, "Too few\nolder people")
    assert person.finished


def test_time_on_each_page_is_recorded():
    person = visit(open_channel())
    person.walk_to_tuples()
    Participant.objects.update(last_seen_at=F("last_seen_at") - timedelta(seconds=40))
    person.finish()

    row = row_of(person)
    assert len(row.page_seconds) == len(row.plan) - 1
    assert [seconds >= 40 for seconds in row.page_seconds] == [False] * 3 + [True] + [False] * 4
    assert row.seconds == pytest.approx(sum(row.page_seconds))
    assert {rating.seconds for rating in row.ratings.filter(position=1)} == {row.page_seconds[3]}


def test_a_second_try_at_the_checks_can_pass():
    person = at_checks(open_channel(turn_away=True))
    assert "please also answer" in person.submit(check_task=None).html
    page = person.submit(check_task="2")
    assert "one more try" in page.html
    assert "A kidney can only wait" in page.html

    person.finish()

    assert included_participants(Study.objects.get()).get().comprehension_failures == 1


def test_a_double_click_uses_one_try():
    person = at_checks(open_channel(turn_away=True))
    page = person.page
    person.submit(page, check_task="2")
    assert "one more try" in person.submit(page, check_task="2").html


@pytest.mark.parametrize("kind", ["open", "clinic"])
def test_two_failed_tries_show_the_answers_and_flag(kind):
    channel = open_channel(kind=kind)
    person = at_checks(channel)
    person.submit(check_task="2")
    assert "Here are the answers" in person.submit(check_reading="cannot-tell").html

    person.finish()

    row = row_of(person)
    assert (row.status, row.failed_comprehension) == ("completed", True)


def test_a_paused_study_lets_people_finish_and_a_closed_one_does_not():
    channel = open_channel()
    early, late = visit(channel), visit(channel)
    early.walk_to_tuples()
    Study.objects.update(status="paused")
    assert (
        late.submit().title == visit(channel).page.title == "This study is not taking answers now"
    )
    assert early.submit().title == "Case 2 of 3"

    Study.objects.update(status="closed")

    assert early.submit().title == "This study is not taking answers now"
    assert len(stored_ratings(early)) == 4


def test_orders_of_questions_and_groups_are_balanced_between_people():
    channel = open_channel(comprehension_checks=False, attention_checks=0)
    seen = Counter()
    for _ in range(8):
        page = visit(channel).walk_to_tuples()
        women_first = page.html.index("<h3>Female") < page.html.index("<h3>Male")
        seen.update((place, name, women_first) for place, name in enumerate(page.fields[1]))

    assert len(seen) == 4 * 4 * 2
    assert set(seen.values()) == {1}


@pytest.mark.parametrize("count", range(1, 8))
def test_each_item_takes_each_place_and_follows_each_other_equally_often(count):
    rows = [balanced(range(count), turn) for turn in range(cycle(count))]
    places = Counter(pair for row in rows for pair in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in zip(row, row[1:], strict=False))

    assert (len(places), len(set(places.values()))) == (count**2, 1)
    assert len(neighbours) == count * (count - 1)
    assert len(set(neighbours.values())) <= 1


def test_a_tuple_takes_few_queries_and_no_session(django_assert_num_queries):
    channel = open_channel(open_study(tuples=3))
    visit(channel).finish()
    person = visit(channel)
    person.walk_to_tuples()

    # Find, update, insert and find again; the test's own transaction adds a savepoint's two.
    with django_assert_num_queries(6):
        person.submit()

    assert set(person.transport.client.cookies) == {"fairsay_visit"}


def test_the_first_page_and_a_tuple_weigh_under_34_kb_with_their_assets(client, settings):
    channel = open_channel()
    static = settings.STATICFILES_DIRS[0]
    for url in (channel.get_absolute_url(), visit(channel).walk_to_tuples().url):
        sent = client.get(url, HTTP_ACCEPT_ENCODING="gzip").content
        assets = re.findall(r'(?:<link [^>]*href|src)="/static/(.*?)"', visit(url).page.html)
        assert len(assets) == 2
        assert len(sent) + sum((static / name).stat().st_size for name in assets) < 30_000


@pytest.mark.parametrize("junk", ["", "\0'\"<{%", "²", "9" * 300], ids=range(4))
def test_junk_in_any_field_or_parameter_never_breaks_a_page(junk):
    channel = open_channel(open_study(quotas={"role": {"public": 5}}), tuples_each=1)
    names = ["token", "digest", "action", "private_key", "language", "seed", "step", "failures"]
    query = urlencode(dict.fromkeys([*names, "status"], junk))
    person, statuses = visit(channel), set()

    def send_junk(page):
        fields = dict.fromkeys([*names, *page.fields[1], "comment"], junk)
        statuses.add(person.transport.send(f"{page.url}?{query}", fields).status)

    for url in (channel.get_preview_url(), channel.get_absolute_url() + "withdraw/"):
        send_junk(Page(url, 200, ""))
    person.walk_until(send_junk)

    assert statuses <= {200, 303, 404}
    assert stored_ratings(person) == person.acknowledged
    assert person.finished
