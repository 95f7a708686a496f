"""Choosing a point of the sweep: the budget, and the guard against chasing noise."""

from dataclasses import dataclass

import numpy as np

from cohorts import notions
from cohorts.dataset import Dataset
from cohorts.weights import social_unfairness
from fairmodel.learning.plan import Plan
from fairmodel.learning.resampling import Resamples

CLEAR_Z = 1.96
MAX_YES_DRIFT = 0.05  # from the plain model's share of yes, which tied scores could force
NEGLIGIBLE_GAIN = 0.01  # of the plain model's U
# How far the expected share of true positives is trusted: its SD is this, plus a part of the loss.
MODEL_ERROR, MODEL_ERROR_PER_LOSS = 0.002, 1 / 3
FRONTIER_POINTS = 10
BASELINE, PLAIN = 0, 1


@dataclass(frozen=True, eq=False)
class Choice:
    """Arrays over the candidates, with U on validation rows. `frontier` is those to show."""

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
    """Take the lowest U within the budget, if its gain is more than noise.

    `decisions` is (candidates, rows): the baseline, the plain model, then rising strengths. They
    are ranked on training and validation rows together, since a small group's few validation
    rows would rank them at random; validation then judges the winner. No test row is read.
    """
    split = plan.split
    unfairness = _unfairness(dataset, plan, decisions, split.validation)
    seen = decisions[:, split.seen]
    found = share_found(dataset.y[split.seen], seen, chances[split.seen])
    within_budget, clear_gain = found >= budget, np.zeros(len(decisions), dtype=bool)
    if len(decisions) == PLAIN + 1:
        return Choice(unfairness, found, within_budget, clear_gain, [PLAIN], PLAIN)
    yes, pooled = seen.mean(axis=1), _unfairness(dataset, plan, decisions, split.seen)
    steady = np.flatnonzero(np.abs(yes - yes[PLAIN]) <= MAX_YES_DRIFT * yes[PLAIN])
    candidates = steady[steady >= PLAIN]
    best = _weakest_fairest(pooled, np.union1d(candidates[within_budget[candidates]], [PLAIN]))
    frontier = _thin(pooled, candidates, best)
    held = _resample(dataset, plan, decisions[frontier], split.validation, seed)
    draws = np.array([held.unfairness(index, plan.weights) for index in range(len(frontier))])
    gains = draws[0] - draws
    shown = gains[:, 0] > CLEAR_Z * gains[:, 1:].std(axis=1) + 1e-12
    # A small table's validation rows can miss even a large gain. They need only agree where, on
    # four times the rows, the unfairness is real and the gain is more than fitting noise gives.
    everything = _resample(dataset, plan, decisions[[PLAIN]], split.seen, seed)
    chance = everything.chance_unfairness(0, plan.weights)
    is_real = pooled[PLAIN] > np.quantile(chance, 0.975)
    beyond_noise = is_real & (pooled[PLAIN] - pooled[frontier] > chance.mean())
    clear_gain[frontier] = shown | (beyond_noise & (gains[:, 0] > 0))
    chosen = best if clear_gain[best] else PLAIN
    return Choice(unfairness, found, within_budget, clear_gain, frontier, chosen)


def share_found(y: np.ndarray, decisions: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Each candidate's true positives per yes, as a share of the baseline's.

    Counted from the labels this is noisy; expected from the scores it is steady, but only as
    right as they are. The two are averaged by their precision, so few labels count for little.
    """

    def relative(worth: np.ndarray) -> np.ndarray:
        per_yes = np.array([worth[row].mean() if row.any() else 0.0 for row in decisions])
        return per_yes / per_yes[BASELINE] if per_yes[BASELINE] else np.ones(len(decisions))

    counted, expected, reference = relative(y), relative(chances), decisions[BASELINE]
    if not y[reference].any():
        return expected
    variances = chances * (1 - chances)
    moved = np.array([variances[row != reference].sum() for row in decisions])
    count_variance = moved / chances[reference].sum() ** 2
    assumed = (MODEL_ERROR + MODEL_ERROR_PER_LOSS * np.abs(1 - expected)) ** 2
    # A count far below what the scores promise shows that the sweep has found their mistakes.
    evident = (expected - counted).clip(0) ** 2 - CLEAR_Z**2 * count_variance
    model_variance = np.maximum(assumed, evident)
    return expected + (counted - expected) * model_variance / (model_variance + count_variance)


def _unfairness(
    dataset: Dataset, plan: Plan, decisions: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    y, weights, gaps = dataset.y[rows], plan.weights, {}
    for name in weights.vectors:
        grouping = dataset.groupings[name].take(rows)
        cells = [
            notions.confusion_cells(y, each[rows], grouping.codes, len(grouping.groups))
            for each in decisions
        ]
        gaps[name] = notions.gaps(notions.rates(np.array(cells)))
    return np.full(len(decisions), social_unfairness(gaps, weights.vectors, weights.importance))


def _resample(
    dataset: Dataset, plan: Plan, decisions: np.ndarray, rows: np.ndarray, seed: int
) -> Resamples:
    groupings = {name: dataset.groupings[name].take(rows) for name in plan.weights.vectors}
    units = None if plan.split.units is None else plan.split.units[rows]
    return Resamples(dataset.y[rows], decisions[:, rows], groupings, units, seed)


def _weakest_fairest(unfairness: np.ndarray, candidates: np.ndarray) -> int:
    enough = unfairness[candidates].min() + NEGLIGIBLE_GAIN * unfairness[PLAIN]
    return int(candidates[unfairness[candidates] <= enough][0])


def _thin(unfairness: np.ndarray, candidates: np.ndarray, best: int) -> list[int]:
    """The plain model, `best`, and the weakest strengths that reach evenly spaced levels of U."""
    values = unfairness[candidates]
    levels = np.linspace(unfairness[PLAIN], values.min(), FRONTIER_POINTS - 1)
    reached = {int(candidates[values <= level + 1e-12][0]) for level in levels}
    return sorted({PLAIN, best, *reached})
