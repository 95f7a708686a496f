"""A study's life: drafted, launched, paused, closed and deleted."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.utils import timezone

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Cohort, Scores
from survey.models import Rating, Study
from survey.participation import privacy
from survey.participation.channels import add_channel
from survey.studies.pool import prepare_tuples
from survey.studies.settings import apply_settings
from survey.texts import replace_texts, start_texts

SQLITE_NOTICE = (
    "This server keeps its data in SQLite, which suits a trial or a small pilot. For a study with "
    "real participants, ask whoever runs Fairsay to move it to PostgreSQL by setting DATABASE_URL."
)


@transaction.atomic
def create_study(
    *,
    owner: User,
    name: str,
    scores: Scores,
    tuples: int = 150,
    previous_scores: Scores | None = None,
    simulated: bool = False,
    **settings: Any,
) -> Study:
    """A draft that is ready to launch, with `tuples` tuples and an open link.

    It takes what `draft_study` takes. Pages and the API leave the tuples to a job instead.
    """
    study = draft_study(
        owner=owner,
        name=name,
        scores=scores,
        previous_scores=previous_scores,
        simulated=simulated,
        settings={"tuple_count": tuples, **settings},
    )
    prepare_tuples(study=study, user=owner)
    return study


@transaction.atomic
def draft_study(
    *,
    owner: User,
    name: str,
    scores: Scores,
    previous_scores: Scores | None = None,
    simulated: bool = False,
    settings: Mapping[str, Any],
) -> Study:
    """A draft with default texts and an open link, but no tuples yet.

    With `previous_scores` it compares that predictor with the new one, `scores`. `settings` are
    those of `survey.studies.settings.SETTINGS`.
    """
    cohort = scores.cohort
    require_cohort_access(cohort, owner)
    cohort.require_rows()
    study = Study(
        owner=owner, cohort=cohort, scores=scores, simulated=simulated or cohort.simulated
    )
    if previous_scores is not None:
        if previous_scores.cohort_id != cohort.pk or previous_scores == scores:
            raise InputError("Compare two different predictors' scores for the same cohort.")
        study.kind, study.previous_scores = Study.Kind.COMPARISON, previous_scores
        study.tuple_method = Study.TupleMethod.RANDOM
    apply_settings(study, {"attributes": list(cohort.groups), **settings, "name": name})
    study.save(force_insert=True)
    add_channel(study=study)
    start_texts(study=study)
    record(owner, "create study", study)
    if study.approval_reference:
        record(owner, "record approval", study, reference=study.approval_reference)
    return study


def can_use_cohort(cohort: Cohort, user: User) -> bool:
    return Cohort.objects.visible_to(user).filter(pk=cohort.pk).exists()


def require_cohort_access(cohort: Cohort, user: User) -> None:
    """Choosing rows and columns reveals them, so sharing a study alone does not allow it."""
    if not can_use_cohort(cohort, user):
        raise PermissionDenied("This needs the study's cohort. Ask its owner to share it with you.")


def obstacles(study: Study) -> list[str]:
    """What must be mended before the study can open."""
    if study.locked_at:
        return ["This study is locked, so it cannot open again. Copy it instead."]
    if study.cohort.purged_at:
        return ["The cohort's rows were purged, so there is nothing to show participants."]
    if study.status == Study.Status.DRAFT and study.job and not study.job.finished:
        return ["The tuples are still being prepared."]
    available = study.tuples.filter(scores=study.scores_id).count()
    if not available:
        return ["The study has no tuples yet. Choose them under Tuples."]
    channels = list(study.channels.all())
    return [
        f'"{channel}" shows each person {channel.tuples_each} tuples, but the study has only '
        f"{available}. Shorten it under Recruiting."
        for channel in channels
        if channel.tuples_each > available
    ] + ([] if channels else ["The study has no channel. Add one under Recruiting."])


def needs_postgresql(study: Study) -> bool:
    return connection.vendor == "sqlite" and not study.simulated


@transaction.atomic
def launch_study(*, study: Study, user: User) -> None:
    """Open a draft to participants, which freezes it, or open a paused or closed study again."""
    held = Study.hold(study.pk)
    if held.status != Study.Status.OPEN:
        if reasons := obstacles(held):
            raise InputError(" ".join(reasons))
        action = "reopen study" if held.launched_at else "launch study"
        move(held, Study.Status.OPEN)
        record(user, action, held)
    study.refresh_from_db()


@transaction.atomic
def pause_study(*, study: Study, user: User) -> None:
    """Admit nobody new. Those under way may finish."""
    held = Study.hold(study.pk)
    if held.status not in (Study.Status.OPEN, Study.Status.PAUSED):
        raise InputError(f"Only an open study can be paused, and this one is {held.status}.")
    if held.status == Study.Status.OPEN:
        move(held, Study.Status.PAUSED)
        record(user, "pause study", held)
    study.refresh_from_db()


@transaction.atomic
def close_study(*, study: Study, user: User) -> None:
    """Accept no more answers. Participants can still withdraw."""
    held = Study.hold(study.pk)
    if held.status == Study.Status.DRAFT:
        raise InputError("This study has not been launched, so there is nothing to close.")
    if held.status != Study.Status.CLOSED:
        move(held, Study.Status.CLOSED)
        record(user, "close study", held)
    study.refresh_from_db()


def move(held: Study, status: Study.Status) -> None:
    """Change the status of a study whose row is held."""
    if held.status == Study.Status.DRAFT and held.texts:
        # Stores the defaults of whatever was added since the texts were last saved.
        replace_texts(
            study=held, languages=held.texts.languages, main_language=held.texts.main_language
        )
    held.status = status
    held.launched_at = held.launched_at or timezone.now()
    held.closed_at = timezone.now() if status == Study.Status.CLOSED else None
    held.save(update_fields=["status", "launched_at", "closed_at"])


def require_manager(study: Study, user: User) -> None:
    if not study.is_managed_by(user):
        raise PermissionDenied("Only the study's owner or an admin can do what cannot be undone.")


def lock_study(*, study: Study, user: User) -> None:
    require_manager(study, user)
    privacy.lock_study(study=study, user=user)


@transaction.atomic
def delete_study(*, study: Study, user: User) -> None:
    """Delete a study with its participants, ratings, files and fits."""
    require_manager(study, user)
    held = Study.hold(study.pk)
    if held.status == Study.Status.OPEN:
        raise InputError("People may be taking part. Close the study before deleting it.")
    record(user, "delete study", held, participants=held.participants.count())
    # In one statement: left to the cascade, every rating would be loaded first. With a join for
    # the subquery, Django would join the ratings to themselves, which stale statistics make cubic.
    Rating.objects.filter(participant__in=held.participants.all()).delete()
    held.participants.only("pk").delete()
    held.delete()
