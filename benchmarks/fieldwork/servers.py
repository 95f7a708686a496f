"""Fairsay and oTree in production mode, on loopback, against a throwaway PostgreSQL."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

from tests.postgres import free_port


class Server:
    """A command that we start, and whose own processes are all that we ever signal."""

    def __init__(self, command, port, folder, environment=()):
        self.command, self.port, self.folder = command, port, folder
        self.environment = os.environ | dict(environment)
        self.site = f"http://127.0.0.1:{port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        log = self.folder / f"server-{self.port}.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=output,
            )
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.1)
        raise RuntimeError(f"{self.command} stopped:\n{log.read_text()}")

    def kill(self):
        for pid in family(self.process.pid):
            os.kill(pid, signal.SIGKILL)
        self.process.wait()


def family(root):
    """A process and its descendants, each with the CPU seconds that it has used (Linux)."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
    members = [root] if root in stats else []
    for pid in members:
        members += [child for child, fields in stats.items() if int(fields[1]) == pid]
    return {pid: sum(map(int, stats[pid][11:15])) / os.sysconf("SC_CLK_TCK") for pid in members}


def cpu_seconds(root):
    return sum(family(root).values())


def gunicorn(folder):
    port = free_port()
    options = ["-c", "python:fairsay.gunicorn", "--bind", f"127.0.0.1:{port}"]
    return Server([sys.executable, "-m", "gunicorn", *options], port, folder)


def built_in(folder):
    port = free_port()
    return Server([sys.executable, "-m", "fairsay", "serve", "--port", str(port)], port, folder)


class OTree(Server):
    def __init__(self, venv, folder, database_url):
        project = shutil.copytree(Path(__file__).parent / "otree_project", folder / "otree")
        (project / "_static").mkdir()
        port, self.key = free_port(), secrets.token_hex()
        environment = {
            "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "DATABASE_URL": database_url,
            "PYTHONPATH": "",
            "OTREE_PRODUCTION": "1",
            "OTREE_AUTH_LEVEL": "STUDY",
            "OTREE_REST_KEY": self.key,
            "OTREE_ADMIN_PASSWORD": secrets.token_hex(),
        }
        command = [venv / "bin/otree", "prodserver", f"127.0.0.1:{port}"]
        super().__init__(command, port, project, environment)

    def new_link(self, participants):
        connection = HTTPConnection("127.0.0.1", self.port)
        session = {"session_config_name": "likert", "num_participants": participants}
        connection.request(
            "POST", "/api/sessions", json.dumps(session), {"otree-rest-key": self.key}
        )
        return json.load(connection.getresponse())["session_wide_url"]
