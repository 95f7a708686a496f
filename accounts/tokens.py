"""Revocable API tokens."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.audit import record
from accounts.models import Token, User

# Noting every use would turn each read into a write.
LAST_USE_PRECISION = timedelta(minutes=5)


def _digest(secret: bytes) -> str:
    # The secret is 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret).hexdigest()


@transaction.atomic
def issue_token(*, user: User, name: str) -> str:
    """Return a new token's secret, which cannot be read again."""
    secret = f"fairsay_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(user=user, name=name, digest=_digest(secret.encode()))
    record(user, "issue token", token)
    return secret


@transaction.atomic
def revoke_token(*, token: Token, user: User) -> None:
    record(user, "revoke token", token)
    token.delete()


class TokenAuthentication(BaseAuthentication):
    """Accepts `Authorization: Bearer SECRET` and `Authorization: Token SECRET`."""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = get_authorization_header(request).partition(b" ")
        if scheme.lower() not in {b"bearer", b"token"}:
            return None
        tokens = Token.objects.filter(digest=_digest(secret.strip()), user__is_active=True)
        token = tokens.select_related("user").first()
        if token is None:
            raise AuthenticationFailed("This token is unknown or has been revoked.")
        now = timezone.now()
        if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
            Token.objects.filter(pk=token.pk).update(last_used_at=now)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Made on your account page."}
