"""Listing, creating, launching and ending studies."""

from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from cohorts.errors import InputError
from cohorts.models import Cohort
from survey.models import Participant, Study
from survey.quality import included, rule_of
from survey.studies import domain
from survey.studies.channels import participant_link
from survey.studies.definition import start_study
from survey.studies.forms.setup import ComparisonForm, NewStudyForm, RenameForm, usable_scores
from survey.studies.preparing import update_study
from survey.studies.ratings import standing_counts
from survey.studies.views.access import editable, posted, reporting, saved, study_page, viewable
from survey.texts import wording_of

PER_PAGE = 50
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
MOVES = {
    "launch": (domain.launch_study, "The study is open. Give participants its link."),
    "pause": (domain.pause_study, "The study is paused. Those under way can still finish."),
    "close": (domain.close_study, "The study is closed, and accepts no more answers."),
}


@require_safe
def study_list(request: HttpRequest) -> HttpResponse:
    studies = Study.objects.visible_to(request.user).select_related("cohort", "owner")
    page = Paginator(studies, PER_PAGE).get_page(request.GET.get("page"))
    counted = Participant.objects.filter(included(), study__in=[study.pk for study in page])
    counts = dict(counted.values_list("study").annotate(Count("pk")).order_by())
    rows = [(study, counts.get(study.pk, 0)) for study in page]
    return render(request, "survey/list.html", {"page_obj": page, "rows": rows})


def new(request: HttpRequest) -> HttpResponse:
    return _start(request, NewStudyForm, request.GET.dict())


def compare(request: HttpRequest) -> HttpResponse:
    """Proposes the newest scores against the same cohort's oldest, worded as their last study."""
    user = current_user(request)
    offered = {str(scores.pk): scores for scores in usable_scores(user)}
    new = offered.get(request.GET.get("new", "")) or next(iter(offered.values()), None)
    initial: dict[str, Any] = {}
    if new:
        others = [s for s in offered.values() if s.cohort_id == new.cohort_id and s != new]
        earlier = Study.objects.visible_to(user).filter(cohort=new.cohort_id).first()
        initial = {
            "name": f"Is {new} fairer?"[:200],
            "scores": new,
            "previous_scores": request.GET.get("old")
            or (earlier.scores_id if earlier and earlier.scores in others else None)
            or next(reversed(others), None),
            "like": request.GET.get("like") or earlier,
        }
    return _start(request, ComparisonForm, initial)


@require_safe
def copy(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Opens the form for a new study, filled in from this one."""
    study = viewable(request, pk)
    query = {"like": str(study.pk)}
    if study.previous_scores_id:
        query |= {"old": str(study.previous_scores_id), "new": str(study.scores_id)}
        return redirect(reverse("survey:compare", query=query))
    query["name"] = f"Copy of {study}"[:200]
    query["scores"] = request.GET.get("scores", str(study.scores_id))
    return redirect(reverse("survey:new", query=query))


def _start(request: HttpRequest, kind: type[NewStudyForm], initial: dict[str, Any]) -> HttpResponse:
    user = current_user(request)
    form = kind(*posted(request), user=user, initial=initial)
    if form.is_valid():
        try:
            return redirect(start_study(owner=user, **form.arguments()))
        except InputError as error:
            form.add_error(None, str(error))
    comparing = kind is ComparisonForm
    context = {
        "form": form,
        "comparing": comparing,
        "ready": usable_scores(user).count() > comparing,
        "cohort": Cohort.objects.visible_to(user).filter(purged_at=None).first(),
    }
    return render(request, "survey/new.html", context)


@require_safe
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = viewable(request, pk)
    words = wording_of(study)
    counts = standing_counts(study)
    channels = [
        {"channel": channel, "link": participant_link(request, channel)}
        for channel in study.channels.all()
    ]
    draft = study.status == Study.Status.DRAFT
    return study_page(
        request,
        study,
        "detail",
        "overview",
        pool=study.tuples.filter(scores=study.scores_id).count(),
        channels=channels,
        only_local=urlsplit(request.build_absolute_uri()).hostname in LOCAL_HOSTS,
        no_contact=study.channels.filter(contact=""),
        outcome=words["word_outcome"],
        # The default is the label's column name in quotes.
        outcome_unworded=words["word_outcome"].startswith("“"),
        rule=rule_of(study).describe(),
        obstacles=domain.obstacles(study) if draft else [],
        sqlite_notice=domain.SQLITE_NOTICE if domain.needs_postgresql(study) else "",
        started=sum(counts.values()),
        included=counts.get("included", 0),
        sees_cohort=domain.can_use_cohort(study.cohort, current_user(request)),
        can_manage=study.is_managed_by(request.user),
    )


@require_POST
def move(request: HttpRequest, pk: UUID, action: str) -> HttpResponse:
    study = editable(request, pk)
    function, success = MOVES[action]
    with reporting(request, success):
        function(study=study, user=current_user(request))
    return redirect(study)


def rename(request: HttpRequest, pk: UUID) -> HttpResponse:
    study, user = editable(request, pk), current_user(request)
    form = RenameForm(*posted(request), study=study)
    if saved(form, lambda: update_study(study=study, user=user, changes=form.changes())):
        return redirect(study)
    return study_page(request, study, "rename", "overview", form=form)


def lock(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _managed(request, pk)
    if request.method == "POST":
        with reporting(request, "The study is locked. Its ratings are no longer tied to anyone."):
            domain.lock_study(study=study, user=current_user(request))
        return redirect(study)
    return study_page(request, study, "lock", "overview")


def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _managed(request, pk)
    if request.method == "POST":
        domain.delete_study(study=study, user=current_user(request))
        messages.success(request, f"“{study}” was deleted.")
        return redirect("survey:list")
    return study_page(request, study, "delete", "overview", started=study.participants.count())


def _managed(request: HttpRequest, pk: UUID) -> Study:
    study = viewable(request, pk)
    domain.require_manager(study, current_user(request))
    return study
