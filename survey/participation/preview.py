"""A walk through the real pages that stores nothing: its whole state is in the address."""

import secrets
from random import Random
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse

from survey.models import Channel, Participant
from survey.participation.answering import next_step
from survey.participation.arrival import action_of, choose_language, show_consent
from survey.participation.joining import Refused
from survey.participation.pages import PAGES
from survey.participation.plan import make_plan
from survey.participation.questionnaire import Questionnaire
from survey.participation.responses import notice, participant_view, see_other, show_page
from survey.participation.views import show_end


@participant_view
def preview(request: HttpRequest, key: str) -> HttpResponse:
    channel = Channel.objects.select_related("study__texts").filter(preview_key=key).first()
    if channel is None:
        raise Refused("bad_link")
    study = channel.study
    language = choose_language(request, study)
    questionnaire = Questionnaire(channel, study.texts, language, preview=True)
    if not study.tuples.exclude(display={}).exists():
        return notice(questionnaire, "not_open")

    def go_to(**state: object) -> HttpResponse:
        return see_other(f"{request.path}?{urlencode({'language': language, **state})}")

    if "seed" not in request.GET:
        if action_of(request) == "agree":
            return go_to(seed=secrets.randbelow(10**6))
        if action_of(request) == "decline":
            return notice(questionnaire, "declined")
        return show_consent(request, questionnaire)

    seed = _number(request, "seed")
    plan = make_plan(study, channel, Random(seed))
    participant = Participant(
        plan=plan,
        step=min(_number(request, "step"), len(plan) - 1),
        arrangement=seed,
        comprehension_failures=_number(request, "failures"),
        status=request.GET.get("status") or Participant.Status.COMPLETED,
    )
    if (name := plan[participant.step]["page"]) == Participant.Page.END:
        return show_end(questionnaire, participant)
    form = request.POST if request.method == "POST" else None
    page = PAGES[name](questionnaire, participant, form)
    if form is not None and (answer := page.answer()):
        return go_to(
            seed=seed,
            step=next_step(participant, answer),
            failures=answer.fields.get("comprehension_failures", 0),
            status=answer.ends_as,
        )
    return show_page(page)


def _number(request: HttpRequest, name: str) -> int:
    value = request.GET.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else 0
