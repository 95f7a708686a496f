"""Saving a study's texts. After launch each amendment is a new version."""

import re
from collections.abc import Mapping

from django.db import transaction

from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Cohort
from cohorts.synthetic import KIDNEY_FIELDS
from survey.models import Study, TextVersion
from survey.texts.catalogue import catalogue, generic_texts, read_preset

LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}")
LONGEST_TEXT = 20_000
MOST_LANGUAGES = 50
PLAIN_YES = {"1", "1.0", "y", "yes", "true"}

Languages = Mapping[str, Mapping[str, str]]


def is_about_kidneys(cohort: Cohort) -> bool:
    """Whether it has the published survey's columns, generated here or uploaded."""
    return KIDNEY_FIELDS.keys() <= cohort.columns.keys()


def start_texts(*, study: Study, preset: str = "") -> TextVersion:
    """Give a draft its default texts, "kidney" or "generic"; by default, whichever suits."""
    preset = preset or ("kidney" if is_about_kidneys(study.cohort) else "generic")
    if preset == "kidney":
        texts: dict[str, str] = {}
        for column, field in KIDNEY_FIELDS.items():
            texts |= {f"label.{column}": field.label, f"help.{column}": field.help}
        texts |= read_preset("kidney")
    elif preset == "generic":
        label = study.cohort.schema.label.replace("_", " ")
        positive = str(study.cohort.schema.positive)
        outcome = label if positive.lower() in PLAIN_YES else f"{label}: {positive}"
        texts = {"word_outcome": f"“{outcome}”"}
    else:
        raise InputError(f"The default texts are 'kidney' or 'generic', not {preset!r}.")
    return replace_texts(study=study, languages={"en": texts})


def texts_in(study: Study, language: str = "") -> dict[str, str]:
    """What to show for editing: the main language in full, or just what a translation has."""
    version = study.texts
    if version and language not in ("", version.main_language):
        return dict(version.languages.get(language, {}))
    stored = version.languages[version.main_language] if version else {}
    return {field.key: stored.get(field.key, field.default) for field in catalogue(study)}


def untranslated(study: Study, language: str) -> list[str]:
    """Keys that participants who choose this language will see in the main one."""
    translated = texts_in(study, language)
    return [key for key, text in texts_in(study).items() if text and key not in translated]


@transaction.atomic
def save_texts(
    *, study: Study, texts: Mapping[str, str], language: str = "", user: User | None = None
) -> TextVersion:
    """Change some texts of one language, adding it if it is new. A blank translation is removed."""
    current = Study.hold(study.pk).texts
    main = current.main_language if current else "en"
    languages = dict(current.languages) if current else {main: {}}
    language = language or main
    known = {field.key for field in catalogue(study)} | set(languages[main])
    if unknown := sorted(set(texts) - known):
        raise InputError(f"This study has no text called {unknown[0]!r}.")
    languages[language] = {**languages.get(language, {}), **texts}
    return replace_texts(study=study, languages=languages, main_language=main, user=user)


@transaction.atomic
def remove_language(*, study: Study, language: str, user: User | None = None) -> TextVersion:
    current = Study.hold(study.pk).texts
    if current is None or language == current.main_language:
        raise InputError("The main language cannot be removed.")
    kept = {code: texts for code, texts in current.languages.items() if code != language}
    return replace_texts(
        study=study, languages=kept, main_language=current.main_language, user=user
    )


@transaction.atomic
def replace_texts(
    *, study: Study, languages: Languages, main_language: str = "en", user: User | None = None
) -> TextVersion:
    """Store all texts at once, as copying or importing a study does.

    Those under way keep the version that they consented under. A draft keeps no history, yet gets a
    new row too: web processes cache pages by the version's id.
    """
    held = Study.hold(study.pk)
    cleaned = _cleaned(study, languages, main_language)
    current = held.texts
    if current and (current.main_language, current.languages) == (main_language, cleaned):
        study.texts = current
        return current
    if held.status == Study.Status.DRAFT:
        held.text_versions.filter(participants=None).delete()
    study.texts = version = TextVersion.objects.create(
        study=study,
        number=held.text_versions.count() + 1,
        main_language=main_language,
        languages=cleaned,
        created_by=user,
    )
    study.save(update_fields=["texts"])
    return version


def _cleaned(study: Study, languages: Languages, main: str) -> dict[str, dict[str, str]]:
    if not isinstance(languages, Mapping) or main not in languages:
        raise InputError(f"There are no texts in the main language, {main!r}.")
    if len(languages) > MOST_LANGUAGES:
        raise InputError(f"A study can have at most {MOST_LANGUAGES} languages.")
    cleaned = {code: _cleaned_language(code, texts) for code, texts in languages.items()}
    fields = catalogue(study, values=False)
    for field in fields:
        if cleaned[main].get(field.key) == "" and not field.optional:
            raise InputError(f"The text {field.key!r} cannot be blank.")
    # The defaults are stored too, so that a later release cannot change what a version said.
    defaults = generic_texts() | {field.key: field.default.strip() for field in fields}
    return {
        code: {key: text.strip() for key, text in (defaults | texts).items()}
        if code == main
        else {key: text for key, text in texts.items() if text}
        for code, texts in cleaned.items()
    }


def _cleaned_language(code: str, texts: Mapping[str, str]) -> dict[str, str]:
    if not LANGUAGE_CODE.fullmatch(code) or len(code) > 20:
        raise InputError(f"{code!r} is not a language code. Use one such as es, zh or pt-BR.")
    if not isinstance(texts, Mapping):
        raise InputError(f"The texts in {code} must map each text's name to its wording.")
    for key, text in texts.items():
        if not isinstance(text, str) or len(text) > LONGEST_TEXT or "\0" in key + text:
            raise InputError(f"{key!r} in {code} must be text of at most 20,000 characters.")
    return {key: text.replace("\r\n", "\n").strip() for key, text in texts.items()}
