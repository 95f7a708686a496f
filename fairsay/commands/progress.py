"""Progress on standard error, which leaves standard output to results."""

import sys
import time

SECONDS_BETWEEN_LINES = 1.0


class ProgressLines:
    """A `Progress` that prints at most one line a second, so that logs stay readable."""

    def __init__(self) -> None:
        self._quiet_until = 0.0
        self._last_line = ""

    def __call__(self, fraction: float, message: str) -> None:
        now, line = time.monotonic(), f"{fraction:5.0%}  {message}"
        if now >= self._quiet_until and line != self._last_line:
            self._quiet_until, self._last_line = now + SECONDS_BETWEEN_LINES, line
            print(line, file=sys.stderr, flush=True)


show = ProgressLines()
