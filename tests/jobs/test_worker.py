import os
import signal
import threading

import pytest

from fairsay.serving import make_worker
from jobs import worker as worker_module
from jobs.models import Job, Worker
from jobs.queue import cancel_job, start_job
from tests.jobs import tasks
from tests.processes import ROOT, url_of_test_database, wait_until


@pytest.fixture
def worker(transactional_db, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url_of_test_database())
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "fairsay.settings")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(worker_module, "WATCH_SECONDS", 0.1)
    monkeypatch.setattr(worker_module, "SECONDS_TO_STOP", 0.1)
    worker = make_worker()
    thread = threading.Thread(target=worker.run)
    thread.start()
    yield worker
    worker.stopping.set()
    thread.join()


def test_the_heartbeat_goes_on(worker, settings):
    settings.WORKER_TIMEOUT = 1
    beats = set()
    wait_until(lambda: beats.update(Worker.objects.values_list("seen_at")) or len(beats) > 2, 20)


def test_a_worker_survives_a_kill_a_task_that_ignores_cancel_and_a_stop(worker, admin, tmp_path):
    pid_file = tmp_path / "pids"
    pid_file.touch()

    def runner(number):
        return int(wait_until(lambda: pid_file.read_text().split()[number:])[0])

    def start():
        return start_job(tasks.hang, title="Training", user=admin, pid_file=str(pid_file))

    job = start()
    assert os.getpriority(os.PRIO_PROCESS, runner(0)) == min(19, os.nice(0) + 10)
    os.kill(runner(0), signal.SIGKILL)
    stubborn = runner(1)
    assert Job.objects.values_list("status", "attempts").get() == ("running", 2)

    cancel_job(job=job, user=admin)
    following = start()
    runner(2)
    with pytest.raises(ProcessLookupError):
        os.kill(stubborn, 0)

    worker.stopping.set()
    wait_until(lambda: not Worker.objects.exists())
    following.refresh_from_db()
    assert (following.status, following.attempts) == ("queued", 0)
