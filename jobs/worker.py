"""A worker is two processes: a runner that does the jobs, and a supervisor that vouches for it.

The supervisor's heartbeat goes on however long a computation holds the interpreter, and it can
replace a runner that ran out of memory or did not stop when its job was cancelled.
"""

import logging
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NoReturn
from uuid import UUID, uuid4

from django.conf import settings
from django.db import Error, connection
from django.db.models import F
from django.db.models.functions import Now

from jobs.models import Job, Status, Worker
from jobs.queue import DATABASE_LOST, WORKER_LOST, claim_next, retry, sweep
from jobs.running import run

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
WATCH_SECONDS = 1.0
SECONDS_TO_STOP = 2
NICENESS = 10


class Supervisor:
    def __init__(self, runner_command: Sequence[str]) -> None:
        """`runner_command`, given a worker's id as one more argument, calls `run_jobs_for`."""
        self.id = uuid4()
        self.command = [*runner_command, str(self.id)]
        self.jobs = Job.objects.filter(worker_id=self.id)
        self.stopping = threading.Event()
        self._runner: subprocess.Popen[bytes] | None = None
        self._beat_at = self._steady_since = float("-inf")

    def run(self) -> None:
        """Supervise until `stopping` is set or the process is interrupted."""
        complained = False
        try:
            while not self.stopping.is_set():
                try:
                    self._beat()
                    self._keep_runner()
                    complained = False
                except Error as error:
                    if not complained:
                        logger.warning("The worker is waiting for the database: %s", error)
                    complained = True
                    connection.close()
                self.stopping.wait(WATCH_SECONDS)
        finally:
            self._leave()

    def _beat(self) -> None:
        timeout, started = settings.WORKER_TIMEOUT, time.monotonic()
        if started - self._beat_at < timeout / 10:
            return
        name = f"{socket.gethostname()}, process {os.getpid()}"
        Worker.objects.update_or_create(pk=self.id, defaults={"name": name, "seen_at": Now()})
        now = time.monotonic()
        # After an outage every heartbeat looks stale. Give the others time to come back too.
        if now - self._beat_at > timeout / 2:
            self._steady_since = now
        self._beat_at = now
        if now - self._steady_since > timeout / 3:
            sweep()

    def _keep_runner(self) -> None:
        long_ago = Now() - timedelta(seconds=SECONDS_TO_STOP)
        ignored = self.jobs.filter(status=Status.CANCELLED, finished_at__lt=long_ago)
        if ignored.exists():
            self._kill_runner()
            self._return_jobs()
            ignored.update(worker_id=None)
        elif self._runner and self._runner.poll() is not None:
            logger.warning("The worker ended with status %s; restarting", self._runner.returncode)
            retry(self.jobs, WORKER_LOST)
            self._kill_runner()
        if self._runner is None:
            self._runner = subprocess.Popen(self.command, stdin=subprocess.PIPE)

    def _kill_runner(self) -> None:
        if self._runner:
            with self._runner:
                self._runner.kill()
            self._runner = None

    def _return_jobs(self) -> None:
        """Being stopped on purpose is not the job's fault, so it costs no attempt."""
        self.jobs.filter(status=Status.RUNNING).update(
            status=Status.QUEUED,
            attempts=F("attempts") - 1,
            worker_id=None,
            fraction=0,
            message="The worker was stopped. This starts again when one is free.",
        )

    def _leave(self) -> None:
        self._kill_runner()
        connection.close()
        # With no database, the next worker's sweep does the same.
        with suppress(Error):
            self._return_jobs()
            Worker.objects.filter(pk=self.id).delete()
        connection.close()


def run_jobs_for(worker_id: UUID) -> NoReturn:
    """The runner's life: take a job, run it, and take the next."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)  # Participants' pages get the processor first.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the supervisor.
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    ours = Job.objects.filter(worker_id=worker_id)
    interrupted = False
    while True:
        try:
            if interrupted:
                # The outage may have kept us from recording how the last job ended.
                retry(ours, DATABASE_LOST)
                interrupted = False
            if job := claim_next(worker_id):
                logger.info("Job %s started, attempt %s: %s", job.pk, job.attempts, job.task)
                run(job)
                ours.update(worker_id=None)
                logger.info("Job %s ended", job.pk)
            else:
                time.sleep(POLL_SECONDS)
        except Error:
            interrupted = True
            connection.close()
            time.sleep(WATCH_SECONDS)


def _end_with_supervisor() -> None:
    # Standard input is a pipe that only the supervisor holds open, however it comes to die.
    os.read(0, 1)
    os._exit(1)
