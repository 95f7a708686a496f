"""Views after consent: the next page, the end, taking a break and withdrawing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from cohorts.errors import InputError
from survey.models import Channel, Participant, Study
from survey.participation import answering, privacy, statements
from survey.participation.arrival import questionnaire_for
from survey.participation.joining import Refused
from survey.participation.pages import PAGES
from survey.participation.questionnaire import Questionnaire, launched_questionnaire
from survey.participation.responses import (
    notice,
    participant_view,
    qr_code,
    see_other,
    show,
    show_page,
)

Status = Participant.Status


@participant_view
def step(request: HttpRequest, token: str, number: int) -> HttpResponse:
    """Any step but the participant's current one, from Back or an old tab, leads to that."""
    participant, questionnaire, study_status = _find(token)
    if number != participant.step:
        return _go_to(token, participant.step)
    if participant.page == Participant.Page.END:
        return show_end(questionnaire, participant, **_keeping(request, questionnaire, participant))
    leave_url = reverse("participation:leave", args=[token])
    if study_status not in (Study.Status.OPEN, Study.Status.PAUSED):
        return notice(questionnaire, "not_open", leave_url=leave_url)
    form = request.POST if request.method == "POST" else None
    page = PAGES[participant.page](questionnaire, participant, form)
    if form is not None and (answer := page.answer()):
        stored = answering.store(
            questionnaire=questionnaire, participant=participant, answer=answer
        )
        return _go_to(token, stored)
    return show_page(page, leave_url=leave_url)


@participant_view
def leave(request: HttpRequest, token: str) -> HttpResponse:
    participant, questionnaire, _ = _find(token)
    return show(
        questionnaire,
        "leave",
        questionnaire.words["leave"],
        back_url=reverse("participation:step", args=[token, participant.step]),
        private_key=participant.private_key,
        **_keeping(request, questionnaire, participant) | {"leave_url": ""},
    )


@participant_view
def private(request: HttpRequest, key: str) -> HttpResponse:
    found = Participant.objects.filter(private_key=key).values_list("token", "step").first()
    if found is None:
        raise Refused("bad_link")
    return _go_to(*found)


@participant_view
def withdraw(request: HttpRequest, key: str) -> HttpResponse:
    """Addressed to the channel, so that a second click is answered like the first."""
    channel = Channel.objects.select_related("study__texts").filter(key=key).first()
    private_key = request.POST.get("private_key", "")
    if channel is None or not private_key.isalnum():
        raise Refused("bad_link")
    questionnaire = questionnaire_for(request, channel)
    if channel.study.locked_at:
        return notice(questionnaire, "locked")
    if participant := channel.participants.filter(private_key=private_key).first():
        try:
            privacy.withdraw(participant=participant)
        except InputError:
            return notice(questionnaire, "locked")
    code = channel.code_other if channel.is_prolific else ""
    return notice(questionnaire, "withdrawn", code=code, offer_reset=channel.is_clinic)


def show_end(
    questionnaire: Questionnaire, participant: Participant, **context: Any
) -> HttpResponse:
    """Reached only after the last page's transaction, so a code is never shown for lost data."""
    channel = questionnaire.channel
    if participant.status == Status.TURNED_AWAY:
        key, code = "turned_away", channel.code_other
    elif participant.status == Status.OVER_QUOTA:
        key, code = "over_quota", channel.code_screened_out
    else:
        key, code = "debrief", channel.code_completed
        # Prolific allows a rejection only after two failures, whatever the study's own rule.
        if channel.is_prolific and participant.attention_failures >= 2:
            code = channel.code_failed_attention or code
    has_code = channel.is_prolific or (key == "debrief" and not channel.is_clinic)
    return notice(questionnaire, key, code=code if has_code else "", **context)


def _find(token: str) -> tuple[Participant, Questionnaire, str]:
    """One query gives all that can change between two pages."""
    participant = statements.find_participant(token)
    if participant is None:
        raise Refused("bad_link")
    questionnaire = launched_questionnaire(
        participant.study_id,
        participant.channel_id,
        participant.texts_id,
        participant.language,
        participant.channel_changed_at,
    )
    return participant, questionnaire, participant.study_status


def _go_to(token: str | None, number: int) -> HttpResponse:
    return see_other(reverse("participation:step", args=[token, number]))


def _keeping(
    request: HttpRequest, questionnaire: Questionnaire, participant: Participant
) -> dict[str, Any]:
    """What a page needs to offer the private link, and a clinic's reset."""
    link = request.build_absolute_uri(
        reverse("participation:private", args=[participant.private_key])
    )
    return {
        "private_link": link,
        "private_code": qr_code(link, questionnaire.words["private_link_title"]),
        "leave_url": reverse("participation:leave", args=[participant.token]),
        "offer_reset": questionnaire.channel.is_clinic,
        "token": participant.token,
    }
