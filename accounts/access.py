"""The one check of the admin role, for domain functions, pages and the API."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.models import User, Visitor, is_admin

ADMINS_ONLY = "Only an admin can do this."


def current_user(request: HttpRequest | Request) -> User:
    """`request.user`, typed as the account that it is on every page behind the login."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def require_admin(user: Visitor) -> None:
    if not is_admin(user):
        raise PermissionDenied(ADMINS_ONLY)


def admin_required(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        require_admin(request.user)
        return view(request, *args, **kwargs)

    return guarded


class IsAdmin(BasePermission):
    message = ADMINS_ONLY

    def has_permission(self, request: Request, view: APIView) -> bool:
        return is_admin(request.user)
