"""Social weights as training and audits use them, and the unfairness that they define."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from cohorts.documents import check_format, is_number
from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from cohorts.reading.encoding import read_document
from cohorts.values import name_key, quoted

FORMAT = 1
STATUSES = ("ok", "no-signal", "too-few")


@dataclass(frozen=True, eq=False)
class Weights:
    """`usable` maps an attribute to six weights that sum to 1, an unmeasured notion's being 0.

    `left_out` maps the other attributes to their status. `groups` holds the groups that were
    rated, and `importance` each attribute's share of the overall rating, where recorded.
    """

    usable: dict[str, np.ndarray]
    left_out: dict[str, str] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    importance: dict[str, float] | None = None
    document: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, document: object, source: str = "weights") -> "Weights":
        """Check and read a parsed weights file; `source` names it in messages."""
        try:
            return cls._parse(document)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def for_attributes(self, names: Iterable[str]) -> "Weights":
        """These weights under a schema's spelling of its attributes.

        Attributes that the schema lacks move to `left_out`, as "not-in-schema".
        """
        spelling = {name_key(name): name for name in names}
        rated = [*self.usable, *self.left_out]
        if not any(name_key(name) in spelling for name in rated):
            raise InputError(
                f"The weights are for {quoted(rated)}, but the schema's attributes are "
                f"{quoted(spelling.values())}. Give them the same names."
            )

        def respell(entries: dict[str, Any]) -> dict[str, Any]:
            return {spelling[k]: v for n, v in entries.items() if (k := name_key(n)) in spelling}

        unknown = {name: "not-in-schema" for name in rated if name_key(name) not in spelling}
        return replace(
            self,
            usable=respell(self.usable),
            left_out=respell(self.left_out) | unknown,
            groups=respell(self.groups),
            importance=self.importance and respell(self.importance),
        )

    @classmethod
    def _parse(cls, document: object) -> "Weights":
        if isinstance(document, Mapping):
            check_format(document, FORMAT)
        attributes = document.get("attributes") if isinstance(document, Mapping) else None
        if not (isinstance(document, Mapping) and isinstance(attributes, Mapping) and attributes):
            raise InputError(
                'It has no "attributes". Write it as '
                '{"attributes": {"age": {"weights": {"SP": 0.6, "PE": 0.4}}}}.'
            )
        if len({name_key(name) for name in attributes}) < len(attributes):
            raise InputError(f"Two of {quoted(attributes)} share a name. Keep one.")
        usable, left_out, groups = {}, {}, {}
        for name, entry in attributes.items():
            if not isinstance(entry, Mapping):
                raise InputError(f'attributes.{name} must be like {{"weights": {{"SP": 1}}}}.')
            status = entry.get("status") or "ok"
            if status not in STATUSES:
                raise InputError(
                    f'attributes.{name}.status is "{status}". Use one of {quoted(STATUSES)}.'
                )
            if status == "ok":
                usable[name] = _vector(entry.get("weights"), f"attributes.{name}.weights")
            else:
                left_out[name] = status
            if isinstance(entry.get("groups"), list | Mapping):
                groups[name] = [str(group) for group in entry["groups"]]
        importance = document.get("importance")
        shares = None if importance is None else _shares(importance, "importance")
        return cls(usable, left_out, groups, shares or None, document)


def load_weights(file: str | Path | IO[bytes], name: str | None = None) -> Weights:
    """Read a weights file from a path or an open file."""
    text, name = read_document(file, name)
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    return Weights.from_dict(document, name)


def social_unfairness(
    gaps_by_attribute: Mapping[str, ArrayLike],
    weights: Weights | Mapping[str, np.ndarray],
    importance: Mapping[str, float] | None = None,
) -> Any:
    """U: the mean, over attributes that have weights, of the weighted sum of absolute gaps.

    Gaps of shape (..., 6) give U of shape (...). An undefined gap adds nothing, and U is NaN
    when no attribute has weights. With `importance` the mean is a weighted one.
    """
    vectors = weights.usable if isinstance(weights, Weights) else weights
    names = [name for name in gaps_by_attribute if name in vectors]
    if not names:
        return float("nan")
    sums = [np.nan_to_num(np.abs(gaps_by_attribute[name])) @ vectors[name] for name in names]
    shares = [(importance or {}).get(name, 0.0) for name in names]
    mean = np.average(sums, axis=0, weights=shares if any(shares) else None)
    return mean if np.ndim(mean) else float(mean)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f'"{key}" is given twice')
        entries[key] = value
    return entries


def _shares(entries: object, where: str) -> dict[str, float]:
    """The entries that are not null, each checked to be a number of 0 or more."""
    if not isinstance(entries, Mapping):
        raise InputError(f"{where} must map names to numbers.")
    for key, value in entries.items():
        if value is not None and not (is_number(value) and value >= 0):
            raise InputError(f"{where}.{key} must be a number of 0 or more, not {value!r:.40}.")
    return {key: float(value) for key, value in entries.items() if value is not None}


def _vector(entries: object, where: str) -> np.ndarray:
    if entries is None:
        raise InputError(f'{where} is missing. Add it, as in {{"SP": 0.6, "PE": 0.4}}.')
    vector = np.zeros(len(NOTIONS))
    for key, value in _shares(entries, where).items():
        if (code := key.strip().upper()) not in NOTIONS:
            raise InputError(f'{where} has "{key}", which is no notion. Use {", ".join(NOTIONS)}.')
        vector[NOTIONS.index(code)] += value
    if not vector.any():
        raise InputError(f"{where} are all zero. Give at least one notion a weight.")
    return vector / vector.sum()
