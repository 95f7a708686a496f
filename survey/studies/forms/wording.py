"""Editing a study's texts, a section and a language at a time."""

from typing import Any

from django import forms

from survey.models import Study
from survey.texts import TextField, texts_in
from survey.texts.catalogue import generic_texts, readable
from survey.texts.versions import LANGUAGE_CODE, LONGEST_TEXT
from survey.texts.wording import PLACEHOLDER

FIRST_SECTIONS = ("Vocabulary", "Columns", "Values", "Questions and scale", "Consent")
# A label, and a hint, for the texts whose key does not explain itself.
EXPLAINED = {
    "title": ("The study's title", "At the top of participants' pages."),
    "word_outcome": (
        "What is predicted",
        "Completes “It estimates their chance of …” and “This person had …”. For example: a "
        "stroke, or a stay in hospital.",
    ),
    "word_person": ("What one row is called", "For example: patient, applicant or candidate."),
    "word_people": ("What several are called", "For example: patients."),
    "word_topic": (
        "What the study is about",
        "Completes “We would like your opinion on the fairness of …”.",
    ),
    "word_predictor": ("What the predictor is called", "For example: predictor, or risk tool."),
    "word_truth": (
        "What the true yes or no is called",
        "Heads the column beside the predictor's. For example: outcome, or surgeon.",
    ),
    "word_case": ("What the people of a case share", "Only if there is a case, such as the donor."),
    "word_predicted_yes": ("When the predictor says yes", "Completes “The predictor …”."),
    "word_predicted_no": ("When the predictor says no", "Completes “The predictor …”."),
    "word_label_yes": ("When it really was yes", "Completes “This person …”."),
    "word_label_no": ("When it really was no", "Completes “This person …”."),
    "question_attribute": ("The question about each attribute", ""),
    "question_overall": ("The overall question", ""),
    "language_name": ("This language's own name", "Shown where participants choose a language."),
}
PATTERNS = {
    "consent": "Consent for the channel “{0}”",
    "scale": "Point {1} of {0}",
    "attribute": "What to call the attribute “{0}”",
    "question": "A question of its own for “{0}” (optional)",
    "group": "{0}: what to call the group “{1}”",
    "label": "What to call the column “{0}”",
    "help": "What “{0}” means (optional)",
    "value": "{0}: what to call “{1}”",
    "ask": "The question about {0}",
    "option": "{0}: the answer “{1}”",
}


def describe(key: str) -> tuple[str, str]:
    kind, _, rest = key.partition(".")
    if not rest:
        return EXPLAINED.get(key, (readable(key), ""))
    pattern = PATTERNS.get(kind, "{0}")
    return pattern.format(*(rest.split(".", 1) if "{1}" in pattern else [rest])), ""


class WordingForm(forms.Form):
    def __init__(
        self, *args: Any, study: Study, texts: list[TextField], language: str, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        main = texts_in(study)
        translating = study.texts is not None and language != study.texts.main_language
        current = texts_in(study, language) if translating else main
        self.everywhere = [key[5:] for key in main if key.startswith("word_")] + ["cannot_tell"]
        explained = [*EXPLAINED]
        if texts and texts[0].section == "Vocabulary":
            texts = sorted(texts, key=lambda text: [*explained, text.key].index(text.key))
        for text in texts:
            label, hint = describe(text.key)
            original = main[text.key]
            rows = min(14, 2 + len(original) // 70)
            self.fields[text.key] = forms.CharField(
                label=label,
                help_text=original if translating else hint,
                initial=current.get(text.key, ""),
                required=not (translating or text.optional),
                max_length=LONGEST_TEXT,
                widget=forms.Textarea({"rows": rows}) if text.long or rows > 2 else None,
            )
            self.fields[text.key].widget.attrs |= {"lang": language, "dir": "auto"}
        self.defaults = {text.key: text.default for text in texts}

    def clean(self) -> None:
        """A mistyped placeholder would reach participants as it stands."""
        for key, text in self.changes().items():
            default = generic_texts()["question_attribute"] if key.startswith("question.") else ""
            own = PLACEHOLDER.findall(default or self.defaults[key])
            known = dict.fromkeys([*self.everywhere, *map(str.lower, own)])
            if unknown := [name for name in PLACEHOLDER.findall(text) if name.lower() not in known]:
                listed = ", ".join(f"{{{name}}}" for name in known)
                self.add_error(key, f"There is no {{{unknown[0]}}}. This text can use {listed}.")

    def changes(self) -> dict[str, str]:
        """Only what was edited, so that two people can work on one section."""
        return {
            key: text
            for key, text in self.cleaned_data.items()
            if text.replace("\r\n", "\n") != self.fields[key].initial
        }


class LanguageForm(forms.Form):
    code = forms.RegexField(
        rf"\A{LANGUAGE_CODE.pattern}\Z",
        label="Language code",
        strip=True,
        max_length=20,
        help_text="Such as es, zh or pt-BR.",
        error_messages={"invalid": "Use a short code in lower case, such as es, zh or pt-BR."},
    )
    language_name = forms.CharField(
        label="Its own name", max_length=60, help_text="Such as Español."
    )
