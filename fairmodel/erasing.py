"""What follows here when a cohort is purged or deleted."""

from typing import Any

from django.db.models.signals import post_delete

from cohorts.models import Cohort
from cohorts.signals import cohort_purged
from fairmodel.models import CohortCheck, Fold, Prediction, Run
from jobs.models import Job, Status
from jobs.queue import delete_job, end


def connect() -> None:
    cohort_purged.connect(forget_rows)
    for model in (Run, Fold, CohortCheck, Prediction):
        post_delete.connect(delete_job, sender=model)


def forget_rows(cohort: Cohort, **_: Any) -> None:
    """Stop work on the cohort's rows, and delete the tables that its predictors scored.

    Those are often the cohort's own rows again. Predictors and reports hold none, and stay.
    """
    Prediction.objects.filter(predictor__run__cohort=cohort).delete()
    for work in (cohort.runs, cohort.checks, Fold.objects.filter(evaluation__cohort=cohort)):
        jobs = list(work.values_list("job", flat=True))
        end(Job.objects.unfinished().filter(pk__in=jobs), Status.CANCELLED)
