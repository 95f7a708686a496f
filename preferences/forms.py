from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import QuerySet

from preferences.domain import LARGEST_SEED
from preferences.planning import NARROWEST, WIDEST
from survey.models import Study


class FitForm(forms.Form):
    others = forms.ModelMultipleChoiceField(
        Study.objects.none(),
        label="Pool with these studies",
        help_text="The fit covers the attributes that all the chosen studies share.",
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    seed = forms.IntegerField(
        initial=0,
        min_value=0,
        max_value=LARGEST_SEED,
        required=False,
        help_text="The same ratings and seed always give the same numbers.",
    )

    def __init__(self, *args: Any, others: QuerySet[Study], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["others"].queryset = others  # type: ignore[attr-defined]
        if not self.is_bound and not others.exists():
            del self.fields["others"]


class SharesForm(forms.Form):
    """A percentage for each group. `sizes` holds how many people each has."""

    def __init__(self, *args: Any, sizes: Mapping[str, int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.groups = {f"share{number}": group for number, group in enumerate(sizes)}
        for name, group in self.groups.items():
            self.fields[name] = forms.FloatField(
                label=f"{group} (%)",
                help_text=f"{sizes[group]:,} people",
                initial=f"{100 / len(sizes):.3g}",
                min_value=0,
                max_value=100,
            )

    @property
    def shares(self) -> dict[str, float]:
        return {group: self.cleaned_data[name] for name, group in self.groups.items()}


class PlanForm(forms.Form):
    width = forms.FloatField(
        label="Width wanted of the intervals, in percentage points",
        help_text="With 20, a weight of 40% is known to lie between about 30% and 50%.",
        min_value=round(100 * NARROWEST),
        max_value=round(100 * WIDEST),
    )
    per_participant = forms.IntegerField(label="Tuples that each participant rates", min_value=1)
