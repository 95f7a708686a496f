"""Scoring new rows: at once when they are few, else as a job."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import IO, Any

import pandas as pd
from django.core.files import File
from django.db import transaction

from accounts.audit import record
from accounts.models import User
from cohorts.domain import all_or_nothing
from cohorts.errors import InputError
from cohorts.progress import Progress, silent, stage
from cohorts.reading.columns import MAX_FILE_BYTES
from cohorts.writing import csv_chunks
from fairmodel.models import Prediction, Predictor
from fairmodel.stored import open_predictor
from jobs.models import Job
from jobs.queue import start_job
from jobs.running import publishing

MAX_ROWS_AT_ONCE = 1_000
MAX_BYTES_AT_ONCE = 256_000
PLAIN_TEXT = (".csv", ".tsv", ".txt")  # any other file may unpack to far more than its size
ROWS_PER_WRITE = 100_000


def predict_rows(
    *,
    predictor: Predictor,
    rows: Sequence[Mapping[str, Any]],
    keep: Sequence[str] = (),
    on_note: Callable[[str], None] | None = None,
) -> list[dict[str, Any]]:
    """Score a few rows, and store nothing."""
    if not 1 <= len(rows) <= MAX_ROWS_AT_ONCE:
        raise InputError(f"Send 1 to {MAX_ROWS_AT_ONCE:,} rows, or upload a file for more.")
    for number, row in enumerate(rows, 1):
        # Else a row that is refused alone would be scored in a batch, as if a value were missing.
        if differing := sorted(row.keys() ^ rows[0].keys()):
            raise InputError(
                f'Rows 1 and {number} differ in the column "{differing[0]}". '
                "Give every row the same columns, with null for a missing value."
            )
    frame = pd.DataFrame(list(rows), dtype=object)
    scored = open_predictor(predictor).predict(frame, keep, "The request", on_note=on_note)
    return scored.to_dict("records")


def start_prediction(
    *, predictor: Predictor, table: File, user: User, keep: Sequence[str] = ()
) -> Prediction:
    """Score an uploaded table. A small one is done on return; a large one has a `job`."""
    name = PurePath(table.name or "table.csv").name
    if table.size > MAX_FILE_BYTES:
        raise InputError(f"{name} is over {MAX_FILE_BYTES // 10**9} GB, the limit. Split it.")
    prediction = Prediction(predictor=predictor, created_by=user, name=name, keep=list(keep))
    if table.size <= MAX_BYTES_AT_ONCE and name.lower().endswith(PLAIN_TEXT):
        with tempfile.TemporaryFile() as scratch:
            _score(prediction, table.file, scratch, silent)
            with all_or_nothing([prediction.result]):
                prediction.save()
        return prediction

    digest = hashlib.sha256(repr((user.pk, predictor.pk, name, list(keep))).encode())
    for chunk in table.chunks():
        digest.update(chunk)
    prediction.table = File(table, name="table")
    with all_or_nothing([prediction.table]):
        job = start_job(
            score_upload,
            title=f"Scoring {name} with {predictor}",
            user=user,
            key=f"predict:{digest.hexdigest()}",
            next_url=prediction.get_absolute_url(),
            prediction_id=prediction.pk,
        )
        if earlier := Prediction.objects.filter(job=job).first():
            prediction.table.delete(save=False)
            return earlier
        prediction.job = job
        prediction.save()
    return prediction


def score_upload(progress: Progress, *, prediction_id: str) -> None:
    progress(0, "Reading the table")
    prediction = Prediction.objects.select_related("predictor").get(pk=prediction_id)
    with tempfile.TemporaryFile() as scratch:
        try:
            with prediction.table.open("rb") as table:
                _score(prediction, table, scratch, progress)
        except InputError:
            _discard_table(prediction)
            raise
        with all_or_nothing([prediction.result]), publishing():
            prediction.table = ""
            prediction.save(update_fields=["table", "result", "rows", "yes", "notes"])


def discard_unwanted_uploads() -> None:
    """Remove the tables of jobs that were cancelled, or that failed without the chance to."""
    unfinished = Job.objects.unfinished()
    for prediction in Prediction.objects.exclude(table="").exclude(job__in=unfinished):
        _discard_table(prediction)


@transaction.atomic
def delete_prediction(*, prediction: Prediction, user: User) -> None:
    record(user, "delete predictions", prediction)
    prediction.delete()


def _discard_table(prediction: Prediction) -> None:
    prediction.table = ""
    prediction.save(update_fields=["table"])


def _score(prediction: Prediction, table: Any, scratch: IO[bytes], progress: Progress) -> None:
    """Fill in the prediction's counts and its result, which `scratch` holds until it is stored."""
    scored = open_predictor(prediction.predictor).predict_file(
        table,
        name=prediction.name,
        keep=prediction.keep,
        progress=stage(progress, 0, 0.9),
        on_note=prediction.notes.append,
    )
    starts = range(0, len(scored), ROWS_PER_WRITE)
    for chunk in csv_chunks(scored.iloc[start : start + ROWS_PER_WRITE] for start in starts):
        progress(0.95, "Writing the scores")
        scratch.write(chunk)
    prediction.rows, prediction.yes = len(scored), int(scored["decision"].sum())
    prediction.result = File(scratch, name="result")
