"""Watching a study, deciding about its participants, and its verdict."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from accounts.access import current_user
from cohorts.downloads import chart_response
from cohorts.reading import read_table
from survey.models import Study
from survey.participation.prolific import reconcile as reconcile_export
from survey.quality import FLAGS, STANDINGS, exclude, restore, standing
from survey.studies.comparison import comparison_verdict
from survey.studies.forms.recruiting import ReconcileForm, ReviewForm
from survey.studies.monitor import IDLE, TIMED_PEOPLE, fieldwork
from survey.studies.ratings import answer_labels
from survey.studies.verdict import FEWEST_PAIRS, FEWEST_PARTICIPANTS
from survey.studies.views.access import editable, posted, saved, study_page, viewable

PER_PAGE = 50


@require_safe
def monitor(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = viewable(request, pk)
    seen = fieldwork(study)
    return study_page(
        request,
        study,
        "monitor",
        "monitor",
        seen=seen,
        standings=[
            (key, STANDINGS[key], people, seen.flags.get(key))
            for key, people in sorted(
                seen.standings.items(), key=lambda item: item[0] != "included"
            )
            if people or key in ("included", *FLAGS)
        ],
        busiest=max((day.started for day in seen.days), default=1),
        idle_minutes=IDLE.seconds // 60,
        timed_people=TIMED_PEOPLE,
    )


@require_safe
def participants(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = viewable(request, pk)
    people = study.participants.annotate(standing=standing())
    wanted, sought = request.GET.get("standing", ""), request.GET.get("find", "").strip()
    if wanted in STANDINGS:
        people = people.filter(standing=wanted)
    if sought:
        number = sought.upper().removeprefix("P")
        found = Q(pk=int(number) if number.isdecimal() and len(number) < 19 else 0)
        if study.is_editable_by(request.user) and sought.isprintable():
            found |= Q(recruiter_id=sought)
        people = people.filter(found)
    # Paging over ids alone keeps a late page from building every row before it.
    ids = people.order_by("-pk").values_list("pk", flat=True)
    page = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    shown = people.filter(pk__in=list(page)).select_related("channel").order_by("-pk")
    return study_page(
        request,
        study,
        "participants",
        "participants",
        page_obj=page,
        rows=[(person, STANDINGS[person.standing]) for person in shown],
        standings=STANDINGS,
        wanted=wanted,
        sought=sought,
        has_prolific=study.channels.filter(kind="prolific").exists(),
    )


def participant(request: HttpRequest, pk: UUID, participant_id: int) -> HttpResponse:
    study = (editable if request.method == "POST" else viewable)(request, pk)
    person = get_object_or_404(study.participants, pk=participant_id)
    stands = study.participants.values_list(standing(), flat=True).get(pk=person.pk)
    form = ReviewForm(*posted(request))
    decide = restore if "restore" in request.POST else exclude
    user = current_user(request)
    if saved(form, lambda: decide(participant=person, user=user, **form.cleaned_data)):
        messages.success(
            request, f"{person} was {'restored' if decide is restore else 'excluded'}."
        )
        return redirect(request.path)
    answers: dict[int, dict[str, object]] = {}
    for rating in person.ratings.select_related("tuple").order_by("position", "pk"):
        answers.setdefault(rating.tuple.number, {})[rating.attribute] = rating.value or "?"
    labels = answer_labels(study)
    return study_page(
        request,
        study,
        "participant",
        "participants",
        person=person,
        standing=STANDINGS[stands],
        counts=stands == "included",
        flags=[STANDINGS[flag] for flag in FLAGS if getattr(person, flag)],
        about=[
            (name, options[person.demographics[name]])
            for name, options in labels.items()
            if person.demographics.get(name) in options
        ],
        ratings=[
            (number, [given.get(name, "") for name in study.questions])
            for number, given in answers.items()
        ],
        can_restore=stands in ("excluded", *FLAGS),
        form=form,
    )


def reconcile(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = editable(request, pk)
    form = ReconcileForm(*posted(request))

    def save() -> None:
        file = form.cleaned_data["file"]
        frame = read_table(file, name=file.name, as_text=True)
        result = reconcile_export(study=study, frame=frame, user=current_user(request))
        messages.success(request, str(result))

    if saved(form, save):
        return redirect("survey:participants", pk)
    return study_page(request, study, "reconcile", "participants", form=form)


@require_safe
def verdict(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _comparison(request, pk)
    found = comparison_verdict(study)
    return study_page(
        request,
        study,
        "verdict",
        "verdict",
        verdict=found,
        differences=[found.overall, *found.attributes],
        fewest_people=FEWEST_PARTICIPANTS,
        fewest_pairs=FEWEST_PAIRS,
    )


@require_safe
def verdict_chart(request: HttpRequest, pk: UUID) -> HttpResponse:
    from survey.studies.verdict_chart import draw_verdict  # matplotlib is slow to import

    study = _comparison(request, pk)
    found = comparison_verdict(study)
    figure = draw_verdict([found.overall, *found.attributes], simulated=study.simulated)
    return chart_response(request, figure, "verdict")


def _comparison(request: HttpRequest, pk: UUID) -> Study:
    study = viewable(request, pk)
    if study.kind != Study.Kind.COMPARISON:
        raise Http404
    return study
