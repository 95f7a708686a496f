"""One training run: the baseline, FERI, the social sweep, and the report on held-out rows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cohorts.dataset import Dataset
from cohorts.progress import Progress, silent, stage
from cohorts.weights import Weights
from fairmodel.learning.adjusting import Adjustment, TrainedNetwork
from fairmodel.learning.choice import BASELINE, PLAIN, Choice, choose
from fairmodel.learning.comparison import compare
from fairmodel.learning.devices import run_together, single_threaded, training_device
from fairmodel.learning.fitting import Fitting, Problem
from fairmodel.learning.notes import run_notes
from fairmodel.learning.plan import Plan, check_training
from fairmodel.learning.predictor import Predictor
from fairmodel.learning.presets import Preset, preset_for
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
    networks = train_networks(dataset, settings, plan, stage(progress, 0, 0.8), on_epoch)
    result = conclude(networks[0], networks[-1], settings, plan, stage(progress, 0.8, 1))
    result.report["seconds"] = round(time.monotonic() - started, 1)
    return result


def train_networks(
    dataset: Dataset,
    settings: TrainingSettings,
    plan: Plan,
    progress: Progress = silent,
    on_epoch: Callable[[EpochRecord], None] | None = None,
    feri_trials: Sequence[Preset] = (),
) -> list[TrainedNetwork]:
    """The baseline, then FERI under each of `feri_trials` or else as the settings say.

    They depend on neither the weights nor the selection rate, so one set serves any of those.
    """
    progress(0.0, "Encoding the table")
    preset = preset_for(settings)
    with training_device(settings.device) as device, single_threaded() as threads:
        problem = Problem.encode(
            dataset, plan, binned=preset.binned_numbers, blind=settings.blind, device=device
        )
        fittings = [Fitting(problem, preset, "baseline", settings.seed)]
        if settings.method != "baseline":
            fittings += [
                Fitting(problem, t, "feri", settings.seed) for t in feri_trials or [preset]
            ]
        networks = [TrainedNetwork(dataset, fitting) for fitting in fittings]
        report = _reporter(fittings, progress, on_epoch)
        run_together([network.run() for network in networks], threads, report)
    return networks


def settle(
    baseline: TrainedNetwork,
    plain: TrainedNetwork,
    settings: TrainingSettings,
    plan: Plan,
    progress: Progress,
) -> tuple[list[Adjustment], Choice]:
    """Sweep the penalty if the method has one, and choose among the candidates."""
    adjustments = [plain.unadjusted]
    if settings.method == "social":
        with single_threaded():
            adjustments += plain.sweep(plan, settings.seed, progress)
    decisions = np.array(
        [baseline.decisions(baseline.unadjusted, plan.selection_rate)]
        + [plain.decisions(adjustment, plan.selection_rate) for adjustment in adjustments]
    )
    # Each network's own scores would flatter its own decisions, so the judge is their mean.
    chances = (baseline.chances + plain.chances) / 2
    choice = choose(plain.dataset, plan, decisions, chances, settings.budget, settings.seed)
    return [baseline.unadjusted, *adjustments], choice


def conclude(
    baseline: TrainedNetwork,
    plain: TrainedNetwork,
    settings: TrainingSettings,
    plan: Plan,
    progress: Progress = silent,
) -> TrainingResult:
    """Make the frontier's predictors from the trained networks, and measure them on test rows."""
    dataset, test, units = plain.dataset, plan.split.test, plan.split.units
    adjustments, choice = settle(baseline, plain, settings, plan, stage(progress, 0, 0.5))
    made = [baseline.predictor(baseline.unadjusted, plan.selection_rate)]
    made += [plain.predictor(adjustments[index], plan.selection_rate) for index in choice.frontier]
    predictors = [predictor for predictor, _ in made]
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
        progress(0.5 + 0.5 * len(frontier) / len(made), "Measuring on the test rows")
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
        "selection_rate": plan.selection_rate,
        "weighted_attributes": list(plan.weights.vectors),
        "left_out_attributes": plan.weights.left_out,
        "losses": [
            record for each in dict.fromkeys([baseline, plain]) for record in each.fitting.history
        ],
        "baseline_unfairness": float(choice.unfairness[BASELINE]) if plan.weights.vectors else None,
        "frontier": frontier,
        "chosen": chosen,
        "outcome": outcome if settings.method == "social" else "not-social",
        "notes": [],
        "device": plain.problem.device.type,
        "seconds": 0.0,
    }
    report["notes"] = run_notes(dataset, plan, plain.problem.encoder, report)
    held_out = np.zeros(len(dataset), dtype=bool)
    held_out[test] = True
    return TrainingResult(predictors[1 + chosen], predictors[0], predictors[1:], held_out, report)


def _reporter(
    fittings: Sequence[Fitting], progress: Progress, on_epoch: Callable[[EpochRecord], None] | None
) -> Callable[[], None]:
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

    return report
