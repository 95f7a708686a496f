"""A throwaway installation on loopback: PostgreSQL, an S3 server, web servers and workers."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import urlopen

import django

from fairsay.environment import isolate
from tests.postgres import Postgres, free_port
from tests.processes import FAIRSAY, environment, wait_until
from tests.s3 import local_bucket

WORKER_TIMEOUT = 10
GUNICORN = [sys.executable, "-m", "gunicorn", "-c", "python:fairsay.gunicorn", "--workers=1"]


class Machine:
    """One program with a folder of its own as its home, working, temporary and data folder."""

    def __init__(self, folder: Path, command: list[str], settings: dict[str, str], port: int = 0):
        folder.mkdir()
        self.folder, self.command, self.url = folder, command, f"http://127.0.0.1:{port}"
        self.listens = bool(port)
        self.env = environment(folder, HOME=str(folder), TMPDIR=str(folder), **settings)
        self.log = folder / "log"

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log, process_group=0
            )
        if self.listens:
            wait_until(self._answers)

    def kill(self) -> None:
        """As a power cut would: every process at once, with no chance to tidy up."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def jobs_started(self) -> int:
        return self.log.read_text().count(" started, attempt ")

    def _answers(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urlopen(f"{self.url}/healthz"):
            return True
        return False


@dataclass
class Installation:
    folder: Path
    postgres: Postgres
    running: ExitStack
    settings: dict[str, str] = field(default_factory=dict)
    machines: list[Machine] = field(default_factory=list)
    store_is_full: bool = False

    def add_web(self) -> Machine:
        port = free_port()
        return self._add([*GUNICORN, f"--bind=127.0.0.1:{port}"], port)

    def add_worker(self) -> Machine:
        return self._add([*FAIRSAY, "worker"])

    def add_built_in_server(self) -> Machine:
        port = free_port()
        return self._add([*FAIRSAY, "serve", f"--port={port}"], port)

    def _add(self, command: list[str], port: int = 0) -> Machine:
        folder = self.folder / f"machine-{len(self.machines)}"
        machine = Machine(folder, command, self.settings, port)
        self.machines.append(machine)
        self.running.callback(machine.kill)
        machine.start()
        return machine


@contextmanager
def throwaway_installation() -> Iterator[Installation]:
    """Also sets Django up in this process, on the same database and bucket."""
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="fairsay-drills-")))
        site = Installation(folder, running.enter_context(Postgres(durable=True)), running)
        site.settings = running.enter_context(local_bucket(lambda: site.store_is_full)) | {
            "DATABASE_URL": site.postgres.create_database("fairsay"),
            "FAIRSAY_SECRET_KEY": secrets.token_hex(32),
            "FAIRSAY_WORKER_TIMEOUT": str(WORKER_TIMEOUT),
        }
        isolate(folder / "script")
        os.environ.update(site.settings)
        django.setup()
        from fairsay.serving import migrate, stop_politely_on_terminate

        stop_politely_on_terminate()  # so that what we started is stopped too
        migrate()
        try:
            yield site
        except Exception:
            for machine in site.machines:
                print(*machine.command, machine.log.read_text()[-3000:], file=sys.stderr)
            raise
