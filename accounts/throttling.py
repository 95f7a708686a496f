"""Hooks for django-axes, which throttles logins."""

import ipaddress

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.crypto import salted_hmac


def disguised_address(request: HttpRequest) -> str | None:
    """A keyed hash of the caller's network, shaped as the IPv6 address that axes can store."""
    try:
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return None
    address = getattr(address, "ipv4_mapped", None) or address
    # One IPv6 subscriber has a whole /64 to rotate through.
    digest = salted_hmac("login address", address.packed[:8], algorithm="sha256").digest()
    return str(ipaddress.IPv6Address(digest[:16]))


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    wait = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "accounts/locked.html", {"minutes": wait // 60}, status=429)
    response["Retry-After"] = wait
    return response
