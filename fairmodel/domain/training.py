"""Starting a run, and picking a point of its frontier."""

import uuid
from typing import Any

from django.db import transaction
from django.urls import reverse

from accounts.access import require_admin
from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Cohort
from fairmodel import tasks
from fairmodel.domain.experiments import (
    TypedWeights,
    describe_experiment,
    lock_cohort,
    next_number,
    request_key,
)
from fairmodel.learning.settings import Method, TrainingSettings
from fairmodel.models import Run
from jobs.models import Job
from jobs.queue import start_job
from preferences.models import Fit


def start_baseline(*, cohort: Cohort, user: User, **options: Any) -> Run:
    """Queue a predictor trained without weights. `options` are those of `TrainingSettings`."""
    settings = TrainingSettings(method="baseline", **options)
    return _start(cohort=cohort, user=user, settings=settings)


def start_retraining(
    *,
    cohort: Cohort,
    user: User,
    fit: Fit | None = None,
    estimator: str = "mixed",
    weights: TypedWeights | None = None,
    method: Method = "social",
    **options: Any,
) -> Run:
    """Queue training towards a fit's weights, or typed ones. For admins only."""
    require_admin(user)
    if method == "social" and fit is None and weights is None:
        raise InputError("Retraining needs weights. Choose a fit, or type them.")
    settings = TrainingSettings(method=method, **options)
    return _start(
        cohort=cohort, user=user, settings=settings, fit=fit, estimator=estimator, weights=weights
    )


@transaction.atomic
def _start(*, cohort: Cohort, user: User, settings: TrainingSettings, **weights: Any) -> Run:
    cohort = lock_cohort(cohort)
    fields = describe_experiment(cohort=cohort, user=user, settings=settings, **weights)
    baseline, run_id = settings.method == "baseline", uuid.uuid4()
    job = start_job(
        tasks.train_run,
        title=f"Training a baseline on {cohort}" if baseline else f"Retraining on {cohort}",
        user=user,
        key=request_key("run", fields),
        next_url=reverse("fairmodel:run", args=[run_id]),
        run_id=run_id,
    )
    number = next_number(cohort.runs.filter(settings__method=settings.method))
    fields |= {"id": run_id, "created_by": user, "number": number}
    run, created = Run.objects.get_or_create(job=job, defaults=fields)
    if created:
        record(
            user,
            "train baseline" if baseline else "retrain",
            run,
            cohort=cohort.name,
            weights=run.weights_source or "none",
            fit=run.fit_id,
            estimator=run.estimator,
            blind=settings.blind,
            seed=settings.seed,
        )
    return run


@transaction.atomic
def pick_point(*, run: Run, point: int, user: User) -> Job | None:
    """Make another point of the frontier the run's predictor.

    The first time, its scores for the cohort have to be worked out: that job is returned.
    """
    require_admin(user)
    predictor = run.predictors.filter(point=point).first()
    if predictor is None:
        raise InputError(f"{run} has no such point on its frontier.")
    job = None
    if predictor.picked_at:
        Run.objects.filter(pk=run.pk).update(point=point)
    else:
        run.cohort.require_rows()
        job = start_job(
            tasks.score_point,
            title=f"Scoring {run.cohort} with {predictor}",
            user=user,
            key=f"point:{predictor.pk}",
            next_url=run.get_absolute_url(),
            predictor_id=predictor.pk,
            user_id=user.pk,
        )
    record(user, "pick frontier point", predictor, cohort=run.cohort.name)
    return job
