"""Consenting: the one moment at which a participant comes to exist and takes a place."""

import hashlib
from dataclasses import dataclass
from random import Random

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from survey.models import Channel, Consent, Invitation, Participant, Study
from survey.models.channels import new_secret
from survey.participation import places
from survey.participation.plan import make_plan, tuple_numbers
from survey.participation.rate_limit import allow_start


class Refused(Exception):
    """Someone cannot go on. `notice` is the key of the text that tells them why."""

    def __init__(self, notice: str) -> None:
        super().__init__(notice)
        self.notice = notice


@dataclass(frozen=True)
class RecruiterIds:
    participant: str = ""
    study: str = ""
    session: str = ""


@dataclass(frozen=True)
class Arrival:
    """Who has come, as far as their link says."""

    channel: Channel
    invitation: Invitation | None = None
    recruiter: RecruiterIds = RecruiterIds()


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def already_joined(arrival: Arrival, token: str = "") -> Participant | None:
    """The participant that this arrival, or this copy of the consent form, already became."""
    participants = Participant.objects.filter(study_id=arrival.channel.study_id)
    if arrival.invitation:
        return participants.filter(invitation=arrival.invitation).first()
    if arrival.recruiter.participant:
        # Naming the index's condition lets the database use it.
        found = participants.filter(
            ~Q(recruiter_id=""), recruiter_id=arrival.recruiter.participant
        ).first()
        # A second submission must not be shown the completion code, and paid, again.
        if found and found.finished_at and found.recruiter_session != arrival.recruiter.session:
            raise Refused("already")
        return found
    return participants.filter(token=token).first() if token else None


def check_admits(study: Study, arrival: Arrival) -> None:
    if study.status != Study.Status.OPEN or not arrival.channel.active:
        raise Refused("not_open")
    if arrival.invitation and arrival.invitation.used:
        raise Refused("bad_link")
    if places.is_full(study, arrival.channel):
        raise Refused("full")


@transaction.atomic
def join(
    *, arrival: Arrival, token: str, consent: str, language: str, address: str = ""
) -> Participant:
    """Store the consent and deal the tuples. Repeating it gives the same participant."""
    channel = arrival.channel
    study = Study.hold(channel.study_id)
    if participant := already_joined(arrival, token):
        return participant
    check_admits(study, arrival)
    # Invitations and signed links are limited by their own number.
    vouched_for = arrival.invitation or (channel.is_prolific and channel.signed_links)
    if not vouched_for and not allow_start(channel, address):
        raise Refused("busy")
    if Participant.objects.filter(token=token).exists():
        token = new_secret()

    places.release_idle(study)
    plan = make_plan(study, channel, Random())
    places.count_dealt(study, tuple_numbers(plan), +1)
    participant = Participant.objects.create(
        study=study,
        channel=channel,
        token=token,
        private_key=new_secret(),
        recruiter_id=arrival.recruiter.participant,
        recruiter_study=arrival.recruiter.study,
        recruiter_session=arrival.recruiter.session,
        consent=Consent.objects.get_or_create(
            study=study, digest=digest_of(consent), defaults={"text": consent}
        )[0],
        texts_id=study.texts_id,
        language=language,
        plan=plan,
        page=plan[0]["page"],
        arrangement=study.arrangements_dealt,
        holds_place=True,
        hold_until=timezone.now() + channel.hold,
    )
    Study.objects.filter(pk=study.pk).update(arrangements_dealt=F("arrangements_dealt") + 1)
    if arrival.invitation:
        Invitation.objects.filter(pk=arrival.invitation.pk).update(
            used=True, participant=participant
        )
    return participant


def decline(*, channel: Channel) -> None:
    """A count is all that is stored."""
    Channel.objects.filter(pk=channel.pk).update(declined=F("declined") + 1)
