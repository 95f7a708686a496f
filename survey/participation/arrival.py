"""Views up to consent. Opening a link changes nothing; only the consent form does."""

import re
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation.trans_real import parse_accept_lang_header

from survey.models import Channel, Invitation, Study
from survey.models.channels import new_secret
from survey.participation import joining, prolific
from survey.participation.joining import Arrival, Refused
from survey.participation.privacy import forget_device
from survey.participation.questionnaire import Questionnaire, launched_questionnaire
from survey.participation.responses import notice, participant_view, see_other, show

# Lets someone who reopens the link carry on. It is a convenience, never their identity.
COOKIE = "fairsay_visit"
COOKIE_SECONDS = 30 * 24 * 60 * 60
TOKEN = re.compile(r"[0-9a-f]{32}")


@participant_view
def arrive(request: HttpRequest, key: str) -> HttpResponse:
    channel = Channel.objects.select_related("study__texts").filter(key=key).first()
    if channel is None or channel.kind == Channel.Kind.INVITATION:
        raise Refused("bad_link")
    return _receive(request, channel)


@participant_view
def invited(request: HttpRequest, key: str) -> HttpResponse:
    invitation = Invitation.objects.select_related("channel__study__texts").filter(key=key).first()
    if invitation is None:
        raise Refused("bad_link")
    return _receive(request, invitation.channel, invitation)


def action_of(request: HttpRequest) -> str:
    return "decline" if "decline" in request.POST else request.POST.get("action", "")


def choose_language(request: HttpRequest, study: Study) -> str:
    """The one picked on the page, else the browser's, else the study's main language."""
    if study.texts is None:
        return "en"
    offered = {code.lower(): code for code in study.texts.languages}
    accepted = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    for wanted in (request.GET.get("language", "").lower(), *(code for code, _ in accepted)):
        if code := offered.get(wanted) or offered.get(wanted.split("-")[0]):
            return code
    return study.texts.main_language


def questionnaire_for(request: HttpRequest, channel: Channel) -> Questionnaire:
    study = channel.study
    language = choose_language(request, study)
    if study.status == Study.Status.DRAFT:
        return Questionnaire(channel, study.texts, language)
    return launched_questionnaire(
        study.pk, channel.pk, study.texts_id, language, channel.changed_at
    )


def show_consent(
    request: HttpRequest, questionnaire: Questionnaire, *, changed: bool = False
) -> HttpResponse:
    words, version = questionnaire.words, questionnaire.study.texts
    languages = [
        {
            "code": code,
            "name": texts.get("language_name", code),
            "query": urlencode({**request.GET.dict(), "language": code}),
        }
        for code, texts in sorted(version.languages.items() if version else [])
    ]
    return show(
        questionnaire,
        "consent",
        words["title"],
        text=words.html(f"consent.{questionnaire.channel.slug}"),
        languages=languages if len(languages) > 1 else [],
        changed=changed,
        # Sending this form twice then makes one participant, not two.
        token=new_secret(),
        digest=joining.digest_of(questionnaire.consent_text),
    )


def _receive(
    request: HttpRequest, channel: Channel, invitation: Invitation | None = None
) -> HttpResponse:
    questionnaire = questionnaire_for(request, channel)
    try:
        arrival = Arrival(channel, invitation)
        if channel.is_prolific:
            arrival = Arrival(channel, recruiter=prolific.read_ids(channel, request))
            if channel.signed_links and "ticket" not in request.GET:
                ticket = prolific.ticket_for(channel, arrival.recruiter)
                return see_other(f"{request.path}?{urlencode({'ticket': ticket})}")
        return _consent(request, questionnaire, arrival)
    except Refused as refusal:
        return notice(questionnaire, refusal.notice)


def _consent(request: HttpRequest, questionnaire: Questionnaire, arrival: Arrival) -> HttpResponse:
    channel, action = arrival.channel, action_of(request)
    shared_link = not (arrival.invitation or channel.is_prolific)
    remembered = _token(request.COOKIES.get(COOKIE)) if shared_link else ""
    if action == "reset":
        return _reset(channel, _token(request.POST.get("token")) or remembered)
    participant = joining.already_joined(arrival, remembered)
    if participant and remembered and channel.is_clinic and participant.finished_at:
        # Nobody cleared the tablet, but the last patient is done: this is the next one.
        if action == "agree":
            forget_device(channel=channel, token=remembered)
    elif participant:
        if shared_link and not action:
            return show(questionnaire, "resume", questionnaire.words["resume_title"])
        return see_other(reverse("participation:step", args=[participant.token, participant.step]))
    if action == "decline":
        joining.decline(channel=channel)
        code = channel.code_no_consent if channel.is_prolific else ""
        return notice(questionnaire, "declined", code=code, offer_reset=channel.is_clinic)
    if action != "agree":
        joining.check_admits(channel.study, arrival)
        return show_consent(request, questionnaire)
    if request.POST.get("digest") != joining.digest_of(questionnaire.consent_text):
        return show_consent(request, questionnaire, changed=True)

    participant = joining.join(
        arrival=arrival,
        token=_token(request.POST.get("token")) or new_secret(),
        consent=questionnaire.consent_text,
        language=questionnaire.words.language,
        address=request.META.get("REMOTE_ADDR", ""),
    )
    response = see_other(reverse("participation:step", args=[participant.token, participant.step]))
    if shared_link:
        response.set_cookie(
            COOKIE,
            str(participant.token),
            max_age=None if channel.is_clinic else COOKIE_SECONDS,
            path=channel.get_absolute_url(),
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )
    return response


def _reset(channel: Channel, token: str) -> HttpResponse:
    """Start afresh for someone else at the same browser."""
    if channel.is_clinic and token:
        forget_device(channel=channel, token=token)
    response = see_other(channel.get_absolute_url())
    response.delete_cookie(COOKIE, path=channel.get_absolute_url())
    return response


def _token(value: str | None) -> str:
    return value if value and TOKEN.fullmatch(value) else ""
