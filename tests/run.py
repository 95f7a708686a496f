"""Runs pytest on a throwaway PostgreSQL. With --no-skips, any fallback or skip is a failure."""

import os
import subprocess
import sys

from tests.postgres import Postgres, find_programs


def run_pytest(database_url):
    # A file's tests stay together, as they share fixtures. Each process gets one thread, or
    # numpy's and torch's would fight over the cores.
    spread = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    env = {**os.environ, "DATABASE_URL": database_url, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "pytest", "-rsfE", *spread, *sys.argv[1:]]
    return subprocess.call(command, env=env)


def main():
    if find_programs():
        with Postgres() as postgres:
            return run_pytest(postgres.url())
    if "--no-skips" in sys.argv:
        return "PostgreSQL's initdb and pg_ctl are missing, and --no-skips needs them."
    print("PostgreSQL's initdb and pg_ctl are missing, so the tests use SQLite.", flush=True)
    return run_pytest("")


if __name__ == "__main__":
    sys.exit(main())
