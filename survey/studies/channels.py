"""Changing and removing a study's channels."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from survey.models import Channel, Study
from survey.participation.channels import add_channel
from survey.participation.prolific import study_url
from survey.texts import replace_texts

# What participants are put through, which must not change under those who have consented to it.
PROCEDURE = ("tuples_each", "attention_checks", "comprehension_checks", "turn_away")
PROLIFIC_SETTINGS = (
    "code_no_consent",
    "code_failed_attention",
    "code_screened_out",
    "code_other",
    "participant_parameter",
    "study_parameter",
    "session_parameter",
    "signed_links",
    "audience",
)
CHANNEL_SETTINGS = (
    "name",
    "active",
    *PROCEDURE,
    "contact",
    "cap",
    "starts_per_address",
    "code_completed",
    *PROLIFIC_SETTINGS,
)


@transaction.atomic
def open_channel(*, study: Study, user: User, kind: str, **settings: Any) -> Channel:
    """Add a channel, and its consent to the study's texts."""
    held = Study.hold(study.pk)
    channel = add_channel(study=held, kind=kind, **settings)
    _check_length(held, channel)
    if held.texts:
        # A removed channel of the same name may have left its consent, written for another kind.
        consent, main = f"consent.{channel.slug}", held.texts.main_language
        languages = {
            code: {key: text for key, text in texts.items() if key != consent}
            for code, texts in held.texts.languages.items()
        }
        replace_texts(study=held, languages=languages, main_language=main, user=user)
    record(user, "add channel", held, channel=channel.name)
    return channel


@transaction.atomic
def change_channel(*, channel: Channel, user: User, **settings: Any) -> None:
    study = Study.hold(channel.study.pk)
    stored = Channel.objects.get(pk=channel.pk)
    changes = {name: value for name, value in settings.items() if getattr(stored, name) != value}
    if set(changes) & set(PROCEDURE) and stored.participants.exists():
        raise InputError(
            f'People have taken part through "{stored}", so its length and checks are fixed. '
            "Add another channel instead."
        )
    for name, value in changes.items():
        setattr(stored, name, value)
    try:
        stored.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    _check_length(study, stored)
    stored.save(update_fields=list(changes))
    if changes and study.launched_at:
        record(user, "change channel", study, channel=stored.name, settings=sorted(changes))
    channel.refresh_from_db()


@transaction.atomic
def remove_channel(*, channel: Channel, user: User) -> None:
    study = Study.hold(channel.study.pk)
    if channel.participants.exists():
        raise InputError(
            f'People have taken part through "{channel}", so it stays. Turn it off instead.'
        )
    record(user, "remove channel", study, channel=channel.name)
    channel.delete()


def participant_link(request: HttpRequest, channel: Channel) -> str:
    """The address to hand out, which an invitation channel does not have."""
    if channel.kind == Channel.Kind.INVITATION:
        return ""
    if channel.is_prolific:
        return study_url(channel, request)
    return request.build_absolute_uri(channel.get_absolute_url())


def _check_length(study: Study, channel: Channel) -> None:
    available = study.tuples.filter(scores=study.scores_id).count()
    if 0 < available < channel.tuples_each:
        raise InputError(f"The study has only {available} tuples, so show at most that many.")
