"""Train a predictor, and report its fairness against the baseline on held-out rows."""

import argparse
import json
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from fairmodel.learning.results import Report
from fairmodel.learning.settings import METHODS
from fairsay.commands.progress import show
from fairsay.commands.training_options import add_training_options, training_settings

if TYPE_CHECKING:
    from fairmodel.learning.training import TrainingResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method", choices=METHODS, help="default: social when weights are given, else feri"
    )
    add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    from cohorts.dataset import load_dataset
    from cohorts.weights import load_weights
    from fairmodel.learning.plan import check_training

    settings = training_settings(args, args.method or ("social" if args.weights else "feri"))
    weights = load_weights(args.weights) if args.weights else None
    dataset = load_dataset(args.table, args.schema)
    check_training(dataset, settings, weights)
    from fairmodel.learning.training import train  # after the checks, since torch loads slowly

    result = train(dataset, settings, weights, progress=show)
    _write(result, dataset.row_numbers[result.held_out].tolist(), _lineage(args), Path(args.out))
    print("\n".join(_summary(result.report, Path(args.out))))


def _lineage(args: argparse.Namespace) -> dict[str, str]:
    import hashlib

    from fairmodel.version import code_version

    lineage = {}
    for label, name in {
        "Table": args.table,
        "Schema": args.schema,
        "Weights": args.weights,
    }.items():
        if name and Path(name).is_file():
            with Path(name).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            lineage[label] = f"{Path(name).name} (SHA-256 {digest[:16]})"
    return lineage | {"Fairsay version": code_version()}


def _write(
    result: "TrainingResult", test_rows: list[int], lineage: dict[str, str], out: Path
) -> None:
    from cohorts.writing import atomic_path
    from fairmodel.learning.card import CARD_FILE, model_card
    from fairmodel.learning.predictor import DESCRIPTION_FILE, TENSOR_FILE

    report = result.report
    points = {f"frontier/{point}": point for point in range(len(result.frontier))}
    with atomic_path(out) as draft:
        result.baseline.save(draft / "baseline")
        for folder, point in ({".": report["chosen"]} | points).items():
            result.frontier[point].save(draft / folder)
            card = model_card(result.frontier[point], report, point, lineage)
            (draft / folder / CARD_FILE).write_text(card, encoding="utf-8")
        (draft / "report.json").write_text(json.dumps(report, allow_nan=False))
        (draft / "test-rows.csv").write_text("".join(f"{row}\n" for row in ["row", *test_rows]))
    # An earlier run into this folder may have left more points, which would pass for this run's.
    later = (out / "frontier" / str(point) for point in count(len(points)))
    for stale in takewhile(Path.is_dir, later):
        for name in (DESCRIPTION_FILE, TENSOR_FILE, CARD_FILE):
            (stale / name).unlink(missing_ok=True)
        if not any(stale.iterdir()):
            stale.rmdir()


def _summary(report: Report, out: Path) -> list[str]:
    from fairmodel.learning.card import estimate_text, headline_figures, number_text

    method, test = report["settings"]["method"], report["frontier"][report["chosen"]]["test"]
    table = [["", "baseline", method, "change (95% interval)"]]
    for name, change, digits in headline_figures(test):
        values = [
            number_text(each["value"], digits) for each in (change["before"], change["after"])
        ]
        table.append([name, *values, estimate_text(change["change"], digits)])
    areas = (test["ranking_before"]["auroc"], test["ranking_after"]["auroc"])
    table.append(["AUROC", *map(number_text, areas), ""])
    lines = [f"On {test['rows']:,} held-out rows:"]
    for name, before, after, difference in table:
        rest = "" if method == "baseline" else f"{after:>10}   {difference}"
        lines.append(f"  {name:<18}{before:>10}{rest}".rstrip())
    if method == "social":
        lines += [
            "",
            "The frontier, measured without those rows:",
            "  point  strength  unfairness   found",
        ]
        for number, point in enumerate(report["frontier"]):
            mark = "chosen" if number == report["chosen"] else ""
            mark = mark or ("" if point["within_budget"] else "outside the budget")
            figures = (
                f"{point['strength']:>10.3f}{point['unfairness']:>12.4f}{point['found']:>8.1%}"
            )
            lines.append(f"  {number:>5}{figures}  {mark}".rstrip())
    notes = [f"Note: {note}" for note in report["notes"]]
    return [*lines, "", *notes, f"The predictor and its model card are in {out}."]
