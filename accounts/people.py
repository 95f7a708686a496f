"""What admins do to accounts. An invitation link also serves to reset a forgotten password.

No link is stored: each is signed over the account's password and last login, so it stops
working once it has been used, or after PASSWORD_RESET_TIMEOUT.
"""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from accounts.access import require_admin
from accounts.audit import record
from accounts.models import Role, User


def invitation_path(person: User) -> str:
    uid = urlsafe_base64_encode(str(person.pk).encode())
    return reverse("accounts:join", args=[uid, default_token_generator.make_token(person)])


@transaction.atomic
def invite(*, admin: User, username: str, role: str = Role.RESEARCHER) -> User:
    """Make an account that has no password until its invitation is opened."""
    require_admin(admin)
    person = User.objects.create_user(username, role=role)
    record(admin, "invite", person, role=role)
    return person


@transaction.atomic
def renew_invitation(*, admin: User, person: User) -> None:
    """Void the person's password, sessions and earlier links, so that only a new link works."""
    _require_other_admin(admin, person)
    person.set_unusable_password()
    person.save(update_fields=["password"])
    record(admin, "reset password", person)


@transaction.atomic
def change_account(*, admin: User, person: User, role: str, is_active: bool) -> None:
    """Accounts are switched off and never deleted, since the audit log names them."""
    _require_other_admin(admin, person)
    person.role, person.is_active = role, is_active
    person.save(update_fields=["role", "is_active"])
    if not is_active:
        # Merely refused, they would work again when the account is switched back on.
        person.tokens.all().delete()
        for session in Session.objects.all():
            if session.get_decoded().get(SESSION_KEY) == str(person.pk):
                session.delete()
    record(admin, "change account", person, role=role, active=is_active)


def _require_other_admin(admin: User, person: User) -> None:
    require_admin(admin)
    if admin == person:
        raise PermissionDenied("Another admin must do this, so that there is always one left.")


def first_admin_invitation() -> str | None:
    """The path of a link that sets the first admin's password; None once there is an admin."""
    admins = User.objects.filter(role=Role.ADMIN)
    if not admins.exists() and not User.objects.filter(username="admin").exists():
        User.objects.create_superuser("admin")
    if len(admins) == 1 and admins[0].last_login is None and not admins[0].has_usable_password():
        return invitation_path(admins[0])
    return None
