"""Storing a page's answers and moving on, in one transaction."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from survey.models import Participant, Study
from survey.participation import places, statements
from survey.participation.plan import tuple_numbers
from survey.participation.questionnaire import Questionnaire
from survey.quality import rule_of

Page, Status = Participant.Page, Participant.Status
# Someone this close to losing their place may lose it while their answer is on its way.
HOLD_MARGIN = timedelta(minutes=5)


@dataclass
class Answer:
    """What a completed page says: new values for the participant's fields, and any ratings."""

    fields: dict[str, Any] = field(default_factory=dict)
    ratings: dict[str, int | None] = field(default_factory=dict)
    stays: bool = False
    ends_as: str = ""


def next_step(participant: Participant, answer: Answer) -> int:
    if answer.ends_as:
        return len(participant.plan) - 1
    return participant.step if answer.stays else participant.step + 1


@transaction.atomic
def store(*, questionnaire: Questionnaire, participant: Participant, answer: Answer) -> int:
    """Returns the step to show next. A repeat, or the slower of two tabs, changes nothing."""
    now = timezone.now()
    lapsing = participant.hold_until is not None and participant.hold_until < now + HOLD_MARGIN
    study = None
    if lapsing or answer.ends_as or participant.page == Page.SCREENING:
        study = Study.hold(participant.study_id)
        if participant.page == Page.SCREENING and places.over_quota(
            study, answer.fields["demographics"]
        ):
            answer.ends_as = Status.OVER_QUOTA

    step = next_step(participant, answer)
    seconds = round((now - participant.last_seen_at).total_seconds(), 1)
    fields = {**answer.fields, "hold_until": now + questionnaire.channel.hold}
    if step != participant.step:
        page_seconds = [*participant.page_seconds, seconds]
        fields |= {
            "step": step,
            "page": participant.plan[step]["page"],
            "last_seen_at": now,
            "page_seconds": page_seconds,
            "seconds": round(sum(page_seconds), 1),
        }
        if fields["page"] == Page.END:
            fields |= {"status": answer.ends_as or Status.COMPLETED, "finished_at": now}
        if answer.ratings:
            fields["tuples_rated"] = participant.tuples_rated + 1
            if fields["tuples_rated"] == len(tuple_numbers(participant.plan)):
                fields |= _judged(questionnaire, participant, answer, page_seconds)

    if not statements.advance(participant, fields):
        return step
    if answer.ratings:
        case = questionnaire.case(participant.plan[participant.step]["tuple"])
        statements.insert_ratings(
            (participant.pk, case.pk, question, value, fields["tuples_rated"], seconds)
            for question, value in answer.ratings.items()
        )
    if study and answer.ends_as:
        places.release(study, Q(pk=participant.pk))
    elif study:
        places.retake(study, participant)
    return step


def _judged(
    questionnaire: Questionnaire, participant: Participant, last: Answer, page_seconds: list[float]
) -> dict[str, bool]:
    """The quality rule's verdict on someone who has just rated their last tuple."""
    timed_pages = zip(participant.plan, page_seconds, strict=False)
    flags = rule_of(questionnaire.study).flags(
        ratings=[*participant.ratings.values_list("value", flat=True), *last.ratings.values()],
        tuple_seconds=[seconds for step, seconds in timed_pages if "tuple" in step],
        attention_failures=last.fields.get("attention_failures", participant.attention_failures),
        comprehension_failures=participant.comprehension_failures,
    )
    return {"rated_all": True, **flags}
