"""Sorting a table's rows into the groups of a sensitive attribute."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.reading import to_numbers
from cohorts.schema import Attribute
from cohorts.values import canonical_value, categorise, closest, quoted, suggestion

MIN_GROUP_ROWS = 30
MAX_GROUPS = 60
NOT_RECORDED = "not recorded"


@dataclass(frozen=True, eq=False)
class Grouping:
    """One attribute's measurable groups, the reference first, and each row's group.

    `codes` is -1 for a row with no group or in a group too small to measure; `left_out` counts
    those rows by the group's name.
    """

    name: str
    column: str
    groups: tuple[str, ...]
    codes: np.ndarray
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.groups) + 1)[1:]

    def take(self, rows: Any) -> "Grouping":
        """The same groups over some of the rows."""
        return replace(self, codes=self.codes[rows])


def assign_groups(values: Any, attribute: Attribute, groups: Sequence[str]) -> np.ndarray:
    """Each value's position in `groups`; -1 if it is empty or belongs to none of them."""
    codes, names = sort_into_groups(values, attribute)
    positions = {canonical_value(name): position for position, name in enumerate(groups)}
    lookup = [positions.get(canonical_value(name), -1) for name in names]
    return np.array([*lookup, -1], dtype=np.int64)[codes]


def sort_into_groups(values: Any, attribute: Attribute) -> tuple[np.ndarray, list[str]]:
    """Each value's group (-1 for none) and the names of all groups, whatever their size."""
    names = attribute.declared_groups
    if attribute.cuts:
        numbers = to_numbers(pd.Series(values, name=attribute.column)).to_numpy(dtype=float)
        codes = np.searchsorted(attribute.cuts, numbers, side="right")
        return np.where(np.isnan(numbers), -1, codes), names
    codes, keys, labels = categorise(values)
    if attribute.groups:
        listed = {
            canonical_value(value): position
            for position, members in enumerate(attribute.groups.values())
            for value in members
        }
        rest = names.index(attribute.rest) if attribute.rest else -1
        lookup = [*(listed.get(key, rest) for key in keys), listed.get("", -1)]
        return np.array(lookup)[codes], names
    # Sorted, so that the default reference does not depend on the order of the rows.
    order = sorted(range(len(keys)), key=lambda code: _sort_key(keys[code]))
    return np.append(np.argsort(order), -1).astype(int)[codes], [labels[code] for code in order]


def build_groupings(frame: pd.DataFrame, attributes: dict[str, Attribute]) -> dict[str, Grouping]:
    """Every attribute's Grouping. Small groups are measured only in a table too small for more."""
    found = {name: sort_into_groups(frame[a.column], a) for name, a in attributes.items()}
    sizes = {
        name: np.bincount(codes + 1, minlength=len(names) + 1)[1:]
        for name, (codes, names) in found.items()
    }
    tiny = len(frame) < 2 * MIN_GROUP_ROWS or all(
        counts.max(initial=0) < MIN_GROUP_ROWS for counts in sizes.values()
    )
    return {
        name: _measurable(name, attribute, *found[name], sizes[name], 1 if tiny else MIN_GROUP_ROWS)
        for name, attribute in attributes.items()
    }


def check_listed_values(values: pd.Series, name: str, attribute: Attribute) -> list[str]:
    """Refuse a group that matches nothing or has a misspelt value; note other absent values."""
    if not attribute.groups:
        return []
    _, keys, labels = categorise(values)
    present = {"", *keys}
    listed = {canonical_value(value) for members in attribute.groups.values() for value in members}
    unlisted = [label for key, label in zip(keys, labels, strict=True) if key not in listed]
    notes = []
    for group, members in attribute.groups.items():
        absent = [value for value in members if canonical_value(value) not in present]
        misspelt = [value for value in absent if closest(value, unlisted)]
        if misspelt or len(absent) == len(members):
            value = (misspelt or absent)[0]
            raise InputError(
                f'The group "{group}" of "{name}" lists "{value}", which never occurs in the '
                f'column "{attribute.column}".{suggestion(value, unlisted)} The column holds '
                f"{quoted(labels, 10) or 'nothing'}. Correct the group, or remove it."
            )
        if absent:
            notes.append(f'The group "{group}" lists {quoted(absent)}, which no row has.')
    return notes


def _sort_key(key: str) -> tuple[float, str]:
    return (float(key) if key.isdecimal() else np.inf, key)


def _measurable(
    name: str,
    attribute: Attribute,
    codes: np.ndarray,
    names: list[str],
    sizes: np.ndarray,
    min_rows: int,
) -> Grouping:
    if len(names) > MAX_GROUPS:
        raise InputError(
            f'The attribute "{name}" would have {len(names):,} groups, and the limit is '
            f'{MAX_GROUPS}. Give "{attribute.column}" cuts, such as [50], or list its groups.'
        )
    kept = [code for code, size in enumerate(sizes) if size >= min_rows]
    if len(kept) < 2:
        counts = ", ".join(f"{names[code]}: {sizes[code]:,}" for code in np.argsort(-sizes)[:8])
        enough = f" of at least {min_rows} rows" if np.count_nonzero(sizes) > 1 else ""
        raise InputError(
            f'The attribute "{name}" (column "{attribute.column}") has '
            f"{'only one group' if kept else 'no group'}{enough} ({counts or 'it is empty'}). "
            "A gap needs two groups: change its cuts or groups, or remove the attribute."
        )
    if attribute.reference:
        keys = [canonical_value(group) for group in names]
        if (reference := canonical_value(attribute.reference)) not in keys:
            raise InputError(
                f'The reference of "{name}" is "{attribute.reference}", but its groups are '
                f"{quoted(names)}. Use one of them."
            )
        kept.sort(key=lambda code: keys[code] != reference)
    lookup = np.full(len(names) + 1, -1, dtype=np.int64)
    lookup[kept] = np.arange(len(kept))
    left_out = {names[code]: int(size) for code, size in enumerate(sizes) if 0 < size < min_rows}
    if ungrouped := int((codes < 0).sum()):
        left_out[NOT_RECORDED] = left_out.get(NOT_RECORDED, 0) + ungrouped
    groups = tuple(names[code] for code in kept)
    return Grouping(name, attribute.column, groups, lookup[codes], left_out)
