"""Uploading ratings, and confirming how a survey tool's file is to be read."""

from typing import Any

from django import forms

from survey.models import RatingImport
from survey.studies.mapping import BLANK, Target, propose_points
from survey.studies.uploads import questionnaire_of
from survey.texts import wording_of
from survey.texts.catalogue import readable

ABOUT = "about:"


class UploadForm(forms.Form):
    file = forms.FileField(label="File of ratings", help_text="CSV, TSV or Excel.")
    source = forms.CharField(
        required=False,
        max_length=100,
        help_text="Optional. If two files use the same ids for different people, give each a "
        "source, such as its site. Use the same source for a later export of the same survey.",
    )


class MatchColumnsForm(forms.Form):
    def __init__(self, *args: Any, upload: RatingImport, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        study = upload.study
        self.columns = upload.summary["columns"]
        choices = [
            ("", "Leave out"),
            *((f"rating:{name}", f"Rating: {readable(name)}") for name in study.questions),
            *(
                (ABOUT + q["name"], f"About them: {readable(q['name'])}")
                for q in study.demographics
            ),
        ]
        for row, column in enumerate(self.columns):
            number, name = column["target"] or (None, "")
            self.fields[f"holds_{row}"] = forms.ChoiceField(
                choices=choices,
                required=False,
                initial=name and (f"rating:{name}" if number else ABOUT + name),
                widget=forms.Select({"aria-label": f"What {column['name']} holds"}),
            )
            self.fields[f"tuple_{row}"] = forms.IntegerField(
                required=False,
                min_value=1,
                initial=number,
                widget=forms.NumberInput(
                    {"aria-label": f"The tuple of {column['name']}", "placeholder": "Tuple"}
                ),
            )

    def rows(self) -> list[dict[str, Any]]:
        return [
            column | {"holds": self[f"holds_{row}"], "tuple": self[f"tuple_{row}"]}
            for row, column in enumerate(self.columns)
        ]

    def clean(self) -> None:
        self.targets: dict[str, Target] = {}
        for row, column in enumerate(self.columns):
            kind, _, name = self.cleaned_data.get(f"holds_{row}", "").partition(":")
            number = self.cleaned_data.get(f"tuple_{row}") if kind == "rating" else None
            if kind == "rating" and number is None:
                self.add_error(f"tuple_{row}", "Which tuple?")
            if name:
                self.targets[column["name"]] = (number, name)


class MatchAnswersForm(forms.Form):
    def __init__(self, *args: Any, upload: RatingImport, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        study, words = upload.study, wording_of(upload.study)
        self.answers = dict(upload.summary["answers"])
        proposal = propose_points(self.answers, questionnaire_of(study))
        choices = [
            ("", "Choose…"),
            *((n, f"{n}: {words[f'scale.{study.scale}.{n}']}") for n in range(1, study.scale + 1)),
            (BLANK, f"No rating ({words['cannot_tell']})"),
        ]
        for row, answer in enumerate(self.answers):
            self.fields[f"point_{row}"] = forms.TypedChoiceField(
                choices=choices,
                coerce=int,
                initial=proposal[answer],
                widget=forms.Select({"aria-label": f"What {answer} means"}),
            )

    def rows(self) -> list[tuple[str, int, forms.BoundField]]:
        return [(*answer, field) for answer, field in zip(self.answers.items(), self, strict=True)]

    def points(self) -> dict[str, int]:
        return dict(zip(self.answers, self.cleaned_data.values(), strict=True))
