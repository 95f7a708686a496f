"""The forms that start a run, its page, and the list of them."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.access import admin_required, current_user
from cohorts.errors import InputError
from cohorts.models import Cohort
from fairmodel import domain
from fairmodel.domain.experiments import require_editor
from fairmodel.forms import CohortForm, RetrainForm, TrainingForm, TypedWeightsForm
from fairmodel.lineage import lineage, out_of_date_among
from fairmodel.live_chart import live_panels
from fairmodel.models import Evaluation, Predictor, Promotion, Run
from fairmodel.views.predictors import summary
from preferences.models import Fit

RUNS_PER_PAGE = 25
RECENT = 10


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    cohort = from_query(request, "cohort", Cohort.objects.visible_to(request.user))
    scope = {"cohort": cohort} if cohort else {}
    picked = Predictor.objects.exclude(picked_at=None).order_by("picked_at")
    runs = (
        Run.objects.visible_to(request.user)
        .filter(**scope)
        .select_related("cohort", "job")
        .defer("report", "weights", "job__details", "cohort__summary")
        .prefetch_related(Prefetch("predictors", picked))
    )
    page = Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page"))
    promoted = Promotion.objects.current().filter(predictor__run__in=[run.pk for run in page])
    context = {
        "cohort": cohort,
        "trainable": cohort and not cohort.purged_at and cohort.is_editable_by(request.user),
        "page_obj": page,
        "out_of_date": out_of_date_among(page),
        "promoted": set(promoted.values_list("predictor", flat=True)),
        "evaluations": Evaluation.objects.visible_to(request.user)
        .filter(**scope)
        .select_related("cohort")[:RECENT],
    }
    return render(request, "fairmodel/list.html", context)


def baseline(request: HttpRequest, pk: UUID) -> HttpResponse:
    cohort = trainable_cohort(request, pk)
    form = TrainingForm(request.POST or None, cohort=cohort)
    return start_page(request, form, domain.start_baseline, "fairmodel/baseline.html")


@admin_required
def retrain(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    fit = from_query(request, "fit", Fit.objects.visible_to(user).finished())
    cohort_form = CohortForm(user=user)
    cohort = from_query(request, "cohort", cohort_form.cohorts.defer(None))
    if cohort is None:
        cohorts = cohort_form.cohorts.defer(None)
        likely = list(cohorts.filter(pk__in=fit.studies.values("cohort")) if fit else cohorts[:2])
        if len(likely) != 1:
            context = {"cohort_form": cohort_form, "fit": fit}
            return render(request, "fairmodel/retrain_cohort.html", context)
        cohort = likely[0]
    typed = "typed" in request.GET
    form: TrainingForm
    if typed:
        form = TypedWeightsForm(request.POST or None, cohort=cohort)
    else:
        initial = {"fit": fit and str(fit.pk), "estimator": request.GET.get("estimator", "mixed")}
        form = RetrainForm(request.POST or None, cohort=cohort, user=user, initial=initial)
    return start_page(
        request,
        form,
        domain.start_retraining,
        "fairmodel/retrain.html",
        fit=fit,
        typed=typed,
        cohort_form=CohortForm(user=user, initial={"cohort": cohort}),
    )


@require_safe
def run_detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    runs = Run.objects.visible_to(request.user).select_related("job", "cohort", "created_by")
    run = get_object_or_404(runs.defer("report"), pk=pk)
    if run.point is not None and (predictor := run.predictor):
        return summary(request, predictor.pk)
    context = {
        "run": run,
        "panels": live_panels(run.job.details.get("losses", [])),
        "lineage": lineage(run, request.user) if run.job.finished else [],
    }
    return render(request, "fairmodel/run.html", context)


@require_POST
def pick(request: HttpRequest, pk: UUID, point: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible_to(request.user), pk=pk)
    return redirect(domain.pick_point(run=run, point=point, user=current_user(request)) or run)


def trainable_cohort(request: HttpRequest, pk: UUID) -> Cohort:
    cohort = get_object_or_404(Cohort.objects.visible_to(request.user), pk=pk)
    require_editor(cohort, current_user(request))
    cohort.require_rows()
    return cohort


def start_page(
    request: HttpRequest,
    form: TrainingForm,
    start: Callable[..., Run | Evaluation],
    template: str,
    **context: Any,
) -> HttpResponse:
    """Show a training form or, once it is in order, `start` the work and go to its page."""
    if form.is_valid():
        try:
            return redirect(start(cohort=form.cohort, user=current_user(request), **form.options()))
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, template, {"form": form, "cohort": form.cohort, **context})


def from_query(request: HttpRequest, name: str, rows: QuerySet[Any]) -> Any:
    """The row whose id is in the query string, if one is."""
    try:
        return get_object_or_404(rows, pk=pk) if (pk := request.GET.get(name)) else None
    except ValidationError:
        raise Http404 from None
