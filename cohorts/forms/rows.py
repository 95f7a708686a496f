"""Choosing the keys, filters, sample and columns of uploaded files."""

from collections.abc import Sequence
from typing import Any, get_args

from django import forms
from django.http import QueryDict

from cohorts.forms.new import MAX_SEED
from cohorts.importing.plan import Column, Filter, Join, Plan, Sample, Test, parse_plan
from cohorts.models import Draft, DraftFile
from cohorts.values import name_key

SPARE_FILTERS = 2


class RowsForm(forms.Form):
    """Files and columns are posted by position, as "file:column"."""

    dates = forms.ChoiceField(
        label="A date such as 01/02/2020 has",
        required=False,
        choices=[
            ("", "Tell from the dates"),
            ("month first", "the month first"),
            ("day first", "the day first"),
        ],
    )
    sample_size = forms.IntegerField(
        label="How many to keep", required=False, min_value=1, max_value=10**9
    )
    seed = forms.IntegerField(required=False, min_value=0, max_value=MAX_SEED)

    def __init__(self, draft: Draft, data: QueryDict | None, main: str | None = None) -> None:
        super().__init__(data)
        self.uploads: Sequence[DraftFile] = list(draft.files.all())
        self.names = [file.name for file in self.uploads]
        self.columns = {
            f"{at}:{place}": Column(name, file.name)
            for at, file in enumerate(self.uploads)
            for place, name in enumerate(file.outline["columns"])
        }
        plan = parse_plan(draft.plan)
        self.main_at = self._main_position(plan, main)
        self.filter_count = len(plan.filters) + SPARE_FILTERS
        self._add_fields()
        self.initial = self._guessed_keys() | self._initial(plan)

    @property
    def others(self) -> list[int]:
        return [at for at in range(len(self.uploads)) if at != self.main_at]

    def joins(self) -> list[dict[str, Any]]:
        parts = ("key", "on", "unmatched")
        return [
            {"name": self.names[at], "fields": [self[f"{part}_{at}"] for part in parts]}
            for at in self.others
        ]

    def filters(self) -> list[list[forms.BoundField]]:
        parts = ("filter", "test", "values")
        return [[self[f"{part}_{at}"] for part in parts] for at in range(self.filter_count)]

    def kept_columns(self) -> list[forms.BoundField]:
        return [self[f"keep_{at}"] for at in range(len(self.uploads))]

    def plan(self) -> Plan:
        data, columns = self.cleaned_data, self.columns
        joins = [
            Join(
                self.names[at],
                columns[data[f"key_{at}"]].name,
                columns[data[f"on_{at}"]],
                data[f"unmatched_{at}"],
            )
            for at in self.others
        ]
        # A file that is joined through another comes after it.
        joins.sort(key=lambda join: join.on.file != self.names[self.main_at])
        filters = [
            Filter(columns[chosen], data[f"test_{at}"] or "is", _split(data[f"values_{at}"]))
            for at in range(self.filter_count)
            if (chosen := data[f"filter_{at}"])
        ]
        size = data["sample_size"]
        return Plan(
            main=self.names[self.main_at],
            columns={
                name: tuple(columns[chosen].name for chosen in data[f"keep_{at}"])
                for at, name in enumerate(self.names)
            },
            joins=tuple(joins),
            filters=tuple(filters),
            sample=size and Sample(size, columns.get(data["sample_by"]), data["seed"] or 0),
            dates=data["dates"] or None,
        )

    def _main_position(self, plan: Plan, asked: str | None) -> int:
        if asked and asked in map(str, range(len(self.uploads))):
            return int(asked)
        if plan.main in self.names:
            return self.names.index(str(plan.main))
        # The file with the most rows is likely the one with the most bytes for each column.
        weights = [file.size / len(file.outline["columns"]) for file in self.uploads]
        return weights.index(max(weights))

    def _choices(self, *positions: int) -> list[Any]:
        groups = [
            (name, [(key, c.name) for key, c in self.columns.items() if c.file == name])
            for name in (self.names[at] for at in positions)
        ]
        return groups if len(groups) > 1 else groups[0][1]

    def _add_fields(self) -> None:
        everything = [self.main_at, *self.others]
        anywhere, blank = self._choices(*everything), [("", "Choose a column")]
        fields = self.fields
        fields["sample_by"] = forms.ChoiceField(
            label="Of", required=False, choices=[("", "single rows"), *anywhere]
        )
        for at in self.others:
            elsewhere = self._choices(*(other for other in everything if other != at))
            fields[f"key_{at}"] = forms.ChoiceField(
                label="Its key", choices=blank + self._choices(at)
            )
            fields[f"on_{at}"] = forms.ChoiceField(label="Matches", choices=blank + elsewhere)
            fields[f"unmatched_{at}"] = forms.BooleanField(
                label="Keep rows that have no match", required=False
            )
        for at in range(self.filter_count):
            fields[f"filter_{at}"] = forms.ChoiceField(
                label="Keep rows where", required=False, choices=[("", "No filter"), *anywhere]
            )
            fields[f"test_{at}"] = forms.ChoiceField(
                label="Test", required=False, choices=[(test, test) for test in get_args(Test)]
            )
            fields[f"values_{at}"] = forms.CharField(label="Value", required=False)
        for at, name in enumerate(self.names):
            fields[f"keep_{at}"] = forms.MultipleChoiceField(
                label=name,
                required=False,
                choices=self._choices(at),
                widget=forms.CheckboxSelectMultiple({"class": "many"}),
            )

    def _guessed_keys(self) -> dict[str, Any]:
        """For each other file, its first column that the main file also has."""
        main = {name_key(name): key for key, name in self._choices(self.main_at)}
        guesses: dict[str, Any] = {}
        for at in self.others:
            shared = [(key, name) for key, name in self._choices(at) if name_key(name) in main]
            shared.sort(key=lambda pair: not name_key(pair[1]).endswith(("id", "code")))
            if shared:
                key, name = shared[0]
                guesses |= {f"key_{at}": key, f"on_{at}": main[name_key(name)]}
        return guesses

    def _initial(self, plan: Plan) -> dict[str, Any]:
        keys: dict[Column | None, str] = {column: key for key, column in self.columns.items()}
        initial: dict[str, Any] = {"dates": plan.dates, "seed": 0}
        for join in plan.joins if plan.main == self.names[self.main_at] else ():
            at = self.names.index(join.file)
            initial[f"key_{at}"] = keys.get(Column(join.key, join.file))
            initial |= {f"on_{at}": keys.get(join.on), f"unmatched_{at}": join.keep_unmatched}
        for at, rule in enumerate(plan.filters):
            initial[f"filter_{at}"], initial[f"test_{at}"] = keys.get(rule.column), rule.test
            initial[f"values_{at}"] = "; ".join(rule.values)
        for at, name in enumerate(self.names):
            initial[f"keep_{at}"] = [keys.get(Column(c, name)) for c in plan.columns.get(name, ())]
        if sample := plan.sample:
            initial |= {"sample_size": sample.size, "sample_by": keys.get(sample.by)}
            initial["seed"] = sample.seed
        return initial


def _split(text: str) -> tuple[str, ...]:
    return tuple(value.strip() for value in text.split(";") if value.strip())
