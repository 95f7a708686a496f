"""Where training runs, and how several networks train side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager

import torch

from fairmodel.learning.settings import Device

SECONDS_BETWEEN_REPORTS = 0.25


@contextmanager
def training_device(choice: Device) -> Iterator[str]:
    """A GPU if there is one, set up so that a seed gives the same network every time."""
    if choice == "cpu" or not torch.cuda.is_available():
        yield "cpu"
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield "cuda"
    finally:
        torch.use_deterministic_algorithms(was_deterministic)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def single_threaded() -> Iterator[int]:
    """Give each operation one thread, and yield how many there were.

    These operations are too small to gain from more, and a sum split between threads would make
    a seed's result depend on the machine's number of cores.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def run_together(jobs: Sequence[Iterator[None]], threads: int, report: Callable[[], None]) -> None:
    """Exhaust the iterators in worker threads, calling `report` in this one meanwhile.

    If `report` raises, as it does in a cancelled job, the workers stop at their next pause.
    """
    stopped = False

    def exhaust(job: Iterator[None]) -> None:
        torch.set_num_threads(1)
        # Unused weights decay into denormal numbers, which are slow. This holds per thread.
        torch.set_flush_denormal(True)
        for _ in job:
            if stopped:
                return

    with ThreadPoolExecutor(min(threads, len(jobs))) as pool:
        pending = {pool.submit(exhaust, job) for job in jobs}
        try:
            while pending:
                done, pending = wait(pending, SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                report()
        finally:
            stopped = True
