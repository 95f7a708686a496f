"""The one rule for whose ratings count, shared by pages, exports and fits."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from statistics import median
from typing import Any, Self

from django.db import transaction
from django.db.models import Case, CharField, Q, QuerySet, Value, When

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from survey.models import Participant, Rating, Study

FLAGS = ("failed_comprehension", "failed_attention", "speeding", "straight_lining")
COMPREHENSION_TRIES = 2

# Where a participant stands: the first that applies. Only "included" counts.
STANDINGS = {
    "returned": "Returned on Prolific",
    "excluded": "Excluded by a researcher",
    "turned_away": "Turned away by the comprehension checks",
    "over_quota": "Quota was full",
    "unfinished": "Has not rated every tuple",
    "included": "Included",
    "failed_comprehension": "Failed the comprehension checks",
    "failed_attention": "Failed the attention checks",
    "speeding": "Speeding",
    "straight_lining": "Straight-lining",
}


@dataclass(frozen=True, kw_only=True)
class QualityRule:
    """What gets a participant flagged, and so left out. Zero turns a part off.

    comprehension: both tries at the comprehension checks failed.
    attention_failures: at least this many attention checks failed.
    fastest_seconds: the median time on a tuple is under this.
    straight_line_ratings: at least this many ratings, all the same. A clinic's short form stays
        under the default, since a few equal answers are no sign of carelessness.
    """

    comprehension: bool = True
    attention_failures: int = 2
    fastest_seconds: float = 5.0
    straight_line_ratings: int = 24

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for name, value in values.items():
            if name not in known:
                raise InputError(f"The quality rule has no {name!r}. It has {', '.join(known)}.")
            if not isinstance(value, int | float) or not 0 <= value <= 100_000:
                raise InputError(f"The quality rule's {name} must be from 0 to 100,000: {value!r}.")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def flags(
        self,
        *,
        ratings: Sequence[int | None],
        tuple_seconds: Sequence[float] = (),
        attention_failures: int = 0,
        comprehension_failures: int = 0,
    ) -> dict[str, bool]:
        """Values for a Participant's flag fields. What was not measured raises no flag."""
        given = [rating for rating in ratings if rating is not None]
        return {
            "failed_comprehension": bool(self.comprehension)
            and comprehension_failures >= COMPREHENSION_TRIES,
            "failed_attention": 0 < self.attention_failures <= attention_failures,
            "speeding": bool(tuple_seconds) and median(tuple_seconds) < self.fastest_seconds,
            "straight_lining": 0 < self.straight_line_ratings <= len(given)
            and len(set(given)) == 1,
        }

    def describe(self) -> list[str]:
        """The rule in words, for reports and the printed questionnaire."""
        parts = {
            "did not rate all of their tuples": True,
            "returned their submission on Prolific": True,
            "failed both tries at the comprehension checks": self.comprehension,
            f"failed {self.attention_failures} or more attention checks": self.attention_failures,
            f"spent a median of under {self.fastest_seconds:g} seconds on a tuple": (
                self.fastest_seconds
            ),
            f"gave {self.straight_line_ratings} or more ratings, all the same": (
                self.straight_line_ratings
            ),
        }
        return [words for words, applies in parts.items() if applies]


def rule_of(study: Study) -> QualityRule:
    return QualityRule.from_dict(study.quality_rule)


def included(through: str = "") -> Q:
    """The condition on Participant, or on a model that reaches it `through` "participant__"."""

    def where(**conditions: object) -> Q:
        return Q(**{through + name: value for name, value in conditions.items()})

    passes_rule = where(review="", **dict.fromkeys(FLAGS, False))
    restored = where(review=Participant.Review.RESTORED)
    return where(rated_all=True, returned=False) & (passes_rule | restored)


def standing() -> Case:
    """An annotation for Participant that gives its key of STANDINGS."""
    return Case(
        When(included(), then=Value("included")),
        When(returned=True, then=Value("returned")),
        When(review=Participant.Review.EXCLUDED, then=Value("excluded")),
        When(status=Participant.Status.TURNED_AWAY, then=Value("turned_away")),
        When(status=Participant.Status.OVER_QUOTA, then=Value("over_quota")),
        When(rated_all=False, then=Value("unfinished")),
        *(When(**{flag: True}, then=Value(flag)) for flag in FLAGS),
        output_field=CharField(),
    )


def included_participants(study: Study) -> QuerySet[Participant]:
    return study.participants.filter(included())


def included_ratings(study: Study) -> QuerySet[Rating]:
    """Ratings that count, with "I can't tell" (a null value) among them."""
    return Rating.objects.filter(included("participant__"), participant__study=study)


def exclude(*, participant: Participant, reason: str, user: User) -> None:
    _review(participant, Participant.Review.EXCLUDED, reason, user)


def restore(*, participant: Participant, reason: str, user: User) -> None:
    """Undo an exclusion, or overrule the flags."""
    if participant.returned:
        raise InputError(f"{participant} returned their submission, which takes consent back.")
    if not participant.rated_all and participant.review != Participant.Review.EXCLUDED:
        raise InputError(f"{participant} has not rated every tuple, so cannot be included.")
    # Someone still under way goes back under the rule, which has yet to judge them.
    _review(participant, Participant.Review.RESTORED if participant.rated_all else "", reason, user)


@transaction.atomic
def _review(participant: Participant, review: str, reason: str, user: User) -> None:
    reason = reason.strip()
    if not 0 < len(reason) <= 500:
        raise InputError("Give a reason of at most 500 characters. It is kept with the decision.")
    participant.review, participant.review_reason = review, reason
    participant.save(update_fields=["review", "review_reason"])
    action = "exclude" if review == Participant.Review.EXCLUDED else "restore"
    record(user, action, participant.study, participant=str(participant), reason=reason)
