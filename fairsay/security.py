"""What every request passes through first: who is really calling, and what may be cached."""

import ipaddress
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def trust_configured_proxies(get_response: Handler) -> Handler:
    """Put the client's address in REMOTE_ADDR, when FAIRSAY_PROXIES says that proxies hide it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        hops = request.headers.get("X-Forwarded-For", "").split(",")
        if 0 < settings.PROXIES <= len(hops):
            # Each proxy appends its caller. Anything further left is the client's own claim.
            try:
                address = ipaddress.ip_address(hops[-settings.PROXIES].strip())
            except ValueError:
                pass
            else:
                request.META["REMOTE_ADDR"] = str(address)
        return get_response(request)

    return middleware


def keep_pages_private(get_response: Handler) -> Handler:
    """No page belongs in a shared cache or a search engine."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Cache-Control", "private, no-cache")
        response.setdefault("X-Robots-Tag", "noindex, nofollow")
        return response

    return middleware
