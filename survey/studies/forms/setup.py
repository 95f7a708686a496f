"""The steps of building a study. Each settings form gives `changes()` for `update_study`."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from accounts.models import User
from cohorts.models import Cohort, Scores
from cohorts.reading import read_table
from cohorts.values import name_key
from survey.design.formats import SCALES
from survey.design.pool import MOST_TUPLES
from survey.models import Study
from survey.studies.definition import definition_of, read_definition
from survey.studies.pool import read_row_numbers
from survey.studies.ratings import answer_labels
from survey.studies.settings import MOST_SHOWN_COLUMNS, settings_of
from survey.texts.catalogue import readable

SPARE_QUESTIONS = 2


def usable_scores(user: User) -> QuerySet[Scores]:
    cohorts = Cohort.objects.visible_to(user).filter(purged_at=None)
    return Scores.objects.filter(cohort__in=cohorts).select_related("cohort")


class ScoresField(forms.ModelChoiceField):
    def label_from_instance(self, scores: Any) -> str:
        simulated = ", simulated" if scores.cohort.simulated else ""
        return f"{scores.cohort}: {scores} ({scores.created_at:%-d %b %Y, %H:%M}{simulated})"


class NewStudyForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="For you. Participants do not see it.")
    scores = ScoresField(
        Scores.objects.none(),
        empty_label=None,
        help_text="The predictions that participants will judge.",
    )
    like = forms.ModelChoiceField(
        Study.objects.none(),
        label="Start from",
        required=False,
        empty_label="The default study",
        help_text="An earlier study lends its wording, columns, questions and channels.",
    )
    definition = forms.FileField(
        label="Or from a definition file",
        required=False,
        help_text="Optional. The .json file from another study's Downloads page.",
        widget=forms.FileInput({"accept": ".json"}),
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            if isinstance(field, forms.ModelChoiceField):
                studies = Study.objects.visible_to(user)
                field.queryset = studies if name == "like" else usable_scores(user)

    def arguments(self) -> dict[str, Any]:
        """For `start_study`."""
        values = dict(self.cleaned_data)
        like, file = values.pop("like"), values.pop("definition", None)
        if file:
            return values | {"definition": read_definition(file, file.name)}
        return values | {"definition": definition_of(like) if like else None}


class ComparisonForm(NewStudyForm):
    previous_scores = ScoresField(Scores.objects.none(), label="Old predictor", empty_label=None)
    scores = ScoresField(
        Scores.objects.none(),
        label="New predictor",
        empty_label=None,
        help_text="Its scores must be for the same cohort as the old one's.",
    )
    definition = None  # type: ignore[assignment]
    field_order = ["name", "previous_scores", "scores", "like"]


class SettingsForm(forms.Form):
    """Fields named after settings start from the study's own."""

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial = settings_of(study)
        self.study = study
        self.build()

    def build(self) -> None:
        """Fit the fields to the study."""

    def changes(self) -> dict[str, Any]:
        return dict(self.cleaned_data)


class ColumnsForm(SettingsForm):
    case_columns = forms.MultipleChoiceField(
        label="Shown once, for the whole case", required=False, widget=forms.CheckboxSelectMultiple
    )
    person_columns = forms.MultipleChoiceField(
        label="Shown for each person",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Four to six read well on a phone. You can rename and explain them in step 5.",
    )
    approval_reference = forms.CharField(
        label="Approval to show real values",
        max_length=200,
        required=False,
        help_text="Leave this empty to show stand-ins. Fill it in only if your ethics board and "
        "data agreement let participants see real rows: give the approval's reference, which "
        "goes in the audit log.",
    )

    def build(self) -> None:
        for name in ("case_columns", "person_columns"):
            offered = self.study.preparation.get(name, [])
            # The ticked ones first, which also keeps them in their order on participants' pages.
            ordered = dict.fromkeys([*getattr(self.study, name), *offered])
            self.fields[name].choices = [(column, column) for column in ordered]  # type: ignore[attr-defined]
            if not ordered:
                del self.fields[name]
        if self.study.cohort.simulated:
            del self.fields["approval_reference"]

    def clean(self) -> None:
        for name in ("case_columns", "person_columns"):
            if len(self.cleaned_data.get(name, ())) > MOST_SHOWN_COLUMNS:
                self.add_error(name, f"Tick at most {MOST_SHOWN_COLUMNS}.")


class TuplesForm(SettingsForm):
    tuple_method = forms.ChoiceField(
        label="How to choose them",
        widget=forms.RadioSelect,
        choices=[
            ("designed", "Designed (recommended): those that tell the most about the weights"),
            ("random", "Random: typical cases, for judging the predictor itself"),
            ("uploaded", "Uploaded: my own, from a file"),
        ],
    )
    tuple_count = forms.IntegerField(
        label="Tuples in the pool",
        min_value=1,
        max_value=MOST_TUPLES,
        help_text="Each participant rates only a few. 150 suits about 75 participants or more.",
    )
    tuple_size = forms.IntegerField(label="People in each tuple", min_value=2, max_value=50)
    seed = forms.IntegerField(
        min_value=0, max_value=2**31 - 1, help_text="Another number gives another draw."
    )
    file = forms.FileField(
        label="File of tuples",
        required=False,
        help_text="Only for uploaded tuples. A table with the columns tuple (1, 2, 3…) and rows "
        "(the cohort's data rows counted from 1, separated by spaces).",
    )

    def build(self) -> None:
        if self.study.kind == Study.Kind.COMPARISON:
            del self.fields["tuple_method"], self.fields["file"]
            self.fields["tuple_count"].label = "Random sets of rows"
            self.fields["tuple_count"].help_text = "Each is scored by both predictors."

    def clean(self) -> None:
        uploading = self.cleaned_data.get("tuple_method") == "uploaded"
        file = self.cleaned_data.get("file")
        if file and not uploading:
            self.add_error("file", "Choose Uploaded above to use this file.")
        elif uploading and not file and self.study.tuple_method != "uploaded":
            self.add_error("file", "Choose the file that lists your tuples.")

    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "file"}

    def uploaded(self) -> list[list[int]] | None:
        if file := self.cleaned_data.get("file"):
            return read_row_numbers(read_table(file, name=file.name, as_text=True), file.name)
        return None


class QuestionsForm(SettingsForm):
    attributes = forms.MultipleChoiceField(
        label="Ask about fairness by",
        widget=forms.CheckboxSelectMultiple,
        help_text="One question about each tuple for each attribute. Each gets its own weights.",
    )
    ask_overall = forms.BooleanField(label="Also ask how fair it is overall", required=False)
    scale = forms.TypedChoiceField(
        label="Points on the scale", coerce=int, choices=[(n, n) for n in SCALES]
    )
    ask_comment = forms.BooleanField(label="Invite a comment at the end", required=False)

    def build(self) -> None:
        self.fields["attributes"].choices = [  # type: ignore[attr-defined]
            (name, f"{readable(name)} ({', '.join(groups)})")
            for name, groups in self.study.cohort.groups.items()
        ]
        spare: list[dict[str, Any]] = [{"name": "", "options": []}] * SPARE_QUESTIONS
        self.rows = range(len(self.study.demographics) + SPARE_QUESTIONS)
        for row, question in enumerate([*self.study.demographics, *spare]):
            self.fields[f"name_{row}"] = forms.CharField(
                label="Topic", required=False, max_length=40, initial=question["name"]
            )
            self.fields[f"options_{row}"] = forms.CharField(
                label="Answers", required=False, initial="; ".join(question["options"])
            )

    def about_tuples(self) -> list[forms.BoundField]:
        return [self[name] for name in ("attributes", "ask_overall", "scale")]

    def about_people(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"name_{row}"], self[f"options_{row}"]) for row in self.rows]

    def clean(self) -> None:
        questions = []
        for row in self.rows:
            name = "_".join(self.cleaned_data.pop(f"name_{row}", "").split())
            listed = self.cleaned_data.pop(f"options_{row}", "")
            options = [option.strip() for option in listed.split(";") if option.strip()]
            if not name:
                continue
            if not (name[0].isalpha() and name_key(name).isalnum() and "-" not in name):
                self.add_error(f"name_{row}", "Use a word or two, such as blood group.")
            elif not 2 <= len(options) <= 30 or max(map(len, options)) > 60:
                self.add_error(f"options_{row}", "Give 2 to 30 short answers, with ; between them.")
            questions.append({"name": name, "options": options})
        self.cleaned_data["demographics"] = questions


class LimitsForm(SettingsForm):
    cap = forms.IntegerField(
        label="Most participants in all",
        required=False,
        min_value=1,
        help_text="Across all channels. Leave it empty for no limit.",
    )

    def build(self) -> None:
        self.answers = [
            (question, option, label)
            for question, labels in answer_labels(self.study).items()
            for option, label in labels.items()
        ]
        for row, (question, option, label) in enumerate(self.answers):
            target = self.study.target_shares.get(question, {}).get(option)
            self.fields[f"quota_{row}"] = forms.IntegerField(
                required=False,
                min_value=0,
                initial=self.study.quotas.get(question, {}).get(option),
                widget=forms.NumberInput({"aria-label": f"Quota for {question}: {label}"}),
            )
            self.fields[f"target_{row}"] = forms.FloatField(
                required=False,
                min_value=0,
                max_value=100,
                initial=None if target is None else f"{100 * target:g}",
                widget=forms.NumberInput({"aria-label": f"Target for {question}: {label}"}),
            )

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "question": readable(question),
                "answer": label,
                "quota": self[f"quota_{row}"],
                "target": self[f"target_{row}"],
            }
            for row, (question, _, label) in enumerate(self.answers)
        ]

    def changes(self) -> dict[str, Any]:
        quotas: dict[str, dict[str, int]] = {}
        targets: dict[str, dict[str, float]] = {}
        for row, (question, option, _) in enumerate(self.answers):
            if (quota := self.cleaned_data[f"quota_{row}"]) is not None:
                quotas.setdefault(question, {})[option] = quota
            if (percent := self.cleaned_data[f"target_{row}"]) is not None:
                targets.setdefault(question, {})[option] = percent / 100
        return {"cap": self.cleaned_data["cap"], "quotas": quotas, "target_shares": targets}


class RenameForm(SettingsForm):
    name = forms.CharField(max_length=200)
