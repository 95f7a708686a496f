"""Which texts a study has, and what they say by default.

Besides the fixed keys of generic.toml, a study's own parts each have keys:

    consent.<channel>                      scale.<points>.<point>
    attribute.<name>, question.<name>      group.<attribute>.<group>
    label.<column>, help.<column>          value.<column>.<value>
    ask.<question>                         option.<question>.<answer>
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources
from string import digits
from typing import Any

from survey.models import Study

FULL_SCALE = ("completely", "moderately", "slightly")
SHADES = {2: ("",), 4: ("completely", "slightly"), 6: FULL_SCALE}
# Between the words of MaritalStatus, but not inside eGFR or HbA1c.
RUN_TOGETHER = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
# These seed a study's own keys, which are edited in their place.
PATTERNS = ("consent_open", "consent_prolific", "consent_clinic", "question_attribute")


@dataclass(frozen=True)
class TextField:
    """One editable text. Long ones are Markdown; only optional ones may be blank."""

    key: str
    section: str
    default: str
    long: bool = False
    optional: bool = False


@cache
def read_preset(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


@cache
def generic_texts() -> dict[str, str]:
    return {key: text for part in read_preset("generic").values() for key, text in part.items()}


def readable(name: str) -> str:
    """A column's or group's name as a label: `blood_group` gives `Blood group`."""
    return capitalised(name.replace("_", " "))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def value_label(value: str) -> str:
    """`female` gives `Female` and `NotWorking` gives `Not Working`; `eGFR` stays as it is."""
    return capitalised(value) if value.islower() else RUN_TOGETHER.sub(" ", value)


def scale_labels(points: int) -> list[str]:
    """Every point has words up to seven; longer scales name their ends and middle."""
    ends: list[str | None] = ["completely"]
    shades = SHADES.get(points - points % 2) or ends + [None] * (points // 2 - 1)
    unfair, fair = (
        [readable(f"{shade} {word}".strip()) if shade is not None else "" for shade in shades]
        for word in ("unfair", "fair")
    )
    labels = [*unfair, *["Neither fair nor unfair"] * (points % 2), *reversed(fair)]
    return [label or str(point) for point, label in enumerate(labels, 1)]


def catalogue(study: Study, *, values: bool = True) -> list[TextField]:
    """Every text that participants can meet, section by section. `values` reads all tuples."""
    fields = [
        TextField(key, section, text, long="\n" in text)
        for section, texts in read_preset("generic").items()
        for key, text in texts.items()
        if key not in PATTERNS and "." not in key
    ]
    fields += _own_fields(study)
    if values:
        fields += _value_fields(study)
    sections = list(dict.fromkeys(field.section for field in fields))
    return sorted(fields, key=lambda field: sections.index(field.section))


def _own_fields(study: Study) -> Iterator[TextField]:
    generic = generic_texts()
    for slug, kind in study.channels.values_list("slug", "kind"):
        default = generic.get(f"consent_{kind}", generic["consent_open"])
        yield TextField(f"consent.{slug}", "Consent", default, long=True)
    for point, label in enumerate(scale_labels(study.scale), 1):
        yield TextField(f"scale.{study.scale}.{point}", "Questions and scale", label)
    for attribute in study.attributes:
        name = attribute["name"]
        yield TextField(f"attribute.{name}", "Questions and scale", name.replace("_", " "))
        # Left blank, it follows the wording that all attributes share.
        yield TextField(f"question.{name}", "Questions and scale", "", optional=True)
        for group in attribute["groups"]:
            yield TextField(f"group.{name}.{group}", "Questions and scale", readable(group))
    yield TextField("question_attribute", "Questions and scale", generic["question_attribute"])
    for column in (*study.case_columns, *study.person_columns):
        yield TextField(f"label.{column}", "Columns", _column_label(study, column))
        yield TextField(f"help.{column}", "Columns", "", optional=True)
    for question in study.demographics:
        names = {f"ask.{question['name']}": question["name"]}
        names |= {f"option.{question['name']}.{option}": option for option in question["options"]}
        for key, name in names.items():
            yield TextField(key, "About you", generic.get(key, readable(name)))


def _column_label(study: Study, column: str) -> str:
    """An attribute's numbered column, such as Race1, goes by the name that the question uses."""
    stem = column.rstrip(digits)
    is_attribute = any(stem.lower() == attribute["name"].lower() for attribute in study.attributes)
    return readable(RUN_TOGETHER.sub(" ", stem if is_attribute else column))


def _value_fields(study: Study) -> list[TextField]:
    """A text for each category that the tuples show, so that codes can be named and translated."""
    shown: set[tuple[str, str]] = set()
    for display in study.tuples.exclude(display={}).values_list("display", flat=True):
        for values in (display["case"], *(person["values"] for person in display["people"])):
            shown.update(
                (column, values[column]) for column in display["categories"] if column in values
            )
    return [
        TextField(f"value.{column}.{value}", "Values", value_label(value))
        for column, value in sorted(pair for pair in shown if pair[1] is not None)
    ]
