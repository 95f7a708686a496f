"""The loss curves of a run under way, as coordinates for a template's SVG.

The page redraws them every second or two, which with matplotlib would tie up the web server.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fairmodel.learning.results import EpochRecord

LEFT, TOP, WIDTH, HEIGHT = 44, 10, 306, 140
MOST_LINES = 8


class Panel(NamedTuple):
    model: str
    epochs: int
    highest: float
    lowest: float
    lines: list[tuple[str, str]]  # a task's name, and the points of its polyline


def live_panels(losses: Sequence[EpochRecord]) -> list[Panel]:
    """One panel for each model that has begun training."""
    panels = []
    for model in dict.fromkeys(record["model"] for record in losses):
        records = [record for record in losses if record["model"] == model]
        curves = {
            task: [(r["epoch"], loss) for r in records if (loss := r["train_loss"][n]) is not None]
            for n, task in enumerate(records[0]["tasks"][:MOST_LINES])
        }
        if values := [loss for curve in curves.values() for _, loss in curve]:
            epochs, highest, lowest = records[-1]["epoch"], max(values), min(values)
            across, down = WIDTH / max(1, epochs - 1), HEIGHT / (highest - lowest or 1)
            lines = [
                (
                    task,
                    " ".join(
                        f"{LEFT + (e - 1) * across:.1f},{TOP + (highest - loss) * down:.1f}"
                        for e, loss in curve
                    ),
                )
                for task, curve in curves.items()
            ]
            panels.append(Panel(model, epochs, highest, lowest, lines))
    return panels
