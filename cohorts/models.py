"""Stored tables, their scores, and the uploads that are on their way to becoming one."""

import uuid
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import Shareable, User
from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.schema import Schema
from cohorts.storing import load_frame
from jobs.models import Job

NAME_LENGTH = 200


def private_name(instance: models.Model, filename: str) -> str:
    """A fresh name in the file store, which says nothing of what the file holds."""
    return f"cohorts/{instance._meta.model_name}/{uuid.uuid4().hex}"


class Cohort(Shareable):
    """A table with its schema. Neither changes once stored; a purge removes the rows."""

    class Synthetic(models.TextChoices):
        KIDNEY = "kidney"
        LIVER = "liver"

    name = models.CharField(max_length=NAME_LENGTH)
    # TOML, because PostgreSQL reorders JSON keys and the first group is the reference.
    schema_toml = models.TextField()
    synthetic = models.CharField(max_length=16, blank=True, choices=Synthetic.choices)
    row_count = models.PositiveIntegerField()
    summary = models.JSONField(default=dict)
    rows_file = models.FileField(upload_to=private_name, blank=True)
    purged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("cohorts:detail", args=[self.pk])

    @cached_property
    def schema(self) -> Schema:
        return Schema.from_toml(self.schema_toml)

    @property
    def simulated(self) -> bool:
        return bool(self.synthetic)

    @property
    def groups(self) -> dict[str, list[str]]:
        """Each attribute's measurable groups, the reference first."""
        return {
            attribute["name"]: [group["name"] for group in attribute["groups"]]
            for attribute in self.summary["attributes"]
        }

    @property
    def columns(self) -> dict[str, str]:
        """Each column's kind, "number" or "category", in the table's order."""
        return {column["name"]: column["kind"] for column in self.summary["columns"]}

    @property
    def feature_columns(self) -> list[str]:
        return [column["name"] for column in self.summary["columns"] if column["feature"]]

    def require_rows(self) -> None:
        if self.purged_at:
            raise InputError(
                f'The rows of "{self.name}" were purged on {self.purged_at:%Y-%m-%d}. '
                "Upload the table again to work with them."
            )

    def load_dataset(self) -> Dataset:
        self.require_rows()
        return Dataset.from_frame(load_frame(self.rows_file), self.schema, self.name)


class ScoreArrays(NamedTuple):
    """One entry for each row of the cohort's Dataset."""

    values: np.ndarray
    held_out: np.ndarray


class Scores(models.Model):
    """A predictor's probability for each row, and its audit on the rows it was not trained on."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    cohort = models.ForeignKey(Cohort, on_delete=models.CASCADE, related_name="scores")
    name = models.CharField(max_length=NAME_LENGTH)
    threshold = models.FloatField()
    held_out_count = models.PositiveIntegerField()
    audit = models.JSONField()
    values_file = models.FileField(upload_to=private_name, blank=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        ordering = ("-created_at",)
        verbose_name_plural = "scores"

    def __str__(self) -> str:
        return self.name

    def load(self) -> ScoreArrays:
        self.cohort.require_rows()
        frame = load_frame(self.values_file)
        return ScoreArrays(*(frame[name].to_numpy(copy=True) for name in ScoreArrays._fields))


class DraftQuerySet(models.QuerySet["Draft"]):
    def visible_to(self, user: User) -> "DraftQuerySet":
        return self.all() if user.is_admin else self.filter(owner=user)


class Draft(models.Model):
    """Uploaded files and the choices made about them so far. Its cohort takes over its id."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=NAME_LENGTH)
    plan = models.JSONField(default=dict, help_text="How to join, filter and sample the files.")
    rows_file = models.FileField(upload_to=private_name, blank=True)
    preview = models.JSONField(default=dict, help_text="What was understood of the rows.")
    choices = models.JSONField(default=dict, help_text="The columns' roles.")
    schema_toml = models.TextField(blank=True)
    review = models.JSONField(default=dict, help_text="The rows' summary under the schema.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = DraftQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("cohorts:draft", args=[self.pk])

    @property
    def schema(self) -> Schema | None:
        return Schema.from_toml(self.schema_toml) if self.schema_toml else None


class DraftFile(models.Model):
    draft = models.ForeignKey(Draft, models.CASCADE, related_name="files")
    name = models.CharField(max_length=255)
    content = models.FileField(upload_to=private_name)
    size = models.PositiveBigIntegerField()
    column_names = models.JSONField(default=list, help_text="For a .DAT file, from its .htm.")
    outline = models.JSONField(default=dict, help_text="Its columns, from its first rows.")

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name
