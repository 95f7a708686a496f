"""Listing, starting, showing and removing cohorts."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.access import current_user
from cohorts import domain
from cohorts.downloads import csv_response, file_response
from cohorts.errors import InputError
from cohorts.forms.new import KidneyForm, LiverForm, RenameForm, UploadForm
from cohorts.importing.actions import start_import, start_revision, start_synthetic
from cohorts.models import Cohort, Draft
from cohorts.reading.columns import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS
from cohorts.views.tables import audit_tables, group_tables

PAGE_SIZE = 50
ROWS_PER_CHUNK = 20_000
SYNTHETIC_FORMS = {"kidney": KidneyForm, "liver": LiverForm}


@require_GET
def cohort_list(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    cohorts = (
        Cohort.objects.visible_to(user)
        .select_related("owner")
        .defer("summary")
        .annotate(score_count=Count("scores"))
        .order_by("-created_at")
    )
    context = {
        "page_obj": Paginator(cohorts, PAGE_SIZE).get_page(request.GET.get("page")),
        "drafts": Draft.objects.visible_to(user).select_related("owner").defer("preview", "review"),
    }
    return render(request, "cohorts/list.html", context)


def new(request: HttpRequest) -> HttpResponse:
    """One page with three forms; the button's `kind` says which was sent."""
    owner, kind = current_user(request), request.POST.get("kind")
    synthetic = {
        name: form(request.POST if kind == name else None) for name, form in SYNTHETIC_FORMS.items()
    }
    uploading = request.method == "POST" and kind not in synthetic
    upload = UploadForm(request.POST, request.FILES) if uploading else UploadForm()
    form = synthetic.get(kind or "", upload)
    if form.is_valid():
        data = form.cleaned_data
        try:
            if kind in synthetic:
                started = start_synthetic(owner=owner, kind=kind, **synthetic[kind].options())
                if started.job:
                    return redirect("jobs:detail", started.job.pk)
            else:
                started = start_import(
                    owner=owner, uploads=data["table"], name=data["name"], schema=data["schema"]
                )
            return redirect("cohorts:draft", started.id)
        except InputError as error:
            form.add_error(None, str(error))
    limits = {"gigabytes": MAX_FILE_BYTES // 10**9, "columns": MAX_COLUMNS, "rows": MAX_ROWS}
    return render(request, "cohorts/new.html", {"form": upload, "limits": limits, **synthetic})


@require_GET
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, cohort = current_user(request), _visible(request, pk)
    context = {
        "cohort": cohort,
        "schema": cohort.schema,
        "summary": cohort.summary,
        "groups": group_tables(cohort.summary),
        "audits": [
            {"scores": scores, "tables": audit_tables(scores.audit, cohort.groups)}
            for scores in cohort.scores.all()
        ],
        "can_edit": cohort.is_editable_by(user),
        "can_manage": cohort.is_managed_by(user),
    }
    return render(request, "cohorts/detail.html", context)


@require_GET
def schema(request: HttpRequest, pk: UUID) -> HttpResponse:
    cohort = _visible(request, pk)
    return file_response(cohort.schema_toml, f"{cohort.name}.toml")


@require_GET
def synthetic_rows(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    """Invented rows can be taken away to try the file commands; real ones never leave."""
    cohort = _visible(request, pk)
    if not cohort.simulated:
        raise Http404
    frame = cohort.load_dataset().frame
    chunks = (frame[at : at + ROWS_PER_CHUNK] for at in range(0, len(frame), ROWS_PER_CHUNK))
    return csv_response(chunks, f"simulated-{cohort.synthetic}.csv")


def manage(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, cohort = current_user(request), _visible(request, pk)
    if not cohort.is_editable_by(user):
        raise PermissionDenied("This cohort is shared with you to view only.")
    form = RenameForm(request.POST if request.method == "POST" else None, initial=vars(cohort))
    if form.is_valid():
        domain.rename_cohort(cohort=cohort, user=user, name=form.cleaned_data["name"])
        return redirect(cohort)
    context = {"cohort": cohort, "form": form, "can_manage": cohort.is_managed_by(user)}
    return render(request, "cohorts/manage.html", context)


@require_POST
def revise(request: HttpRequest, pk: UUID) -> HttpResponse:
    cohort = _visible(request, pk)
    try:
        return redirect(start_revision(cohort=cohort, user=current_user(request)))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(cohort)


@require_POST
def purge(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _remove(request, pk, domain.purge_cohort, "The rows of “{}” are erased.")


@require_POST
def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _remove(request, pk, domain.delete_cohort, "“{}” is deleted.")


def _remove(request: HttpRequest, pk: UUID, action: Any, done: str) -> HttpResponse:
    user, cohort = current_user(request), _visible(request, pk)
    domain.require_manager(cohort, user)
    try:
        if not request.POST.get("confirm"):
            raise InputError("Tick the box to confirm. Nothing was removed.")
        action(cohort=cohort, user=user)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("cohorts:manage", pk)
    messages.success(request, done.format(cohort.name))
    return redirect("cohorts:list")


def _visible(request: HttpRequest, pk: UUID) -> Cohort:
    return get_object_or_404(Cohort.objects.visible_to(request.user).select_related("owner"), pk=pk)
