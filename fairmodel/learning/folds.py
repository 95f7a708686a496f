"""The evaluation of Li et al.: baseline, FERI and social training on one of five folds."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from cohorts.audit import audit
from cohorts.dataset import Dataset
from cohorts.groups import Grouping
from cohorts.notions import NOTIONS
from cohorts.progress import Progress, silent, stage
from cohorts.weights import Weights
from fairmodel.learning.adjusting import TrainedNetwork
from fairmodel.learning.choice import PLAIN
from fairmodel.learning.plan import Plan, check_training, chosen_attributes, weight_notes
from fairmodel.learning.presets import preset_for
from fairmodel.learning.results import EpochRecord, FoldResult, MethodResult, SearchResult
from fairmodel.learning.scores import ranking
from fairmodel.learning.settings import METHODS, Method, TrainingSettings
from fairmodel.learning.training import settle, train_networks

# The paper's rates, 0.05 to 0.15, are these multiples of its 0.1; its gammas run from 1e-9 to 1e-2.
SEARCH_RATE_FACTORS = (0.5, 1.0, 1.5)
SEARCH_GAMMAS = (1e-9, 1e-6, 1e-2)
PAPER_MEASURES = {"SP": 1, "EO": 1, "PE": 1}


def evaluate_fold(
    dataset: Dataset,
    settings: TrainingSettings,
    weights: Weights | None = None,
    *,
    fold: int,
    per_attribute: bool = True,
    search: bool = False,
    progress: Progress = silent,
) -> FoldResult:
    """Train all three methods on one fold, whatever `settings.method` says, and measure them.

    `per_attribute` trains separate models for each attribute, as the paper does. `search` tries
    nine pairs of FERI's rate and gamma, and keeps the one with the least validation disparity.
    """
    names = chosen_attributes(list(dataset.groupings), settings)
    outcome: FoldResult = {"fold": fold, "results": [], "search": [], "notes": []}
    if weights is None:
        entries = {name: {"weights": PAPER_MEASURES} for name in names}
        weights = Weights.from_dict({"attributes": entries})
        outcome["notes"].append(
            "With no weights given, social training weighs SP, EO and PE alike."
        )
    whole = check_training(dataset, replace(settings, method="social"), weights, fold)
    outcome["notes"] += weight_notes(whole.weights)
    runs = [(name,) for name in names] if per_attribute else [tuple(names)]
    for number, attributes in enumerate(runs):
        weighted = any(name in whole.weights.vectors for name in attributes)
        run = replace(
            settings,
            attributes=attributes,
            method="social" if weighted else "feri",
            use_importance=settings.use_importance and not per_attribute,
        )
        step = stage(progress, number / len(runs), (number + 1) / len(runs))
        _evaluate(dataset, run, check_training(dataset, run, weights, fold), search, step, outcome)
    return outcome


def _evaluate(
    dataset: Dataset,
    settings: TrainingSettings,
    plan: Plan,
    search: bool,
    progress: Progress,
    outcome: FoldResult,
) -> None:
    preset, rate = preset_for(settings), plan.selection_rate
    trials = [preset]
    if search:
        trials = [
            replace(preset, feri_rate=round(preset.feri_rate * factor, 6), feri_gamma=gamma)
            for factor, gamma in product(SEARCH_RATE_FACTORS, SEARCH_GAMMAS)
        ]
    baseline, *rivals = train_networks(
        dataset, settings, plan, stage(progress, 0, 0.9), feri_trials=trials
    )
    disparities = [_validation_disparity(rival) for rival in rivals]
    plain = rivals[int(np.argmin(disparities))]
    searched: list[SearchResult] = [
        {
            "attributes": list(settings.attributes),
            "rate": trial.feri_rate,
            "gamma": trial.feri_gamma,
            "disparity": disparity,
            "chosen": rival is plain,
        }
        for trial, rival, disparity in zip(trials, rivals, disparities, strict=True)
    ]
    outcome["search"] += searched * search
    adjustments, choice = settle(baseline, plain, settings, plan, stage(progress, 0.9, 1))
    if settings.method == "social" and choice.chosen == PLAIN:
        outcome["notes"].append(
            f"In fold {outcome['fold'] + 1}, validation showed no clear gain for "
            f"{', '.join(settings.attributes)}, so social training kept the plain FERI model."
        )
    finalists = [
        (*baseline.predictor(baseline.unadjusted, rate), baseline.fitting.history),
        (*plain.predictor(plain.unadjusted, rate), plain.fitting.history),
        (*plain.predictor(adjustments[choice.chosen], rate), []),
    ]
    test, first_task = plan.split.test, 0
    for grouping in plan.tasks.groupings:
        tasks = range(first_task, first_task + len(grouping.groups))
        first_task = tasks.stop
        for method, (predictor, scores, history) in zip(METHODS, finalists, strict=True):
            if method != "social" or settings.method == "social":
                rows = (dataset.y[test], scores[test], scores[test] >= predictor.threshold)
                outcome["results"].append(
                    _measure(method, grouping.take(test), *rows, _curves(history, tasks))
                )


def _curves(history: list[EpochRecord], tasks: range) -> list[list[float | None]]:
    return [[record["train_loss"][task] for record in history] for task in tasks] if history else []


def _measure(
    method: Method,
    grouping: Grouping,
    y: np.ndarray,
    scores: np.ndarray,
    decisions: np.ndarray,
    losses: list[list[float | None]],
) -> MethodResult:
    parity, odds = _disparities(y, decisions, grouping)
    members = (grouping.codes == code for code in range(len(grouping.groups)))
    rankings = [ranking(y[rows], scores[rows]) for rows in members]
    return {
        "attribute": grouping.name,
        "method": method,
        "demographic_parity": None if math.isnan(parity) else parity,
        "equalized_odds": None if math.isnan(odds) else odds,
        "accuracy": float((decisions == y).mean()),
        "groups": [
            {"name": name, "auroc": areas["auroc"], "auprc": areas["auprc"]}
            for name, areas in zip(grouping.groups, rankings, strict=True)
        ],
        "losses": losses,
    }


def _disparities(y: np.ndarray, decisions: np.ndarray, grouping: Grouping) -> tuple[float, float]:
    """The paper's equations 5 and 6: demographic parity and equalized odds."""
    signed = audit(y, decisions, {grouping.name: grouping}).gaps[grouping.name]
    gaps = dict(zip(NOTIONS, np.abs(signed).tolist(), strict=True))
    return gaps["SP"], gaps["EO"] + gaps["PE"]


def _validation_disparity(network: TrainedNetwork) -> float:
    rows, plan = network.split.validation, network.problem.plan
    y, groupings = network.dataset.y[rows], plan.tasks.groupings
    decisions = network.decisions(network.unadjusted, plan.selection_rate)[rows]
    sums = [np.nansum(_disparities(y, decisions, grouping.take(rows))) for grouping in groupings]
    return float(np.mean(sums))
