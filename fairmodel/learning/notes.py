"""What the reader of a run's report should be told, in sentences."""

import numpy as np

from cohorts.dataset import Dataset
from cohorts.values import quoted
from fairmodel.learning.encoding import Encoder
from fairmodel.learning.plan import Plan, weight_notes
from fairmodel.learning.results import Report

FEW_POSITIVES = 50
SUSPICIOUS_AUROC, WEAK_AUROC = 0.99, 0.55
NOTABLE_DRIFT = 0.1  # in the share of yes, as a share of the selection rate
NO_GAIN_NOTE = (
    "The weights changed nothing: within the budget, the validation rows could not tell any gain "
    "in fairness from noise, so this is the plain FERI model."
)


def run_notes(dataset: Dataset, plan: Plan, encoder: Encoder, report: Report) -> list[str]:
    point, settings = report["frontier"][report["chosen"]], report["settings"]
    test, notes = point["test"], []
    if report["outcome"] == "no-gain":
        notes.append(NO_GAIN_NOTE)
        if not point["within_budget"]:
            notes.append(
                f"FERI itself finds an estimated {point['found']:.1%} of the baseline's true "
                "positives, which is under the budget."
            )
    notes += weight_notes(plan.weights)
    notes += dataset.notes
    for name, grouping in dataset.groupings.items():
        if grouping.left_out:
            counts = ", ".join(f"{group}: {rows:,}" for group, rows in grouping.left_out.items())
            notes.append(
                f'Rows in no measurable group of "{name}" ({counts}) are trained on with its '
                "largest group and kept out of the gaps."
            )
    if unused := [column for column in plan.columns if column not in encoder.columns]:
        notes.append(
            f"Not used, being constant or different in nearly every row: {quoted(unused)}."
        )
    rarer = min(test["positives"], test["rows"] - test["positives"])
    if rarer < FEW_POSITIVES:
        notes.append(
            f"Only {rarer:,} test rows have the rarer label, so the figures are rough. Go by "
            "their intervals."
        )
    auroc = test["ranking_before"]["auroc"] or 0.0
    if auroc > SUSPICIOUS_AUROC:
        notes.append(
            f"The baseline is almost never wrong (AUROC {auroc:.3f}). Check that no column is "
            "recorded after the outcome, and list any that is under ignore in the schema."
        )
    elif auroc < WEAK_AUROC:
        notes.append(f"The baseline is hardly better than chance (AUROC {auroc:.3f}).")
    yes, rate = test["yes_share"]["after"], report["selection_rate"]
    nearest = np.clip(rate, yes["low"], yes["high"])
    if nearest != rate and abs((yes["value"] or 0) / rate - 1) > NOTABLE_DRIFT:
        cause = "many rows share one score" if settings["split"] == "random" else "they differ"
        notes.append(
            f"The threshold aims at a yes for {rate:.1%} of rows, but {yes['value']:.1%} of the "
            f"test rows get one, probably because {cause}."
        )
    return notes
