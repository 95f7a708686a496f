"""The ways into a study."""

import secrets
from datetime import timedelta
from typing import Any

from django.db import models
from django.urls import reverse

from survey.models.studies import Study


def new_secret() -> str:
    """128 random bits for a link. Hex survives e-mail, Markdown and being read aloud."""
    return secrets.token_hex(16)


def new_completion_code() -> str:
    return secrets.token_hex(4).upper()


def _code(label: str) -> "models.CharField[str, str]":
    return models.CharField(label, max_length=40, default=new_completion_code, blank=True)


class Channel(models.Model):
    """One audience of a study, with its own link, consent, length and checks.

    Create one with `survey.participation.channels.add_channel`, which knows each kind's defaults.
    """

    class Kind(models.TextChoices):
        OPEN = "open", "Open link"
        INVITATION = "invitation", "Single-use invitations"
        PROLIFIC = "prolific", "Prolific"
        CLINIC = "clinic", "Clinic"

    study = models.ForeignKey(Study, models.CASCADE, related_name="channels")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.OPEN)
    name = models.CharField(max_length=100)
    # Its consent is the text `consent.<slug>`. Unique in the study, and kept by copies of it.
    slug = models.SlugField(max_length=60, db_index=False)
    key = models.CharField(max_length=32, unique=True, default=new_secret, editable=False)
    preview_key = models.CharField(max_length=32, unique=True, default=new_secret, editable=False)
    active = models.BooleanField(default=True, help_text="Whether it admits new participants.")

    tuples_each = models.PositiveSmallIntegerField("tuples per participant", default=10)
    attention_checks = models.PositiveSmallIntegerField(default=2)
    comprehension_checks = models.BooleanField(default=True)
    turn_away = models.BooleanField(
        "turn away after two failed tries at the comprehension checks", default=False
    )
    contact = models.CharField(
        max_length=300, blank=True, help_text="Whom participants can ask. Shown on every page."
    )
    cap = models.PositiveIntegerField("most participants", null=True, blank=True)
    starts_per_address = models.PositiveIntegerField(
        "most starts from one network address in ten minutes", default=600
    )

    code_completed = _code("completion code")
    code_no_consent = _code("code for no consent")
    code_failed_attention = _code("code for failed attention checks")
    code_screened_out = _code("code for a full quota")
    code_other = _code("code for a return (failed comprehension checks, withdrawal)")

    participant_parameter = models.CharField(max_length=60, default="PROLIFIC_PID")
    study_parameter = models.CharField(max_length=60, default="STUDY_ID")
    session_parameter = models.CharField(max_length=60, default="SESSION_ID")
    signed_links = models.BooleanField("require Prolific's signed links", default=False)
    audience = models.CharField(
        max_length=500,
        blank=True,
        help_text="The `aud` of signed links. Left empty, it is this channel's address.",
    )

    # Tells web processes to drop the pages that they keep ready for this channel.
    changed_at = models.DateTimeField(auto_now=True)
    # Counts are all that is kept of these people.
    declined = models.PositiveIntegerField(default=0, editable=False)
    withdrawn = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(name="one_channel_slug", fields=["study", "slug"]),
            models.CheckConstraint(
                name="channel_shows_a_tuple",
                condition=models.Q(tuples_each__gte=1),
                violation_error_message="Each participant must rate at least one tuple.",
            ),
            models.CheckConstraint(
                name="attention_checks_fit",
                condition=models.Q(attention_checks__lte=models.F("tuples_each")),
                violation_error_message="There cannot be more attention checks than tuples.",
            ),
            models.CheckConstraint(
                name="clinic_is_short",
                condition=~models.Q(kind="clinic") | models.Q(tuples_each__range=(3, 5)),
                violation_error_message="A clinic shows each patient 3 to 5 tuples.",
            ),
            models.CheckConstraint(
                name="clinic_turns_nobody_away",
                condition=~models.Q(kind="clinic", turn_away=True),
                violation_error_message="A clinic turns nobody away for a failed check.",
            ),
            models.CheckConstraint(
                name="clinic_gives_a_contact",
                condition=~models.Q(kind="clinic", contact=""),
                violation_error_message="A clinic must give patients someone to contact.",
            ),
        )

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        if options.get("update_fields"):
            options["update_fields"] = {*options["update_fields"], "changed_at"}
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        """The participant link. An invitation channel's admits nobody: use its invitations."""
        return reverse("participation:arrive", args=[self.key])

    def get_preview_url(self) -> str:
        """Walks the real pages and stores nothing. It needs no login, so it can be passed on."""
        return reverse("participation:preview", args=[self.preview_key])

    @property
    def is_clinic(self) -> bool:
        return self.kind == self.Kind.CLINIC

    @property
    def is_prolific(self) -> bool:
        return self.kind == self.Kind.PROLIFIC

    @property
    def hold(self) -> timedelta:
        """How long an idle participant keeps their place. They can still resume after it."""
        return timedelta(days=14) if self.is_clinic else timedelta(hours=2)


class Invitation(models.Model):
    """A single-use link, sent to someone or printed on a clinic's card. It also resumes."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="invitations")
    number = models.PositiveIntegerField()
    key = models.CharField(max_length=32, unique=True, default=new_secret, editable=False)
    used = models.BooleanField(default=False)
    participant = models.OneToOneField(
        "survey.Participant", models.SET_NULL, null=True, blank=True, related_name="invitation"
    )

    class Meta:
        ordering = ("number",)
        constraints = (
            models.UniqueConstraint(name="one_invitation_number", fields=["channel", "number"]),
        )

    def __str__(self) -> str:
        return f"Invitation {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("participation:invited", args=[self.key])


class StartCount(models.Model):
    """Starts in one ten-minute window from one bucket of addresses, for the rate limit."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="start_counts")
    window = models.PositiveIntegerField()
    bucket = models.PositiveSmallIntegerField()
    starts = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = (
            models.UniqueConstraint(name="one_start_count", fields=["channel", "window", "bucket"]),
        )

    def __str__(self) -> str:
        return f"{self.starts} starts"
