"""For tests that start real Fairsay processes."""

import os
import subprocess
import sys
import time
from pathlib import Path

from django.db import connection

ROOT = Path(__file__).parent.parent
FAIRSAY = [sys.executable, "-m", "fairsay"]


def url_of_test_database():
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{database['NAME']}"
    return "postgres://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}".format(**database)


def environment(data_dir, **settings):
    """The environment of an installation with no settings but these."""
    ours = ("FAIRSAY_", "DATABASE_URL", "DJANGO_", "AWS_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {"FAIRSAY_DATA_DIR": str(data_dir), "PYTHONPATH": str(ROOT)} | settings


def fairsay(*arguments, env, timeout=120):
    command = [*FAIRSAY, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=timeout)


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result
