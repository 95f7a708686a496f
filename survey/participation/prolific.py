"""Prolific: ids on arrival, signed links, completion codes, and reconciling its export."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import cache
from itertools import islice
from urllib.parse import urlencode

import jwt
import pandas as pd
from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from cohorts.reading import match_columns
from survey.models import Channel, Participant, Study
from survey.participation import places
from survey.participation.joining import RecruiterIds, Refused

COMPLETE_URL = "https://app.prolific.com/submissions/complete"
ID_NAMES = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
LONGEST_ID = 100
CLOCK_SKEW_SECONDS = 30
TICKET_SECONDS = 24 * 60 * 60
STATUSES = (
    "APPROVED",
    "PARTIALLY APPROVED",
    "AWAITING REVIEW",
    "ACTIVE",
    "RESERVED",
    "RETURNED",
    "REJECTED",
    "TIMED-OUT",
    "SCREENED OUT",
)
REVOKED = "consent_revoked"


def study_url(channel: Channel, request: HttpRequest) -> str:
    """The address to give Prolific, which fills in the placeholders."""
    pairs = zip(_parameters(channel), ID_NAMES, strict=True)
    query = "&".join(f"{parameter}={{{{%{name}%}}}}" for parameter, name in pairs)
    return f"{request.build_absolute_uri(channel.get_absolute_url())}?{query}"


def completion_url(code: str) -> str:
    return f"{COMPLETE_URL}?{urlencode({'cc': code})}"


def read_ids(channel: Channel, request: HttpRequest) -> RecruiterIds:
    """Ids may have any form, since Prolific's previews send unusual ones."""
    if not channel.signed_links:
        ids = [request.GET.get(parameter, "") for parameter in _parameters(channel)]
    elif "ticket" in request.GET:
        ids = _redeem(channel, request.GET["ticket"])
    else:
        ids = _verify(channel, request)
    ids = [value.strip() for value in ids]
    unfilled = not ids[0] or ids[0].startswith("{{")
    if unfilled or any(len(value) > LONGEST_ID or not value.isprintable() for value in ids):
        raise Refused("bad_link")
    return RecruiterIds(*ids)


def ticket_for(channel: Channel, ids: RecruiterIds) -> str:
    """Our own proof of a verified link: Prolific's expires before a consent page is read."""
    return signing.dumps(astuple(ids), salt=f"prolific:{channel.key}")


def _redeem(channel: Channel, ticket: str) -> list[str]:
    try:
        return signing.loads(ticket, salt=f"prolific:{channel.key}", max_age=TICKET_SECONDS)
    except signing.BadSignature:
        raise Refused("bad_link") from None


def _verify(channel: Channel, request: HttpRequest) -> list[str]:
    token = request.GET.get("prolific_token", "")
    link = request.build_absolute_uri(channel.get_absolute_url())
    given = {name: request.GET[name] for name in _parameters(channel) if name in request.GET}
    own_addresses = [link, study_url(channel, request), f"{link}?{urlencode(given)}"]
    try:
        claims = jwt.decode(
            token,
            _key_client(settings.PROLIFIC_KEYS_URL).get_signing_key_from_jwt(token),
            algorithms=["RS256"],
            audience=channel.audience or own_addresses,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "aud", "prolific"]},
        )
    except jwt.PyJWKClientConnectionError:
        raise Refused("unavailable") from None
    except jwt.PyJWTError:
        raise Refused("bad_link") from None
    signed = claims["prolific"]
    if not isinstance(signed, dict):
        raise Refused("bad_link")
    ids = {
        parameter: str(signed.get(parameter) or signed.get(name) or "")
        for parameter, name in zip(_parameters(channel), ID_NAMES, strict=True)
    }
    if any(ids[parameter] not in ("", value) for parameter, value in given.items()):
        raise Refused("bad_link")
    return [ids[parameter] for parameter in _parameters(channel)]


@cache
def _key_client(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, timeout=5)


def _parameters(channel: Channel) -> tuple[str, str, str]:
    return channel.participant_parameter, channel.study_parameter, channel.session_parameter


@dataclass(frozen=True)
class Reconciliation:
    """Counts: people found in both, those of them who returned, and those on one side only."""

    matched: int
    returned: int
    only_in_export: int
    only_in_study: int

    def __str__(self) -> str:
        return (
            f"Matched {self.matched:,} participants; {self.returned:,} of them returned their "
            f"submission and are left out. {self.only_in_export:,} in the export never consented "
            f"here or withdrew, and {self.only_in_study:,} here are not in the export."
        )


@transaction.atomic
def reconcile(*, study: Study, frame: pd.DataFrame, user: User) -> Reconciliation:
    """Record each submission's status from Prolific's demographic export, and nothing else of it.

    A returned submission leaves the analysis and frees its place, even if it was complete.
    """
    statuses = _statuses(frame)
    held = Study.hold(study.pk)
    if held.locked_at:
        raise InputError("This study is locked, so its Prolific ids are gone.")
    recruited = held.participants.exclude(recruiter_id="")
    ours = list(recruited.values_list("pk", "recruiter_id", "recruiter_session"))
    matched = {
        pk: _status_of(submissions, session.lower())
        for pk, name, session in ours
        if (submissions := statuses.get(name.lower()))
    }
    if not matched:
        raise InputError("No Participant id in this file took part here. Is it the right export?")
    for status in set(matched.values()):
        ids = (pk for pk, found in matched.items() if found == status)
        while batch := list(islice(ids, 5000)):
            Participant.objects.filter(pk__in=batch).update(recruiter_status=status)
    # Never undone, so that an older export cannot bring back someone who has since returned.
    held.participants.filter(recruiter_status="RETURNED").update(returned=True)
    places.release(held, Q(returned=True))
    result = Reconciliation(
        matched=len(matched),
        returned=sum(status == "RETURNED" for status in matched.values()),
        only_in_export=max(0, len(statuses) - len(matched)),
        only_in_study=len(ours) - len(matched),
    )
    record(user, "reconcile", study, matched=result.matched, returned=result.returned)
    return result


def _status_of(submissions: dict[str, str], session: str) -> str:
    """Of a person's submissions, the one that they came with; failing that, a return wins."""
    return submissions.get(session) or max(submissions.values(), key="RETURNED".__eq__)


def _statuses(frame: pd.DataFrame) -> dict[str, dict[str, str]]:
    """For each participant id, the status of each submission id. Ids are in lower case."""
    wanted = ["Participant id", "Status"]
    frame = match_columns(frame, wanted, "Prolific's export", optional=["Submission id"])
    cells = frame.astype("string").fillna("").apply(lambda column: column.str.strip().str.lower())
    revoked = cells.eq(REVOKED).any(axis=1)
    submissions = cells.get("Submission id", cells.index.astype(str))
    spellings = {_letters(status): status for status in STATUSES}
    statuses: dict[str, dict[str, str]] = defaultdict(dict)
    rows = zip(cells["Participant id"], submissions, cells["Status"], revoked, strict=True)
    for row, (name, submission, written, was_revoked) in enumerate(rows, 1):
        status = spellings.get(_letters(written))
        if status is None:
            raise InputError(
                f"Row {row} of Prolific's export has the Status {written!r}. "
                f"It should be one of {', '.join(STATUSES)}."
            )
        statuses[name][submission] = "RETURNED" if was_revoked else status
    return statuses


def _letters(status: str) -> str:
    return "".join(filter(str.isalpha, status)).upper()
