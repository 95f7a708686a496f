"""Before and during fieldwork: what a pool can measure, and how many people it will take."""

import math

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from cohorts.progress import Progress, silent
from preferences.estimation.documents import (
    FEWEST_PARTICIPANTS,
    Plan,
    PlanPoint,
    PoolAttribute,
    WidthPoint,
)
from preferences.estimation.mixed import too_few_tuples
from preferences.estimation.notes import on_the_tuples
from preferences.estimation.ratings import Question, split_questions
from preferences.estimation.simulation import PlantedWeights, simulate_ratings
from preferences.estimation.weights import fit_attribute, tidy
from survey.design.formats import GAP_COLUMNS, OVERALL, check_ratings, check_tuples
from survey.design.separability import find_separability

SIZES = (15, 30, 60, 120, 250, 500, 1000, 2000)
ALWAYS_SIMULATED = 4  # sizes; larger ones only while the target is out of reach
ENOUGH_POWER = 0.8
STEPS_SO_FAR = 8


def describe_pool(tuples: pd.DataFrame) -> dict[str, PoolAttribute]:
    """Say which notions a table in the Tuples format can separate, for each attribute."""
    described = {}
    for attribute, lines in check_tuples(tuples).groupby("attribute", observed=True):
        if attribute == OVERALL:
            continue
        gaps = lines.drop_duplicates("tuple").reindex(columns=GAP_COLUMNS).to_numpy(float)
        separability = find_separability(gaps)
        described[str(attribute)] = PoolAttribute(
            separable=[[NOTIONS[notion] for notion in members] for members in separability.sets],
            unmeasured=[NOTIONS[notion] for notion in separability.unmeasured],
            defined_share=dict(zip(NOTIONS, map(tidy, np.isfinite(gaps).mean(0)), strict=True)),
            enough_tuples=not too_few_tuples(len(gaps), separability),
            notes=on_the_tuples(separability),
        )
    return described


def plan_study(
    tuples: pd.DataFrame,
    *,
    per_participant: int = 10,
    target_width: float = 0.2,
    scale: int = 7,
    weights: PlantedWeights | None = None,
    studies: int = 6,
    seed: int = 0,
    progress: Progress = silent,
) -> Plan:
    """Find how many participants give 95% intervals of mean width `target_width`, by simulation.

    Typical simulated raters, who hold `weights` (equal by default), answer these very tuples in
    `studies` studies of each size, and each study is fitted as a real one would be.
    """
    if not 0 < target_width < 1:
        raise InputError(f"The interval width must be between 0 and 1, not {target_width:g}.")
    if studies < 1:
        raise InputError(f"Simulate at least one study of each size, not {studies}.")
    pool = describe_pool(tuples)
    planted = {name: (weights or {}).get(name) or dict.fromkeys(NOTIONS, 1.0) for name in pool}
    hopeful = [
        name for name, entry in pool.items() if entry["enough_tuples"] and entry["separable"]
    ]
    rng = np.random.default_rng(seed)
    curve: list[PlanPoint] = []
    for step, size in enumerate(SIZES):
        pending = [name for name in hopeful if _needed(curve, name, target_width) is None]
        if step >= ALWAYS_SIMULATED and not pending:
            break
        widths: dict[str, list[float]] = {name: [] for name in pool}
        for study in range(studies):
            progress((step + study / studies) / len(SIZES), f"Simulating {size:,} participants")
            ratings = simulate_ratings(
                tuples,
                planted,
                participants=size,
                per_participant=per_participant,
                scale=scale,
                overall=False,
                seed=int(rng.integers(2**32)),
            )
            for name, question in split_questions(ratings, scale).items():
                if (width := _mean_width(question)) is not None:
                    widths[name].append(width)
        curve.append(
            PlanPoint(
                participants=size,
                widths={
                    name: tidy(np.mean(found), 4) if 2 * len(found) >= studies else None
                    for name, found in widths.items()
                },
                power={name: tidy(len(found) / studies, 4) for name, found in widths.items()},
            )
        )
    needed = {name: _needed(curve, name, target_width) for name in pool}
    reached = [size for size in needed.values() if size is not None]
    return Plan(
        tuples=int(check_tuples(tuples)["tuple"].nunique()),
        per_participant=per_participant,
        target_width=target_width,
        studies=studies,
        attributes=pool,
        curve=curve,
        needed=needed,
        needed_for_all=max(reached) if len(reached) == len(needed) else None,
    )


def width_so_far(
    ratings: pd.DataFrame, *, scale: int = 7, progress: Progress = silent
) -> list[WidthPoint]:
    """Refit on the first few participants, then more, up to all, in order of first appearance."""
    questions = split_questions(ratings, scale)
    questions.pop(OVERALL, None)
    lines = check_ratings(ratings, scale=scale, with_gaps=False).dropna(subset="rating")
    arrivals = pd.Index(lines["participant"].drop_duplicates().astype(str))
    first = min(max(len(arrivals) // 20, 2 * FEWEST_PARTICIPANTS), len(arrivals))
    sizes = np.unique(np.geomspace(first, len(arrivals), STEPS_SO_FAR).round().astype(int))
    places = {name: arrivals.get_indexer(each.participants) for name, each in questions.items()}
    points = []
    for step, size in enumerate(sizes.tolist()):
        progress(step / len(sizes), f"Fitting the first {size:,} participants")
        widths = {
            name: _mean_width(question.of_participants(places[name] < size).compact())
            for name, question in questions.items()
        }
        points.append(WidthPoint(participants=size, widths=widths))
    return points


def _mean_width(question: Question) -> float | None:
    fit = fit_attribute(question).mixed
    return tidy((fit.shares.high - fit.shares.low).mean(), 4) if fit else None


def _needed(curve: list[PlanPoint], attribute: str, target: float) -> int | None:
    """Read the size off the curve, which is close to straight on logarithmic axes."""
    before = None
    for point in curve:
        size, width = point["participants"], point["widths"][attribute]
        if width is not None and width <= target and point["power"][attribute] >= ENOUGH_POWER:
            if before is None or width == 0 or before[1] <= target:
                return size
            part = math.log(before[1] / target) / math.log(before[1] / width)
            return 5 * math.ceil(before[0] * (size / before[0]) ** part / 5)
        before = None if width is None else (size, width)
    return None
