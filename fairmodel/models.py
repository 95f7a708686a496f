"""Training runs, the predictors that they leave, and what is done with those."""

from __future__ import annotations

import uuid
from functools import cached_property
from typing import Self, TypeVar

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import Visitor, is_admin
from cohorts.models import Cohort, Scores, private_name
from cohorts.weights import Weights
from fairmodel.learning.results import Comparison, FoldSummary
from fairmodel.learning.settings import FOLDS, TrainingSettings
from fairmodel.learning.summary import summarise_folds
from jobs.models import Job
from preferences.models import Fit

RUN_NAMES = {"baseline": "Baseline", "feri": "FERI", "social": "Retrained"}

Row = TypeVar("Row", bound=models.Model)


class Started(models.Model):
    """Something that a person set going."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")

    class Meta:
        abstract = True


class OfCohortQuerySet(models.QuerySet[Row]):
    def visible_to(self, user: Visitor) -> Self:
        return self.filter(cohort__in=Cohort.objects.visible_to(user))


class WeightsSource(models.TextChoices):
    NONE = "", "No weights"
    FIT = "fit", "Learned from a study's ratings"
    TYPED = "typed", "Typed by an admin"


class Experiment(Started):
    """All that is needed to train again and get the same: rows, settings, weights and code."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="%(class)ss")
    number = models.PositiveIntegerField(help_text="Counts from 1 within its cohort and kind.")
    settings = models.JSONField()
    code_version = models.CharField(max_length=100, blank=True)
    simulated = models.BooleanField(help_text="Whether the rows or the ratings were simulated.")

    weights_source = models.CharField(max_length=8, choices=WeightsSource.choices, blank=True)
    fit = models.ForeignKey(Fit, models.SET_NULL, null=True, related_name="%(class)ss")
    estimator = models.CharField(max_length=16, blank=True)
    # Copies, so that the lineage outlives the study: the weights, and {"fit", "studies",
    # "ratings_digest"}. They hold no names, which would show to those who cannot see the study.
    weights = models.JSONField(null=True)
    origin = models.JSONField(default=dict)

    class Meta:
        abstract = True

    @cached_property
    def training_settings(self) -> TrainingSettings:
        return TrainingSettings.from_dict(self.settings)

    def load_weights(self) -> Weights | None:
        return Weights.from_dict(self.weights) if self.weights else None

    @property
    def out_of_date(self) -> bool:
        """Whether the ratings behind the weights have changed, or been deleted, since."""
        if self.weights_source != WeightsSource.FIT:
            return False
        return self.fit is None or self.fit.out_of_date


class Run(Experiment):
    """One training. Its status is its job's; its report and predictors arrive together."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    report = models.JSONField(null=True)
    point = models.PositiveSmallIntegerField(null=True, help_text="The frontier's point in use.")

    objects = OfCohortQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return f"{RUN_NAMES[self.method]} {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("fairmodel:run", args=[self.pk])

    @property
    def method(self) -> str:
        return self.settings["method"]

    @property
    def predictor(self) -> Predictor | None:
        """The predictor at the point in use, once training has finished."""
        return self.predictors.filter(point=models.F("run__point")).first()


class PredictorQuerySet(models.QuerySet["Predictor"]):
    def visible_to(self, user: Visitor) -> Self:
        return self.filter(run__cohort__in=Cohort.objects.visible_to(user)).exclude(picked_at=None)


class Predictor(models.Model):
    """One point of a run's frontier. It is shown, and has scores, once it has been picked."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="predictors")
    point = models.PositiveSmallIntegerField()
    name = models.TextField()
    archive = models.FileField(upload_to=private_name, help_text="A zip of its saved files.")
    headline = models.JSONField(help_text="The few figures that lists show, from the report.")
    picked_at = models.DateTimeField(null=True)
    picked_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Empty where the budget chose it.",
    )
    scores = models.OneToOneField(Scores, models.SET_NULL, null=True, related_name="predictor")

    objects = PredictorQuerySet.as_manager()

    class Meta:
        ordering = ("-picked_at", "point")
        constraints = (models.UniqueConstraint(fields=["run", "point"], name="predictor_point"),)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("fairmodel:predictor", args=[self.pk])

    @property
    def comparison(self) -> Comparison:
        """Before and after, on the test rows."""
        assert self.run.report is not None
        return self.run.report["frontier"][self.point]["test"]


class PromotionQuerySet(models.QuerySet["Promotion"]):
    def standing(self) -> Self:
        """Those not rolled back, latest first: a cohort's first is its predictor in use."""
        return self.filter(rolled_back_at=None)

    def current(self) -> Self:
        """Each cohort's promotion in force."""
        later = Promotion.objects.standing().filter(
            cohort=models.OuterRef("cohort"), pk__gt=models.OuterRef("pk")
        )
        return self.standing().filter(~models.Exists(later))


class Promotion(models.Model):
    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="promotions")
    predictor = models.ForeignKey(Predictor, models.CASCADE, related_name="promotions")
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    rolled_back_at = models.DateTimeField(null=True)
    rolled_back_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    objects = PromotionQuerySet.as_manager()

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return f"Promotion of {self.predictor}"


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def visible_to(self, user: Visitor) -> Self:
        """Uploaded rows are their uploader's own, whoever else can see the predictor."""
        visible = self.filter(predictor__in=Predictor.objects.visible_to(user))
        return visible if is_admin(user) else visible.filter(created_by=user.pk)


class Prediction(Started):
    """The scores of one uploaded table. The table itself is kept only until it is scored."""

    predictor = models.ForeignKey(Predictor, models.CASCADE, related_name="predictions")
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    name = models.TextField(help_text="The uploaded file's name.")
    keep: models.JSONField[list[str], list[str]] = models.JSONField(default=list)
    table = models.FileField(upload_to=private_name, blank=True)
    result = models.FileField(upload_to=private_name, blank=True)
    rows = models.PositiveBigIntegerField(null=True)
    yes = models.PositiveBigIntegerField(null=True, help_text="Rows whose decision is 1.")
    notes: models.JSONField[list[str], list[str]] = models.JSONField(default=list)

    objects = PredictionQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return f"Predictions by {self.predictor}"

    def get_absolute_url(self) -> str:
        return reverse("fairmodel:prediction", args=[self.pk])


class CohortCheckQuerySet(models.QuerySet["CohortCheck"]):
    def visible_to(self, user: Visitor) -> Self:
        return self.filter(
            cohort__in=Cohort.objects.visible_to(user),
            predictor__in=Predictor.objects.visible_to(user),
        )


class CohortCheck(Started):
    """An existing predictor, evaluated on another cohort."""

    predictor = models.ForeignKey(Predictor, models.CASCADE, related_name="cohort_checks")
    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="checks")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    result = models.JSONField(null=True)

    objects = CohortCheckQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return f"{self.predictor} on {self.cohort}"

    def get_absolute_url(self) -> str:
        return reverse("fairmodel:check", args=[self.pk])

    @property
    def simulated(self) -> bool:
        return self.cohort.simulated or self.predictor.run.simulated


class Evaluation(Experiment):
    """The five-fold comparison of the baseline, FERI and social training."""

    per_attribute = models.BooleanField(help_text="One model for each attribute, as in the paper.")
    search = models.BooleanField(help_text="Whether FERI's rate and gamma are searched.")

    objects = OfCohortQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)
        constraints = (
            models.UniqueConstraint(fields=["cohort", "number"], name="evaluation_number"),
        )

    def __str__(self) -> str:
        return f"Evaluation {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("fairmodel:evaluation", args=[self.pk])

    def is_controlled_by(self, user: Visitor) -> bool:
        """Those who could have started it can stop and restart it."""
        return is_admin(user) if self.weights else self.cohort.is_editable_by(user)

    @cached_property
    def summary(self) -> FoldSummary | None:
        """The table and figures' data, or None until every fold is done."""
        results = [fold.result for fold in self.folds.all() if fold.result]
        return summarise_folds(results) if len(results) == FOLDS else None


class Fold(models.Model):
    """One fold, with a job of its own so that workers can share an evaluation."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="folds")
    number = models.PositiveSmallIntegerField(help_text="From 0.")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    result = models.JSONField(null=True)

    class Meta:
        ordering = ("number",)
        constraints = (
            models.UniqueConstraint(fields=["evaluation", "number"], name="fold_number"),
        )

    def __str__(self) -> str:
        return f"Fold {self.number + 1}"
