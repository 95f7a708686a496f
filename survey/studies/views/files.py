"""Ratings coming in from elsewhere, and a study's data going out."""

import json
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from cohorts.downloads import file_response
from cohorts.errors import InputError
from survey.models import RatingImport
from survey.quality import STANDINGS
from survey.studies import uploads
from survey.studies.definition import export_definition
from survey.studies.domain import can_use_cohort
from survey.studies.exports import DOWNLOADS, OPTIONS, export_response, file_stem
from survey.studies.forms.imports import MatchAnswersForm, MatchColumnsForm, UploadForm
from survey.studies.importing import remove_import
from survey.studies.ratings import standing_counts
from survey.studies.views.access import editable, posted, reporting, saved, study_page, viewable


def imports(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = editable(request, pk)
    form = UploadForm(*posted(request))
    if form.is_valid():
        file, source = form.cleaned_data["file"], form.cleaned_data["source"]
        try:
            upload = uploads.receive_file(
                study=study, user=current_user(request), file=file, name=file.name, source=source
            )
        except InputError as error:
            form.add_error(None, str(error))
        else:
            page = "import" if upload.job else "import_columns"
            return redirect(f"survey:{page}", pk, upload.pk)
    earlier = study.imports.select_related("job").order_by("-pk")
    return study_page(request, study, "imports", "imports", form=form, uploads=earlier)


@require_safe
def import_detail(request: HttpRequest, pk: UUID, upload_id: int) -> HttpResponse:
    upload = _upload(request, pk, upload_id)
    waiting = uploads.is_waiting(upload)
    return study_page(request, upload.study, "import", "imports", upload=upload, waiting=waiting)


def import_columns(request: HttpRequest, pk: UUID, upload_id: int) -> HttpResponse:
    upload = _upload(request, pk, upload_id)
    if not uploads.is_waiting(upload):
        return redirect("survey:import", pk, upload_id)
    form = MatchColumnsForm(*posted(request), upload=upload)
    if saved(form, lambda: uploads.confirm_columns(upload=upload, columns=form.targets)):
        return redirect("survey:import_answers", pk, upload_id)
    return study_page(request, upload.study, "import_columns", "imports", upload=upload, form=form)


def import_answers(request: HttpRequest, pk: UUID, upload_id: int) -> HttpResponse:
    upload, user = _upload(request, pk, upload_id), current_user(request)
    if not uploads.is_waiting(upload) or "answers" not in upload.summary:
        return redirect("survey:import_columns", pk, upload_id)
    form = MatchAnswersForm(*posted(request), upload=upload)
    if saved(form, lambda: uploads.confirm_points(upload=upload, user=user, points=form.points())):
        return redirect("survey:import", pk, upload_id)
    return study_page(request, upload.study, "import_answers", "imports", upload=upload, form=form)


@require_POST
def drop_import(request: HttpRequest, pk: UUID, upload_id: int) -> HttpResponse:
    upload = _upload(request, pk, upload_id)
    with reporting(request, f"{upload} was removed, with any ratings that it added."):
        remove_import(upload=upload, user=current_user(request))
    return redirect("survey:imports", pk)


@require_safe
def downloads(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = viewable(request, pk)
    counts = standing_counts(study)
    included = counts.pop("included", 0)
    left_out = [(label, counts[key]) for key, label in STANDINGS.items() if key in counts]
    has_rows = not study.cohort.purged_at and can_use_cohort(study.cohort, current_user(request))
    context = {"included": included, "left_out": left_out, "has_rows": has_rows}
    return study_page(request, study, "downloads", "downloads", **context)


@require_safe
def export(request: HttpRequest, pk: UUID, table: str) -> HttpResponseBase:
    study = viewable(request, pk)
    if table not in DOWNLOADS:
        raise Http404
    options = {name: request.GET.get(name) == "true" for name in OPTIONS}
    return export_response(study=study, user=current_user(request), table=table, **options)


@require_safe
def definition(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = viewable(request, pk)
    document = export_definition(study=study, user=current_user(request))
    text = json.dumps(document, ensure_ascii=False, indent=1)
    return file_response(text, f"{file_stem(study)}-definition.json")


def _upload(request: HttpRequest, pk: UUID, upload_id: int) -> RatingImport:
    return get_object_or_404(editable(request, pk).imports, pk=upload_id)
