"""What every request passes through first: who is calling, what they may send, what is cached."""

import ipaddress
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadhandler import FileUploadHandler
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


class NoUploadsFromStrangers(FileUploadHandler):
    """Public pages take no files. Django would write one of any size to the disk all the same."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        if not getattr(self.request, "user", AnonymousUser()).is_authenticated:
            raise RequestDataTooBig("Someone who is not logged in sent a file.")

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes:
        return raw_data

    def file_complete(self, file_size: int) -> None:
        return None


def keep_pages_private(get_response: Handler) -> Handler:
    """No page belongs in a shared cache or a search engine."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Cache-Control", "private, no-cache")
        response.setdefault("X-Robots-Tag", "noindex, nofollow")
        return response

    return middleware
