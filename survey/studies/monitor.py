"""How fieldwork is going, from a fixed number of queries however many take part."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median, quantiles
from typing import Any

from django.db.models import Count, Max, Q
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import TruncDate
from django.utils import timezone

from survey.models import Participant, Study
from survey.quality import FLAGS, STANDINGS, included_participants, standing
from survey.studies.ratings import answer_labels

# Medians come from the latest people only, since each one's times are a list to be unpacked.
TIMED_PEOPLE = 1000
DAYS_SHOWN = 14
# Idle for longer than this, someone under way counts as stopped. They can still come back.
IDLE = timedelta(minutes=30)
Page, Status = Participant.Page, Participant.Status


@dataclass(frozen=True)
class Totals:
    name: str
    started: int
    completed: int
    included: int
    declined: int
    withdrawn: int


@dataclass(frozen=True)
class PageCount:
    name: str
    here_now: int
    stopped: int
    median_seconds: float | None


@dataclass(frozen=True)
class Share:
    question: str
    answer: str
    people: int
    share: float | None  # of the included who answered the question
    target: float | None
    quota: int | None


@dataclass(frozen=True)
class Day:
    day: date
    started: int
    completed: int


@dataclass(frozen=True)
class Balance:
    """People dealt each tuple: those who rated it, or hold a place to."""

    tuples: int
    fewest: int
    median: float
    most: int


@dataclass(frozen=True)
class Fieldwork:
    total: Totals
    channels: list[Totals]
    standings: dict[str, int]
    flags: dict[str, int]
    pages: list[PageCount]
    minutes: list[float]  # quartiles of the time to complete; empty before two have
    days: list[Day]
    balance: Balance | None
    demographics: list[Share]


def fieldwork(study: Study) -> Fieldwork:
    recent = Q(last_seen_at__gt=timezone.now() - IDLE)
    groups = list(
        study.participants.values(
            "channel_id", "status", "page", "tuples_rated", *FLAGS, standing=standing()
        )
        .annotate(people=Count("pk"), recent=Count("pk", filter=recent))
        .order_by()
    )
    channels = list(study.channels.all())
    by_channel = [
        _totals(channel.name, _of(groups, channel.pk), channel.declined, channel.withdrawn)
        for channel in channels
    ]
    if imported := _of(groups, None):
        by_channel.append(_totals("Imported", imported, 0, 0))
    declined = sum(channel.declined for channel in channels)
    withdrawn = sum(channel.withdrawn for channel in channels)
    page_seconds, minutes = _times(study)
    longest = max((channel.tuples_each for channel in channels), default=0)
    return Fieldwork(
        total=_totals("All", groups, declined, withdrawn),
        channels=by_channel,
        standings={key: _count(groups, standing=key) for key in STANDINGS},
        flags={flag: _count(groups, **{flag: True}) for flag in FLAGS},
        pages=_pages(groups, page_seconds, longest),
        minutes=minutes,
        days=_days(study),
        balance=_balance(study),
        demographics=_demographics(study),
    )


def _of(groups: list[dict[str, Any]], channel_id: int | None) -> list[dict[str, Any]]:
    return [group for group in groups if group["channel_id"] == channel_id]


def _count(groups: list[dict[str, Any]], **wanted: object) -> int:
    return sum(group["people"] for group in groups if wanted.items() <= group.items())


def _totals(name: str, groups: list[dict[str, Any]], declined: int, withdrawn: int) -> Totals:
    completed, included = _count(groups, status="completed"), _count(groups, standing="included")
    return Totals(name, _count(groups), completed, included, declined, withdrawn)


def _page_name(page: str, tuples_rated: int) -> str:
    return f"Tuple {tuples_rated + 1}" if page == Page.TUPLE else str(Page(page).label)


def _pages(
    groups: list[dict[str, Any]], seconds: dict[str, list[float]], longest: int
) -> list[PageCount]:
    here: Counter[str] = Counter()
    stopped: Counter[str] = Counter()
    for group in groups:
        if group["status"] != Status.COMPLETED:
            # Those who were turned away are on the last page; what stopped them came earlier.
            ended = {Status.TURNED_AWAY: Page.COMPREHENSION, Status.OVER_QUOTA: Page.SCREENING}
            name = _page_name(ended.get(group["status"], group["page"]), group["tuples_rated"])
            active = group["recent"] if group["status"] == Status.ACTIVE else 0
            here[name] += active
            stopped[name] += group["people"] - active
    path = [
        _page_name(page, rated)
        for page in Page
        for rated in range(longest if page == Page.TUPLE else 1)
    ]
    return [
        PageCount(name, here[name], stopped[name], median(seconds[name]) if seconds[name] else None)
        for name in path
        if here[name] or stopped[name] or seconds[name]
    ]


def _times(study: Study) -> tuple[dict[str, list[float]], list[float]]:
    latest = study.participants.exclude(channel=None).order_by("-pk")[:TIMED_PEOPLE]
    seconds: dict[str, list[float]] = defaultdict(list)
    minutes = []
    for status, plan, spent in latest.values_list("status", "plan", "page_seconds"):
        rated = 0
        for step, time in zip(plan, spent, strict=False):
            seconds[_page_name(step["page"], rated)].append(time)
            rated += step["page"] == Page.TUPLE
        if status == Status.COMPLETED:
            minutes.append(sum(spent) / 60)
    return seconds, quantiles(minutes, method="inclusive") if len(minutes) > 1 else []


def _days(study: Study) -> list[Day]:
    """The last days on which anyone arrived, with how many of them have completed."""
    arrivals = study.participants.exclude(channel=None)
    last = arrivals.aggregate(last=Max("started_at", default=timezone.now()))["last"]
    first = timezone.localtime(last).replace(hour=0, minute=0, second=0, microsecond=0)
    days = (
        arrivals.filter(started_at__gte=first - timedelta(days=DAYS_SHOWN - 1))
        .values_list(TruncDate("started_at"))
        .annotate(Count("pk"), completed=Count("pk", filter=Q(status=Status.COMPLETED)))
        .order_by()
    )
    return [Day(*day) for day in sorted(days, reverse=True)]


def _balance(study: Study) -> Balance | None:
    dealt = list(study.tuples.values_list("dealt", flat=True))
    return Balance(len(dealt), min(dealt), median(dealt), max(dealt)) if dealt else None


def _demographics(study: Study) -> list[Share]:
    labels = answer_labels(study)
    if not labels:
        return []
    answered = included_participants(study).values_list(
        *(KeyTextTransform(name, "demographics") for name in labels)
    )
    combinations = list(answered.annotate(Count("pk")).order_by())
    shares = []
    for column, (name, options) in enumerate(labels.items()):
        counts: Counter[str | None] = Counter()
        for combination in combinations:
            given = combination[column]
            counts[None if given is None else str(given)] += combination[-1]
        unsaid = counts.pop(None, 0)
        targets, quotas = study.target_shares.get(name, {}), study.quotas.get(name, {})
        for option, label in options.items():
            share = counts[option] / counts.total() if counts else None
            shares.append(
                Share(name, label, counts[option], share, targets.get(option), quotas.get(option))
            )
        shares.append(Share(name, "Did not say", unsaid, None, None, None))
    return shares
