import json

from django.utils import timezone

from cohorts.notions import NOTIONS
from jobs.running import run_pending
from preferences.domain import start_fit, vocabulary
from preferences.estimation import simulate_ratings
from preferences.models import Fit, FitSource
from survey.studies.importing import import_ratings
from survey.studies.ratings import ratings_checksum, tuples_frame
from tests.survey.factories import make_study


def make_fit(study=None, *, owner=None, weights=None, importance=None):
    """A finished fit that states the given weights, with no estimation behind it.

    `weights` maps attributes to {notion: weight}, or to the status "no-signal" or "too-few".
    By default each of the study's attributes has SP 0.6 and PE 0.4.
    """
    study = study or make_study(owner=owner)
    weights = weights or {a["name"]: {"SP": 0.6, "PE": 0.4} for a in study.attributes}
    documents = {
        estimator: {
            "format": 1,
            "estimator": estimator,
            "scale": study.scale,
            "seed": 0,
            "attributes": {name: attribute_weights(stated) for name, stated in weights.items()},
        }
        | ({"importance": importance} if importance else {})
        for estimator in ("mixed", "saff")
    }
    fit = Fit.objects.create(
        name=study.name,
        created_by=study.owner,
        simulated=study.simulated,
        seed=0,
        scale=study.scale,
        attributes=study.attributes,
        wording=vocabulary(study),
        finished_at=timezone.now(),
        code_version="0",
        weights_json=json.dumps(documents),
        analysis_json=json.dumps({"participants": 75, "ratings": 750, "attributes": {}}),
    )
    FitSource.objects.create(
        fit=fit,
        study=study,
        checksum=ratings_checksum(study),
        counts={"participants": 75, "ratings": 750, "blanks": 0, "tuples": 150, "left_out": {}},
    )
    return fit


def add_raters(study, participants=30, *, weights=None, role="patient", seed=0, **options):
    """Store simulated people's ratings. By default they mind SP and AE."""
    weights = weights or {a["name"]: {"SP": 0.7, "AE": 0.3} for a in study.attributes}
    frame = simulate_ratings(
        tuples_frame(study), weights, participants=participants, seed=seed, **options
    )
    import_ratings(study=study, frame=frame.assign(role=role), source=f"{role} {seed}")


def run_fit(*studies, **settings):
    """A real fit, by its job."""
    fit = start_fit(studies=studies, user=studies[0].owner, **settings)
    run_pending()
    fit = Fit.objects.get(pk=fit.pk)
    assert fit.finished, fit.job.error
    return fit


def attribute_weights(stated):
    ok = isinstance(stated, dict)
    weights = {notion: stated.get(notion, 0.0) for notion in NOTIONS} if ok else {}
    return {
        "status": "ok" if ok else stated,
        "weights": weights or None,
        "estimates": [
            {"notions": [notion], "weight": w, "low": max(0, w - 0.1), "high": min(1, w + 0.1)}
            for notion, w in weights.items()
            if w is not None
        ],
        "unmeasured": [notion for notion, w in weights.items() if w is None],
        "participants": 75,
        "ratings": 750,
        "tuples": 150,
        "blanks": 0,
        "signal": None if stated == "too-few" else {"p_value": 1e-5 if ok else 0.4, "tuples": 150},
        "remedies": [],
        "notes": [],
        "converged": True if ok else None,
        "model": None,
    }
