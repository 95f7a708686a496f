"""Shows an InputError that no view caught as a 400, on pages and in the API."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from rest_framework.exceptions import ParseError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from cohorts.errors import InputError


class InputErrorMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, InputError):
            return render(request, "refused.html", {"reason": str(error)}, status=400)
        return None


def api_exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        error = ParseError(str(error))
    return exception_handler(error, context)
