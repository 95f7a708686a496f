"""A predictor's pages, charts and downloads, and its promotion."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from cohorts.downloads import chart_response
from fairmodel import domain
from fairmodel.exports import card_response, predictor_response
from fairmodel.findings import harms
from fairmodel.learning.notes import NO_GAIN_NOTE
from fairmodel.lineage import predictor_lineage
from fairmodel.models import Predictor

PROMOTIONS_SHOWN = 20
# By the name of each tab's URL and template.
TABS = {
    "predictor": "Summary",
    "groups": "Groups",
    "frontier": "Trade-off",
    "calibration": "Calibration",
    "predict": "Score new rows",
    "later": "Later cohorts",
    "history": "Model card",
}


def get_predictor(request: HttpRequest, pk: UUID) -> Predictor:
    visible = Predictor.objects.visible_to(request.user)
    return get_object_or_404(visible.select_related("run__cohort", "run__created_by"), pk=pk)


def render_tab(
    request: HttpRequest, predictor: Predictor, tab: str, **context: Any
) -> HttpResponse:
    run = predictor.run
    context |= {
        "tab": tab,
        "tabs": [item for item in TABS.items() if item[0] != "frontier" or run.method == "social"],
        "predictor": predictor,
        "run": run,
        "cohort": run.cohort,
        "report": run.report,
        "test": predictor.comparison,
        "compared": run.method != "baseline",
        "promoted": domain.promoted_predictor(run.cohort) == predictor,
    }
    return render(request, f"fairmodel/predictor/{tab}.html", context)


@require_safe
def summary(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor = get_predictor(request, pk)
    report = predictor.run.report
    assert report is not None
    context = {
        "harms": harms(predictor.comparison),
        "unchanged": report["outcome"] == "no-gain" and predictor.point == report["chosen"],
        # The page says this one itself, and only of the point that it is true of.
        "notes": [note for note in report["notes"] if note != NO_GAIN_NOTE],
    }
    return render_tab(request, predictor, "predictor", **context)


@require_safe
def groups(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor = get_predictor(request, pk)
    combinations = [predictor.comparison["intersections"]]
    return render_tab(request, predictor, "groups", combinations=combinations)


@require_safe
def calibration(request: HttpRequest, pk: UUID) -> HttpResponse:
    return render_tab(request, get_predictor(request, pk), "calibration")


@require_safe
def frontier(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor = get_predictor(request, pk)
    run = predictor.run
    if run.method != "social":
        return redirect(predictor)
    assert run.report is not None
    points = list(zip(run.predictors.order_by("point"), run.report["frontier"], strict=True))
    return render_tab(request, predictor, "frontier", points=points)


@require_safe
def history(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor = get_predictor(request, pk)
    promotions = predictor.run.cohort.promotions.select_related(
        "predictor", "created_by", "rolled_back_by"
    )
    return render_tab(
        request,
        predictor,
        "history",
        lineage=predictor_lineage(predictor, request.user),
        promotions=promotions[:PROMOTIONS_SHOWN],
    )


@require_safe
def chart(request: HttpRequest, pk: UUID, kind: str, number: int = 0) -> HttpResponse:
    """`number` counts attributes from 1. For calibration, 0 is all rows together."""
    from fairmodel import charts  # matplotlib is slow to import

    predictor = get_predictor(request, pk)
    run, test = predictor.run, predictor.comparison
    assert run.report is not None
    attribute = dict(enumerate(test["attributes"], 1)).get(number)
    compared, simulated = run.method != "baseline", run.simulated
    if kind == "gaps" and attribute:
        figure = charts.gaps_figure(attribute, compared=compared, simulated=simulated)
    elif kind == "calibration" and attribute:
        entries = [
            entry for entry in test["calibration"] if entry["attribute"] == attribute["name"]
        ]
        curves = {str(entry["group"]): entry["after"] for entry in entries}
        figure = charts.calibration_figure(curves, simulated=simulated)
    elif kind == "calibration" and number == 0:
        overall = test["calibration"][0]
        curves = {"This predictor": overall["after"]}
        curves |= {"Baseline": overall["before"]} if compared else {}
        figure = charts.calibration_figure(curves, simulated=simulated)
    elif kind == "frontier" and run.method == "social":
        figure = charts.frontier_figure(run.report, predictor.point, simulated=simulated)
    elif kind == "losses":
        figure = charts.loss_figure(run.report["losses"], simulated=simulated)
    else:
        raise Http404
    return chart_response(request, figure, f"{kind}-{number}" if number else kind)


@require_safe
def card(request: HttpRequest, pk: UUID) -> HttpResponse:
    return card_response(get_predictor(request, pk), current_user(request))


@require_safe
def download(request: HttpRequest, pk: UUID) -> HttpResponse:
    return predictor_response(get_predictor(request, pk), current_user(request))


@require_POST
def promote(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor = get_predictor(request, pk)
    domain.promote(predictor=predictor, user=current_user(request))
    messages.success(request, f"{predictor} is now the predictor in use for this cohort.")
    return redirect(predictor)


@require_POST
def roll_back(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor = get_predictor(request, pk)
    restored = domain.roll_back(predictor=predictor, user=current_user(request))
    outcome = f"{restored} is in use again" if restored else "This cohort has no predictor in use"
    messages.success(request, f"{predictor} was rolled back. {outcome}.")
    return redirect(restored or predictor)
