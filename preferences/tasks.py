"""The work behind fits and plans. Its imports are slow, and web processes only name the tasks."""

import json
from importlib.metadata import version
from typing import Any

from django.utils import timezone

from cohorts.progress import Progress, stage
from jobs.running import publishing
from preferences.estimation.documents import FORMAT
from preferences.models import Fit, FitSource, Plan


def run_fit(progress: Progress, *, fit_id: str) -> None:
    from preferences.estimation import analyse
    from preferences.record import gather, without_lone_ratings

    pending = Fit.objects.filter(pk=fit_id, finished_at=None)
    if (fit := pending.first()) is None:  # deleted with its study
        return
    progress(0, "Reading the ratings")
    pooled = gather(fit)
    analysis: dict[str, Any] = dict(
        analyse(
            pooled.ratings,
            scale=fit.scale,
            seed=fit.seed,
            people=pooled.people(),
            shares=fit.shares or None,
            progress=stage(progress, 0.05, 0.99),
        )
    )
    for attribute in analysis["attributes"].values():
        attribute["tuples"] = without_lone_ratings(attribute["tuples"])
    weights = analysis.pop("weights")
    for document in analysis.pop("reweighted").values():
        weights["reweighted"] = document
    with publishing():
        if pending.update(
            finished_at=timezone.now(),
            code_version=version("fairsay"),
            ratings_digest=pooled.digest,
            weights_json=json.dumps(weights, allow_nan=False),
            analysis_json=json.dumps(analysis, allow_nan=False),
        ):
            FitSource.objects.bulk_update(pooled.sources, ["checksum", "rating_ids", "counts"])


def run_plan(progress: Progress, *, plan_id: str) -> None:
    from preferences.estimation import plan_study, width_so_far
    from survey.studies.ratings import ratings_frame, tuples_frame

    if (plan := Plan.objects.filter(pk=plan_id).first()) is None:  # deleted with its study
        return
    study = plan.study
    progress(0, "Reading the tuples")
    ratings = ratings_frame(study)
    rated = ratings["rating"].notna().any()
    simulated = plan_study(
        tuples_frame(study),
        per_participant=plan.per_participant,
        target_width=plan.target_width,
        scale=study.scale,
        progress=stage(progress, 0, 0.7 if rated else 1),
    )
    so_far = []
    if rated:
        so_far = width_so_far(ratings, scale=study.scale, progress=stage(progress, 0.7, 1))
    result = json.dumps({"format": FORMAT, **simulated, "so_far": so_far}, allow_nan=False)
    with publishing():
        Plan.objects.filter(pk=plan_id).update(result_json=result)
        study.plans.filter(created_at__lt=plan.created_at).delete()
