"""People, what they own and share, their API tokens, and the record of what they did."""

from __future__ import annotations

import uuid
from typing import Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.contrib.auth import models as auth
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils import timezone

# What `request.user` can be. An anonymous user sees nothing.
Visitor = auth.AbstractBaseUser | auth.AnonymousUser


class Role(models.TextChoices):
    RESEARCHER = "researcher"
    ADMIN = "admin"


class UserManager(auth.UserManager["User"]):
    def create_superuser(
        self, username: str, email: str | None = None, password: str | None = None, **fields: Any
    ) -> User:
        """Django's `createsuperuser` makes an admin."""
        return super().create_superuser(username, email, password, role=Role.ADMIN, **fields)


class User(auth.AbstractUser):
    Role = Role

    role = models.CharField(max_length=16, choices=Role.choices, default=Role.RESEARCHER)

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        ordering = ("username",)

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN


def is_admin(user: Visitor) -> bool:
    return isinstance(user, User) and user.is_admin


Shared = TypeVar("Shared", bound=models.Model)


class ShareableQuerySet(models.QuerySet[Shared]):
    def visible_to(self, user: Visitor) -> Self:
        return self._open_to(user, "viewers", "editors")

    def editable_by(self, user: Visitor) -> Self:
        return self._open_to(user, "editors")

    def _open_to(self, user: Visitor, *relations: str) -> Self:
        if not user.is_authenticated:
            return self.none()
        if is_admin(user):
            return self.all()
        allowed = Q(owner=user)
        # Subqueries, because joins would repeat rows and inflate callers' counts.
        for relation in relations:
            allowed |= Q(pk__in=self.model._base_manager.filter(**{relation: user}).values("pk"))
        return self.filter(allowed)


class Shareable(models.Model):
    """Something with an owner, who may let others view or edit it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.PROTECT, related_name="owned_%(class)s_set"
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    viewers = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="viewable_%(class)s_set"
    )
    editors = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="editable_%(class)s_set"
    )

    objects = ShareableQuerySet.as_manager()

    class Meta:
        abstract = True

    def is_managed_by(self, user: Visitor) -> bool:
        return is_admin(user) or self.owner_id == user.pk

    def is_editable_by(self, user: Visitor) -> bool:
        return self.is_managed_by(user) or self.editors.filter(pk=user.pk).exists()


class Token(models.Model):
    """An API token. Only its hash is kept, so a copy of the database opens nothing."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return self.name


class AuditEntry(models.Model):
    """Who did what. The target is kept as text, so that the entry outlives it."""

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    user = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    action = models.CharField(max_length=100)
    target_kind = models.CharField(max_length=100, blank=True)
    target_id = models.CharField(max_length=64, blank=True, db_index=True)
    target_name = models.TextField(blank=True)
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    class Meta:
        ordering = ("-created_at", "-id")

    def __str__(self) -> str:
        return f"{self.action} {self.target_name}"
