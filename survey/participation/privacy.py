"""Withdrawing, clearing a shared tablet, locking a study, and following a cohort's purge."""

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import TruncDay
from django.utils import timezone

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Cohort
from survey.models import Channel, Invitation, Participant, StartCount, Study, StudyTuple
from survey.models.channels import new_secret
from survey.participation import places


@transaction.atomic
def withdraw(*, participant: Participant) -> None:
    """Delete all that they gave. Fits notice, because their ratings' checksum changes."""
    study = Study.hold(participant.study_id)
    if study.locked_at:
        raise InputError("This study is locked, so its ratings are no longer tied to anyone.")
    # Holding the row keeps a page that is being saved in another tab from outliving them.
    found = Participant.objects.select_for_update().filter(pk=participant.pk).first()
    if found is None:
        return
    places.release(study, Q(pk=found.pk))
    found.delete()
    Channel.objects.filter(pk=found.channel_id or 0).update(withdrawn=F("withdrawn") + 1)
    record(None, "withdraw", study)


def forget_device(*, channel: Channel, token: str) -> None:
    """Make the pages in a shared tablet's history useless. The private link still works."""
    channel.participants.filter(token=token).update(token=new_secret())


@transaction.atomic
def lock_study(*, study: Study, user: User) -> None:
    """Cut the link from ratings to people, for good."""
    held = Study.hold(study.pk)
    if held.status != Study.Status.CLOSED:
        raise InputError("Close the study before locking it.")
    if held.locked_at is None:
        held.participants.update(
            token=None,
            private_key=None,
            recruiter_id="",
            recruiter_study="",
            recruiter_session="",
            import_key="",
            # Exact times could be matched with a recruiter's or a clinic's records.
            started_at=TruncDay("started_at"),
            last_seen_at=TruncDay("last_seen_at"),
            finished_at=TruncDay("finished_at"),
            hold_until=None,
        )
        Invitation.objects.filter(channel__in=held.channels.all()).update(participant=None)
        StartCount.objects.filter(channel__in=held.channels.all()).delete()
        held.imports.filter(finished_at=None, participants=None).delete()
        held.locked_at = timezone.now()
        held.save(update_fields=["locked_at"])
        record(user, "lock", study)
    study.locked_at = held.locked_at


def forget_shown_values(sender: object, *, cohort: Cohort, **_: object) -> None:
    """When a cohort's rows are purged, so are the tuples' copies. Gaps and ratings stay."""
    # Wait for any study that is storing its tuples or launching, so that it is seen below.
    list(cohort.studies.select_for_update(no_key=True).values_list("pk"))
    recruiting = [Study.Status.OPEN, Study.Status.PAUSED]
    cohort.studies.filter(status__in=recruiting).update(
        status=Study.Status.CLOSED, closed_at=timezone.now()
    )
    StudyTuple.objects.filter(study__in=cohort.studies.all()).update(display={})
