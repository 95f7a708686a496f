"""Stored summaries and audits, arranged for the templates."""

from collections.abc import Iterable
from typing import Any

from cohorts.notions import MEANINGS, NAMES, NOTIONS


def group_tables(summary: dict[str, Any]) -> list[dict[str, Any]]:
    def with_share(group: dict[str, Any]) -> dict[str, Any]:
        return group | {"share": f"{group['positives'] / group['rows']:.1%}"}

    return [
        attribute | {"groups": [with_share(group) for group in attribute["groups"]]}
        for attribute in summary["attributes"]
    ]


def audit_tables(audit: dict[str, Any], attributes: Iterable[str]) -> list[dict[str, Any]]:
    """One table for each attribute, in the schema's order, with a row for each notion."""
    tables = []
    for name in attributes:
        entry = audit["attributes"][name]
        sign = "+" if len(entry["groups"]) == 2 else ""
        rows = [
            {
                "code": code,
                "name": NAMES[code],
                "meaning": MEANINGS[code],
                "rates": [_rate(group["rates"][code]) for group in entry["groups"]],
                "gap": _points(entry["gaps"][code], f"{sign}.1f"),
            }
            for code in NOTIONS
        ]
        tables.append(entry | {"name": name, "rows": rows})
    return tables


def _rate(value: float | None) -> str:
    return "0 of 0" if value is None else f"{value:.1%}"


def _points(value: float | None, form: str) -> str:
    return "undefined" if value is None else f"{100 * value:{form}}".replace("-", "−")
