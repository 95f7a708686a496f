"""The audit log."""

from typing import Any

from django.db.models import Model

from accounts.models import AuditEntry, User, Visitor


def record(user: Visitor | None, action: str, target: Model | None, /, **details: Any) -> None:
    """Log that `user` did `action` to `target`; call it before deleting the target.

    Entries are never erased, so neither `str(target)` nor `details` may identify a participant.
    """
    entry = AuditEntry(
        user=user if isinstance(user, User) else None, action=action, details=details
    )
    if target is not None:
        entry.target_kind = str(target._meta.verbose_name)
        entry.target_id = str(target.pk)
        entry.target_name = str(target)
    entry.save()
