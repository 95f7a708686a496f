"""Finding the study that a page is about, and answering its forms."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from rest_framework.request import Request

from cohorts.errors import InputError
from survey.models import Study


def viewable(request: HttpRequest | Request, pk: UUID) -> Study:
    related = ("cohort", "scores", "previous_scores", "texts", "job", "owner")
    return get_object_or_404(Study.objects.visible_to(request.user).select_related(*related), pk=pk)


def editable(request: HttpRequest | Request, pk: UUID) -> Study:
    study = viewable(request, pk)
    if not study.is_editable_by(request.user):
        raise PermissionDenied("This study is shared with you to view, not to edit.")
    return study


def study_page(
    request: HttpRequest, study: Study, template: str, tab: str, **context: Any
) -> HttpResponse:
    context |= {"study": study, "tab": tab, "can_edit": study.is_editable_by(request.user)}
    return render(request, f"survey/{template}.html", context)


def posted(request: HttpRequest) -> tuple[Any, ...]:
    """A form's data and files. An empty POST counts: its boxes may all be unticked."""
    return (request.POST, request.FILES) if request.method == "POST" else ()


def saved(form: BaseForm, save: Callable[[], object]) -> bool:
    """Whether the form is valid and `save` accepts it. A refusal shows on the form."""
    if not form.is_valid():
        return False
    try:
        save()
    except InputError as error:
        form.add_error(None, str(error))
    return not form.errors


@contextmanager
def reporting(request: HttpRequest, success: str) -> Iterator[None]:
    """For a button without a form: its outcome shows on the next page."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, success)
