"""Whether the server can work, and what people are told when it cannot."""

import sys

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from jobs.models import Worker
from jobs.outages import DATABASE_AWAY, file_store_fault


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """200 while the database answers: participants can be served without a worker."""
    try:
        workers = Worker.objects.alive().count()
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok", "workers": workers})


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It must not touch the database, so it renders without the request."""
    error = sys.exception()
    outage = error and file_store_fault(error)
    if isinstance(error, DATABASE_AWAY):
        outage = (
            "The server cannot save or read anything just now. Everything that it confirmed "
            "earlier is safe. Wait a minute, then reload this page: nothing will be counted twice."
        )
    reason = outage or "The fault is ours, and it has been logged. Please try again."
    status = 503 if outage else 500
    headers = {"Retry-After": "10"} if outage else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status, headers=headers)
    page = render_to_string("500.html", {"reason": reason, "outage": bool(outage)})
    return HttpResponse(page, status=status, headers=headers)
