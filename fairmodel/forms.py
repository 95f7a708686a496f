"""The questions asked before training, evaluating and scoring."""

from typing import Any

from django import forms
from django.db.models import Q

from accounts.models import User
from cohorts.models import Cohort
from cohorts.notions import MEANINGS, NAMES, NOTIONS
from fairmodel.learning.settings import MAX_EPOCHS, MAX_SEED, TrainingSettings
from preferences.models import ESTIMATORS, Fit

DEFAULTS = TrainingSettings()
FITS_OFFERED = 100


class PercentField(forms.FloatField):
    """Typed as a percentage, cleaned to a share."""

    def clean(self, value: Any) -> float | None:
        percentage = super().clean(value)
        return None if percentage is None else round(percentage / 100, 10)


class TrainingForm(forms.Form):
    """A baseline's choices, which every other kind of training has too."""

    up_front: tuple[str, ...] = ("blind",)

    blind = forms.TypedChoiceField(
        widget=forms.RadioSelect,
        coerce=lambda answer: answer == "blind",
        initial="aware",
        choices=(
            ("aware", "Yes. Two people who differ only in these may get different scores."),
            ("blind", "No. It never sees them, and they serve only to check and improve fairness."),
        ),
    )
    split = forms.ChoiceField(
        label="Which rows are held back to test it?",
        widget=forms.RadioSelect,
        required=False,
        initial=DEFAULTS.split,
        choices=(
            ("random", "A random fifth, keeping each case's rows together"),
            ("column", "Whole values of a column, such as candidates or centres"),
            ("date", "The latest rows, by a date column"),
        ),
    )
    split_column = forms.ChoiceField(label="That column", required=False)
    selection_rate = PercentField(
        label="Percentage of rows that get a yes",
        help_text="Leave it empty to say yes as often as the data does.",
        required=False,
        min_value=0.001,
        max_value=99.999,
    )
    attributes = forms.MultipleChoiceField(
        label="Attributes to be fair on", widget=forms.CheckboxSelectMultiple, required=False
    )
    preset = forms.ChoiceField(
        label="Network",
        required=False,
        choices=(("default", "Default"), ("published", "As published in the FERI paper (slow)")),
    )
    epochs = forms.IntegerField(
        label="Most passes over the rows",
        help_text="Leave it empty to stop when the predictor no longer improves.",
        required=False,
        min_value=1,
        max_value=MAX_EPOCHS,
    )
    seed = forms.IntegerField(
        help_text="The same seed holds back the same rows and gives the same predictor.",
        required=False,
        initial=DEFAULTS.seed,
        min_value=0,
        max_value=MAX_SEED,
    )

    def __init__(self, *args: Any, cohort: Cohort, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cohort = cohort
        columns = ", ".join(dict.fromkeys(a.column for a in cohort.schema.attributes.values()))
        self.fields["blind"].label = f"May the predictor use the sensitive columns ({columns})?"
        self.offer("split_column", [("", "None"), *((name, name) for name in cohort.columns)])
        self.offer("attributes", [(name, name) for name in cohort.groups])
        self.fields["attributes"].initial = list(cohort.groups)

    def offer(self, name: str, choices: list[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.up_front if name in self.fields]

    def more_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.up_front]

    def more_have_errors(self) -> bool:
        return bool(self.errors.keys() - set(self.up_front))

    def clean_attributes(self) -> list[str]:
        chosen = self.cleaned_data["attributes"]
        return [] if set(chosen) == set(self.cohort.groups) else chosen  # empty means all

    def options(self) -> dict[str, Any]:
        """Keyword arguments for the domain. What was left empty keeps its default."""
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}


class FitChoice(TrainingForm):
    """Adds the choice of a fit, with those from the cohort's own studies first."""

    fit = forms.ChoiceField(label="Weights")
    estimator = forms.ChoiceField(choices=ESTIMATORS, initial="mixed")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fits = Fit.objects.visible_to(user).finished().defer("weights_json", "analysis_json")
        own = Q(pk__in=Fit.objects.filter(studies__cohort=self.cohort))
        asked_for = Q(pk=self.initial.get("fit"))
        groups = {
            "Chosen": list(fits.filter(asked_for)),
            "From this cohort's studies": list(fits.filter(own & ~asked_for)[:FITS_OFFERED]),
            "From other cohorts' studies": list(fits.filter(~own & ~asked_for)[:FITS_OFFERED]),
        }
        self.fits = {str(fit.pk): fit for group in groups.values() for fit in group}
        self.fit_choices: list[Any] = [
            (title, [(str(fit.pk), _describe(fit)) for fit in group])
            for title, group in groups.items()
            if group
        ]
        self.offer("fit", self.fit_choices)
        if not any(fit.shares for fit in self.fits.values()):
            self.offer("estimator", [choice for choice in ESTIMATORS if choice[0] != "reweighted"])

    def clean_fit(self) -> Fit | None:
        return self.fits.get(self.cleaned_data["fit"])


class BudgetChoice(TrainingForm):
    budget = PercentField(
        label="Percentage of the baseline's true positives that it must still find",
        help_text=(
            "What fairness may cost. At 97 it may miss 3 in every 100 of the true positives "
            "that a predictor trained for accuracy alone finds. 0 lifts the limit."
        ),
        required=False,
        initial=round(100 * DEFAULTS.budget),
        min_value=0,
        max_value=100,
    )

    def clean_budget(self) -> float | None:
        budget = self.cleaned_data["budget"]
        if budget and budget <= 0.01:  # most likely a share, which would all but lift the limit
            raise forms.ValidationError("Give a percentage, such as 97, or 0 to lift the limit.")
        return budget


class RetrainForm(FitChoice, BudgetChoice):
    up_front = ("fit", "estimator", "blind", "budget")

    use_importance = forms.BooleanField(
        label="Count each attribute by how much it mattered to the raters",
        help_text="Otherwise all attributes count equally.",
        required=False,
    )
    method = forms.ChoiceField(
        required=False,
        choices=(
            ("social", "FERI, steered by the weights"),
            ("feri", "FERI alone; the weights only measure the result"),
        ),
    )


class TypedWeightsForm(BudgetChoice):
    up_front = ("blind", "budget")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cells: dict[str, tuple[str, str]] = {}
        for number, attribute in enumerate(self.cohort.groups):
            for notion in NOTIONS:
                name, label = f"weight-{number}-{notion}", f"{attribute}: {NAMES[notion]}"
                self.cells[name] = attribute, notion
                self.fields[name] = forms.FloatField(
                    required=False,
                    min_value=0,
                    max_value=1e6,
                    widget=forms.NumberInput({"aria-label": label}),
                )

    def more_fields(self) -> list[forms.BoundField]:
        return [field for field in super().more_fields() if field.name not in self.cells]

    def weight_rows(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        return [
            (NAMES[code], MEANINGS[code], [self[n] for n, c in self.cells.items() if c[1] == code])
            for code in NOTIONS
        ]

    def options(self) -> dict[str, Any]:
        options, weights = super().options(), dict[str, dict[str, float]]()
        for name, (attribute, notion) in self.cells.items():
            if weight := options.pop(name, None):
                weights.setdefault(attribute, {})[notion] = weight
        return options | {"weights": weights}


class EvaluationForm(FitChoice, BudgetChoice):
    up_front = ("fit", "estimator", "blind", "per_attribute", "search")

    per_attribute = forms.BooleanField(
        label="Train a separate model for each attribute, as the paper does",
        help_text="Otherwise one model serves them all, which is quicker.",
        required=False,
        initial=True,
    )
    search = forms.BooleanField(
        label="Search for FERI's best rate and gamma in each fold",
        help_text="This takes several times as long.",
        required=False,
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        self.fields["fit"].required = False
        self.offer("fit", [("", "Those of the paper's two measures"), *self.fit_choices])
        unused = ["split", "split_column"]
        if not (user.is_admin and self.fits):
            unused += ["fit", "estimator"]
        for name in unused:
            del self.fields[name]


class CohortForm(forms.Form):
    cohort = forms.ModelChoiceField(queryset=Cohort.objects.none(), empty_label=None)

    def __init__(
        self, *args: Any, user: User, besides: Cohort | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        cohorts = Cohort.objects.visible_to(user).filter(purged_at=None).only("name")
        self.cohorts = cohorts.exclude(pk=besides.pk) if besides else cohorts
        field = self.fields["cohort"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = self.cohorts


class PredictionForm(forms.Form):
    table = forms.FileField(
        label="Table of new rows",
        help_text="Any kind of table that a cohort can be made from. It needs no outcome column.",
        max_length=255,
    )
    keep = forms.CharField(
        label="Columns to copy into the result",
        help_text="Identifiers, say, with commas between their names. Optional.",
        required=False,
    )

    def clean_keep(self) -> list[str]:
        return [name.strip() for name in self.cleaned_data["keep"].split(",") if name.strip()]


def _describe(fit: Fit) -> str:
    return f"{fit}, {fit.created_at:%d %b %Y}{' (simulated data)' if fit.simulated else ''}"
