"""For researchers to print: the whole questionnaire for an ethics board, and a clinic's cards."""

from random import Random
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.decorators.http import require_safe

from cohorts.errors import InputError
from survey.models import Channel, Participant, Study
from survey.participation.pages import PAGES, Page
from survey.participation.plan import make_plan
from survey.participation.questionnaire import Questionnaire
from survey.participation.responses import qr_code
from survey.quality import COMPREHENSION_TRIES, rule_of

CARDS_AT_ONCE = 48
NOTICES = (
    *("debrief", "declined", "turned_away", "over_quota", "private_link", "withdraw", "withdrawn"),
    *("locked", "resume", "already", "full", "not_open", "busy", "unavailable", "bad_link"),
)


@require_safe
def questionnaire(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Every channel in every language, unless `channel` or `language` picks one."""
    study = get_object_or_404(Study.objects.visible_to(request.user), pk=pk)
    if not study.tuples.exclude(display={}).exists():
        study.cohort.require_rows()
        raise InputError("This study has no tuples yet, so there is nothing to print.")
    channels = [
        channel
        for channel in study.channels.all()
        if request.GET.get("channel", "") in ("", str(channel.pk))
    ]
    main = study.texts.main_language if study.texts else "en"
    languages = [
        code
        for code in dict.fromkeys([main, *(study.texts.languages if study.texts else [])])
        if request.GET.get("language", "") in ("", code)
    ]
    if not channels or not languages:
        raise Http404
    editions = [
        _edition(Questionnaire(channel, study.texts, language))
        for channel in channels
        for language in languages
    ]
    context = {
        "study": study,
        "editions": editions,
        "rule": rule_of(study).describe(),
        "pool": study.tuples.count(),
    }
    return render(request, "participation/print/questionnaire.html", context)


def _edition(questionnaire: Questionnaire) -> dict[str, Any]:
    words, channel = questionnaire.words, questionnaire.channel
    plan = make_plan(questionnaire.study, channel, Random(0))
    # All tuples' pages are alike, so one is printed: one with an attention check, if any has.
    sample = max((step for step in plan if "tuple" in step), key=lambda step: "attention" in step)
    pages: list[Page] = []
    for number, step in enumerate(plan[:-1]):
        if "tuple" in step and step is not sample:
            continue
        shows_answers = step["page"] == Participant.Page.COMPREHENSION and not channel.turn_away
        for failures in (0, COMPREHENSION_TRIES) if shows_answers else (0,):
            reader = Participant(plan=plan, step=number, comprehension_failures=failures)
            pages.append(PAGES[step["page"]](questionnaire, reader))
    return {
        "questionnaire": questionnaire,
        "consent": words.html(f"consent.{channel.slug}"),
        "pages": pages,
        "notices": [(words[f"{key}_title"], words.html(key)) for key in NOTICES],
    }


@require_safe
def cards(request: HttpRequest, pk: int) -> HttpResponse:
    """Unused invitations as cards to cut out. They admit people, so viewers may not print them."""
    editable = Channel.objects.filter(study__in=Study.objects.editable_by(request.user))
    channel = get_object_or_404(editable, pk=pk)
    language = request.GET.get("language", "")
    questionnaire = Questionnaire(channel, channel.study.texts, language)
    after = request.GET.get("after", "")
    unused = channel.invitations.filter(
        used=False, number__gt=int(after) if after.isdecimal() and len(after) < 10 else 0
    )
    batch = list(unused[: CARDS_AT_ONCE + 1])
    links = {
        invitation.number: request.build_absolute_uri(invitation.get_absolute_url())
        for invitation in batch[:CARDS_AT_ONCE]
    }
    context = {
        "channel": channel,
        "questionnaire": questionnaire,
        "words": questionnaire.words,
        "cards": [(number, link, qr_code(link, f"No. {number}")) for number, link in links.items()],
        "more_after": max(links) if len(batch) > CARDS_AT_ONCE else None,
    }
    return render(request, "participation/print/cards.html", context)


urlpatterns = [
    path("studies/<uuid:pk>/questionnaire/", questionnaire, name="questionnaire"),
    path("channels/<int:pk>/cards/", cards, name="cards"),
]
