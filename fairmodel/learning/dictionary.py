"""A predictor's data dictionary, and the made-up rows that check a copy of it."""

from collections.abc import Sequence
from typing import Literal, TypedDict

import numpy as np

from cohorts.dates import day_text
from cohorts.schema import Attribute
from fairmodel.learning.encoding import Encoder

CHECK_ROWS = 8
UNSEEN_VALUE = "(a value never seen)"


class ColumnEntry(TypedDict):
    """`values` are a category's, commonest first. Past `low` and `high`, which are days since
    1970 for a date, a score no longer changes. Any cell may be empty."""

    name: str
    kind: Literal["category", "number", "date"]
    values: list[str]
    low: float | None
    high: float | None
    sensitive: bool  # it also chooses the row's heads


def describe_columns(encoder: Encoder, rules: Sequence[Attribute]) -> list[ColumnEntry]:
    entries: dict[str, ColumnEntry] = {}

    def add(
        name: str,
        kind: Literal["category", "number", "date"],
        values: Sequence[str] = (),
        span: Sequence[float] = (),
    ) -> None:
        entries[name] = {
            "name": name,
            "kind": kind,
            "values": list(values),
            "low": min(span, default=None),
            "high": max(span, default=None),
            "sensitive": any(rule.column == name for rule in rules),
        }

    for category in encoder.categories:
        add(category.name, "category", values=category.values)
    for number in encoder.numbers:
        add(number.name, number.kind, span=number.knots)
    for rule in rules:
        if rule.column not in entries:  # the schema ignores it as a feature
            listed = [value for members in rule.groups.values() for value in members]
            add(rule.column, "number" if rule.cuts else "category", listed, rule.cuts)
    return list(entries.values())


def invent_rows(dictionary: Sequence[ColumnEntry]) -> list[dict[str, str | float | None]]:
    """Rows whose cells are drawn independently, so that none is a person's.

    The last two hold an unseen value in every category, and nothing at all.
    """
    rng = np.random.default_rng(0)

    def draw(entry: ColumnEntry, unseen: bool) -> str | float | None:
        if entry["kind"] == "category":
            known = entry["values"]
            return UNSEEN_VALUE if unseen or not known else known[rng.integers(len(known))]
        number = rng.uniform(entry["low"] or 0, entry["high"] or 0)
        return day_text(number) if entry["kind"] == "date" else float(f"{number:.4g}")

    rows = [
        {entry["name"]: draw(entry, unseen=number == CHECK_ROWS - 2) for entry in dictionary}
        for number in range(CHECK_ROWS - 1)
    ]
    return [*rows, dict.fromkeys(rows[0])]
