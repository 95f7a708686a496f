"""A study, its texts and its pool of tuples."""

import uuid
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from accounts.models import Shareable


def default_demographics() -> list[dict[str, Any]]:
    """The published survey's questions, and the role. Their wording is in the study's texts."""
    questions = {
        "role": ["patient", "family", "donor", "professional", "public"],
        "age": ["18-29", "30-39", "40-49", "50-64", "65+"],
        "gender": ["female", "male", "other"],
        "race": ["asian", "black", "hispanic", "white", "other"],
        "education": ["school", "college", "bachelor", "graduate"],
    }
    return [{"name": name, "options": options} for name, options in questions.items()]


class Study(Shareable):
    """Texts, questions and a pool of tuples. Launching freezes all but the texts."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"  # admits nobody new; those under way may finish
        CLOSED = "closed"  # accepts no answer at all

    class Kind(models.TextChoices):
        WEIGHTS = "weights"
        COMPARISON = "comparison"

    class TupleMethod(models.TextChoices):
        DESIGNED = "designed"
        RANDOM = "random"
        UPLOADED = "uploaded"

    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.WEIGHTS)
    status = models.CharField(max_length=8, choices=Status, default=Status.DRAFT)
    simulated = models.BooleanField(default=False)
    launched_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    locked_at = models.DateTimeField(null=True, blank=True)

    cohort = models.ForeignKey("cohorts.Cohort", models.PROTECT, related_name="studies")
    scores = models.ForeignKey("cohorts.Scores", models.PROTECT, related_name="studies")
    # The old predictor of a comparison study; `scores` is then the new one.
    previous_scores = models.ForeignKey(
        "cohorts.Scores", models.PROTECT, null=True, blank=True, related_name="comparisons"
    )

    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, blank=True, related_name="+")
    seed = models.PositiveIntegerField(default=0)
    tuple_method = models.CharField(max_length=10, choices=TupleMethod, default="designed")
    tuple_count = models.PositiveIntegerField(default=150)
    tuple_size = models.PositiveSmallIntegerField(default=10)
    short_cases = models.PositiveIntegerField(default=0)
    # What choosing the tuples learned of the cohort, so that no page needs to open it.
    preparation = models.JSONField(default=dict, blank=True)

    # Ordered things are lists, because PostgreSQL does not keep the order of a JSON object's keys.
    # [{"name": "age", "groups": ["under 50", "50 and over"]}], one question each.
    attributes = models.JSONField(default=list, blank=True)
    ask_overall = models.BooleanField(default=True)
    scale = models.PositiveSmallIntegerField(default=7)
    # The ticked columns: those of the case's card (the donor) and those of each person.
    case_columns = models.JSONField(default=list, blank=True)
    person_columns = models.JSONField(default=list, blank=True)
    # Without one, participants see stand-ins for a real cohort's people.
    approval_reference = models.CharField(max_length=200, blank=True)

    # The TextVersion that new participants get.
    texts = models.ForeignKey(
        "survey.TextVersion", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # [{"name": "role", "options": ["patient", ...]}]
    demographics = models.JSONField(default=default_demographics, blank=True)
    ask_comment = models.BooleanField(default=True)
    # survey.quality.QualityRule as a dict; a missing key has its default.
    quality_rule = models.JSONField(default=dict, blank=True)

    cap = models.PositiveIntegerField(null=True, blank=True)
    # {"role": {"public": 50}}: the most places for each answer. These questions are asked first.
    quotas = models.JSONField(default=dict, blank=True)
    # {"race": {"black": 0.32}}: what the monitor compares the sample with.
    target_shares = models.JSONField(default=dict, blank=True)
    # Counts off participants, so that each gets the next order of questions and groups.
    arrangements_dealt = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        verbose_name_plural = "studies"
        ordering = ("-created_at",)
        constraints = (
            models.CheckConstraint(
                name="study_scale_range", condition=models.Q(scale__range=(2, 11))
            ),
            models.CheckConstraint(
                name="locked_study_is_closed",
                condition=models.Q(locked_at=None) | models.Q(status="closed"),
            ),
        )

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("survey:detail", args=[self.pk])

    @classmethod
    def hold(cls, pk: uuid.UUID) -> "Study":
        """The study as it is now. Others who ask wait until this transaction ends."""
        return cls.objects.select_for_update(no_key=True).get(pk=pk)

    @property
    def questions(self) -> list[str]:
        """What is asked about each tuple, as `Rating.attribute` names it."""
        names = [attribute["name"] for attribute in self.attributes]
        return ["overall", *names] if self.ask_overall else names

    @property
    def shows_stand_ins(self) -> bool:
        return not (self.approval_reference.strip() or self.cohort.synthetic)


class TextVersion(models.Model):
    """Every text of a study, in each of its languages. Never changed: see `save_texts`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    study = models.ForeignKey(Study, models.CASCADE, related_name="text_versions")
    number = models.PositiveIntegerField()
    main_language = models.CharField(max_length=20, default="en")
    # {"en": {"consent": "...", ...}, "es": {...}}
    languages = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(name="one_text_number", fields=["study", "number"]),)

    def __str__(self) -> str:
        return f"Version {self.number}"


class StudyTuple(models.Model):
    """Rows shown together, as scored by one predictor."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tuples")
    number = models.PositiveIntegerField()
    scores = models.ForeignKey("cohorts.Scores", models.PROTECT, related_name="+")
    # A comparison study holds each set of rows twice. Nobody is dealt both of a pair.
    pair = models.PositiveIntegerField(null=True, blank=True)
    # Positions in the cohort's Dataset.
    rows = models.JSONField()
    # The same rows as the uploaded file numbered them, from 1.
    row_numbers = models.JSONField(default=list, blank=True)
    # {"age": [SP, C, AE, EO, PE, OMR]}, null where undefined.
    gaps = models.JSONField()
    error_rate = models.FloatField()
    yes_share = models.FloatField()
    # All that the page shows, from `build_displays`. Emptied when the cohort's rows are purged.
    display = models.JSONField(default=dict, blank=True)
    # People who have rated it or hold a place to. The lowest are dealt first.
    dealt = models.IntegerField(default=0)

    class Meta:
        ordering = ("number",)
        constraints = (
            models.UniqueConstraint(name="one_tuple_number", fields=["study", "number"]),
        )

    def __str__(self) -> str:
        return f"Tuple {self.number}"
