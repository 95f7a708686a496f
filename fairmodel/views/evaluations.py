"""The five-fold evaluation, and a predictor's check on a later cohort."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from accounts.audit import record
from cohorts.downloads import chart_response, csv_response
from cohorts.errors import InputError
from fairmodel.domain import evaluating
from fairmodel.findings import METHOD_NAMES
from fairmodel.forms import CohortForm, EvaluationForm
from fairmodel.learning.results import AttributeAudit, AttributeComparison
from fairmodel.learning.summary import MEASURES, disparity_table
from fairmodel.lineage import lineage
from fairmodel.models import CohortCheck, Evaluation
from fairmodel.views.predictors import get_predictor, render_tab
from fairmodel.views.training import start_page, trainable_cohort

RECENT = 20
FIGURES = (
    ("losses", "Each group's loss", "Error on the training rows, as the mean of the folds."),
    ("auroc", "AUROC by group", "How well yeses are ranked above noes: 0.5 is chance."),
    ("auprc", "AUPRC by group", "How many of the top-ranked are truly yes: higher is better."),
)


def evaluate(request: HttpRequest, pk: UUID) -> HttpResponse:
    cohort = trainable_cohort(request, pk)
    form = EvaluationForm(request.POST or None, cohort=cohort, user=current_user(request))
    return start_page(request, form, evaluating.start_evaluation, "fairmodel/evaluate.html")


@require_safe
def evaluation_detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    evaluation = _get_evaluation(request, pk)
    folds = list(evaluation.folds.select_related("job").defer("result"))
    context = {
        "evaluation": evaluation,
        "folds": folds,
        "under_way": next((fold.job for fold in folds if not fold.job.finished), None),
        "in_control": evaluation.is_controlled_by(request.user),
        "measures": MEASURES,
        "figures": FIGURES,
        "method_names": METHOD_NAMES,
        "lineage": lineage(evaluation, request.user),
    }
    return render(request, "fairmodel/evaluation.html", context)


@require_POST
def cancel(request: HttpRequest, pk: UUID) -> HttpResponse:
    evaluation = _get_evaluation(request, pk)
    evaluating.cancel_evaluation(evaluation=evaluation, user=current_user(request))
    return redirect(evaluation)


@require_POST
def resume(request: HttpRequest, pk: UUID) -> HttpResponse:
    evaluation = _get_evaluation(request, pk)
    evaluating.resume_evaluation(evaluation=evaluation, user=current_user(request))
    return redirect(evaluation)


@require_safe
def evaluation_chart(request: HttpRequest, pk: UUID, kind: str) -> HttpResponse:
    from fairmodel.charts import FOLD_FIGURES  # matplotlib is slow to import

    evaluation = _get_evaluation(request, pk)
    if kind not in FOLD_FIGURES or evaluation.summary is None:
        raise Http404
    figure = FOLD_FIGURES[kind](evaluation.summary, simulated=evaluation.simulated)
    return chart_response(request, figure, kind)


@require_safe
def evaluation_table(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    evaluation = _get_evaluation(request, pk)
    if evaluation.summary is None:
        raise Http404
    record(request.user, "export evaluation", evaluation, cohort=evaluation.cohort.name)
    table = disparity_table(evaluation.summary).assign(simulated=evaluation.simulated)
    return csv_response(table, f"evaluation-{evaluation.number}.csv")


def later(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor, user = get_predictor(request, pk), current_user(request)
    form = CohortForm(request.POST or None, user=user, besides=predictor.run.cohort)
    if form.is_valid():
        try:
            return redirect(
                evaluating.start_cohort_check(predictor=predictor, user=user, **form.cleaned_data)
            )
        except InputError as error:
            form.add_error(None, str(error))
    checks = CohortCheck.objects.visible_to(user).filter(predictor=predictor)
    checks = checks.select_related("cohort", "job")[:RECENT]
    return render_tab(request, predictor, "later", form=form, checks=checks)


@require_safe
def check_detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    check = _get_check(request, pk)
    test = check.predictor.comparison
    # A gap at first is comparable only where it was between the same groups.
    first = {_identity(attribute): attribute for attribute in test["attributes"]}
    attributes = check.result["attributes"] if check.result else []
    context = {
        "attributes": [(attribute, first.get(_identity(attribute))) for attribute in attributes],
        "check": check,
        "predictor": check.predictor,
        "result": check.result,
        "test": test,
    }
    return render(request, "fairmodel/check.html", context)


@require_safe
def check_chart(request: HttpRequest, pk: UUID, number: int) -> HttpResponse:
    """Calibration of the groups of one attribute, counted from 1."""
    from fairmodel.charts import calibration_figure  # matplotlib is slow to import

    check = _get_check(request, pk)
    if check.result is None or not 1 <= number <= len(check.result["attributes"]):
        raise Http404
    groups = check.result["attributes"][number - 1]["groups"]
    curves = {group["name"]: group["calibration"] for group in groups}
    figure = calibration_figure(curves, simulated=check.simulated)
    return chart_response(request, figure, f"calibration-{number}")


def _identity(attribute: AttributeAudit | AttributeComparison) -> tuple[str, frozenset[str]]:
    return attribute["name"], frozenset(group["name"] for group in attribute["groups"])


def _get_evaluation(request: HttpRequest, pk: UUID) -> Evaluation:
    return get_object_or_404(Evaluation.objects.visible_to(request.user), pk=pk)


def _get_check(request: HttpRequest, pk: UUID) -> CohortCheck:
    visible = CohortCheck.objects.visible_to(request.user)
    return get_object_or_404(visible.select_related("job", "cohort", "predictor__run"), pk=pk)
