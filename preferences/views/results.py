"""One fit's pages, charts and files."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from accounts.access import current_user
from cohorts.errors import InputError
from preferences.domain import start_fit
from preferences.exports.downloads import EDITORS_ONLY, EXTRAS, export_response, figure_response
from preferences.forms import SharesForm
from preferences.models import Fit
from preferences.presentation.findings import Findings
from preferences.presentation.methods import methods_paragraph


@require_GET
def fit_page(request: HttpRequest, pk: UUID, section: str) -> HttpResponse:
    fit = _fit(request, pk)
    if not fit.finished:
        return _unfinished(request, fit)
    context = _context(request, fit)
    extras = {n: text for n, text in EXTRAS.items() if context["can_edit"] or n not in EDITORS_ONLY}
    context |= {"methods": methods_paragraph(context["findings"]), "extras": extras}
    return render(request, f"preferences/{section}.html", context | {"report": section == "report"})


@require_http_methods(["GET", "POST"])
def people(request: HttpRequest, pk: UUID) -> HttpResponse:
    fit = _fit(request, pk)
    if not fit.finished:
        return _unfinished(request, fit)
    context = _context(request, fit)
    findings = context["findings"]
    question = request.GET.get("by") or next(iter(findings.questions), "")
    comparisons = findings.compared_by(question)
    sizes = {g["group"]: g["participants"] for c in comparisons for g in c.found["groups"]}
    form = SharesForm(request.POST if request.method == "POST" else None, sizes=sizes)
    if form.is_valid():
        try:
            return redirect(_again(request, fit, {question: form.shares}))
        except InputError as error:
            form.add_error(None, str(error))
    context |= {"question": question, "comparisons": comparisons, "form": form}
    return render(request, "preferences/people.html", context)


@require_POST
def fit_again(request: HttpRequest, pk: UUID) -> HttpResponse:
    fit = _fit(request, pk)
    return redirect(_again(request, fit, fit.shares))


@require_GET
def chart(request: HttpRequest, pk: UUID, name: str) -> HttpResponse:
    fit = _fit(request, pk)
    return figure_response(request=request, fit=fit, user=current_user(request), name=name)


@require_GET
def export(request: HttpRequest, pk: UUID, name: str) -> HttpResponseBase:
    return export_response(
        fit=_fit(request, pk),
        user=current_user(request),
        name=name,
        estimator=request.GET.get("estimator", "mixed"),
        include=request.GET.getlist("include"),
    )


def _fit(request: HttpRequest, pk: UUID) -> Fit:
    return get_object_or_404(Fit.objects.visible_to(request.user).select_related("job"), pk=pk)


def _context(request: HttpRequest, fit: Fit) -> dict[str, Any]:
    return {"fit": fit, "findings": Findings(fit), "can_edit": fit.is_editable_by(request.user)}


def _unfinished(request: HttpRequest, fit: Fit) -> HttpResponse:
    context = {"fit": fit, "can_edit": fit.is_editable_by(request.user)}
    return render(request, "preferences/unfinished.html", context)


def _again(request: HttpRequest, fit: Fit, shares: dict[str, dict[str, float]]) -> Fit:
    user = current_user(request)
    return start_fit(studies=fit.studies.all(), user=user, seed=fit.seed, shares=shares)
