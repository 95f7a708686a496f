"""How long computations report their progress, to a terminal or to a job."""

from collections.abc import Callable

# Takes the fraction done and a message. A cancelled job stops its work by raising from here.
Progress = Callable[[float, str], None]


def silent(fraction: float, message: str) -> None:
    """Report nothing."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Give one stage of a longer task its own 0 to 1, between `start` and `end` of the whole."""
    return lambda fraction, message: progress(start + fraction * (end - start), message)
