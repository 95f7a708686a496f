"""Running one claimed job: its progress, its publication and how it ends."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, transaction
from django.utils.module_loading import import_string

from jobs.models import Job, Status
from jobs.outages import DATABASE_AWAY, file_store_fault
from jobs.queue import DATABASE_LOST, claim_next, end, held, retry

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_WRITES = 0.5

_current: ContextVar["JobProgress | None"] = ContextVar("job", default=None)


class JobStopped(BaseException):
    """The job was cancelled or handed on. Not an Exception, so that no task swallows it."""


class JobProgress:
    """The `progress(fraction, message, **details)` that a task is given."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._written_at = float("-inf")
        self._outer_transactions = len(connection.atomic_blocks)

    def __call__(self, fraction: float, message: str, **details: Any) -> None:
        self.job.fraction = min(1.0, max(0.0, float(fraction)))
        self.job.message = message
        self.job.details.update(details)
        # A write inside the task's own transaction would be unseen, and would block Cancel.
        in_transaction = len(connection.atomic_blocks) > self._outer_transactions
        if in_transaction or time.monotonic() - self._written_at < SECONDS_BETWEEN_WRITES:
            return
        try:
            if not held(self.job).update(**self.fields()):
                raise JobStopped
        except DATABASE_AWAY:
            # An hour of training is worth more than a progress bar: reconnect next time.
            connection.close()
        self._written_at = time.monotonic()

    def fields(self) -> dict[str, Any]:
        # Databases refuse NaN in JSON, and a diverging loss is just what a page should show.
        text = json.dumps(self.job.details, cls=DjangoJSONEncoder)
        details = json.loads(text, parse_constant=lambda _: None)
        return {"fraction": self.job.fraction, "message": self.job.message, "details": details}

    def done_fields(self) -> dict[str, Any]:
        return self.fields() | {"fraction": 1, "message": ""}


@contextmanager
def publishing() -> Iterator[None]:
    """A task's last transaction, which stores its result and marks the job done together.

    It rolls back if the job was cancelled or given to another worker, so a result is stored
    once at most. Outside a job it is a plain transaction.
    """
    with transaction.atomic():
        yield
        progress = _current.get()
        if progress and not end(held(progress.job), Status.DONE, **progress.done_fields()):
            raise JobStopped


def run(job: Job) -> None:
    """Run a claimed job and record how it ended."""
    progress = JobProgress(job)
    outer = _current.set(progress)
    try:
        import_string(job.task)(progress, **job.arguments)
    except JobStopped:
        logger.info("Job %s was stopped", job.pk)
    except DATABASE_AWAY:
        logger.exception("Job %s lost the database", job.pk)
        if not connection.in_atomic_block:
            connection.close()
        retry(held(job), DATABASE_LOST)
    except Exception as error:
        end(held(job), Status.FAILED, error=_explain(job, error), **progress.fields())
    else:
        end(held(job), Status.DONE, **progress.done_fields())
    finally:
        _current.reset(outer)


def _explain(job: Job, error: Exception) -> str:
    if isinstance(error, import_string(settings.JOB_INPUT_ERROR)):
        return str(error)
    logger.error("Job %s failed", job.pk, exc_info=error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Use fewer rows, or a worker on a larger machine."
    # An unforeseen error's text may quote patients' rows, so only its kind is shown.
    return file_store_fault(error) or (
        f"Something went wrong inside Fairsay ({type(error).__name__}). "
        f"An admin will find the details in the worker's log, under job {job.pk}."
    )


def run_pending() -> int:
    """Run queued jobs in this process until none is left, and return how many ran."""
    count = 0
    while job := claim_next(None):
        run(job)
        count += 1
    return count
