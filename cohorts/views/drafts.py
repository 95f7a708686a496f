"""From uploaded files to a cohort in four steps: rows, columns, groups, check."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import current_user
from cohorts.downloads import file_response
from cohorts.errors import InputError
from cohorts.forms.columns import ColumnsForm
from cohorts.forms.groups import GroupsForm
from cohorts.forms.rows import RowsForm
from cohorts.importing import actions
from cohorts.models import Cohort, Draft
from cohorts.views.tables import audit_tables, group_tables

STEPS = ("rows", "columns", "groups", "check")
View = Callable[[HttpRequest, Draft], HttpResponse]


def _open_steps(draft: Draft) -> list[str]:
    """The steps that have what they need. None is open while a job works on the draft."""
    if draft.job and not draft.job.finished:
        return []
    outlined = all(file.outline for file in draft.files.all())
    ready = [outlined, draft.preview, draft.choices, draft.review, None]
    return list(STEPS[: [bool(needs) for needs in ready].index(False)])


def _drafts(request: HttpRequest) -> QuerySet[Draft]:
    return Draft.objects.visible_to(current_user(request)).prefetch_related("files")


def step(view: View) -> Callable[..., HttpResponse]:
    """Load the draft, and send the visitor to its present step if this one is not open."""

    @wraps(view)
    def guarded(request: HttpRequest, pk: UUID) -> HttpResponse:
        draft = _drafts(request).filter(pk=pk).first()
        if draft is None or view.__name__ not in _open_steps(draft):
            return present_step(request, pk)
        return view(request, draft)

    return guarded


def present_step(request: HttpRequest, pk: UUID) -> HttpResponse:
    draft = _drafts(request).filter(pk=pk).first()
    if draft is None:
        return redirect(get_object_or_404(Cohort.objects.visible_to(request.user), pk=pk))
    if steps := _open_steps(draft):
        return redirect(f"cohorts:{steps[-1]}", pk)
    if request.resolver_match and request.resolver_match.url_name != "draft":
        return redirect(draft)
    return _page(request, draft, "waiting")


@step
def rows(request: HttpRequest, draft: Draft) -> HttpResponse:
    form = RowsForm(draft, _posted(request), request.GET.get("main"))
    if form.is_valid():
        try:
            actions.apply_plan(draft=draft, user=current_user(request), plan=form.plan())
            return redirect(draft)
        except InputError as error:
            form.add_error(None, str(error))
    return _page(request, draft, "rows", form=form)


@step
def columns(request: HttpRequest, draft: Draft) -> HttpResponse:
    form = ColumnsForm(draft, _posted(request))
    if form.is_valid():
        actions.choose_columns(draft=draft, choices=form.choices())
        return redirect("cohorts:groups", draft.pk)
    return _page(request, draft, "columns", form=form)


@step
def groups(request: HttpRequest, draft: Draft) -> HttpResponse:
    form = GroupsForm(draft, _posted(request))
    if form.is_valid():
        try:
            actions.apply_schema(draft=draft, user=current_user(request), schema=form.schema())
            return redirect(draft)
        except InputError as error:
            form.add_error(None, str(error))
    return _page(request, draft, "groups", form=form)


@step
def check(request: HttpRequest, draft: Draft) -> HttpResponse:
    schema, review = draft.schema, draft.review
    if request.method == "POST" and schema:
        hinted = [hint["column"] for hint in (*review["hints"], *review["strongest"])]
        dropped = [name for name in hinted if name in request.POST.getlist("ignore")]
        final = replace(schema, ignore=tuple(dict.fromkeys([*schema.ignore, *dropped])))
        if "download" in request.POST:
            return file_response(final.to_toml(), f"{draft.name}.toml")
        try:
            actions.finish_import(draft=draft, user=current_user(request), schema=final)
            return redirect(draft)
        except InputError as error:
            messages.error(request, str(error))
    names = [attribute["name"] for attribute in review["attributes"]]
    tables = audit_tables(review["audit"], names) if "audit" in review else None
    context = {"schema": schema, "summary": review, "groups": group_tables(review)}
    return _page(request, draft, "check", tables=tables, **context)


@require_POST
def discard(request: HttpRequest, pk: UUID) -> HttpResponse:
    draft = get_object_or_404(_drafts(request), pk=pk)
    actions.discard_draft(draft=draft, user=current_user(request))
    messages.success(request, f"The upload “{draft.name}” is discarded.")
    return redirect("cohorts:list")


def _posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def _page(request: HttpRequest, draft: Draft, name: str, **context: object) -> HttpResponse:
    opened = _open_steps(draft)
    tabs = [{"name": s, "url": f"cohorts:{s}" if s in opened else None} for s in STEPS]
    context |= {"draft": draft, "tabs": tabs, "here": name}
    return render(request, f"cohorts/draft_{name}.html", context)
