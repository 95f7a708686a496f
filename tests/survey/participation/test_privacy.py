"""Withdrawal, locking, purging, and what is never stored."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.core import serializers
from django.db import connection, transaction

from cohorts.domain import purge_cohort
from cohorts.errors import InputError
from survey.models import Channel, Participant, Rating, Study
from survey.participation.channels import invite
from survey.participation.privacy import lock_study
from survey.quality import included_ratings
from survey.studies.pool import prepare_tuples
from tests.survey.factories import make_study
from tests.survey.participation.fieldwork import dealt, open_channel, row_of, visit

pytestmark = pytest.mark.django_db


def everything_stored():
    rows = [row for model in apps.get_models() for row in model._base_manager.all()]
    return serializers.serialize("json", rows)


def withdrawal_form(person):
    """The address and fields of the form on the page behind "Take a break or withdraw"."""
    page = person.open(f"/s/p/{person.token}/leave/")
    action = page.html.rpartition('<form method="post" action="')[2].partition('"')[0]
    return action, {"private_key": page.fields[0]["private_key"]}


@pytest.mark.parametrize("finished", [False, True])
def test_withdrawing_deletes_their_data_and_nobody_elses(finished):
    channel = open_channel()
    (card,) = invite(channel=open_channel(channel.study, kind="invitation"), count=1)
    stays, leaves = visit(channel), visit(card)
    stays.finish()
    leaves.walk_until(lambda page: not finished and page.title == "Case 2 of 3")
    if finished:
        Study.objects.update(status="closed")
    leaves.open(f"/s/my/{row_of(leaves).private_key}/")
    form = withdrawal_form(leaves)

    titles = [leaves.transport.send(*form).title for _click in range(2)]

    assert titles == ["You have withdrawn"] * 2
    assert Participant.objects.get() == row_of(stays)
    assert (Rating.objects.count(), sum(dealt(channel.study))) == (12, 3)
    assert Channel.objects.get(kind="invitation").withdrawn == 1
    assert not visit(card).page.goes_on


def test_locking_cuts_every_link_and_keeps_the_ratings():
    channel = open_channel(kind="prolific")
    study = channel.study
    (card,) = invite(channel=open_channel(study, kind="clinic"), count=1)
    recruit = visit(channel.get_absolute_url() + "?PROLIFIC_PID=pid-77&SESSION_ID=session-77")
    patient = visit(card)
    recruit.finish()
    patient.finish()
    form, private_key = withdrawal_form(patient), row_of(patient).private_key
    ratings = list(included_ratings(study).order_by("pk").values())
    with pytest.raises(InputError, match="Close the study"):
        lock_study(study=study, user=study.owner)
    Study.objects.update(status="closed")

    lock_study(study=study, user=study.owner)

    stored = everything_stored()
    for secret in ("pid-77", "session-77", recruit.token, patient.token, private_key):
        assert secret not in stored
    card.refresh_from_db()
    assert card.participant is None
    assert {row.started_at.time().isoformat() for row in Participant.objects.all()} == {"00:00:00"}
    assert patient.transport.send(*form).title == "This study is locked"
    assert list(included_ratings(study).order_by("pk").values()) == ratings


def test_no_address_or_browser_is_stored_or_logged(caplog):
    caplog.set_level(logging.DEBUG)
    channel = open_channel(starts_per_address=1)
    headers = {"REMOTE_ADDR": "203.0.113.9", "HTTP_USER_AGENT": "RareBrowser"}
    person = visit(channel, **headers)
    person.finish()
    visit(channel, **headers).submit()

    for trace in headers.values():
        assert trace not in everything_stored() + caplog.text
    assert person.transport.last_response["Referrer-Policy"] == "no-referrer"


def test_purging_the_cohort_empties_the_displays_and_closes_the_study():
    channel = open_channel()
    study = channel.study
    visit(channel).finish()
    person = visit(channel)
    page = person.walk_to_tuples()

    purge_cohort(cohort=study.cohort, user=study.owner)

    assert [item.display for item in study.tuples.all()] == [{}] * 6
    assert study.tuples.first().gaps["age"] == [0.1] * 6
    assert included_ratings(study).count() == 12
    for url in (page.url, channel.get_preview_url()):
        assert person.open(url).title == "This study is not taking answers now"


@pytest.mark.django_db(transaction=True)
def test_a_purge_reaches_tuples_that_are_being_stored():
    study = make_study(launched=False)

    def purge():
        purge_cohort(cohort=study.cohort, user=study.owner)
        connection.close()

    @contextmanager
    def purged_just_before_the_commit():
        with ThreadPoolExecutor(1) as pool, transaction.atomic():
            yield
            pool.submit(purge)
            time.sleep(0.3)

    prepare_tuples(study=study, publishing=purged_just_before_the_commit)

    assert [item.display for item in study.tuples.all()] == [{}] * 12
