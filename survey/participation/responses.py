"""The frame around every participant page, and the pages that only tell someone something."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import segno
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_http_methods

from survey.participation.joining import Refused
from survey.participation.pages import Page
from survey.participation.prolific import completion_url
from survey.participation.questionnaire import Questionnaire
from survey.participation.rate_limit import WINDOW_SECONDS
from survey.texts import Wording
from survey.texts.catalogue import generic_texts

View = Callable[..., HttpResponse]
NOTICE_STATUSES = {"bad_link": 404, "busy": 429, "unavailable": 503}


def participant_view(view: View) -> View:
    """No login and no CSRF token: the secret in the address is the only credential, so a forged
    request would need to know it, and the pages work in browsers that refuse cookies.
    """

    @wraps(view)
    def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            response = view(request, **arguments)
        except Refused as refusal:
            response = notice(None, refusal.notice)
        # Back must ask the server where the participant is, and a shared device must keep nothing.
        response["Cache-Control"] = "no-store"
        response["Referrer-Policy"] = "no-referrer"
        return response

    allowed = require_http_methods(["GET", "HEAD", "POST"])
    return login_not_required(csrf_exempt(allowed(gzip_page(wrapper))))


def see_other(url: str) -> HttpResponse:
    return HttpResponseRedirect(url, status=303)


def show(
    questionnaire: Questionnaire | None, template: str, title: str, **context: Any
) -> HttpResponse:
    context |= {
        "questionnaire": questionnaire,
        "words": _words(questionnaire),
        "title": title,
        "stylesheet": _static("participation.css"),
        "icon": _static("icon.svg"),
    }
    return HttpResponse(render_to_string(f"participation/{template}.html", context))


def show_page(page: Page, *, leave_url: str = "") -> HttpResponse:
    participant = page.participant
    return show(
        page.questionnaire,
        "step",
        page.title,
        body=page.body(),
        button=page.button,
        missing=page.missing(),
        step=str(participant.step + 1),
        steps=str(len(participant.plan)),
        leave_url=leave_url,
    )


def notice(
    questionnaire: Questionnaire | None, key: str, *, code: str = "", **context: Any
) -> HttpResponse:
    """The text `key` under its title, with the completion code if there is one."""
    words = _words(questionnaire)
    if questionnaire and code:
        context["code"] = "PREVIEW" if questionnaire.preview else code
        if questionnaire.channel.is_prolific and not questionnaire.preview:
            context["prolific_url"] = completion_url(code)
    response = show(questionnaire, "notice", words[f"{key}_title"], text=words.html(key), **context)
    response.status_code = NOTICE_STATUSES.get(key, 200)
    if key == "busy":
        response["Retry-After"] = WINDOW_SECONDS
    return response


def qr_code(url: str, title: str) -> SafeString:
    """The SVG is segno's own markup, with the title escaped."""
    # Any mask is valid, and random data gains little from trying all eight.
    code = segno.make_qr(url, error="m", mask=2)
    return mark_safe(code.svg_inline(omitsize=True, light="#fff", title=title, svgclass="qr"))


def _words(questionnaire: Questionnaire | None) -> Wording:
    """A link that leads to no study has only the default texts to answer with."""
    return questionnaire.words if questionnaire else Wording(generic_texts(), "en")


_static = cache(static)
