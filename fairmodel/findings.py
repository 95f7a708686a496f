"""Reading a report for people: the figures that matter most, and what changed for sure."""

from typing import NamedTuple

from fairmodel.learning.results import Change, Comparison

METHOD_NAMES = {"baseline": "Baseline", "feri": "FERI", "social": "Social"}
# Which way a group's own rate improves. Whether more yeses (SP) are better for a group depends
# on what is being predicted.
BETTER = {"C": "up", "AE": "up", "EO": "up", "PE": "down", "OMR": "down"}
# The losses that the summary calls out.
HARMS = {
    "EO": "fewer of its true positives are found",
    "AE": "fewer of its predictions are right",
}


class Harm(NamedTuple):
    attribute: str
    group: str
    words: str
    rate: Change


def headline_of(comparison: Comparison) -> dict[str, float | None]:
    unfairness = comparison["unfairness"]
    return {
        "unfairness_before": unfairness["before"]["value"] if unfairness else None,
        "unfairness_after": unfairness["after"]["value"] if unfairness else None,
        "found": comparison["found"]["value"],
        "accuracy": comparison["accuracy"]["after"]["value"],
        "auroc": comparison["ranking_after"]["auroc"],
    }


def direction(change: Change) -> str:
    """One of "down", "up", "same", "unclear" (the interval holds zero) and "undefined"."""
    value, low, high = (change["change"][key] for key in ("value", "low", "high"))
    if value is None:
        return "undefined"
    if value == low == high == 0:
        return "same"
    if high is not None and high < 0:
        return "down"
    return "up" if low is not None and low > 0 else "unclear"


def harms(comparison: Comparison) -> list[Harm]:
    """Where a group is clearly worse off than under the baseline."""
    return [
        Harm(attribute["name"], group["name"], words, group["rates"][notion])
        for attribute in comparison["attributes"]
        for group in attribute["groups"]
        for notion, words in HARMS.items()
        if direction(group["rates"][notion]) == "down"
    ]
