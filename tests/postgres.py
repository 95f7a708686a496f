"""A throwaway PostgreSQL from the system's own programs, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def find_programs():
    """Return the folder that holds initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which("pg_ctl", path=os.pathsep.join([os.environ["PATH"], *debian]))
    return Path(found).resolve().parent if found else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """Runs inside a `with` block. `durable=False` trades safety in a power cut for speed."""

    def __init__(self, *, durable=False):
        self.port = free_port()
        self.durable = durable
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="fairsay-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--auth=trust", "--username=postgres", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self, name):
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", name)
        return self.url(name)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -N 200"
        fsync = "" if self.durable else " -F"
        self.run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}{fsync}")

    def crash(self):
        """Stop with no clean shutdown, so that the next start has to recover."""
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def run(self, program, *arguments):
        subprocess.run(
            [find_programs() / program, *arguments],
            cwd=self.folder,
            env={**os.environ, "PGDATA": str(self.folder / "data"), "LC_ALL": "C.UTF-8"},
            user=self.user,
            stdout=subprocess.DEVNULL,
            check=True,
        )
