"""Background work. Each task can run again after a crash, and stores its result all at once.

Training modules are imported inside the tasks, because the web process must not load torch.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from cohorts.dataset import Dataset
from cohorts.domain import all_or_nothing, store_scores
from cohorts.progress import Progress, stage
from fairmodel.findings import headline_of
from fairmodel.learning.later import evaluate_predictor
from fairmodel.learning.results import EpochRecord
from fairmodel.models import CohortCheck, Evaluation, Fold, Predictor, Run
from fairmodel.stored import open_predictor, zipped
from fairmodel.version import code_version
from jobs.running import JobProgress, publishing

LIVE_EPOCHS = 100  # the most points that the live chart is sent for one model


def train_run(progress: JobProgress, *, run_id: str) -> None:
    progress(0, "Opening the cohort")
    from fairmodel.learning.training import train

    run = Run.objects.select_related("cohort").get(pk=run_id)
    dataset = run.cohort.load_dataset()
    result = train(
        dataset,
        run.training_settings,
        run.load_weights(),
        progress=stage(progress, 0.02, 0.95),
        on_epoch=LiveLosses(progress),
    )
    scored = result.predictor.predict(dataset.frame, progress=stage(progress, 0.95, 1))
    chosen, predictors = result.report["chosen"], []
    for point, scorer in enumerate(result.frontier):
        name = str(run) if point == chosen else f"{run}, point {point + 1}"
        headline = headline_of(result.report["frontier"][point]["test"])
        predictor = Predictor(run=run, point=point, name=name, headline=headline)
        predictor.archive = ContentFile(zipped(scorer.to_files()), name="archive")
        predictors.append(predictor)

    with _publishing([predictor.archive for predictor in predictors]) as undo:
        _put_in_use(predictors[chosen], dataset, scored, result.held_out, undo)
        Predictor.objects.bulk_create(predictors)
        Run.objects.filter(pk=run.pk).update(
            report=result.report, point=chosen, code_version=code_version()
        )


def score_point(progress: Progress, *, predictor_id: str, user_id: int) -> None:
    """Give a frontier point its scores, held out on the same rows as the run's others."""
    progress(0, "Opening the cohort")
    predictor = Predictor.objects.select_related("run__cohort").get(pk=predictor_id)
    run, in_use = predictor.run, predictor.run.predictor
    assert in_use is not None and in_use.scores is not None
    dataset = run.cohort.load_dataset()
    scored = open_predictor(predictor).predict(dataset.frame, progress=stage(progress, 0.1, 1))
    held_out = in_use.scores.load().held_out
    with _publishing([]) as undo:
        _put_in_use(predictor, dataset, scored, held_out, undo)
        predictor.picked_by_id = user_id
        predictor.save(update_fields=["scores", "picked_at", "picked_by"])
        Run.objects.filter(pk=run.pk).update(point=predictor.point)


def evaluate_fold(progress: Progress, *, evaluation_id: str, number: int) -> None:
    progress(0, "Opening the cohort")
    from fairmodel.learning import folds

    evaluation = Evaluation.objects.select_related("cohort").get(pk=evaluation_id)
    result = folds.evaluate_fold(
        evaluation.cohort.load_dataset(),
        evaluation.training_settings,
        evaluation.load_weights(),
        fold=number,
        per_attribute=evaluation.per_attribute,
        search=evaluation.search,
        progress=progress,
    )
    with publishing():
        Fold.objects.filter(evaluation=evaluation, number=number).update(result=result)
        Evaluation.objects.filter(pk=evaluation.pk).update(code_version=code_version())


def check_cohort(progress: Progress, *, check_id: str) -> None:
    progress(0, "Opening the cohort")
    check = CohortCheck.objects.select_related("cohort", "predictor__run").get(pk=check_id)
    result = evaluate_predictor(
        open_predictor(check.predictor),
        check.cohort.load_dataset(),
        check.predictor.run.load_weights(),
        source=check.cohort.name,
        progress=progress,
    )
    with publishing():
        CohortCheck.objects.filter(pk=check.pk).update(result=result)


class LiveLosses:
    """Keeps the losses so far in the job's details, thinned so that a long run's stay small."""

    def __init__(self, progress: JobProgress) -> None:
        self.progress = progress
        self.by_model: dict[str, list[EpochRecord]] = {}

    def __call__(self, record: EpochRecord) -> None:
        self.by_model.setdefault(record["model"], []).append(record)
        shown = [
            kept
            for records in self.by_model.values()
            for kept in reversed(records[:: -math.ceil(len(records) / LIVE_EPOCHS)])
        ]
        job = self.progress.job
        self.progress(job.fraction, job.message, losses=shown)


@contextmanager
def _publishing(files: Sequence[FieldFile]) -> Iterator[ExitStack]:
    """Publish a result. If that fails, `files` are removed and the yielded stack is unwound."""
    with ExitStack() as undo:
        with all_or_nothing(files), publishing():
            yield undo
        undo.pop_all()


def _put_in_use(
    predictor: Predictor,
    dataset: Dataset,
    scored: pd.DataFrame,
    held_out: np.ndarray,
    undo: ExitStack,
) -> None:
    predictor.picked_at = timezone.now()
    predictor.scores = store_scores(
        cohort=predictor.run.cohort,
        name=predictor.name,
        values=scored["score"],
        threshold=open_predictor(predictor).threshold,
        held_out=held_out,
        dataset=dataset,
    )
    undo.callback(default_storage.delete, predictor.scores.values_file.name)
