"""The two pages that span the apps."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.access import current_user
from cohorts.models import Cohort, Scores
from fairmodel.models import Run
from fairsay.rounds import follow_rounds
from jobs.models import Job
from preferences.models import Fit
from survey.models import Study

LATEST = 3
ROUNDS_PER_PAGE = 10


@require_safe
def dashboard(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    cohorts = Cohort.objects.visible_to(user)
    retrained = Run.objects.visible_to(user).filter(settings__method="social")
    context = {
        "cohorts": cohorts.defer("summary")[:LATEST],
        "has_scores": Scores.objects.filter(cohort__in=cohorts).exists(),
        "studies": Study.objects.visible_to(user)[:LATEST],
        "fits": Fit.objects.visible_to(user).finished().for_listing()[:LATEST],
        "runs": retrained.exclude(point=None).select_related("cohort").defer("report")[:LATEST],
        "jobs": Job.objects.visible_to(user).unfinished()[:ROUNDS_PER_PAGE],
    }
    return render(request, "dashboard.html", context)


@require_safe
def rounds(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    studies = Study.objects.visible_to(user).filter(kind=Study.Kind.WEIGHTS)
    page = Paginator(studies.select_related("scores"), ROUNDS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    context = {"page_obj": page, "rounds": follow_rounds(list(page), user)}
    return render(request, "rounds.html", context)
