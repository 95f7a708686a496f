"""A table's schema: its label, case, score and sensitive attributes."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import tomli_w

from cohorts.documents import check_format, is_number
from cohorts.errors import InputError
from cohorts.reading.encoding import read_document
from cohorts.values import as_text, canonical_value, name_key, quoted, suggestion

FORMAT = 1
COLUMN_TYPES = ("number", "category")
RESERVED_ATTRIBUTE = "overall"
DEFAULT_THRESHOLD = 0.5
MAX_ATTRIBUTE_NAME = 60


@dataclass(frozen=True)
class Attribute:
    """A sensitive attribute. Without `cuts` or `groups`, each value of its column is a group."""

    column: str
    cuts: tuple[float, ...] = ()
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    rest: str | None = None
    reference: str | None = None

    @property
    def declared_groups(self) -> list[str]:
        """The groups' names in order; empty when the column's values are the groups."""
        if not self.cuts:
            rest = [self.rest] if self.rest and self.rest not in self.groups else []
            return [*self.groups, *rest]
        cuts = [as_text(cut) for cut in self.cuts]
        between = [f"{low} to under {high}" for low, high in pairwise(cuts)]
        return [f"under {cuts[0]}", *between, f"{cuts[-1]} and over"]

    @classmethod
    def from_dict(cls, document: object, name: str) -> "Attribute":
        """Check and read one ``[attributes.NAME]`` table."""
        where = f"attributes.{name}"
        entries = _table(document, where, ("column", "cuts", "groups", "rest", "reference"))
        groups = _table(entries.get("groups", {}), f"{where}.groups")
        attribute = cls(
            column=_name(entries.get("column", name), f"{where}.column"),
            cuts=_cuts(entries.get("cuts", []), f"{where}.cuts"),
            groups={
                _name(group, f"A group of {where}"): _values(values, f"{where}.groups.{group}")
                for group, values in groups.items()
            },
            rest=_optional_name(entries, "rest", f"{where}."),
            reference=_optional_name(entries, "reference", f"{where}."),
        )
        attribute._check(where)
        return attribute

    def to_dict(self) -> dict[str, Any]:
        entries = {
            "column": self.column,
            "cuts": list(self.cuts),
            "groups": {name: list(values) for name, values in self.groups.items()},
            "rest": self.rest,
            "reference": self.reference,
        }
        return {key: value for key, value in entries.items() if value}

    def _check(self, where: str) -> None:
        if self.cuts and self.groups:
            raise InputError(f"{where} has both cuts and groups. Keep one of them.")
        if self.rest and not self.groups:
            raise InputError(f"{where} has rest but no groups. List the groups, or remove rest.")
        owners: dict[str, str] = {}
        for group, values in self.groups.items():
            if not values:
                raise InputError(f'The group "{group}" of {where} has no values. List them.')
            for value in values:
                if (owner := owners.setdefault(canonical_value(value), group)) != group:
                    raise InputError(
                        f'{where} puts "{value}" in both "{owner}" and "{group}". Keep it in one.'
                    )
        names = self.declared_groups
        keys = {canonical_value(name) for name in names}
        if len(keys) < len(names):
            raise InputError(f"Two groups of {where} share a name: {quoted(names)}. Rename one.")
        if len(names) == 1:
            raise InputError(f'{where} has only one group. Add another, or rest = "Other".')
        if names and self.reference and canonical_value(self.reference) not in keys:
            raise InputError(
                f'{where}.reference is "{self.reference}", but the groups are {quoted(names)}. '
                "Use one of them."
            )


@dataclass(frozen=True, kw_only=True)
class Schema:
    """Every column but `label`, `case`, `score` and `ignore` is a feature.

    `leave_out` lists label values whose rows are dropped, `missing` lists values that mean
    "not recorded" in any feature or attribute, and `types` corrects a column's type.
    """

    label: str
    positive: str
    attributes: dict[str, Attribute]
    case: str | None = None
    score: str | None = None
    threshold: float = DEFAULT_THRESHOLD
    ignore: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    types: dict[str, str] = field(default_factory=dict)

    @property
    def required_columns(self) -> list[str]:
        """The columns that a table must have."""
        names = [self.label, self.case, self.score, *(a.column for a in self.attributes.values())]
        return list(dict.fromkeys(name for name in names if name))

    @property
    def categories(self) -> list[str]:
        """The columns to read as text, whatever they hold."""
        return [name for name, kind in self.types.items() if kind == "category"]

    @classmethod
    def from_dict(cls, document: object, source: str = "schema") -> "Schema":
        """Check and read a parsed schema; `source` names it in messages."""
        try:
            return cls._parse(document)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    @classmethod
    def from_toml(cls, text: str, source: str = "schema") -> "Schema":
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{source} is not valid TOML: {error}. Text needs straight quotes, as in "
                'label = "accepted".'
            ) from None
        return cls.from_dict(document, source)

    def to_dict(self) -> dict[str, Any]:
        entries = {
            "format": FORMAT,
            "label": self.label,
            "positive": self.positive,
            "leave_out": list(self.leave_out),
            "case": self.case,
            "score": self.score,
            "threshold": self.threshold if self.score else None,
            "ignore": list(self.ignore),
            "missing": list(self.missing),
            "types": dict(self.types),
            "attributes": {name: entry.to_dict() for name, entry in self.attributes.items()},
        }
        return {key: value for key, value in entries.items() if value not in (None, [], {})}

    def to_toml(self) -> str:
        """The schema as a file. Store this, not JSON, where the order of groups must survive."""
        return tomli_w.dumps(self.to_dict())

    @classmethod
    def _parse(cls, document: object) -> "Schema":
        entries = _table(document, "The schema", ("format", *cls.__dataclass_fields__))
        check_format(entries, FORMAT)
        for key, example in _REQUIRED.items():
            if entries.get(key) in (None, "", {}):
                raise InputError(f'The schema has no "{key}". Add {example}.')
        threshold = entries.get("threshold", DEFAULT_THRESHOLD)
        if not is_number(threshold) or not 0 <= threshold <= 1:
            raise InputError(f"threshold must be a number from 0 to 1, not {quoted([threshold])}.")
        score = _optional_name(entries, "score")
        schema = cls(
            label=_name(entries["label"], "label"),
            positive=_name(entries["positive"], "positive"),
            case=_optional_name(entries, "case"),
            score=score,
            threshold=float(threshold) if score else DEFAULT_THRESHOLD,
            ignore=_values(entries.get("ignore", []), "ignore"),
            leave_out=_values(entries.get("leave_out", []), "leave_out"),
            missing=_values(entries.get("missing", []), "missing"),
            types=_table(entries.get("types", {}), "types"),
            attributes={
                _name(name, "An attribute's name"): Attribute.from_dict(entry, name)
                for name, entry in _table(entries["attributes"], "attributes").items()
            },
        )
        schema._check_roles()
        schema._check_attribute_names()
        return schema

    def _check_roles(self) -> None:
        for column, kind in self.types.items():
            if kind not in COLUMN_TYPES:
                raise InputError(f'types.{column} must be "number" or "category", not "{kind}".')
        if canonical_value(self.positive) in map(canonical_value, self.leave_out):
            raise InputError(f'"{self.positive}" is the positive label. Take it out of leave_out.')
        roles: dict[str, str] = {}
        for role, name in (("label", self.label), ("score", self.score), ("case", self.case)):
            if name and (other := roles.setdefault(name_key(name), role)) != role:
                raise InputError(f'"{name}" is both the {other} and the {role}. Pick another.')
        for name, attribute in self.attributes.items():
            if (taken := roles.get(name_key(attribute.column))) in ("label", "score"):
                raise InputError(
                    f'"{attribute.column}" is both the {taken} and the attribute "{name}". '
                    "Pick another."
                )

    def _check_attribute_names(self) -> None:
        keys = [name_key(name) for name in self.attributes]
        if RESERVED_ATTRIBUTE in keys:
            raise InputError(
                f'The name "{RESERVED_ATTRIBUTE}" is kept for the overall question. '
                "Rename the attribute."
            )
        if len(set(keys)) < len(keys):
            raise InputError(f"Two of {quoted(self.attributes)} share a name. Rename one.")
        if long := [name for name in self.attributes if len(name) > MAX_ATTRIBUTE_NAME]:
            raise InputError(f"Shorten {quoted(long)} to {MAX_ATTRIBUTE_NAME} characters.")


_REQUIRED = {
    "label": 'the outcome\'s column, as in label = "accepted"',
    "positive": 'the label\'s value that means yes, as in positive = "Y"',
    "attributes": 'a sensitive attribute, as in [attributes.gender] followed by column = "sex"',
}


def load_schema(file: str | Path | IO[bytes], name: str | None = None) -> Schema:
    """Read a TOML schema from a path or an open file."""
    return Schema.from_toml(*read_document(file, name))


def _table(value: object, where: str, known: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be a table of keys and values, not {quoted([value])}.")
    entries = {str(key): entry for key, entry in value.items()}
    for key in entries:
        if known and key not in known:
            raise InputError(
                f'{where} has an unknown key, "{key}".{suggestion(key, known)} Its keys are '
                f"{', '.join(known)}. In TOML, a key belongs to the last [heading] above it."
            )
    return entries


def _value(value: object, where: str) -> str:
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise InputError(f"{where} must be text in quotes, not {quoted([value])}.")
    return as_text(value).strip()


def _name(value: object, where: str) -> str:
    if not canonical_value(text := _value(value, where)):
        raise InputError(f"{where} is empty. Fill it in.")
    return text


def _optional_name(entries: dict[str, Any], key: str, prefix: str = "") -> str | None:
    return None if entries.get(key) in (None, "") else _name(entries[key], prefix + key)


def _values(value: object, where: str) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(_value(item, f"Each entry of {where}") for item in items)


def _cuts(value: object, where: str) -> tuple[float, ...]:
    cuts = tuple(value) if isinstance(value, list | tuple) else (value,)
    numbers = all(is_number(cut) and math.isfinite(cut) for cut in cuts)
    if not numbers or any(low >= high for low, high in pairwise(cuts)):
        raise InputError(f"{where} must be rising numbers, such as [50, 65], not {quoted(cuts)}.")
    return cuts
