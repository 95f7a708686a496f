"""Lists of fits, and starting one."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from accounts.access import current_user
from cohorts.errors import InputError
from preferences.domain import start_fit
from preferences.forms import FitForm
from preferences.models import Fit, FitQuerySet, outdated
from survey.models import Study
from survey.quality import included_participants

FITS_PER_PAGE = 25


@require_GET
def fit_list(request: HttpRequest) -> HttpResponse:
    fits = Fit.objects.visible_to(request.user)
    return render(request, "preferences/list.html", _listing(request, fits))


@require_http_methods(["GET", "POST"])
def study_fits(request: HttpRequest, pk: UUID) -> HttpResponse:
    user = current_user(request)
    study = get_object_or_404(Study.objects.visible_to(user), pk=pk)
    others = (
        Study.objects.editable_by(user)
        .filter(scale=study.scale, simulated=study.simulated)
        .exclude(pk=pk)
        .exclude(status=Study.Status.DRAFT, participants=None)
    )
    form = FitForm(request.POST if request.method == "POST" else None, others=others)
    if form.is_valid():
        try:
            studies = [study, *form.cleaned_data["others"]]
            return redirect(
                start_fit(studies=studies, user=user, seed=form.cleaned_data["seed"] or 0)
            )
        except InputError as error:
            form.add_error(None, str(error))
    context = {
        "study": study,
        "tab": "weights",
        "form": form,
        "can_edit": study.is_editable_by(user),
        "included": included_participants(study).count(),
    }
    fits = Fit.objects.visible_to(user).filter(studies=study)
    return render(request, "preferences/study.html", context | _listing(request, fits))


def _listing(request: HttpRequest, fits: FitQuerySet) -> dict[str, Any]:
    page = Paginator(fits.for_listing(), FITS_PER_PAGE).get_page(request.GET.get("page"))
    return {"page_obj": page, "outdated": outdated(page)}
