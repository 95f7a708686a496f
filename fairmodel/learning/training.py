"""One training run: the baseline, FERI, the social sweep, and the report on held-out rows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.progress import Progress, silent, stage
from cohorts.weights import Weights
from fairmodel.learning.adjusting import Adjustment, TrainedNetwork
from fairmodel.learning.choice import BASELINE, PLAIN, Choice, choose
from fairmodel.learning.comparison import compare
from fairmodel.learning.devices import run_together, single_threaded, training_device
from fairmodel.learning.encoding import fit_encoder
from fairmodel.learning.fitting import Fitting, Model, Problem
from fairmodel.learning.notes import run_notes
from fairmodel.learning.plan import Plan, check_training
from fairmodel.learning.predictor import Predictor
from fairmodel.learning.presets import preset_for
from fairmodel.learning.results import REPORT_FORMAT, EpochRecord, FrontierPoint, Outcome, Report
from fairmodel.learning.settings import TrainingSettings

MODEL_NAMES = {"baseline": "the baseline", "feri": "FERI"}


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """`frontier` follows `report["frontier"]`, and `held_out` marks the dataset's test rows."""

    predictor: Predictor
    baseline: Predictor
    frontier: list[Predictor]
    held_out: np.ndarray
    report: Report


def train(
    dataset: Dataset,
    settings: TrainingSettings,
    weights: Weights | None = None,
    *,
    progress: Progress = silent,
    on_epoch: Callable[[EpochRecord], None] | None = None,
) -> TrainingResult:
    """Train by `settings.method`. Both callbacks are called in the caller's thread."""
    started = time.monotonic()
    plan = check_training(dataset, settings, weights)
    with training_device(settings.device) as device, single_threaded() as threads:
        progress(0.0, "Encoding the table")
        problem = prepare(dataset, settings, plan, device)
        models: list[Model] = (
            ["baseline"] if settings.method == "baseline" else ["baseline", "feri"]
        )
        fittings = [Fitting(problem, preset_for(settings), name, settings.seed) for name in models]
        networks = train_networks(
            dataset, settings, fittings, threads, stage(progress, 0.03, 0.8), on_epoch
        )
        baseline, plain = networks[0], networks[-1]
        adjustments, choice = settle(settings, baseline, plain, stage(progress, 0.8, 0.9))
    made = [baseline.predictor(baseline.unadjusted)]
    made += [plain.predictor(adjustments[index]) for index in choice.frontier]
    predictors, test, units = (
        [predictor for predictor, _ in made],
        plan.split.test,
        plan.split.units,
    )
    comparisons = compare(
        dataset.y[test],
        np.array([scores[test] for _, scores in made]),
        [predictor.threshold for predictor in predictors],
        {name: grouping.take(test) for name, grouping in dataset.groupings.items()},
        plan.weights,
        None if units is None else units[test],
        settings.seed,
    )
    frontier: list[FrontierPoint] = []
    for index, predictor in zip(choice.frontier, predictors[1:], strict=True):
        progress(0.9 + 0.1 * len(frontier) / len(made), "Measuring on the test rows")
        frontier.append(
            {
                "strength": adjustments[index].strength,
                "unfairness": float(choice.unfairness[index]) if plan.weights.vectors else None,
                "found": float(choice.found[index]),
                "within_budget": bool(choice.within_budget[index]),
                "clear_gain": bool(choice.clear_gain[index]),
                "threshold": predictor.threshold,
                "test": next(comparisons),
            }
        )
    chosen = choice.frontier.index(choice.chosen)
    outcome: Outcome = "no-gain" if choice.chosen == PLAIN else "chosen"
    report: Report = {
        "format": REPORT_FORMAT,
        "settings": settings.to_dict(),
        "split": plan.split.summary(),
        "selection_rate": plain.selection_rate,
        "weighted_attributes": list(plan.weights.vectors),
        "left_out_attributes": plan.weights.left_out,
        "losses": [record for fitting in fittings for record in fitting.history],
        "baseline_unfairness": float(choice.unfairness[BASELINE]) if plan.weights.vectors else None,
        "frontier": frontier,
        "chosen": chosen,
        "outcome": outcome if settings.method == "social" else "not-social",
        "notes": [],
        "device": device.type,
        "seconds": round(time.monotonic() - started, 1),
    }
    report["notes"] = run_notes(dataset, plan, problem.encoder, report)
    held_out = np.zeros(len(dataset), dtype=bool)
    held_out[test] = True
    return TrainingResult(predictors[1 + chosen], predictors[0], predictors[1:], held_out, report)


def prepare(
    dataset: Dataset, settings: TrainingSettings, plan: Plan, device: torch.device
) -> Problem:
    """Learn the encoding on the training rows, and encode every row."""
    binned = preset_for(settings).binned_numbers
    encoder = fit_encoder(dataset.frame, dataset.y, plan.columns, plan.split.train, binned=binned)
    if not encoder.columns:
        raise InputError(
            "No column can be learned from: each is constant, or has a different text in nearly "
            "every row. Add features to the table."
        )
    return Problem(plan, encoder, encoder.encode(dataset.frame), dataset.y, settings.blind, device)


def train_networks(
    dataset: Dataset,
    settings: TrainingSettings,
    fittings: Sequence[Fitting],
    threads: int,
    progress: Progress,
    on_epoch: Callable[[EpochRecord], None] | None = None,
) -> list[TrainedNetwork]:
    """Run the fittings side by side."""
    seen = fittings[0].problem.plan.split.seen
    selection_rate = settings.selection_rate or float(dataset.y[seen].mean())
    networks = [TrainedNetwork(dataset, fitting, selection_rate) for fitting in fittings]
    reported = [0] * len(fittings)

    def report() -> None:
        for number, fitting in enumerate(fittings):
            for record in fitting.history[reported[number] :]:
                reported[number] += 1
                if on_epoch:
                    on_epoch(record)
        current = next((each for each in fittings if each.fraction_done < 1), fittings[-1])
        epoch = len(current.history) + (current.fraction_done < 1)
        fraction = sum(fitting.fraction_done for fitting in fittings) / len(fittings)
        progress(fraction, f"Training {MODEL_NAMES[current.model]}, epoch {epoch}")

    run_together([network.run() for network in networks], threads, report)
    return networks


def settle(
    settings: TrainingSettings, baseline: TrainedNetwork, plain: TrainedNetwork, progress: Progress
) -> tuple[list[Adjustment], Choice]:
    """Sweep the penalty if the method has one, and choose among the candidates."""
    adjustments = [plain.unadjusted]
    if settings.method == "social":
        adjustments += plain.sweep(settings.seed, progress)
    decisions = [baseline.decisions(baseline.unadjusted), *map(plain.decisions, adjustments)]
    # Each network's own scores would flatter its own decisions, so the judge is their mean.
    chances = (baseline.chances + plain.chances) / 2
    plan = plain.problem.plan
    choice = choose(
        plain.dataset, plan, np.array(decisions), chances, settings.budget, settings.seed
    )
    return [baseline.unadjusted, *adjustments], choice
