"""Every change of a job's status. Each is one conditional UPDATE, so races have one winner."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.audit import record
from accounts.models import User
from jobs.models import MAX_ATTEMPTS, Job, JobQuerySet, Status, Worker

WORKER_LOST = "The worker stopped before it finished; it may have run out of memory."
DATABASE_LOST = "The database could not be reached or written to."


def start_job(
    task: Callable[..., Any],
    /,
    *,
    title: str,
    user: User | None,
    key: str = "",
    next_url: str = "",
    **arguments: Any,
) -> Job:
    """Queue `task(progress, **arguments)`, or return the unfinished job with the same key.

    `task` is a module-level function that is safe to run again after a crash. Its arguments
    travel as JSON, so a UUID arrives as a string.
    """
    fields = {
        "task": f"{task.__module__}.{task.__qualname__}",
        "title": title,
        "user": user,
        "next_url": next_url,
        "arguments": arguments,
    }
    if not key:
        return Job.objects.create(**fields)
    job, _ = Job.objects.unfinished().get_or_create(key=key, defaults=fields)
    if user is not None and job.user_id != user.pk:
        job.followers.add(user)
    return job


@transaction.atomic
def cancel_job(*, job: Job, user: User) -> None:
    """Cancel a job unless it has finished. Its worker notices within a second or so."""
    if end(Job.objects.unfinished().filter(pk=job.pk), Status.CANCELLED):
        record(user, "cancel job", job)
    job.refresh_from_db()


def delete_job(instance: Any, **_: Any) -> None:
    """A `post_delete` receiver for a row that has a `job`, whose error may quote what was erased.

    A running job that is deleted stops by itself.
    """
    if instance.job_id:
        Job.objects.filter(pk=instance.job_id).delete()


def claim_next(worker_id: UUID | None) -> Job | None:
    """Take the oldest queued job, if there is one."""
    queued = Job.objects.filter(status=Status.QUEUED).order_by("created_at")
    while job := queued.first():
        # Another worker may have read the same row: only one of us changes it.
        if queued.filter(pk=job.pk, attempts=job.attempts).update(
            status=Status.RUNNING,
            attempts=F("attempts") + 1,
            worker_id=worker_id,
            started_at=timezone.now(),
            fraction=0,
            details={},
        ):
            job.status, job.attempts, job.details = Status.RUNNING, job.attempts + 1, {}
            return job
    return None


def held(job: Job) -> JobQuerySet:
    """The job's row, for as long as it has been neither cancelled nor given to another worker."""
    return Job.objects.filter(pk=job.pk, status=Status.RUNNING, attempts=job.attempts)


def end(jobs: JobQuerySet, status: Status, **fields: Any) -> int:
    return jobs.update(status=status, finished_at=timezone.now(), **fields)


def retry(jobs: JobQuerySet, reason: str) -> None:
    """Queue interrupted jobs again, and fail those that have had all their attempts."""
    running = jobs.filter(status=Status.RUNNING)
    end(
        running.filter(attempts__gte=MAX_ATTEMPTS),
        Status.FAILED,
        error=f"Gave up after {MAX_ATTEMPTS} attempts. {reason}",
    )
    running.filter(attempts__lt=MAX_ATTEMPTS).update(
        status=Status.QUEUED, worker_id=None, fraction=0, message=f"{reason} Starting again."
    )


def sweep() -> None:
    """Recover the jobs of workers whose heartbeat has stopped."""
    alive = Worker.objects.alive().values("pk")
    retry(Job.objects.exclude(worker_id=None).exclude(worker_id__in=alive), WORKER_LOST)
    Worker.objects.exclude(pk__in=alive).delete()
