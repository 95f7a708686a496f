"""Channels, invitations, limits and the quality rule."""

from typing import Any
from uuid import UUID

import pandas as pd
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from accounts.audit import record
from cohorts.downloads import csv_response
from survey.models import Channel
from survey.participation.channels import KIND_DEFAULTS, invite
from survey.quality import rule_of
from survey.studies.channels import change_channel, open_channel, remove_channel
from survey.studies.exports import file_stem
from survey.studies.forms.recruiting import PURPOSES, ChannelForm, InviteForm, QualityForm
from survey.studies.forms.setup import LimitsForm, SettingsForm
from survey.studies.preparing import update_study
from survey.studies.views.access import editable, posted, reporting, saved, study_page


@require_safe
def recruiting(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = editable(request, pk)
    return study_page(
        request,
        study,
        "recruiting",
        "setup",
        step="recruiting",
        channels=study.channels.all(),
        kinds=[(kind.value, kind.label, purpose) for kind, purpose in PURPOSES.items()],
        rule=rule_of(study).describe(),
    )


def new_channel(request: HttpRequest, pk: UUID, kind: str) -> HttpResponse:
    study, user = editable(request, pk), current_user(request)
    if kind not in KIND_DEFAULTS:
        raise Http404
    blank = Channel(study=study, kind=kind, name=Channel.Kind(kind).label, **KIND_DEFAULTS[kind])
    form = ChannelForm(*posted(request), channel=blank)
    if saved(form, lambda: open_channel(study=study, user=user, kind=kind, **form.cleaned_data)):
        messages.success(request, "The channel was added. Check its consent text under Wording.")
        return redirect("survey:recruiting", pk)
    return _channel_page(request, blank, "channel", form=form, purpose=PURPOSES[Channel.Kind(kind)])


def channel(request: HttpRequest, pk: UUID, channel_id: int) -> HttpResponse:
    found, user = _channel(request, pk, channel_id), current_user(request)
    form = ChannelForm(*posted(request), channel=found)
    if saved(form, lambda: change_channel(channel=found, user=user, **form.cleaned_data)):
        messages.success(request, f"“{found}” was saved.")
        return redirect("survey:recruiting", pk)
    purpose = PURPOSES[Channel.Kind(found.kind)]
    return _channel_page(request, found, "channel", form=form, purpose=purpose)


@require_POST
def drop_channel(request: HttpRequest, pk: UUID, channel_id: int) -> HttpResponse:
    found = _channel(request, pk, channel_id)
    with reporting(request, f"“{found}” was removed."):
        remove_channel(channel=found, user=current_user(request))
    return redirect("survey:recruiting", pk)


def invitations(request: HttpRequest, pk: UUID, channel_id: int) -> HttpResponse:
    found = _channel(request, pk, channel_id)
    form = InviteForm(*posted(request))
    if saved(form, lambda: invite(channel=found, count=form.cleaned_data["count"])):
        return redirect(request.path)
    counts = found.invitations.aggregate(made=Count("pk"), unused=Count("pk", Q(used=False)))
    return _channel_page(request, found, "invitations", form=form, **counts)


@require_safe
def invitation_links(request: HttpRequest, pk: UUID, channel_id: int) -> HttpResponseBase:
    """Only unused links: a used one would open its participant's answers."""
    found = _channel(request, pk, channel_id)
    lines = [
        (invitation.number, request.build_absolute_uri(invitation.get_absolute_url()))
        for invitation in found.invitations.filter(used=False)
    ]
    record(request.user, "export invitations", found.study, channel=found.name, links=len(lines))
    name = f"{file_stem(found.study)}-invitations.csv"
    return csv_response(pd.DataFrame(lines, columns=["number", "link"]), name)


def limits(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _settings_page(request, pk, LimitsForm, "limits")


def quality(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _settings_page(request, pk, QualityForm, "quality")


def _settings_page(
    request: HttpRequest, pk: UUID, kind: type[SettingsForm], template: str
) -> HttpResponse:
    study, user = editable(request, pk), current_user(request)
    form = kind(*posted(request), study=study)
    if saved(form, lambda: update_study(study=study, user=user, changes=form.changes())):
        messages.success(request, "Saved.")
        return redirect("survey:recruiting", pk)
    return study_page(request, study, template, "setup", step="recruiting", form=form)


def _channel(request: HttpRequest, pk: UUID, channel_id: int) -> Channel:
    return get_object_or_404(editable(request, pk).channels, pk=channel_id)


def _channel_page(
    request: HttpRequest, channel: Channel, template: str, **context: Any
) -> HttpResponse:
    return study_page(
        request, channel.study, template, "setup", step="recruiting", channel=channel, **context
    )
