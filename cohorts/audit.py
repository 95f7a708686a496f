"""Every notion's rates and gaps for a set of decisions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cohorts import notions
from cohorts.groups import MIN_GROUP_ROWS, Grouping
from cohorts.notions import NOTIONS
from cohorts.values import quoted
from cohorts.weights import Weights, social_unfairness


@dataclass(frozen=True, eq=False)
class AttributeAudit:
    """`cells` is (groups, 4), `rates` and `denominators` are (groups, 6) and `gaps` is (6,)."""

    groups: tuple[str, ...]
    cells: np.ndarray
    rates: np.ndarray
    denominators: np.ndarray
    gaps: np.ndarray
    left_out: dict[str, int]
    unfairness: float | None = None

    @property
    def gap_rule(self) -> str:
        return " minus ".join(self.groups if len(self.groups) == 2 else ("highest", "lowest"))

    def to_dict(self) -> dict[str, Any]:
        groups = zip(self.groups, self.cells, self.rates, self.denominators, strict=True)
        return {
            "groups": [
                {
                    "name": name,
                    "rows": int(cells.sum()),
                    "rates": _by_notion(rates),
                    "denominators": dict(zip(NOTIONS, denominators.tolist(), strict=True)),
                }
                for name, cells, rates, denominators in groups
            ],
            "gaps": _by_notion(self.gaps),
            "gap_rule": self.gap_rule,
            "left_out": self.left_out,
            "unfairness": self.unfairness,
        }


@dataclass(frozen=True, eq=False)
class Audit:
    """`unfairness` is the social unfairness U, or None without usable weights."""

    rows: int
    yes_share: float
    accuracy: float
    attributes: dict[str, AttributeAudit]
    unfairness: float | None
    notes: tuple[str, ...]

    @property
    def gaps(self) -> dict[str, np.ndarray]:
        return {name: attribute.gaps for name, attribute in self.attributes.items()}

    def to_dict(self) -> dict[str, Any]:
        """The audit as JSON, with null for what is undefined."""
        return {
            "format": 1,
            "rows": self.rows,
            "yes_share": self.yes_share,
            "accuracy": self.accuracy,
            "attributes": {name: entry.to_dict() for name, entry in self.attributes.items()},
            "unfairness": self.unfairness,
            "notes": list(self.notes),
        }


def audit(
    y: ArrayLike,
    decisions: ArrayLike,
    groupings: Mapping[str, Grouping],
    weights: Weights | None = None,
) -> Audit:
    """Measure 0/1 `decisions` against the labels `y` in every group."""
    y, decisions = np.asarray(y), np.asarray(decisions)
    weights = weights.for_attributes(groupings) if weights else Weights({})
    attributes = {}
    for name, grouping in groupings.items():
        cells = notions.confusion_cells(y, decisions, grouping.codes, len(grouping.groups))
        rates = notions.rates(cells)
        gaps = notions.gaps(rates)
        attributes[name] = AttributeAudit(
            groups=grouping.groups,
            cells=cells,
            rates=rates,
            denominators=(cells @ notions.DENOMINATORS).astype(int),
            gaps=gaps,
            left_out=grouping.left_out,
            unfairness=_defined(social_unfairness({name: gaps}, weights)),
        )
    all_gaps = {name: attribute.gaps for name, attribute in attributes.items()}
    return Audit(
        rows=len(y),
        yes_share=float(decisions.mean()),
        accuracy=float((decisions == y).mean()),
        attributes=attributes,
        unfairness=_defined(social_unfairness(all_gaps, weights)),
        notes=tuple(_notes(attributes, weights)),
    )


def _notes(attributes: dict[str, AttributeAudit], weights: Weights) -> list[str]:
    notes = []
    if small := [
        group
        for entry in attributes.values()
        for group, rows in zip(entry.groups, entry.cells.sum(axis=1), strict=True)
        if rows < MIN_GROUP_ROWS
    ]:
        notes.append(
            f"Groups of under {MIN_GROUP_ROWS} rows are measured here: {quoted(small)}. Their "
            "rates describe these rows and say little about other people."
        )
    for name, status in weights.left_out.items():
        notes.append(f'"{name}" is not part of the social unfairness ({status.replace("-", " ")}).')
    for name, entry in attributes.items():
        if name in weights.usable:
            undefined = np.array(NOTIONS)[np.isnan(entry.gaps) & (weights.usable[name] > 0)]
            if len(undefined):
                notes.append(
                    f'Undefined gaps of "{name}" ({", ".join(undefined)}) add nothing to the '
                    "social unfairness."
                )
        elif weights.usable and name not in weights.left_out:
            notes.append(f'"{name}" is not part of the social unfairness (it has no weights).')
    return notes


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _by_notion(values: np.ndarray) -> dict[str, float | None]:
    return {notion: _defined(value) for notion, value in zip(NOTIONS, values, strict=True)}
