"""Places in a study: caps, quotas, and the balance across tuples.

A place is taken at consent and given back by whoever stays idle, is turned away or withdraws.
Every change is made while holding the study's row, so simultaneous arrivals take turns.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from django.db.models import F, Q
from django.db.models.fields.json import KeyTextTransform
from django.db.models.lookups import Exact
from django.utils import timezone

from survey.models import Channel, Participant, Study, StudyTuple
from survey.participation.plan import tuple_numbers


def is_full(study: Study, channel: Channel) -> bool:
    return _reached(study, study.cap) or _reached(study, channel.cap, Q(channel=channel))


def over_quota(study: Study, answers: Mapping[str, str]) -> bool:
    return any(
        _reached(
            study,
            study.quotas.get(question, {}).get(answer),
            Q(Exact(KeyTextTransform(question, "demographics"), answer)),
        )
        for question, answer in answers.items()
    )


def _reached(study: Study, limit: int | None, *who: Q) -> bool:
    # There cannot be more places held than consents given, which usually saves the count.
    if limit is None or study.arrangements_dealt < limit:
        return False
    return study.participants.filter(*who, holds_place=True).exclude(_idle()).count() >= limit


def count_dealt(study: Study, dealt: Iterable[int], change: int) -> None:
    """Add `change` to a tuple's count for each time that its number is in `dealt`."""
    numbers_by_times = defaultdict(list)
    for number, times in Counter(dealt).items():
        numbers_by_times[times].append(number)
    for times, numbers in numbers_by_times.items():
        tuples = StudyTuple.objects.filter(study=study, number__in=numbers)
        tuples.update(dealt=F("dealt") + times * change)


def release(study: Study, who: Q) -> None:
    holders = Participant.objects.filter(who, study=study, holds_place=True)
    plans = dict(holders.select_for_update(no_key=True, of=["self"]).values_list("pk", "plan"))
    if plans:
        holders.update(holds_place=False)
        count_dealt(study, (n for plan in plans.values() for n in tuple_numbers(plan)), -1)


def release_idle(study: Study) -> None:
    release(study, _idle())


def retake(study: Study, participant: Participant) -> None:
    """Someone who comes back keeps their tuples and may finish, even if the study has filled."""
    lapsed = Participant.objects.filter(
        pk=participant.pk, holds_place=False, returned=False, status=Participant.Status.ACTIVE
    )
    if lapsed.update(holds_place=True):
        count_dealt(study, tuple_numbers(participant.plan), +1)


def _idle() -> Q:
    return Q(rated_all=False, hold_until__lt=timezone.now())
