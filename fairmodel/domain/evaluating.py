"""Starting the five-fold evaluation, and the check of a predictor on a later cohort."""

import uuid
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.urls import reverse

from accounts.audit import record
from accounts.models import User
from cohorts.models import Cohort
from cohorts.reading.columns import require_column
from fairmodel import tasks
from fairmodel.domain.experiments import (
    describe_experiment,
    lock_cohort,
    next_number,
    request_key,
)
from fairmodel.learning.plan import usable_weights
from fairmodel.learning.settings import FOLDS, TrainingSettings
from fairmodel.models import CohortCheck, Evaluation, Fold, Predictor
from fairmodel.stored import open_predictor
from jobs.models import UNFINISHED, Job, Status
from jobs.queue import cancel_job, start_job
from preferences.models import Fit


@transaction.atomic
def start_evaluation(
    *,
    cohort: Cohort,
    user: User,
    fit: Fit | None = None,
    estimator: str = "mixed",
    per_attribute: bool = True,
    search: bool = False,
    **options: Any,
) -> Evaluation:
    """Queue one job for each fold. `options` are those of `TrainingSettings`."""
    cohort = lock_cohort(cohort)
    settings = TrainingSettings(method="social" if fit else "feri", **options)
    fields = describe_experiment(
        cohort=cohort, user=user, settings=settings, fit=fit, estimator=estimator
    ) | {"per_attribute": per_attribute, "search": search}
    key = request_key("folds", fields)
    under_way = cohort.evaluations.filter(
        folds__job__key__startswith=key, folds__job__status__in=UNFINISHED
    )
    if evaluation := under_way.first():
        return evaluation
    evaluation = Evaluation.objects.create(
        created_by=user, number=next_number(cohort.evaluations.all()), **fields
    )
    for number in range(FOLDS):
        job = _start_fold(evaluation, number, user, f"{key}:{number}")
        Fold.objects.create(evaluation=evaluation, number=number, job=job)
    record(user, "evaluate", evaluation, cohort=cohort.name, fit=evaluation.fit_id)
    return evaluation


def _require_control(evaluation: Evaluation, user: User) -> None:
    if not evaluation.is_controlled_by(user):
        raise PermissionDenied("You can follow this evaluation, but not stop or restart it.")


def _start_fold(evaluation: Evaluation, number: int, user: User, key: str) -> Job:
    return start_job(
        tasks.evaluate_fold,
        title=f"Fold {number + 1} of {FOLDS} on {evaluation.cohort}",
        user=user,
        key=key,
        next_url=evaluation.get_absolute_url(),
        evaluation_id=evaluation.pk,
        number=number,
    )


@transaction.atomic
def cancel_evaluation(*, evaluation: Evaluation, user: User) -> None:
    _require_control(evaluation, user)
    for fold in evaluation.folds.select_related("job"):
        cancel_job(job=fold.job, user=user)


@transaction.atomic
def resume_evaluation(*, evaluation: Evaluation, user: User) -> None:
    """Queue again the folds that failed or were cancelled, keeping those that are done."""
    cohort = lock_cohort(evaluation.cohort)
    _require_control(evaluation, user)
    cohort.require_rows()
    for fold in evaluation.folds.filter(job__status__in=(Status.FAILED, Status.CANCELLED)):
        stopped = fold.job
        fold.job = _start_fold(evaluation, fold.number, user, f"fold:{fold.pk}")
        fold.save(update_fields=["job"])
        stopped.delete()


@transaction.atomic
def start_cohort_check(*, predictor: Predictor, cohort: Cohort, user: User) -> CohortCheck:
    """Queue the evaluation of a predictor on a cohort that the user can see."""
    cohort.require_rows()
    for column in open_predictor(predictor).columns:
        require_column(column, cohort.columns, cohort.name)
    usable_weights(cohort.groups, TrainingSettings(), predictor.run.load_weights())
    check_id = uuid.uuid4()
    job = start_job(
        tasks.check_cohort,
        title=f"Evaluating {predictor} on {cohort}",
        user=user,
        key=f"check:{predictor.pk}:{cohort.pk}",
        next_url=reverse("fairmodel:check", args=[check_id]),
        check_id=check_id,
    )
    fields = {"id": check_id, "predictor": predictor, "cohort": cohort, "created_by": user}
    return CohortCheck.objects.get_or_create(job=job, defaults=fields)[0]
