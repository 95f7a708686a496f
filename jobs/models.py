"""The queue. A job's row is both its place in the queue and what its page shows."""

from __future__ import annotations

import uuid
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from accounts.models import Visitor, is_admin

MAX_ATTEMPTS = 3


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        # The database's clock, since workers' machines may disagree about the time.
        return self.filter(seen_at__gte=Now() - timedelta(seconds=settings.WORKER_TIMEOUT))


class Worker(models.Model):
    """The heartbeat of one `fairsay worker`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.TextField()
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> Self:
        return self.filter(status__in=UNFINISHED)

    def visible_to(self, user: Visitor) -> Self:
        if not user.is_authenticated:
            return self.none()
        if is_admin(user):
            return self.all()
        followed = Job.objects.filter(followers=user.pk).values("pk")
        return self.filter(Q(user=user.pk) | Q(pk__in=followed))


class Job(models.Model):
    Status = Status

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    title = models.TextField()
    task = models.CharField(max_length=200, help_text="The function's dotted path.")
    arguments = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    key = models.TextField(blank=True, help_text="No two unfinished jobs share a key.")
    next_url = models.TextField(blank=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, on_delete=models.PROTECT, related_name="jobs"
    )
    followers = models.ManyToManyField(
        settings.AUTH_USER_MODEL,
        blank=True,
        related_name="followed_jobs",
        help_text="Others who asked for the same work while it was under way.",
    )

    status = models.CharField(max_length=16, choices=Status.choices, default=Status.QUEUED)
    fraction = models.FloatField(default=0)
    message = models.TextField(blank=True)
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    error = models.TextField(blank=True)

    attempts = models.PositiveSmallIntegerField(default=0)
    worker_id = models.UUIDField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)
        indexes = (models.Index(fields=["status", "created_at"]),)
        constraints = (
            models.UniqueConstraint(
                fields=["key"],
                condition=Q(status__in=["queued", "running"]) & ~Q(key=""),
                name="one_unfinished_job_per_key",
            ),
        )

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def percent(self) -> int:
        return int(100 * self.fraction)

    @property
    def no_worker(self) -> bool:
        """Whether the job is waiting while no worker is alive to run it."""
        return not self.finished and not Worker.objects.alive().exists()
