"""The one way out for a fit's files, for pages and the API alike. Each is logged."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.cache import patch_cache_control

from accounts.audit import record
from accounts.models import User
from cohorts.downloads import chart_response, csv_response, file_response
from cohorts.errors import InputError
from preferences.models import Fit
from preferences.presentation.findings import Findings
from preferences.presentation.methods import methods_paragraph

FILES = (
    "weights.json",
    "weights.csv",
    "weights.xlsx",
    "weights.tex",
    "methods.txt",
    "report.html",
    "bundle.zip",
)
# What a bundle holds about people only when asked.
EXTRAS = {
    "demographics": "Role and demographics",
    "comments": "Participants' comments",
    "recruiter_ids": "Recruiter ids",
}
EDITORS_ONLY = {"comments", "recruiter_ids"}


def export_response(
    *, fit: Fit, user: User, name: str, estimator: str = "mixed", include: Collection[str] = ()
) -> HttpResponseBase:
    """One of FILES. `estimator` picks the weights of a JSON, CSV or LaTeX file."""
    if name not in FILES:
        raise Http404(f"A fit's files are {', '.join(FILES)}.")
    fit.weights_document(estimator)  # refuses an unfinished fit, and an estimator that it lacks
    findings = Findings(fit)
    if unknown := sorted(set(include) - set(EXTRAS)):
        raise InputError(f"A bundle can include {', '.join(EXTRAS)}, but not {unknown[0]!r}.")
    if EDITORS_ONLY & set(include) and not fit.is_editable_by(user):
        raise PermissionDenied("Only a study's editors can take its comments or recruiter ids.")
    response = _file(findings, name, estimator, include)
    record(user, "export", fit, file=name, estimator=estimator, include=sorted(include))
    return response


def figure_response(*, request: HttpRequest, fit: Fit, user: User, name: str) -> HttpResponse:
    chart = Findings(fit).charts.get(name) if fit.finished else None
    if chart is None:
        raise Http404("This fit has no such chart.")
    figure = chart.figure(simulated=fit.simulated)
    response = chart_response(request, figure, f"{name}-{fit.short_id}")
    if "download" in request.GET:
        record(user, "export", fit, file=f"{name}.{request.GET['download']}")
    else:
        patch_cache_control(response, max_age=3600)  # a fit never changes
    return response


def _file(
    findings: Findings, name: str, estimator: str, include: Collection[str]
) -> HttpResponseBase:
    # Deferred: these load pandas, and the report matplotlib.
    from preferences.exports import weights

    stem, ending = name.split(".")
    saved_as = f"{stem}-{findings.fit.short_id}.{ending}"
    of_estimator = f"{stem}-{estimator}-{findings.fit.short_id}.{ending}"
    match name:
        case "weights.json":
            document = weights.sourced_document(findings, estimator)
            text = weights.json_text(document | {"out_of_date": findings.fit.out_of_date})
            return file_response(text, of_estimator)
        case "weights.csv":
            return csv_response(weights.weights_frame(findings, estimator), of_estimator)
        case "weights.tex":
            return file_response(weights.latex_table(findings, estimator), of_estimator)
        case "weights.xlsx":
            return file_response(weights.workbook(findings), saved_as)
        case "methods.txt":
            return file_response(f"{methods_paragraph(findings)}\n", saved_as)
        case "report.html":
            from preferences.exports.report import standalone_report

            return file_response(standalone_report(findings), saved_as)
        case _:
            from preferences.exports.bundle import bundle_chunks

            headers = file_response(b"", saved_as).headers
            return StreamingHttpResponse(bundle_chunks(findings, include), headers=headers)
