"""Channels, the quality rule, and decisions about single participants."""

from typing import Any

from django import forms

from survey.models import Channel
from survey.participation.channels import MOST_INVITATIONS_AT_ONCE
from survey.quality import rule_of
from survey.studies.channels import CHANNEL_SETTINGS, PROCEDURE, PROLIFIC_SETTINGS
from survey.studies.forms.setup import SettingsForm

PURPOSES = {
    Channel.Kind.OPEN: "One link that anyone can use, for a mailing list or a web page.",
    Channel.Kind.INVITATION: "A link for each person, which works only for the first to use it.",
    Channel.Kind.PROLIFIC: "Paid participants, with their Prolific ids and completion codes.",
    Channel.Kind.CLINIC: "A short, large-print form for patients, on printed cards or a tablet.",
}
ADVANCED = (
    "starts_per_address",
    "participant_parameter",
    "study_parameter",
    "session_parameter",
    "signed_links",
    "audience",
)
HELP = {
    "name": "For you. Participants do not see it.",
    "active": "Turn this off to stop admitting people through this channel alone.",
    "tuples_each": "Each takes a minute or two. The published survey showed 10; a clinic, 3 to 5.",
    "attention_checks": "Questions among the tuples that ask for one particular answer.",
    "comprehension_checks": "Two questions about the example, with two tries.",
    "cap": "For this channel. Leave it empty for no limit.",
    "code_completed": "Shown at the end. On Prolific, use the same code in both places.",
    "code_no_consent": "This and the next three: Prolific's completion codes for other endings.",
    "starts_per_address": "Slows down a flood of automated starts.",
}


class ChannelForm(forms.Form):
    """Only the fields that its kind of channel has."""

    def __init__(self, *args: Any, channel: Channel, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial = forms.model_to_dict(channel)
        absent = set() if channel.is_prolific else set(PROLIFIC_SETTINGS)
        if channel.is_clinic:
            absent |= {"turn_away", "code_completed"}
        names = [name for name in CHANNEL_SETTINGS if name not in absent]
        self.fields.update(forms.fields_for_model(Channel, names, help_texts=HELP))
        self.fields["active"].label = "Admit new participants"
        self.fields["contact"].required = channel.is_clinic
        self.in_use = bool(channel.pk) and channel.participants.exists()
        for name in set(PROCEDURE) - absent:
            self.fields[name].disabled = self.in_use

    def usual(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ADVANCED]

    def advanced(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in ADVANCED]


class InviteForm(forms.Form):
    count = forms.IntegerField(
        label="How many more?", initial=24, min_value=1, max_value=MOST_INVITATIONS_AT_ONCE
    )


class QualityForm(SettingsForm):
    comprehension = forms.BooleanField(
        label="Flag those who fail both tries at the comprehension checks", required=False
    )
    attention_failures = forms.IntegerField(
        label="Failed attention checks",
        min_value=0,
        help_text="Flag those who fail this many or more. Prolific's own rule is two.",
    )
    fastest_seconds = forms.FloatField(
        label="Speeding, in seconds",
        min_value=0,
        help_text="Flag those whose median time on a tuple is under this.",
    )
    straight_line_ratings = forms.IntegerField(
        label="Straight-lining, in ratings",
        min_value=0,
        help_text="Flag those who gave at least this many ratings, all of them the same.",
    )

    def build(self) -> None:
        self.initial = rule_of(self.study).to_dict()

    def changes(self) -> dict[str, Any]:
        return {"quality_rule": dict(self.cleaned_data)}


class ReviewForm(forms.Form):
    reason = forms.CharField(
        max_length=500,
        help_text="Kept with the decision and in the audit log, so do not name anyone.",
    )


class ReconcileForm(forms.Form):
    file = forms.FileField(
        label="Prolific's export",
        help_text="On Prolific, open the study's submissions and download the demographic data.",
    )
