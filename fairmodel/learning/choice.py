"""Choosing a point of the sweep: the budget, and the guard against chasing noise."""

from dataclasses import dataclass

import numpy as np

from cohorts import notions
from cohorts.dataset import Dataset
from cohorts.weights import social_unfairness
from fairmodel.learning.plan import Plan
from fairmodel.learning.resampling import Resamples

CLEAR_GAIN_Z = 1.96
MAX_YES_DRIFT = 0.05  # from the plain model's share of yes, which tied scores could force
NEGLIGIBLE_GAIN = 0.01  # of the plain model's U
FRONTIER_POINTS = 10
BASELINE, PLAIN = 0, 1


@dataclass(frozen=True, eq=False)
class Choice:
    """Arrays over the candidates. `frontier` lists those worth showing, `chosen` among them."""

    unfairness: np.ndarray
    found: np.ndarray
    within_budget: np.ndarray
    clear_gain: np.ndarray
    frontier: list[int]
    chosen: int


def choose(
    dataset: Dataset,
    plan: Plan,
    decisions: np.ndarray,
    chances: np.ndarray,
    budget: float,
    seed: int,
) -> Choice:
    """Take the lowest validation U within the budget, if its gain is more than noise.

    `decisions` is (candidates, rows): the baseline, the plain model, then rising strengths. No
    test row is read.
    """
    split, weights = plan.split, plan.weights
    y, held = dataset.y[split.validation], decisions[:, split.validation]
    groupings = {name: dataset.groupings[name].take(split.validation) for name in weights.vectors}
    gaps = {
        name: notions.gaps(notions.rates(notions.confusion_cells(y, held, g.codes, len(g.groups))))
        for name, g in groupings.items()
    }
    unfairness = np.full(len(held), social_unfairness(gaps, weights.vectors, weights.importance))
    seen = decisions[:, split.seen]
    found = share_found(y, held, chances[split.validation], seen, chances[split.seen])
    within_budget, clear_gain = found >= budget, np.zeros(len(held), dtype=bool)
    if len(held) == PLAIN + 1:
        return Choice(unfairness, found, within_budget, clear_gain, [PLAIN], PLAIN)
    yes = seen.mean(axis=1)
    steady = np.flatnonzero(np.abs(yes - yes[PLAIN]) <= MAX_YES_DRIFT * yes[PLAIN])
    candidates = steady[steady >= PLAIN]
    best = _weakest_fairest(unfairness, np.union1d(candidates[within_budget[candidates]], [PLAIN]))
    frontier = _thin(unfairness, candidates, best)
    units = None if split.units is None else split.units[split.validation]
    resamples = Resamples(y, held[frontier], groupings, units, seed)
    draws = np.array([resamples.unfairness(index, weights) for index in range(len(frontier))])
    gains = draws[0] - draws
    clear_gain[frontier] = gains[:, 0] > CLEAR_GAIN_Z * gains[:, 1:].std(axis=1) + 1e-12
    chosen = best if clear_gain[best] else PLAIN
    return Choice(unfairness, found, within_budget, clear_gain, frontier, chosen)


def share_found(
    y: np.ndarray,
    held: np.ndarray,
    held_chances: np.ndarray,
    seen: np.ndarray,
    seen_chances: np.ndarray,
) -> np.ndarray:
    """Each candidate's true positives per yes, as a share of the baseline's.

    Counted on validation rows this is unbiased but noisy; expected from the scores it is steady
    but only as right as they are. The two are averaged by their precision.
    """

    def relative(decisions: np.ndarray, worth: np.ndarray) -> np.ndarray:
        per_yes = np.array([worth[row].mean() if row.any() else 0.0 for row in decisions])
        return per_yes / per_yes[BASELINE] if per_yes[BASELINE] else np.ones(len(decisions))

    counted, expected = relative(held, y), relative(seen, seen_chances)
    if not y[held[BASELINE]].any():
        return expected
    variances = held_chances * (1 - held_chances)
    moved = np.array([variances[row != held[BASELINE]].sum() for row in held])
    count_variance = moved / held_chances[held[BASELINE]].sum() ** 2
    model_variance = (0.002 + 0.25 * np.abs(1 - expected)) ** 2
    return expected + (counted - expected) * model_variance / (model_variance + count_variance)


def _weakest_fairest(unfairness: np.ndarray, candidates: np.ndarray) -> int:
    enough = unfairness[candidates].min() + NEGLIGIBLE_GAIN * unfairness[PLAIN]
    return int(candidates[unfairness[candidates] <= enough][0])


def _thin(unfairness: np.ndarray, candidates: np.ndarray, best: int) -> list[int]:
    """The plain model, `best`, and the weakest strengths that reach evenly spaced levels of U."""
    values = unfairness[candidates]
    levels = np.linspace(unfairness[PLAIN], values.min(), FRONTIER_POINTS - 1)
    reached = {int(candidates[values <= level + 1e-12][0]) for level in levels}
    return sorted({PLAIN, best, *reached})
