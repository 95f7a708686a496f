"""Fits of the social weights, and plans for studies."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models.deletion import Collector
from django.urls import reverse
from django.utils import timezone

from accounts.models import Visitor
from cohorts.errors import InputError
from survey.models import Study

ESTIMATORS = (
    ("mixed", "Mixed model (recommended)"),
    ("saff", "SAFF, as published"),
    ("reweighted", "Mixed model, reweighted to stated shares"),
)


class FitQuerySet(models.QuerySet["Fit"]):
    def visible_to(self, user: Visitor) -> Self:
        """A fit tells of all its studies, so it shows only to those who can see them all."""
        hidden = FitSource.objects.exclude(study__in=Study.objects.visible_to(user))
        return self.exclude(pk__in=hidden.values("fit"))

    def finished(self) -> Self:
        return self.exclude(finished_at=None)

    def for_listing(self) -> Self:
        return self.select_related("job", "created_by").defer("analysis_json")


class Fit(models.Model):
    """Social weights from one set of ratings. Its job writes the result once; nothing changes it.

    A fit outlives withdrawals and locking, so it holds no rating and nothing about any one person.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.TextField()
    studies: models.ManyToManyField[Study, FitSource] = models.ManyToManyField(
        Study, through="FitSource", related_name="fits"
    )
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    simulated = models.BooleanField()

    seed = models.PositiveIntegerField()
    scale = models.PositiveSmallIntegerField()
    # [{"name": "age", "groups": ["under 50", "50 and over"]}]: those that all its studies share.
    attributes = models.JSONField()
    # {"role": {"patient": 0.5, "public": 0.5}}: one question at most.
    shares = models.JSONField(default=dict, blank=True)
    # The first study's vocabulary, for naming attributes and saying what each notion means.
    wording = models.JSONField(default=dict)

    finished_at = models.DateTimeField(null=True, blank=True)
    code_version = models.CharField(max_length=100, blank=True)
    # SHA-256 of the estimator's whole input, by which a bundle knows that it holds the same.
    ratings_digest = models.CharField(max_length=64, blank=True)
    # JSON kept as text, because PostgreSQL would lose the order of attributes, notions and groups.
    weights_json = models.TextField(blank=True)
    analysis_json = models.TextField(blank=True)

    objects = FitQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return f"Fit {self.short_id} of {self.name}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A fit is never changed. Start another.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("preferences:detail", args=[self.pk])

    def is_editable_by(self, user: Visitor) -> bool:
        """Whether the user can edit all of its studies, and so fit them again."""
        return not self.sources.exclude(study__in=Study.objects.editable_by(user)).exists()

    @property
    def short_id(self) -> str:
        return self.pk.hex[:8]

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @cached_property
    def out_of_date(self) -> bool:
        """Whether ratings have been added, excluded or withdrawn since."""
        return self.pk in outdated([self])

    @property
    def analysis(self) -> dict[str, Any]:
        """All that the results page shows beside the weights."""
        return json.loads(self.analysis_json)

    @property
    def statuses(self) -> dict[str, str]:
        """Each attribute's status: "ok", or why it has no weights."""
        entries = self.weights_document()["attributes"] if self.finished else {}
        return {name: entry["status"] for name, entry in entries.items()}

    @property
    def estimators(self) -> list[str]:
        """The keys of ESTIMATORS that this fit has weights from."""
        return list(json.loads(self.weights_json or "{}"))

    def weights_document(self, estimator: str = "mixed") -> dict[str, Any]:
        """The Weights JSON, with each attribute's groups and where the weights came from."""
        if not self.finished:
            raise InputError("This fit has no weights, because its job has not finished.")
        documents = json.loads(self.weights_json)
        if estimator not in documents:
            raise InputError(
                f"This fit has no {estimator!r} weights. It has {', '.join(documents)}."
            )
        document = documents[estimator]
        for attribute in self.attributes:
            if entry := document["attributes"].get(attribute["name"]):
                entry["groups"] = list(attribute["groups"])
        return document | {"fit": str(self.pk), "simulated": self.simulated}


def outdated(fits: Iterable[Fit]) -> set[uuid.UUID]:
    """The keys of the fits that are out of date, from two queries however many there are."""
    from survey.studies.ratings import ratings_checksums  # brings in pandas

    sources = FitSource.objects.filter(fit__in=[fit.pk for fit in fits if fit.finished])
    recorded = list(sources.values_list("fit", "study", "checksum"))
    current = ratings_checksums(Study(pk=study) for _, study, _ in recorded)
    return {fit for fit, study, checksum in recorded if checksum != current[study]}


def delete_whole_fit(
    collector: Collector, field: Any, sub_objs: Iterable[FitSource], using: str
) -> None:
    """A study takes its fits along: one left with fewer sources would show to more people."""
    models.CASCADE(collector, field, sub_objs, using)  # type: ignore[arg-type]
    collector.collect(Fit.objects.using(using).filter(sources__in=sub_objs))


class FitSource(models.Model):
    """What a fit took from one study."""

    fit = models.ForeignKey(Fit, models.CASCADE, related_name="sources")
    study = models.ForeignKey(Study, delete_whole_fit, related_name="fit_sources")
    checksum = models.CharField(max_length=100, blank=True)
    # The ratings' primary keys and no more (see `preferences.record`), so that a withdrawal
    # leaves only numbers that point at nothing.
    rating_ids = models.BinaryField(default=bytes)
    # How many participants, ratings and tuples went in, and how many people were left out and why.
    counts = models.JSONField(default=dict)

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(name="one_fit_source", fields=["fit", "study"]),)

    def __str__(self) -> str:
        return self.study.name


class Plan(models.Model):
    """How precise a study's weights will be, by simulation, and how precise they are so far."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    study = models.ForeignKey(Study, models.CASCADE, related_name="plans")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    per_participant = models.PositiveSmallIntegerField()
    target_width = models.FloatField()
    # A draft's tuples can be chosen again, which this tells.
    pool_checksum = models.CharField(max_length=100, blank=True)
    result_json = models.TextField(blank=True)

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return f"Plan for {self.study}"

    @cached_property
    def result(self) -> dict[str, Any] | None:
        """The estimator's `Plan`, and under "so_far" the widths that the real ratings give."""
        return json.loads(self.result_json) if self.result_json else None
