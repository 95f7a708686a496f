"""The ways to start a cohort."""

from typing import Any

from django import forms

from cohorts.errors import InputError
from cohorts.models import NAME_LENGTH
from cohorts.schema import Schema, load_schema

MAX_SEED = 10**9


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    widget = SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    table = SeveralFilesField(
        allow_empty_file=True,  # the reader's message names the file
        max_length=255,
        help_text="CSV, TSV, gzipped CSV, Excel, Parquet, Stata, SPSS or SAS. Choose several files "
        "to join them, and an OPTN .DAT file together with its .htm file.",
    )
    schema = forms.FileField(
        label="Schema (optional)",
        required=False,
        allow_empty_file=True,
        help_text="A TOML file that names the label and the attributes. Without one, you pick "
        "them on the next pages.",
    )
    name = forms.CharField(
        label="Name (optional)",
        required=False,
        max_length=NAME_LENGTH,
        help_text="By default, the file's name.",
    )

    def clean_schema(self) -> Schema | None:
        upload = self.cleaned_data["schema"]
        try:
            return load_schema(upload) if upload is not None else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class SyntheticForm(forms.Form):
    seed = forms.IntegerField(
        initial=0, min_value=0, max_value=MAX_SEED, help_text="The same seed gives the same rows."
    )

    def options(self) -> dict[str, Any]:
        return dict(self.cleaned_data)


class KidneyForm(SyntheticForm):
    prefix = "kidney"
    field_order = ("donors", "acceptance_rate")
    donors = forms.IntegerField(initial=1200, min_value=20, max_value=10**6)
    acceptance_rate = forms.FloatField(
        label="Offers accepted, in percent",
        initial=12,
        min_value=0.2,
        max_value=30,
        widget=forms.NumberInput({"step": "any"}),
        help_text="About 1 in real match runs, which makes for many more rows.",
    )

    def options(self) -> dict[str, Any]:
        return super().options() | {"acceptance_rate": self.cleaned_data["acceptance_rate"] / 100}


class LiverForm(SyntheticForm):
    prefix = "liver"
    field_order = ("rows",)
    rows = forms.IntegerField(label="Transplants", initial=20_000, min_value=1000, max_value=10**7)


class RenameForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)
