"""Compare baseline, FERI and social training over five folds, or test an existing predictor."""

import argparse
import json
from typing import TYPE_CHECKING

from fairmodel.learning.settings import FOLDS, TrainingSettings
from fairsay.commands.progress import show
from fairsay.commands.training_options import add_training_options, training_settings

if TYPE_CHECKING:
    from cohorts.dataset import Dataset
    from cohorts.weights import Weights

Files = dict[str, bytes]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)
    parser.add_argument(
        "--together",
        action="store_true",
        help="one model for all attributes, instead of one for each as in the paper",
    )
    parser.add_argument(
        "--search", action="store_true", help="try nine pairs of FERI's rate and gamma in each fold"
    )
    parser.add_argument(
        "--predictor",
        metavar="DIR",
        help="train nothing: measure this predictor on the table, such as a later cohort",
    )


def run(args: argparse.Namespace) -> None:
    from cohorts.dataset import load_dataset
    from cohorts.weights import load_weights
    from cohorts.writing import atomic_path

    settings = training_settings(args, "feri")
    weights = load_weights(args.weights) if args.weights else None
    dataset = load_dataset(args.table, args.schema)
    evaluate = _existing_predictor if args.predictor else _five_folds
    files, lines = evaluate(args, dataset, settings, weights)
    with atomic_path(args.out) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
    print("\n".join([*lines, f"Wrote {', '.join(files)} in {args.out}."]))


def _five_folds(
    args: argparse.Namespace,
    dataset: "Dataset",
    settings: TrainingSettings,
    weights: "Weights | None",
) -> tuple[Files, list[str]]:
    from cohorts.charts import svg_bytes
    from cohorts.progress import stage
    from cohorts.writing import csv_chunks
    from fairmodel.charts import FOLD_FIGURES
    from fairmodel.learning.folds import evaluate_fold
    from fairmodel.learning.splits import split_rows
    from fairmodel.learning.summary import disparity_table, summarise_folds

    for fold in range(FOLDS):  # a fold that cannot be trained is refused before any other is
        split_rows(dataset, settings, fold)
    summary = summarise_folds(
        [
            evaluate_fold(
                dataset,
                settings,
                weights,
                fold=fold,
                per_attribute=not args.together,
                search=args.search,
                progress=stage(show, fold / FOLDS, (fold + 1) / FOLDS),
            )
            for fold in range(FOLDS)
        ]
    )
    table = disparity_table(summary)
    files = {
        "evaluation.json": json.dumps(summary, allow_nan=False).encode(),
        "disparities.csv": b"".join(csv_chunks(table)),
    }
    files |= {f"{name}.svg": svg_bytes(draw(summary)) for name, draw in FOLD_FIGURES.items()}
    text = table.to_string(index=False, float_format="{:.4f}".format, na_rep="undefined")
    return files, [text, "", *summary["notes"]]


def _existing_predictor(
    args: argparse.Namespace,
    dataset: "Dataset",
    settings: TrainingSettings,
    weights: "Weights | None",
) -> tuple[Files, list[str]]:
    from fairmodel.learning.card import estimate_text, number_text
    from fairmodel.learning.later import evaluate_predictor
    from fairmodel.learning.predictor import Predictor

    predictor = Predictor.load(args.predictor)
    result = evaluate_predictor(
        predictor, dataset, weights, seed=settings.seed, source=args.table, progress=show
    )
    figures = {
        "Social unfairness": result["unfairness"],
        "Accuracy": result["accuracy"],
        "Share of yes": result["yes_share"],
    }
    lines = [f"On {result['rows']:,} rows, with 95% intervals:"]
    lines += [f"  {name:<19}{estimate_text(value)}" for name, value in figures.items() if value]
    lines.append(f"  {'AUROC':<19}{number_text(result['ranking']['auroc'])}")
    for attribute in result["attributes"]:
        lines.append(f"Gaps by {attribute['name']}:")
        lines += [f"  {code:<19}{estimate_text(gap)}" for code, gap in attribute["gaps"].items()]
    lines += [f"Note: {note}" for note in result["notes"]]
    return {"evaluation.json": json.dumps(result, allow_nan=False).encode()}, lines
