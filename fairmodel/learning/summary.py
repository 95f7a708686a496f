"""The five folds of the paper's evaluation, put together. Imports no torch."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal

import pandas as pd

from fairmodel.learning.results import (
    REPORT_FORMAT,
    AttributeSummary,
    FoldResult,
    FoldSummary,
    GroupSummary,
    MethodResult,
    MethodSummary,
    Spread,
)

MEASURES: dict[Literal["demographic_parity", "equalized_odds", "accuracy"], str] = {
    "demographic_parity": "demographic parity",
    "equalized_odds": "equalized odds",
    "accuracy": "accuracy",
}
# Student's t at 97.5% for 1 to 4 degrees of freedom.
T_CRITICAL = (12.706, 4.303, 3.182, 2.776)


def summarise_folds(folds: Sequence[FoldResult]) -> FoldSummary:
    """Means and SDs over the folds, which may come in any order."""
    folds = sorted(folds, key=lambda fold: fold["fold"])
    gathered: dict[str, dict[str, list[MethodResult]]] = {}
    for result in (result for fold in folds for result in fold["results"]):
        gathered.setdefault(result["attribute"], {}).setdefault(result["method"], []).append(result)
    attributes: list[AttributeSummary] = [
        {"name": name, "methods": [_method(results) for results in methods.values()]}
        for name, methods in gathered.items()
    ]
    notes = [note for attribute in attributes for note in _verdicts(attribute)]
    notes += dict.fromkeys(note for fold in folds for note in fold["notes"])
    return {
        "format": REPORT_FORMAT,
        "folds": len(folds),
        "attributes": attributes,
        "search": [fold["search"] for fold in folds],
        "notes": notes,
    }


def disparity_table(summary: FoldSummary) -> pd.DataFrame:
    """The paper's Table 2, with a line for each attribute, measure and method."""
    lines = [
        {
            "attribute": attribute["name"],
            "measure": measure,
            "method": method["method"],
            **{f"fold_{number}": value for number, value in enumerate(spread["folds"], 1)},
            "mean": spread["mean"],
            "sd": spread["sd"],
        }
        for attribute in summary["attributes"]
        for key, measure in MEASURES.items()
        for method in attribute["methods"]
        for spread in [method[key]]
    ]
    return pd.DataFrame(lines)


def _method(results: list[MethodResult]) -> MethodSummary:
    groups: list[GroupSummary] = []
    for code, group in enumerate(results[0]["groups"]):
        curves = [result["losses"][code] for result in results if result["losses"]]
        groups.append(
            {
                "name": group["name"],
                "auroc": _spread([result["groups"][code]["auroc"] for result in results]),
                "auprc": _spread([result["groups"][code]["auprc"] for result in results]),
                "losses": [_spread(epoch)["mean"] for epoch in zip(*curves, strict=False)],
            }
        )
    return {
        "method": results[0]["method"],
        "demographic_parity": _spread([result["demographic_parity"] for result in results]),
        "equalized_odds": _spread([result["equalized_odds"] for result in results]),
        "accuracy": _spread([result["accuracy"] for result in results]),
        "groups": groups,
    }


def _spread(values: Sequence[float | None]) -> Spread:
    defined = [value for value in values if value is not None]
    return {
        "folds": list(values),
        "mean": fmean(defined) if defined else None,
        "sd": stdev(defined) if len(defined) > 1 else None,
    }


def _verdicts(attribute: AttributeSummary) -> list[str]:
    """Say what each method gained over the baseline, by a paired t test over the folds."""
    baseline, *others = attribute["methods"]
    sentences = []
    for method in others:
        verdicts = [
            f"{measure} {_verdict(baseline[key], method[key])}"
            for key, measure in MEASURES.items()
            if key != "accuracy"
        ]
        who = "FERI alone" if method["method"] == "feri" else "social training"
        sentences.append(f'By "{attribute["name"]}", with {who}: {"; ".join(verdicts)}.')
    return sentences


def _verdict(before: Spread, after: Spread) -> str:
    pairs = zip(before["folds"], after["folds"], strict=True)
    changes = [new - old for old, new in pairs if old is not None and new is not None]
    if len(changes) < 2 or not before["mean"]:
        return "cannot be compared"
    margin = T_CRITICAL[len(changes) - 2] * stdev(changes) / len(changes) ** 0.5
    change = fmean(changes)
    if abs(change) <= margin:
        return "gains nothing beyond the folds' noise"
    return f"gap {'falls' if change < 0 else 'rises'} by {abs(change) / before['mean']:.0%}"
