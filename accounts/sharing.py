"""Letting another person view or edit a cohort or a study."""

from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import models, transaction

from accounts.audit import record
from accounts.models import Shareable, User


class Access(models.TextChoices):
    VIEW = "view", "Can view"
    EDIT = "edit", "Can edit"
    NONE = "none", "No access"


def shareable_models() -> dict[str | None, type[Shareable]]:
    return {
        model._meta.model_name: model for model in apps.get_models() if issubclass(model, Shareable)
    }


@transaction.atomic
def share(*, target: Shareable, user: User, person: User, access: str) -> None:
    """Set `person`'s access, in place of any that they had."""
    if not target.is_managed_by(user):
        raise PermissionDenied("Only the owner or an admin can share this.")
    for level, people in ((Access.VIEW, target.viewers), (Access.EDIT, target.editors)):
        if level == access:
            people.add(person)
        else:
            people.remove(person)
    record(user, "share", target, person=person.username, access=access)
