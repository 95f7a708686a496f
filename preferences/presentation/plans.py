"""A plan in words and charts."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from django.urls import reverse

from cohorts.notions import NAMES
from preferences.models import Plan
from preferences.presentation import charts
from preferences.presentation.charts import Chart
from preferences.presentation.sentences import listed, named
from survey.models import Study
from survey.texts import wording_of
from survey.texts.catalogue import capitalised

if TYPE_CHECKING:
    from preferences.estimation.documents import PoolAttribute


class PoolFinding(NamedTuple):
    """What one attribute's gaps can measure, before anyone has rated them."""

    title: str
    separate: str
    notes: list[str]


def pool_findings(study: Study) -> list[PoolFinding]:
    # Deferred: these load pandas and scipy.
    from preferences.estimation import describe_pool
    from survey.studies.ratings import tuples_frame

    if not study.tuples.exists():
        return []
    pool = describe_pool(tuples_frame(study))
    titles = _titles(study, pool)
    return [
        PoolFinding(
            titles[name],
            named(notions[0] for notions in found["separable"] if len(notions) == 1),
            _pool_notes(found),
        )
        for name, found in pool.items()
    ]


def _pool_notes(found: PoolAttribute) -> list[str]:
    notes = list(found["notes"])
    measured = [notion for notions in found["separable"] for notion in notions]
    if rare := [n for n in measured if found["defined_share"][n] < 0.5]:
        shares = listed(f"{NAMES[n]} ({found['defined_share'][n]:.0%})" for n in rare)
        notes.append(f"Fewer than half of the tuples have a defined gap in {shares}.")
    if not found["enough_tuples"]:
        notes.append("There are too few tuples for any weights, however many people rate them.")
    return notes


def _titles(study: Study, attributes: Iterable[str]) -> dict[str, str]:
    words = wording_of(study, "en")
    return {name: capitalised(words[f"attribute.{name}"]) for name in attributes}


class Forecast:
    def __init__(self, plan: Plan, result: dict[str, Any]) -> None:
        self.plan, self.result = plan, result
        self.labels = _titles(plan.study, result["attributes"])
        self.target = f"{100 * plan.target_width:g} points"

    @property
    def headline(self) -> str:
        if needed := self.result["needed_for_all"]:
            return f"Recruit about {needed:,} participants for intervals {self.target} wide."
        short = listed(label for label, needed in self.needed if needed is None)
        most = self.result["curve"][-1]["participants"]
        return (
            f"Even {most:,} participants would not give intervals {self.target} wide for: {short}."
        )

    @property
    def needed(self) -> list[tuple[str, int | None]]:
        return [(label, self.result["needed"].get(name)) for name, label in self.labels.items()]

    @property
    def rows(self) -> list[tuple[int, list[tuple[float | None, float | None]]]]:
        """For each size of study, each attribute's width and chance of getting weights."""
        return [
            (p["participants"], [(p["widths"].get(n), p["power"].get(n)) for n in self.labels])
            for p in self.result["curve"]
        ]

    @property
    def rows_so_far(self) -> list[tuple[int, list[float | None]]]:
        return [
            (point["participants"], [point["widths"].get(name) for name in self.labels])
            for point in self.result["so_far"]
        ]

    @property
    def standing(self) -> str:
        """How the real ratings measure up to the target."""
        people, widths = self.rows_so_far[-1]
        waiting = [
            label
            for label, width in zip(self.labels.values(), widths, strict=True)
            if width is None or width > self.plan.target_width
        ]
        opening = f"With {people:,} participant{'' if people == 1 else 's'}"
        if waiting:
            return f"{opening}, the target of {self.target} is not yet met for: {listed(waiting)}."
        return f"{opening}, every attribute's intervals are within the target of {self.target}."

    @property
    def charts(self) -> dict[str, Chart]:
        titles = {"curve": "Expected interval width", "so_far": "Interval width so far"}
        return {
            name: Chart(
                name,
                reverse("preferences:plan_chart", args=[self.plan.pk, name]),
                f"{title}, against participants. The table has the same numbers.",
                "The mean width of an attribute's 95% intervals.",
                partial(
                    charts.widths,
                    title=title,
                    curve=self.result[name],
                    labels=self.labels,
                    target=self.plan.target_width,
                ),
            )
            for name, title in titles.items()
            if any(w is not None for point in self.result[name] for w in point["widths"].values())
        }
