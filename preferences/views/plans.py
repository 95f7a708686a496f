"""A study's planning page."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from accounts.access import current_user
from cohorts.downloads import chart_response
from cohorts.errors import InputError
from preferences.forms import PlanForm
from preferences.models import Plan
from preferences.planning import current_plan, start_plan
from preferences.presentation.plans import Forecast, pool_findings
from survey.models import Study


@require_http_methods(["GET", "POST"])
def study_plan(request: HttpRequest, pk: UUID) -> HttpResponse:
    user = current_user(request)
    study = get_object_or_404(Study.objects.visible_to(user), pk=pk)
    plan = current_plan(study)
    form = PlanForm(
        request.POST if request.method == "POST" else None, initial=_last_settings(study, plan)
    )
    if form.is_valid():
        try:
            start_plan(
                study=study,
                user=user,
                per_participant=form.cleaned_data["per_participant"],
                target_width=form.cleaned_data["width"] / 100,
            )
            return redirect("preferences:plan", pk)
        except InputError as error:
            form.add_error(None, str(error))
    context = {
        "study": study,
        "tab": "weights",
        "form": form,
        "can_edit": study.is_editable_by(user),
        "pool": pool_findings(study),
        "plan": plan,
        "forecast": Forecast(plan, plan.result) if plan and plan.result else None,
    }
    return render(request, "preferences/plan.html", context)


@require_GET
def chart(request: HttpRequest, pk: UUID, name: str) -> HttpResponse:
    plans = Plan.objects.filter(study__in=Study.objects.visible_to(request.user))
    plan = get_object_or_404(plans.select_related("study"), pk=pk)
    found = Forecast(plan, plan.result).charts.get(name) if plan.result else None
    if found is None:
        raise Http404("This plan has no such chart.")
    return chart_response(request, found.figure(simulated=plan.study.simulated), f"plan-{name}")


def _last_settings(study: Study, plan: Plan | None) -> dict[str, Any]:
    if plan:
        return {"width": f"{100 * plan.target_width:g}", "per_participant": plan.per_participant}
    dealt = study.channels.values_list("tuples_each", flat=True).first() or 10
    return {"width": 20, "per_participant": min(dealt, study.tuples.count())}
