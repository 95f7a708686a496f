"""Adding channels and invitations to a study."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max
from django.utils.text import slugify

from cohorts.errors import InputError
from survey.models import Channel, Invitation, Study

MOST_INVITATIONS_AT_ONCE = 10_000
KIND_DEFAULTS: dict[str, dict[str, Any]] = {
    Channel.Kind.OPEN: {},
    Channel.Kind.INVITATION: {},
    Channel.Kind.PROLIFIC: {"turn_away": True},
    Channel.Kind.CLINIC: {"tuples_each": 4, "attention_checks": 0},
}


@transaction.atomic
def add_channel(*, study: Study, kind: str = "open", name: str = "", **settings: Any) -> Channel:
    """A channel with its kind's defaults, overridden by `settings` (fields of Channel)."""
    if kind not in KIND_DEFAULTS:
        raise InputError(f"A channel is one of {', '.join(KIND_DEFAULTS)}, not {kind!r}.")
    if _locked(study):
        raise InputError("This study is locked, so it takes no new channel.")
    name = name.strip() or str(Channel.Kind(kind).label)
    channel = Channel(study=study, kind=kind, name=name, **(KIND_DEFAULTS[kind] | settings))
    if "attention_checks" not in settings:
        channel.attention_checks = min(channel.attention_checks, channel.tuples_each)
    channel.slug = channel.slug or _free_slug(study, slugify(name)[:50] or kind)
    try:
        channel.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    channel.save()
    return channel


@transaction.atomic
def invite(*, channel: Channel, count: int) -> list[Invitation]:
    """New single-use links, which a clinic prints as cards."""
    if channel.kind not in (Channel.Kind.INVITATION, Channel.Kind.CLINIC):
        raise InputError("Only invitation and clinic channels have single-use links.")
    if not 1 <= count <= MOST_INVITATIONS_AT_ONCE:
        raise InputError(f"Make from 1 to {MOST_INVITATIONS_AT_ONCE:,} at a time, not {count:,}.")
    if _locked(channel.study):
        raise InputError("This study is locked, so nobody more can be invited.")
    last = channel.invitations.aggregate(last=Max("number", default=0))["last"]
    return Invitation.objects.bulk_create(
        Invitation(channel=channel, number=last + offset) for offset in range(1, count + 1)
    )


def _locked(study: Study) -> bool:
    """Holds the study's row too, so that a double click takes its turn."""
    return Study.hold(study.pk).locked_at is not None


def _free_slug(study: Study, stem: str) -> str:
    taken = set(study.channels.values_list("slug", flat=True))
    candidates = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
    return next(slug for slug in candidates if slug not in taken)
