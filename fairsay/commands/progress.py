"""Progress on standard error, which leaves standard output to results."""

import sys
import time

SECONDS_BETWEEN_LINES = 1.0


class ProgressLines:
    """A `Progress` that prints at most one line a second, so that logs stay readable."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, fraction: float, message: str) -> None:
        now = time.monotonic()
        if now >= self._quiet_until:
            self._quiet_until = now + SECONDS_BETWEEN_LINES
            print(f"{fraction:5.0%}  {message}", file=sys.stderr, flush=True)


show = ProgressLines()
