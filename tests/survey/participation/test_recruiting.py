"""Invitations, the clinic, caps, quotas and the open link's rate limit."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from cohorts.errors import InputError
from survey.models import Participant, StartCount
from survey.participation import rate_limit
from survey.participation.channels import add_channel, invite
from tests.survey.participation.fieldwork import dealt, open_channel, open_study, row_of, visit

pytestmark = pytest.mark.django_db


def test_an_invitation_admits_one_person_and_resumes_them():
    channel = open_channel(kind="invitation")
    (invitation,) = invite(channel=channel, count=1)
    first, second = visit(invitation), visit(invitation)
    first.walk_to_tuples()

    assert second.submit().title == visit(invitation).page.title == "Case 1 of 3"
    assert Participant.objects.count() == 1
    assert visit(channel).page.status == 404


@pytest.mark.parametrize(
    "link", ["/s/none/", "/s/i/none/", "/s/my/none/", "/s/preview/none/", "/s/p/none/3/"]
)
def test_an_unknown_link_says_so(link):
    page = visit(link).page
    assert (page.status, page.title) == (404, "This link does not work")


def test_a_clinic_is_short_large_and_reassuring():
    channel = add_channel(study=open_study(), kind="clinic", contact="Nurse Line, 555 0100")
    person, pages = visit(channel), []
    person.walk_until(pages.append)

    assert sum(page.is_tuple for page in pages) == 4
    for page in pages:
        assert 'class="large"' in page.html
        assert "Your answers cannot affect your care." in page.html
        assert "Nurse Line, 555 0100" in page.html
        assert 'name="attention"' not in page.html
    assert "medical record" in row_of(person).consent.text
    assert channel.code_completed not in person.page.html


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"contact": ""}, "someone to contact"),
        ({"tuples_each": 6}, "3 to 5 tuples"),
        ({"turn_away": True}, "turns nobody away"),
        ({"attention_checks": 4}, "more attention checks than tuples"),
    ],
)
def test_a_clinic_cannot_be_set_up_like_a_crowd_study(fields, cause):
    with pytest.raises(InputError, match=cause):
        open_channel(kind="clinic", **fields)


def test_a_card_resumes_days_later_on_another_device():
    channel = open_channel(kind="clinic")
    (card,) = invite(channel=channel, count=1)
    patient = visit(card)
    patient.walk_to_tuples()
    patient.submit()

    assert row_of(patient).hold_until > timezone.now() + timedelta(days=7)
    assert visit(card).page.title == "Case 2 of 3"


def test_clearing_the_tablet_kills_its_history_but_not_the_private_link():
    channel = open_channel(kind="clinic")
    tablet = visit(channel)
    rated = tablet.walk_to_tuples()
    leave = tablet.open(f"/s/p/{tablet.token}/leave/")
    private_link = re.search(r'id="private-link" href="http://testserver(.*?)"', leave.html)[1]

    tablet.transport.send(channel.get_absolute_url(), {"action": "reset", "token": tablet.token})

    assert "I agree" in tablet.open(channel.get_absolute_url()).html
    assert tablet.open(rated.url).status == tablet.open(leave.url).status == 404
    assert visit(private_link).page.title == "Case 1 of 3"


def test_the_next_patient_starts_afresh_even_if_nobody_cleared_the_tablet():
    channel = open_channel(kind="clinic")
    tablet = visit(channel)
    end = tablet.finish()
    tablet.open(channel.get_absolute_url())

    assert tablet.submit().title == "How kidneys are placed"
    assert tablet.open(end.url).status == 404
    assert Participant.objects.count() == 2


def test_each_channel_has_its_own_cap_and_switch():
    study = open_study()
    capped, other = open_channel(study, cap=1), open_channel(study)
    visit(capped).submit()
    assert visit(capped).page.title == "This study is full"
    assert visit(other).submit().title == "How kidneys are placed"

    other.active = False
    other.save()
    assert visit(other).page.title == "This study is not taking answers now"


def test_a_quota_is_asked_first_and_turns_away_only_its_own_answer():
    channel = open_channel(open_study(quotas={"role": {"public": 1}}))

    def screened(role):
        person = visit(channel)
        assert list(person.submit().fields[1]) == ["about_role"]
        person.submit(about_role=role)
        return person

    people = [screened(role) for role in ("public", "public", "patient", None)]

    assert [row_of(person).status for person in people] == ["active", "over_quota", *["active"] * 2]
    assert sum(dealt(channel.study)) == 9
    assert "about_role" not in people[0].walk_until(lambda page: page.title == "About you").html
    people[0].finish()
    assert row_of(people[0]).demographics["role"] == "public"


def test_a_flood_is_stopped_without_stopping_other_networks_or_those_under_way(monkeypatch):
    monkeypatch.setattr(rate_limit, "WINDOW_SECONDS", 10**10)
    channel = open_channel(starts_per_address=2)
    flood = [visit(channel, REMOTE_ADDR=f"2001:db8::{host}") for host in range(1, 4)]
    others = [visit(channel, REMOTE_ADDR=f"192.0.2.{host}") for host in (1, 2)]

    assert [person.submit().status for person in flood] == [200, 200, 429]
    assert flood[2].transport.last_response.has_header("Retry-After")
    # Two addresses, since any one shares the flood's bucket once in 4,096 runs.
    assert 200 in [person.submit().status for person in others]
    flood[0].finish()
    assert flood[0].finished

    monkeypatch.setattr(rate_limit, "WINDOW_SECONDS", 600)
    assert visit(channel, REMOTE_ADDR="2001:db8::1").submit().status == 200
    assert StartCount.objects.count() == 1


def test_a_waiting_room_behind_one_address_is_not_shut_out():
    channel = open_channel()
    assert all(rate_limit.allow_start(channel, "192.0.2.1") for _ in range(200))


def test_cards_print_unused_invitations_for_editors_only(client, researcher):
    channel = open_channel(kind="clinic")
    used, unused = invite(channel=channel, count=2)
    visit(used).submit()
    channel.study.viewers.add(researcher)
    client.force_login(researcher)
    assert client.get(f"/channels/{channel.pk}/cards/").status_code == 404

    client.force_login(channel.study.owner)
    html = client.get(f"/channels/{channel.pk}/cards/").text

    assert (unused.key in html, used.key in html, html.count("<svg")) == (True, False, 1)
