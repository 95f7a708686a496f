"""Starting a fit, and the rules for which studies can be fitted together."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from jobs.queue import start_job
from preferences.models import Fit, FitSource
from preferences.tasks import run_fit
from survey.models import Study
from survey.quality import included_ratings
from survey.texts import wording_of

LARGEST_SEED = 2**31 - 1
MOST_STUDIES = 50
VOCABULARY = ("people", "predictor", "outcome", "predicted_yes")

Shares = Mapping[str, Mapping[str, float]]


@transaction.atomic
def start_fit(
    *, studies: Iterable[Study], user: User, seed: int = 0, shares: Shares | None = None
) -> Fit:
    """Queue a fit of the studies' included ratings, or return the same one if it is under way.

    `shares`, such as {"role": {"patient": 0.5, "public": 0.5}}, adds weights in which each group
    counts for its share, however many of its people took part.
    """
    ordered = sorted(set(studies), key=lambda study: (study.created_at, study.pk))
    _check_studies(ordered, user)
    if not 0 <= seed <= LARGEST_SEED:
        raise InputError(f"The seed must be from 0 to {LARGEST_SEED:,}, not {seed}.")
    attributes = shared_attributes(ordered)
    stated = _checked_shares(shares or {}, ordered)

    name = " + ".join(study.name for study in ordered)
    request = json.dumps([[str(study.pk) for study in ordered], seed, stated], sort_keys=True)
    fit = Fit(pk=uuid.uuid4())
    job = start_job(
        run_fit,
        title=f"Fitting the weights of {name}",
        user=user,
        key=f"fit:{hashlib.sha256(request.encode()).hexdigest()}",
        next_url=fit.get_absolute_url(),
        fit_id=str(fit.pk),
    )
    fit, created = Fit.objects.get_or_create(
        pk=uuid.UUID(job.arguments["fit_id"]),
        defaults={
            "name": name,
            "created_by": user,
            "job": job,
            "simulated": ordered[0].simulated,
            "seed": seed,
            "scale": ordered[0].scale,
            "attributes": attributes,
            "shares": stated,
            "wording": vocabulary(ordered[0]),
        },
    )
    if created:
        FitSource.objects.bulk_create(FitSource(fit=fit, study=study) for study in ordered)
        record(user, "fit", fit)
    return fit


def shared_attributes(studies: Sequence[Study]) -> list[dict[str, Any]]:
    """The attributes that every study asks about with the same groups, as the first has them."""
    asked = [{(a["name"], frozenset(a["groups"])) for a in study.attributes} for study in studies]
    shared = [
        {"name": attribute["name"], "groups": attribute["groups"]}
        for attribute in studies[0].attributes
        if all((attribute["name"], frozenset(attribute["groups"])) in own for own in asked)
    ]
    if not shared:
        raise InputError(
            "These studies share no attribute. To be fitted together they need one with the same "
            "name and the same groups in each."
        )
    return shared


def vocabulary(study: Study) -> dict[str, str]:
    """The study's own words for its people, its outcome and its attributes."""
    words = wording_of(study, "en")
    labels = (f"attribute.{attribute['name']}" for attribute in study.attributes)
    return {word: words[f"word_{word}"] for word in VOCABULARY} | {k: words[k] for k in labels}


def _check_studies(studies: Sequence[Study], user: User) -> None:
    if not 0 < len(studies) <= MOST_STUDIES:
        raise InputError(f"Choose from 1 to {MOST_STUDIES} studies to fit.")
    first = studies[0]
    for study in studies:
        if not study.is_editable_by(user):
            raise PermissionDenied(f"Only those who can edit “{study}” can fit its ratings.")
        if study.scale != first.scale:
            raise InputError(
                f"“{first}” has a {first.scale}-point scale and “{study}” a {study.scale}-point "
                "one, so their ratings cannot be pooled. Fit them one by one."
            )
        if study.simulated != first.simulated:
            raise InputError(
                f"Of “{first}” and “{study}”, one is simulated and one is real. Simulated data "
                "is never pooled with real data."
            )
        if not included_ratings(study).exclude(value=None).exists():
            raise InputError(
                f"“{study}” has no ratings to fit yet. They count once a participant has rated "
                "all of their tuples and passed the quality rule."
            )


def _checked_shares(shares: Shares, studies: Sequence[Study]) -> dict[str, dict[str, float]]:
    """Shares that sum to 1, under the wording of their groups, which may be given by code."""
    if not shares:
        return {}
    if len(shares) > 1:
        raise InputError("State shares for one question at a time.")
    ((question, stated),) = shares.items()
    if not all(0 <= share <= 100 for share in stated.values()):
        raise InputError("Each share must be from 0 to 100%.")
    total = sum(stated.values())
    if not any(abs(total - whole) <= 0.011 * whole for whole in (1, 100)):
        raise InputError(f"The shares must add up to 100% (or to 1), but they make {total:g}.")
    wording = _group_wording(question, studies)
    checked: dict[str, float] = {}
    for group, share in stated.items():
        if group not in wording:
            known = ", ".join(f"“{name}”" for name in wording)
            raise InputError(f"There is no {question} “{group}”. Choose from {known}.")
        if share:
            checked[wording[group]] = checked.get(wording[group], 0) + share / total
    return {question: checked}


def _group_wording(question: str, studies: Sequence[Study]) -> dict[str, str]:
    from survey.studies.ratings import answer_labels  # brings in pandas

    offered = [answer_labels(study).get(question, {}) for study in reversed(studies)]
    if not any(offered):
        raise InputError(f"Participants were not asked about “{question}”, so it has no shares.")
    by_code = {code: label for answers in offered for code, label in answers.items()}
    return by_code | {label: label for answers in offered for label in answers.values()}
