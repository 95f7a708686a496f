"""The steps that shape a draft: columns, tuples, questions and wording."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from survey.models import Study
from survey.studies.domain import require_cohort_access
from survey.studies.forms.setup import ColumnsForm, QuestionsForm, SettingsForm, TuplesForm
from survey.studies.forms.wording import FIRST_SECTIONS, LanguageForm, WordingForm, describe
from survey.studies.preparing import amend_texts, start_preparing, update_study
from survey.studies.settings import changed
from survey.studies.views.access import editable, posted, reporting, saved, study_page, viewable
from survey.texts import catalogue, remove_language, untranslated, wording_of


def columns(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _step(request, pk, ColumnsForm, "columns", then="tuples")


def tuples(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _step(request, pk, TuplesForm, "tuples", then="questions")


def questions(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _step(request, pk, QuestionsForm, "questions", then="wording")


def _step(
    request: HttpRequest, pk: UUID, kind: type[SettingsForm], step: str, *, then: str
) -> HttpResponse:
    study, user = editable(request, pk), current_user(request)
    if study.status != Study.Status.DRAFT:
        messages.info(request, "That was frozen at launch. Copy the study to change it.")
        return redirect(study)
    require_cohort_access(study.cohort, user)
    form = kind(*posted(request), study=study)

    def save() -> None:
        changes = changed(study, form.changes())
        uploaded = form.uploaded() if isinstance(form, TuplesForm) else None
        if uploaded or (isinstance(form, TuplesForm) and not study.tuples.exists()):
            start_preparing(study=study, user=user, changes=changes, uploaded=uploaded)
        else:
            update_study(study=study, user=user, changes=changes)

    if saved(form, save):
        return redirect(f"survey:{then}", pk)
    return study_page(request, study, step, "setup", step=step, form=form)


def wording(request: HttpRequest, pk: UUID) -> HttpResponse:
    study, user = editable(request, pk), current_user(request)
    assert study.texts
    texts = catalogue(study)
    present = dict.fromkeys(text.section for text in texts)
    sections = [*dict.fromkeys([*(name for name in FIRST_SECTIONS if name in present), *present])]
    section = request.GET.get("section", sections[0])
    language = request.GET.get("language", study.texts.main_language)
    if section not in sections or language not in study.texts.languages:
        raise Http404
    shown = [text for text in texts if text.section == section]
    form = WordingForm(*posted(request), study=study, texts=shown, language=language)

    def save() -> None:
        if amend_texts(study=study, texts=form.changes(), language=language, user=user):
            kept = f" as {study.texts}, for new participants".lower() if study.launched_at else ""
            messages.success(request, f"{section}: saved{kept}.")

    following = sections[sections.index(section) + 1 :]
    if saved(form, save):
        if "next" in request.POST and following:
            return _to_wording(study, following[0], language)
        if "done" in request.POST:
            return redirect("survey:recruiting", pk)
        return _to_wording(study, section, language)
    words = wording_of(study, language)
    return study_page(
        request,
        study,
        "wording",
        "setup",
        step="wording",
        form=form,
        section=section,
        sections=sections,
        following=following,
        language=language,
        languages=_languages(study),
        has_markdown=any(text.long for text in shown),
        sample=[words.html("background"), words.question(study.questions[-1])],
        truths=[words["word_label_yes"], words["word_label_no"]],
        channel=study.channels.first(),
    )


def languages(request: HttpRequest, pk: UUID) -> HttpResponse:
    study, user = editable(request, pk), current_user(request)
    form = LanguageForm(*posted(request))

    def save() -> None:
        name = {"language_name": form.cleaned_data["language_name"]}
        amend_texts(study=study, texts=name, language=form.cleaned_data["code"], user=user)

    if saved(form, save):
        return _to_wording(study, FIRST_SECTIONS[0], form.cleaned_data["code"])
    listed = [
        language | {"missing": len(untranslated(study, language["code"]))}
        for language in _languages(study)
    ]
    versions = study.text_versions.select_related("created_by").defer("languages")
    return study_page(
        request,
        study,
        "languages",
        "setup",
        step="wording",
        form=form,
        languages=listed,
        versions=versions.order_by("-number"),
    )


@require_POST
def drop_language(request: HttpRequest, pk: UUID, code: str) -> HttpResponse:
    study = editable(request, pk)
    with reporting(request, "The language was removed."):
        remove_language(study=study, language=code, user=current_user(request))
    return redirect("survey:languages", pk)


@require_safe
def version(request: HttpRequest, pk: UUID, number: int) -> HttpResponse:
    """What one version changed, or all of the first."""
    study = viewable(request, pk)
    shown = get_object_or_404(study.text_versions, number=number)
    previous = study.text_versions.filter(number__lt=number).last()
    before = previous.languages if previous else {}
    rows = []
    for code in sorted({*before, *shown.languages}):
        old, new = before.get(code, {}), shown.languages.get(code, {})
        rows += [
            (code, describe(key)[0], old.get(key, ""), new.get(key, ""))
            for key in sorted({*old, *new})
            if old.get(key, "") != new.get(key, "")
        ]
    people = shown.participants.count()
    return study_page(request, study, "version", "setup", version=shown, rows=rows, people=people)


def _languages(study: Study) -> list[dict[str, Any]]:
    assert study.texts
    main, languages = study.texts.main_language, study.texts.languages
    return [
        {"code": code, "name": languages[code].get("language_name", code), "main": code == main}
        for code in sorted(languages, key=lambda code: (code != main, code))
    ]


def _to_wording(study: Study, section: str, language: str) -> HttpResponse:
    query = {"section": section, "language": language}
    return redirect(reverse("survey:wording", args=[study.pk], query=query))
