"""The people who took part, and their answers."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from survey.models.channels import Channel, new_secret
from survey.models.studies import Study, StudyTuple, TextVersion


def import_name(instance: models.Model, filename: str) -> str:
    """A fresh name: the uploaded one could identify someone."""
    return f"imports/{new_secret()}"


class Consent(models.Model):
    """A consent page exactly as it was shown, stored once for all who agreed to it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="consents")
    digest = models.CharField(max_length=64)
    text = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(name="one_consent", fields=["study", "digest"]),)

    def __str__(self) -> str:
        return self.digest[:12]


class RatingImport(models.Model):
    """One file of ratings collected elsewhere."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    name = models.CharField(max_length=255)
    source = models.CharField(max_length=100, blank=True)
    # The cleaned answers, kept only while the researcher confirms what each column is.
    file = models.FileField(upload_to=import_name, blank=True, max_length=255)
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, blank=True, related_name="+")
    finished_at = models.DateTimeField(null=True, blank=True)
    summary = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.name


class Participant(models.Model):
    """Someone who consented, or whose ratings were imported. Previews leave no row.

    Whether their ratings count is decided in `survey.quality`, and nowhere else.
    """

    class Status(models.TextChoices):
        ACTIVE = "active", "Under way"
        COMPLETED = "completed", "Completed"
        TURNED_AWAY = "turned_away", "Failed the comprehension checks"
        OVER_QUOTA = "over_quota", "Quota was full"

    class Page(models.TextChoices):
        """The path, in order."""

        SCREENING = "screening", "Quota questions"
        BACKGROUND = "background", "Background"
        EXAMPLE = "example", "Example"
        COMPREHENSION = "comprehension", "Comprehension checks"
        TUPLE = "tuple", "Tuple"
        DEMOGRAPHICS = "demographics", "Role and demographics"
        COMMENT = "comment", "Comment"
        END = "end", "End"

    class Review(models.TextChoices):
        """A researcher's decision, which overrides the quality rule."""

        EXCLUDED = "excluded"
        RESTORED = "restored"

    study = models.ForeignKey(Study, models.CASCADE, related_name="participants")
    # No channel: imported or simulated.
    channel = models.ForeignKey(
        Channel, models.RESTRICT, null=True, blank=True, related_name="participants"
    )
    source = models.ForeignKey(
        RatingImport, models.CASCADE, null=True, blank=True, related_name="participants"
    )

    # What ties these ratings to a person. Locking the study erases all of it.
    # `token` is in the pages' addresses, so a shared tablet's reset replaces it;
    # `private_key` is in the link that the participant keeps.
    token = models.CharField(max_length=32, unique=True, null=True, blank=True, editable=False)
    private_key = models.CharField(
        max_length=32, unique=True, null=True, blank=True, editable=False
    )
    recruiter_id = models.CharField(max_length=100, blank=True)
    recruiter_study = models.CharField(max_length=100, blank=True)
    recruiter_session = models.CharField(max_length=100, blank=True)
    import_key = models.CharField(max_length=64, blank=True)

    consent = models.ForeignKey(
        Consent, models.RESTRICT, null=True, blank=True, related_name="participants"
    )
    texts = models.ForeignKey(
        TextVersion, models.RESTRICT, null=True, blank=True, related_name="participants"
    )
    language = models.CharField(max_length=20, blank=True)
    # When they consented, or were imported.
    started_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    status = models.CharField(max_length=12, choices=Status, default=Status.ACTIVE)
    # Their pages, fixed at consent: [{"page": "tuple", "tuple": 17, "attention": 2}, ...], where
    # "tuple" is a StudyTuple's number. They are on plan[step], which `page` repeats for SQL.
    plan = models.JSONField(default=list, blank=True)
    step = models.PositiveSmallIntegerField(default=0)
    page = models.CharField(max_length=16, choices=Page, default=Page.END)
    tuples_rated = models.PositiveSmallIntegerField(default=0)
    rated_all = models.BooleanField(default=False)
    # Picks their order of questions and of groups.
    arrangement = models.PositiveIntegerField(default=0)
    # Whether they count towards the caps, the quotas and their tuples' `dealt`.
    holds_place = models.BooleanField(default=False)
    # Someone who has not rated all by then gives the place back. Each page extends it.
    hold_until = models.DateTimeField(null=True, blank=True)

    # page_seconds[i] is the time spent on plan[i]; `seconds` is their sum.
    page_seconds = models.JSONField(default=list, blank=True)
    seconds = models.FloatField(null=True, blank=True)
    # {"role": "patient", "age": "50-64"}; a skipped question is absent.
    demographics = models.JSONField(default=dict, blank=True)
    comment = models.TextField(blank=True)

    comprehension_failures = models.PositiveSmallIntegerField(default=0)
    attention_failures = models.PositiveSmallIntegerField(default=0)
    # The quality rule's flags, set once the last tuple is rated.
    failed_comprehension = models.BooleanField(default=False)
    failed_attention = models.BooleanField(default=False)
    speeding = models.BooleanField(default=False)
    straight_lining = models.BooleanField(default=False)
    review = models.CharField(max_length=8, choices=Review, blank=True)
    review_reason = models.CharField(max_length=500, blank=True)
    # From Prolific's export. Returning a submission takes consent back, so no review restores it.
    recruiter_status = models.CharField(max_length=20, blank=True)
    returned = models.BooleanField(default=False)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                name="one_recruiter_id",
                fields=["study", "recruiter_id"],
                condition=~Q(recruiter_id=""),
            ),
            models.UniqueConstraint(
                name="one_import_key", fields=["study", "import_key"], condition=~Q(import_key="")
            ),
        )
        indexes = (
            models.Index(
                name="unfinished_places",
                fields=["study"],
                condition=Q(holds_place=True, rated_all=False),
            ),
        )

    def __str__(self) -> str:
        return f"P{self.pk}"


class Rating(models.Model):
    """One answer to one question about one tuple."""

    # The unique constraint's index starts with this column already.
    participant = models.ForeignKey(
        Participant, models.CASCADE, related_name="ratings", db_index=False
    )
    tuple = models.ForeignKey(StudyTuple, models.RESTRICT, related_name="ratings")
    attribute = models.CharField(max_length=200)
    # Null is "I can't tell".
    value = models.PositiveSmallIntegerField(null=True, blank=True)
    # Where the tuple came among the participant's, from 1, and the time on its page.
    position = models.PositiveSmallIntegerField(null=True, blank=True)
    seconds = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                name="one_rating", fields=["participant", "tuple", "attribute"]
            ),
            models.CheckConstraint(name="rating_range", condition=Q(value__range=(1, 11))),
        )

    def __str__(self) -> str:
        return f"{self.attribute}: {self.value}"
