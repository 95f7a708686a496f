import errno
import os
import time
from pathlib import Path

from django.db import OperationalError

from accounts.models import User
from cohorts.errors import InputError
from jobs.models import Job
from jobs.running import publishing

FAULTS = {
    "input": InputError("The label has three values."),
    "bug": KeyError("a patient's name"),
    "memory": MemoryError(),
    "disk": OSError(errno.ENOSPC, "No space left on device"),
    "database": OperationalError("server closed the connection"),
}


def publish(progress, name="result", meanwhile=None):
    progress(0.5, "Halfway", loss=[1.0, float("nan")])
    if meanwhile:
        Job.objects.update(**meanwhile)
    with publishing():
        User.objects.create(username=name)


def fail(progress, fault):
    raise FAULTS[fault]


def report_after_cancel(progress):
    Job.objects.update(status="cancelled")
    try:
        progress(0.1, "Still going")
    except Exception:
        User.objects.create(username="swallowed")
    User.objects.create(username="carried on")


def hang(progress, pid_file):
    """Stands for a long computation that never calls `progress`."""
    with Path(pid_file).open("a") as file:
        print(os.getpid(), file=file)
    time.sleep(60)
