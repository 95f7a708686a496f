"""Choosing the label's positive value and each attribute's groups."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from cohorts.forms.columns import usual_attribute
from cohorts.groups import assign_groups
from cohorts.models import Draft
from cohorts.schema import DEFAULT_THRESHOLD, MAX_ATTRIBUTE_NAME, Attribute, Schema
from cohorts.values import as_text, canonical_value, name_key

MAX_LISTED_NUMBERS = 12
USUAL_AGE_CUT = 50
OPTN_ETHCAT = {
    "1": "White",
    "2": "Black",
    "4": "Hispanic",
    "5": "Asian",
    "6": "American Indian",
    "7": "Pacific Islander",
    "9": "Multiracial",
    "998": "",  # unknown, so in no group
}
_EMPTY = "empty"
_YES = ("1", "y", "yes", "true")


class GroupsForm(forms.Form):
    """A column's values are posted by their position in its preview."""

    def __init__(self, draft: Draft, data: QueryDict | None) -> None:
        super().__init__(data)
        self.choices, self.previous = draft.choices, draft.schema
        columns = {column["name"]: column for column in draft.preview["columns"]}
        self.label = columns[self.choices["label"]]
        self.attributes = [self._recorded(columns[name]) for name in self.choices["attributes"]]
        self._add_label_fields()
        for at, column in enumerate(self.attributes):
            self._add_attribute_fields(f"a{at}_", column)

    def label_fields(self) -> list[forms.BoundField]:
        return [
            self[name] for name in ("positive", "leave_out", "threshold") if name in self.fields
        ]

    def sections(self) -> list[dict[str, Any]]:
        sections = []
        for at, column in enumerate(self.attributes):
            own = {n.partition("_")[2]: self[n] for n in self.fields if n.startswith(f"a{at}_")}
            groups = [field for name, field in own.items() if name.startswith("group")]
            sections.append(own | {"column": column, "groups": groups})
        return sections

    def schema(self) -> Schema:
        data, values = self.cleaned_data, [value for value, _ in self.label["values"]]
        left_out = ["" if at == _EMPTY else values[int(at)] for at in data.get("leave_out", ())]
        return Schema.from_dict(
            self.choices
            | {
                "positive": values[int(data["positive"])],
                "leave_out": left_out,
                "threshold": data.get("threshold", DEFAULT_THRESHOLD),
                "attributes": {
                    data[f"a{at}_name"]: self._attribute(f"a{at}_", column)
                    for at, column in enumerate(self.attributes)
                },
            },
            "Your choices",
        )

    def clean(self) -> None:
        if "leave_out" in self.cleaned_data:
            self._check_two_remain()
        seen = set()
        for at in range(len(self.attributes)):
            if name := self.cleaned_data.get(f"a{at}_name"):
                if name_key(name) in seen:
                    self.add_error(f"a{at}_name", "Another attribute has this name.")
                seen.add(name_key(name))

    def _check_two_remain(self) -> None:
        left_out = self.cleaned_data["leave_out"]
        kept = [at for at in range(len(self.label["values"])) if str(at) not in left_out]
        if self.cleaned_data.get("positive") in left_out:
            self.add_error("leave_out", "Untick the value that means yes.")
        elif self.label["empty"] and _EMPTY not in left_out:
            self.add_error("leave_out", "Tick “empty”: a row with no label cannot be used.")
        elif len(kept) != 2:
            self.add_error("leave_out", f"Tick all but two values. This would keep {len(kept)}.")

    def _recorded(self, column: dict[str, Any]) -> dict[str, Any]:
        """The column's preview without the values that were declared missing."""
        missing = {canonical_value(value) for value in self.choices["missing"]}
        values = [pair for pair in column["values"] if canonical_value(pair[0]) not in missing]
        return column | {"values": values, "more": column["distinct"] > len(column["values"])}

    def _add_label_fields(self) -> None:
        options = [(str(at), _counted(*pair)) for at, pair in enumerate(self.label["values"])]
        keys = {
            canonical_value(value): str(at) for at, (value, _) in enumerate(self.label["values"])
        }
        before = self.previous
        if before and name_key(before.label) != name_key(self.label["name"]):
            before = None
        likely = [canonical_value(before.positive)] if before else _YES
        self.fields["positive"] = forms.ChoiceField(
            label="The value that means yes",
            choices=options,
            widget=forms.RadioSelect,
            initial=next((keys[key] for key in likely if key in keys), None),
        )
        if self.label["empty"]:
            options, keys[""] = [*options, (_EMPTY, _counted("empty", self.label["empty"]))], _EMPTY
        if len(options) > 2:
            left_out = {canonical_value(value) for value in before.leave_out} if before else {""}
            self.fields["leave_out"] = forms.MultipleChoiceField(
                label="Values whose rows to leave out",
                help_text="Two values must remain: one for yes and one for no.",
                choices=options,
                required=False,
                widget=forms.CheckboxSelectMultiple,
                initial=[at for key, at in keys.items() if key in left_out],
            )
        if self.choices["score"]:
            self.fields["threshold"] = forms.FloatField(
                min_value=0,
                max_value=1,
                initial=self.previous.threshold if self.previous else DEFAULT_THRESHOLD,
                widget=forms.NumberInput({"step": "any"}),
                help_text="The predictor says yes when its score is at least this.",
            )

    def _add_attribute_fields(self, prefix: str, column: dict[str, Any]) -> None:
        earlier = self.previous.attributes.items() if self.previous else ()
        name, before = next(
            ((n, a) for n, a in earlier if name_key(a.column) == name_key(column["name"])),
            (usual_attribute(column["name"]) or column["name"], Attribute(column["name"])),
        )
        self.fields[prefix + "name"] = forms.CharField(
            label="Name",
            initial=name,
            max_length=MAX_ATTRIBUTE_NAME,
            help_text="As participants and reports will call it.",
        )
        kind = self.choices["types"].get(column["name"], column["kind"])
        if kind == "number" and (before.cuts or column["distinct"] > MAX_LISTED_NUMBERS):
            options, reference = self._add_cuts(prefix, column, before)
        else:
            options, reference = self._add_values(prefix, column, before)
        self.fields[prefix + "reference"] = forms.ChoiceField(
            label="Reference group",
            choices=options,
            initial=reference,
            help_text="With two groups, a gap is this group's rate minus the other's.",
        )

    def _add_cuts(
        self, prefix: str, column: dict[str, Any], before: Attribute
    ) -> tuple[list[tuple[str, str]], str]:
        low, median, high = column["spread"] or (0, USUAL_AGE_CUT, 100)
        is_age = usual_attribute(column["name"]) == "age" and low < USUAL_AGE_CUT < high
        cuts = before.cuts or [USUAL_AGE_CUT if is_age else float(f"{median:.2g}")]
        self.fields[prefix + "cuts"] = CutsField(
            label="Where to cut it into groups",
            initial="; ".join(map(as_text, cuts)),
            help_text="50 makes “under 50” and “50 and over”. For more groups, write 35; 50; 65.",
        )
        highest = before.cuts and before.reference == before.declared_groups[-1]
        return [("0", "The lowest"), ("-1", "The highest")], "-1" if highest else "0"

    def _add_values(
        self, prefix: str, column: dict[str, Any], before: Attribute
    ) -> tuple[list[tuple[str, str]], str]:
        values = groups = [value for value, _ in column["values"]]
        if name_key(column["name"]) == "ethcat" and not before.groups:
            groups = [OPTN_ETHCAT.get(value, value) for value in values]
        elif before.groups:
            declared = before.declared_groups
            groups = [[*declared, ""][code] for code in assign_groups(values, before, declared)]
        for at, (pair, group) in enumerate(zip(column["values"], groups, strict=True)):
            self.fields[f"{prefix}group{at}"] = forms.CharField(
                label=_counted(*pair), initial=group, required=False
            )
        if column["more"]:
            self.fields[prefix + "group_rest"] = forms.CharField(
                label="Empty boxes, and all rarer values", initial=before.rest or "Other"
            )
        keys = [canonical_value(group) for group in groups]
        wanted = canonical_value(before.reference or next(iter(before.groups), ""))
        options = [(str(at), f"The group of {value}") for at, value in enumerate(values)]
        wanted = wanted if wanted and wanted in keys else next(filter(None, keys), "")
        return options, str(keys.index(wanted) if keys else 0)

    def _attribute(self, prefix: str, column: dict[str, Any]) -> dict[str, Any]:
        data = self.cleaned_data
        entry, reference = {"column": column["name"]}, int(data[prefix + "reference"])
        if cuts := data.get(prefix + "cuts"):
            names = Attribute(column["name"], cuts=cuts).declared_groups
            return entry | {"cuts": cuts, "reference": names[reference]}
        values = [value for value, _ in column["values"]]
        names = [data[f"{prefix}group{at}"] for at in range(len(values))]
        entry["reference"] = names[reference]
        if names == values and not column["more"]:
            return entry
        spellings: dict[str, str] = {}
        groups: dict[str, list[str]] = {}
        for value, name in zip(values, names, strict=True):
            if name:
                spelling = spellings.setdefault(canonical_value(name), name)
                groups.setdefault(spelling, []).append(value)
        return entry | {"groups": groups, "rest": data.get(prefix + "group_rest")}


class CutsField(forms.CharField):
    def clean(self, value: Any) -> tuple[float, ...]:
        text = super().clean(value)
        parts = re.split(r"\s*;\s*|,\s+|\s+", text.strip("; "))
        if not all(re.fullmatch(r"-?\d{1,15}(\.\d+)?", part) for part in parts):
            raise forms.ValidationError(
                "Write numbers with a decimal point, and semicolons between them: 18.5; 25."
            )
        return tuple(sorted({float(part) if "." in part else int(part) for part in parts}))


def _counted(value: str, rows: int) -> str:
    return f"{value} ({rows:,} row{'s' * (rows != 1)})"
