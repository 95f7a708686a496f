"""A predictor's model card, in Markdown."""

import re
from collections.abc import Iterable, Mapping, Sequence

from cohorts.dates import day_text
from cohorts.notions import NAMES, NOTIONS
from fairmodel.learning.dictionary import ColumnEntry
from fairmodel.learning.predictor import Predictor
from fairmodel.learning.results import AttributeComparison, Change, Comparison, Estimate, Report

CARD_FILE = "model-card.md"
METHODS = {
    "baseline": "the baseline, which averages the groups' losses",
    "feri": "FERI, which balances the groups' rates of improvement",
    "social": "FERI, then a penalty on the gaps that the social weights name",
}
LIMITS = [
    "This is a research tool. It is not cleared for clinical decisions.",
    "It predicts the recorded label, so it learns whatever bias those records hold.",
    "Its figures describe one cohort. Evaluate it again before using it at another place or time.",
    "Fairness is measured for the groups and notions above and no others. A gap can close by "
    "making one group worse off, so read each group's own rates.",
    "Scores are calibrated over all rows together. Closing a gap can leave them too high in one "
    "group and too low in another.",
]
SHOWN_VALUES = 8


def model_card(
    predictor: Predictor,
    report: Report,
    point: int | None = None,
    lineage: Mapping[str, str] | None = None,
) -> str:
    """The card of the frontier's `point` (the chosen one by default), which `predictor` is."""
    index = report["chosen"] if point is None else point
    entry, model, settings = report["frontier"][index], predictor.description, report["settings"]
    test, split, compared = entry["test"], report["split"], settings["method"] != "baseline"
    facts = {
        **(lineage or {}),
        "Method": METHODS[settings["method"]],
        "Preset": settings["preset"],
        "Seed": str(settings["seed"]),
        "Rows": f"{split['train']:,} to train, {split['validation']:,} to choose and "
        f"{split['test']:,} to test. {split['description']}",
    }
    notes = list(report["notes"])
    if settings["method"] == "social":
        facts["Penalty strength"] = f"{entry['strength']:.3g}"
        facts["Budget"] = (
            f"{settings['budget']:.0%} of the baseline's true positives"
            if settings["budget"]
            else "lifted"
        )
    if index != report["chosen"]:
        notes.insert(
            0,
            "This point of the frontier was picked by hand; the notes below are about the run's "
            f"own choice. It is {'within' if entry['within_budget'] else 'outside'} the budget, "
            f"and validation shows {'a' if entry['clear_gain'] else 'no'} clear gain in fairness.",
        )
    headings = ["Baseline", "This predictor", "Change"] if compared else ["This predictor"]
    results = [
        [name, *_cells(change, compared, digits)] for name, change, digits in headline_figures(test)
    ]
    areas = [
        number_text(ranking["auroc"]) for ranking in (test["ranking_before"], test["ranking_after"])
    ]
    results.append(["AUROC", *([*areas, ""] if compared else areas[1:])])
    blocks = [
        "# Model card",
        f"**{LIMITS[0]}**",
        f"It scores the chance that {_text(model.label)} is {_text(model.positive)}, and says yes "
        f"at a score of {model.threshold:.4g} or more, a threshold set to select "
        f"{model.selection_rate:.1%} of rows. "
        + (
            "It is blind: no sensitive column is among its inputs, though others may stand in."
            if predictor.blind
            else "It uses the sensitive columns, so two people who differ only in those can get "
            "different decisions."
        ),
        "## Lineage",
        _table(["", ""], ([_text(name), _text(value)] for name, value in facts.items())),
        *(["## Notes", _bullets(map(_text, notes))] if notes else []),
        "## Results",
        f"On {test['rows']:,} test rows that no choice has touched, with 95% intervals.",
        _table(["", *headings], results),
    ]
    for attribute in filter(None, [*test["attributes"], test["intersections"]]):
        blocks += _attribute_blocks(attribute, headings, compared)
    blocks += [
        "## Inputs",
        "Any cell may be empty, and an unseen category is allowed.",
        _table(["Column", "Kind", "In training"], map(_input_row, predictor.dictionary)),
        "## Limits",
        _bullets(LIMITS),
    ]
    return "\n\n".join(blocks) + "\n"


def headline_figures(test: Comparison) -> list[tuple[str, Change, int]]:
    """The few figures that sum a predictor up, each with its name and its decimals."""
    figures = [
        ("Social unfairness", test["unfairness"], 4),
        ("Accuracy", test["accuracy"], 3),
        ("Share of yes", test["yes_share"], 3),
        ("True positives", test["true_positives"], 0),
    ]
    return [(name, change, digits) for name, change, digits in figures if change]


def estimate_text(estimate: Estimate, digits: int = 3) -> str:
    value, low, high = (
        number_text(each, digits) for each in (estimate["value"], estimate["low"], estimate["high"])
    )
    return value if estimate["low"] is None else f"{value} ({low} to {high})"


def _attribute_blocks(
    attribute: AttributeComparison, headings: list[str], compared: bool
) -> list[str]:
    weights = attribute["weights"]
    gaps = [
        [
            f"{NAMES[code]} ({code})",
            f"{weights[code]:.2f}" if weights else "none",
            *_cells(attribute["gaps"][code], compared),
        ]
        for code in NOTIONS
    ]
    groups = [
        [
            _text(group["name"]),
            f"{group['rows']:,}",
            *(_movement(group["rates"][code], compared) for code in NOTIONS),
            *([f"{group['gained']:,}", f"{group['lost']:,}"] if compared else []),
        ]
        for group in attribute["groups"]
    ]
    blocks = [
        f"### {_text(attribute['name'])}",
        _table(["Gap", "Weight", *headings], gaps),
        _table(["Group", "Rows", *NOTIONS, *(["Gain a yes", "Lose a yes"] * compared)], groups),
    ]
    if attribute["ungrouped_rows"]:
        blocks.append(f"Rows in no measurable group: {attribute['ungrouped_rows']:,}.")
    return blocks


def _input_row(entry: ColumnEntry) -> list[str]:
    held = ", ".join(entry["values"][:SHOWN_VALUES])
    if len(entry["values"]) > SHOWN_VALUES:
        held += f" and {len(entry['values']) - SHOWN_VALUES:,} more"
    if entry["low"] is not None and entry["high"] is not None:
        ends = (entry["low"], entry["high"])
        held = " to ".join(day_text(end) if entry["kind"] == "date" else f"{end:g}" for end in ends)
    return [_text(entry["name"]), entry["kind"] + ", sensitive" * entry["sensitive"], _text(held)]


def _movement(rate: Change, compared: bool) -> str:
    shown = [rate["before"], rate["after"]] if compared else [rate["after"]]
    return " → ".join(number_text(estimate["value"]) for estimate in shown)


def _cells(change: Change, compared: bool, digits: int = 3) -> list[str]:
    shown = [change["before"], change["after"], change["change"]] if compared else [change["after"]]
    return [estimate_text(estimate, digits) for estimate in shown]


def number_text(value: float | None, digits: int = 3) -> str:
    return "undefined" if value is None else f"{value:z,.{digits}f}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)


def _text(value: str) -> str:
    """Keep a user's text from being read as Markdown or HTML. Inside a word, _ is harmless."""
    return re.sub(
        r"[\\`*\[\]<>|#&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(value.split())
    )
