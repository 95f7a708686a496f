from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import User
from jobs.models import Job, Worker
from jobs.queue import cancel_job, claim_next, start_job, sweep
from jobs.running import run_pending
from tests.jobs import tasks

pytestmark = pytest.mark.django_db


def start(task=tasks.publish, user=None, **arguments):
    return start_job(task, title="Training", user=user, **arguments)


def finish(task, **arguments):
    job = start(task, **arguments)
    run_pending()
    job.refresh_from_db()
    return job


def at_once(action, times):
    def in_own_connection(_):
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(in_own_connection, range(times)))


def test_a_job_publishes_its_result_and_keeps_its_last_details():
    job = finish(tasks.publish, name="predictor")
    assert (job.status, job.fraction, job.attempts) == ("done", 1, 1)
    assert job.details == {"loss": [1.0, None]}
    assert User.objects.get().username == "predictor"


def test_the_same_key_starts_a_new_job_only_once_the_last_has_finished(researcher):
    first = start(key="train")
    assert start(key="train", user=researcher) == first
    assert list(Job.objects.visible_to(researcher)) == [first]
    run_pending()
    assert start(key="train") != first


@pytest.mark.django_db(transaction=True)
def test_simultaneous_clicks_start_one_job():
    assert len(set(at_once(lambda: start(key="train"), 12))) == Job.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_simultaneous_workers_never_claim_the_same_job():
    jobs = {start() for _ in range(12)}
    claimed = [job for job in at_once(lambda: claim_next(uuid4()), 18) if job]
    assert len(claimed) == 12
    assert set(claimed) == jobs


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("input", "The label has three values."),
        ("bug", "(KeyError)"),
        ("memory", "ran out of memory"),
        ("disk", "file store is full"),
        ("database", "Gave up after 3 attempts. The database"),
    ],
)
def test_a_failure_is_explained(fault, reason):
    job = finish(tasks.fail, fault=fault)
    assert job.status == "failed"
    assert reason in job.error
    assert "patient" not in job.error


@pytest.mark.parametrize("meanwhile", [{"status": "cancelled"}, {"attempts": 2}])
def test_a_job_that_was_cancelled_or_handed_on_publishes_nothing(meanwhile):
    job = finish(tasks.publish, meanwhile=meanwhile)
    assert job.status == meanwhile.get("status", "running")
    assert not User.objects.exists()


def test_progress_stops_a_cancelled_task():
    assert finish(tasks.report_after_cancel).status == "cancelled"
    assert not User.objects.exists()


def test_cancelling_stops_a_queued_job_and_leaves_a_finished_one(researcher):
    done, queued = finish(tasks.publish), start()
    cancel_job(job=done, user=researcher)
    cancel_job(job=queued, user=researcher)
    assert (done.status, queued.status, run_pending()) == ("done", "cancelled", 0)


def test_a_dead_workers_job_runs_three_times_at_most_and_a_live_workers_is_left():
    busy, lost = start(), start()
    claim_next(Worker.objects.create(name="alive", seen_at=timezone.now()).pk)
    statuses = []
    for _ in range(3):
        dead = Worker.objects.create(name="dead", seen_at=timezone.now() - timedelta(minutes=1))
        assert claim_next(dead.pk) == lost
        sweep()
        lost.refresh_from_db()
        statuses.append(lost.status)
    busy.refresh_from_db()
    assert statuses == ["queued", "queued", "failed"]
    assert "The worker stopped" in lost.error
    assert (busy.status, Worker.objects.get().name) == ("running", "alive")
