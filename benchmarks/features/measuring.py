"""Time, peak memory and query count of one call or one command (Linux)."""

import cProfile
import ctypes
import gc
import pstats
import re
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from django.db import connection

# A child's `ru_maxrss` starts from its parent's, so the command reports its own peak.
REPORTING_PEAK = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
from fairsay.cli import main
main()
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    megabytes: float
    queries: int | None = None

    def __str__(self):
        time = f"{self.seconds * 1000:.0f} ms" if self.seconds < 1 else f"{self.seconds:.1f} s"
        queries = "" if self.queries is None else f", {self.queries} q"
        return f"{time}, {self.megabytes:,.0f} MB{queries}"


def worst(measures):
    return Measure(
        max(each.seconds for each in measures),
        max(each.megabytes for each in measures),
        max((each.queries for each in measures if each.queries is not None), default=None),
    )


@dataclass(frozen=True)
class Meter:
    """With `cpu`, time is the CPU of this process and its database session, not the clock's."""

    cpu: bool = False
    profile: bool = False

    def call(self, action):
        """Memory is the peak above what the process held before."""
        queries = []

        def count(execute, sql, *arguments):
            queries.append(sql)
            return execute(sql, *arguments)

        profiler = cProfile.Profile()
        before = _reset_peak()
        started = self._now()
        with connection.execute_wrapper(count):
            profiler.runcall(action) if self.profile else action()
        seconds = self._now() - started
        if self.profile:
            pstats.Stats(profiler, stream=sys.stderr).sort_stats("cumulative").print_stats(45)
        return Measure(seconds, max(0, _peak(_status()) - before), len(queries))

    def command(self, arguments, folder, environment):
        """Memory is the whole process's peak."""
        clock = _children_cpu if self.cpu else time.perf_counter
        started = clock()
        command = [sys.executable, "-c", REPORTING_PEAK, *arguments]
        ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"fairsay {' '.join(arguments)}: {ended.stderr.split('Name:')[0]}")
        return Measure(clock() - started, _peak(ended.stderr))

    def _now(self):
        if not self.cpu:
            return time.perf_counter()
        session = Path(f"/proc/{connection.connection.get_backend_pid()}/schedstat")
        return time.process_time() + int(session.read_text().split()[0]) / 1e9


def _reset_peak():
    """Hand freed memory back first, or the call would reuse it unseen."""
    gc.collect()
    gc.freeze()  # so that the next collection need not walk every imported module again
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _peak(_status())


def _status():
    return Path("/proc/self/status").read_text()


def _peak(status):
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
