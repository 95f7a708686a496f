"""Choosing what each column is for."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from cohorts.models import Draft
from cohorts.reading.columns import find_column
from cohorts.schema import Schema

MAX_LABEL_VALUES = 12
USES = [
    ("input", "Input"),
    ("attribute", "Sensitive attribute"),
    ("attribute only", "Attribute, not an input"),
    ("ignore", "Leave out"),
]
TYPES = [("number", "Number"), ("category", "Category")]
_USUAL_ATTRIBUTES = {
    "age": r"((can|rec|init|patient|candidate|recipient)\W?_?)?age(r|_?years|_?group)?",
    "gender": r"((can|rec|patient|candidate|recipient)\W?_?)?(gender|sexe?r?)",
    "race": r"((can|rec|patient|candidate|recipient)\W?_?)?(race\d?|ethcat)",
    "ethnicity": r"ethnicity|ethnic\W?_?group",
}


def usual_attribute(column: str) -> str | None:
    """The attribute that a column of this name most likely holds."""
    matches = (n for n, pattern in _USUAL_ATTRIBUTES.items() if re.fullmatch(pattern, column, re.I))
    return next(matches, None)


class ColumnsForm(forms.Form):
    """Its result, `choices`, is a schema that still lacks the positive value and the groups."""

    missing = forms.CharField(
        label="Other values that mean “not recorded” (optional)",
        required=False,
        help_text="Such as 999; Unknown. Separate them with semicolons. They count as empty in "
        "every column but the label.",
    )

    def __init__(self, draft: Draft, data: QueryDict | None) -> None:
        super().__init__(data)
        self.columns: list[dict[str, Any]] = draft.preview["columns"]
        self._add_roles()
        for at, column in enumerate(self.columns):
            for part, options, title in (("use", USES, "Use"), ("type", TYPES, "Type")):
                widget = forms.Select({"aria-label": f"{title} of {column['name']}"})
                self.fields[f"{part}_{at}"] = forms.ChoiceField(choices=options, widget=widget)
        self.initial = self._initial(draft.choices or self._choices_of(draft.schema))

    def rows(self) -> list[dict[str, Any]]:
        return [
            column | {"use": self[f"use_{at}"], "type": self[f"type_{at}"]}
            for at, column in enumerate(self.columns)
        ]

    def clean(self) -> None:
        if self.errors:
            return
        choices = self.choices()
        roles = [choices[role] for role in ("label", "case", "score") if choices[role]]
        if len(set(roles)) < len(roles):
            raise forms.ValidationError("The label, the case and the score need different columns.")
        if not choices["attributes"]:
            raise forms.ValidationError(
                "Mark at least one column, such as age or gender, as a sensitive attribute."
            )

    def choices(self) -> dict[str, Any]:
        data = self.cleaned_data
        roles = {role: data[role] or None for role in ("label", "case", "score")}
        free = [(at, c) for at, c in enumerate(self.columns) if c["name"] not in roles.values()]
        return roles | {
            "attributes": [c["name"] for at, c in free if "attribute" in data[f"use_{at}"]],
            "ignore": [
                c["name"] for at, c in free if data[f"use_{at}"] in ("ignore", "attribute only")
            ],
            "types": {
                c["name"]: data[f"type_{at}"]
                for at, c in enumerate(self.columns)
                if data[f"type_{at}"] != _likely_type(c) or (c["stray"] and _in_use(data, at))
            },
            "missing": [value.strip() for value in data["missing"].split(";") if value.strip()],
        }

    def _add_roles(self) -> None:
        def field(blank: str, columns: list[dict[str, Any]], **options: Any) -> forms.ChoiceField:
            names = [(column["name"], column["name"]) for column in columns]
            return forms.ChoiceField(choices=[("", blank), *names], **options)

        spreads = [(column, column["spread"]) for column in self.columns if column["spread"]]
        self.fields["label"] = field(
            "Choose a column",
            [column for column in self.columns if 2 <= column["distinct"] <= MAX_LABEL_VALUES],
            label="Label",
            help_text="The yes-or-no outcome to predict, such as whether an offer was accepted. "
            f"Columns with 2 to {MAX_LABEL_VALUES} values are listed.",
        )
        self.fields["case"] = field(
            "None",
            self.columns,
            label="Case (optional)",
            required=False,
            help_text="Rows that belong together, such as one donor's offers. They are shown to "
            "participants together, and never split between training and testing.",
        )
        self.fields["score"] = field(
            "None",
            [column for column, (low, _, high) in spreads if low >= 0 and high <= 1],
            label="Score (optional)",
            required=False,
            help_text="An existing predictor's probability of yes, from 0 to 1. Without one, you "
            "train a baseline afterwards.",
        )

    def _choices_of(self, schema: Schema | None) -> dict[str, Any]:
        """An uploaded schema's choices, or else first guesses."""
        names = [column["name"] for column in self.columns]
        if schema is None:
            usual = {usual_attribute(name): name for name in reversed(names)}
            coded = [usual[kind] for kind in ("race", "ethnicity") if kind in usual]
            return {
                "attributes": [name for kind, name in usual.items() if kind],
                "types": dict.fromkeys(coded, "category"),
                "ignore": [c["name"] for c in self.columns if c["identifier"] or not c["distinct"]],
            }

        def found(name: str | None) -> str | None:
            return name and find_column(name, names)

        return {
            **{role: found(getattr(schema, role)) for role in ("label", "case", "score")},
            "attributes": [found(attribute.column) for attribute in schema.attributes.values()],
            "ignore": [found(name) for name in schema.ignore],
            "types": {found(name): kind for name, kind in schema.types.items()},
            "missing": schema.missing,
        }

    def _initial(self, choices: dict[str, Any]) -> dict[str, Any]:
        initial = {role: choices.get(role) for role in ("label", "case", "score")}
        initial["missing"] = "; ".join(choices.get("missing", ()))
        for at, column in enumerate(self.columns):
            name = column["name"]
            uses = ("attribute", "attribute only") if name in choices["attributes"] else None
            initial[f"use_{at}"] = (uses or ("input", "ignore"))[name in choices["ignore"]]
            initial[f"type_{at}"] = choices.get("types", {}).get(name, _likely_type(column))
        return initial


def _likely_type(column: dict[str, Any]) -> str:
    return "number" if column["stray"] else column["kind"]


def _in_use(data: dict[str, Any], at: int) -> bool:
    return data[f"use_{at}"] != "ignore"
