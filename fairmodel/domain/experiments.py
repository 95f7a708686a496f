"""What a run and a five-fold evaluation share: who may start one, and what is refused at once."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Max, QuerySet

from accounts.access import require_admin
from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Cohort
from cohorts.reading.columns import require_column
from cohorts.weights import Weights
from fairmodel.learning.plan import usable_weights
from fairmodel.learning.settings import TrainingSettings
from fairmodel.models import WeightsSource
from preferences.models import Fit

# Attribute -> notion -> weight.
TypedWeights = Mapping[str, Mapping[str, float]]


def lock_cohort(cohort: Cohort) -> Cohort:
    """Make other starts, promotions and purges of this cohort wait for this transaction."""
    locked = Cohort.objects.select_for_update(no_key=True).filter(pk=cohort.pk).first()
    if locked is None:
        raise InputError(f"{cohort} has been deleted.")
    return locked


def require_editor(cohort: Cohort, user: User) -> None:
    if not cohort.is_editable_by(user):
        raise PermissionDenied("This cohort is shared with you only to view.")


def describe_experiment(
    *,
    cohort: Cohort,
    user: User,
    settings: TrainingSettings,
    fit: Fit | None = None,
    estimator: str = "mixed",
    weights: TypedWeights | None = None,
) -> dict[str, Any]:
    """Check a request without opening the cohort's rows, and return an Experiment's fields."""
    require_editor(cohort, user)
    if fit is not None or weights is not None:
        require_admin(user)
    cohort.require_rows()
    simulated = cohort.simulated or bool(fit and fit.simulated)
    fields: dict[str, Any] = {
        "cohort": cohort,
        "settings": settings.to_dict(),
        "simulated": simulated,
    }
    if fit is not None and weights is not None:
        raise InputError("Give either a fit or typed weights, not both.")
    if fit is not None:
        fields |= _fitted(fit, estimator)
    elif weights is not None:
        fields |= _typed(weights)
    stated = Weights.from_dict(fields["weights"], "The weights") if "weights" in fields else None
    usable_weights(cohort.groups, settings, stated)
    if settings.split_column:
        require_column(settings.split_column, cohort.columns, cohort.name)
    return fields


def request_key(kind: str, fields: Mapping[str, Any]) -> str:
    """The same for the same request, so that a double click finds the first one's job."""
    text = json.dumps(fields, sort_keys=True, default=lambda row: str(row.pk))
    return f"{kind}:{hashlib.sha256(text.encode()).hexdigest()}"


def next_number(siblings: QuerySet[Any]) -> int:
    """Call it with the cohort locked."""
    return 1 + (siblings.aggregate(last=Max("number"))["last"] or 0)


def _fitted(fit: Fit, estimator: str) -> dict[str, Any]:
    return {
        "weights_source": WeightsSource.FIT,
        "fit": fit,
        "estimator": estimator,
        "weights": fit.weights_document(estimator),
        "origin": {
            "fit": str(fit.pk),
            "studies": sorted(str(pk) for pk in fit.studies.values_list("pk", flat=True)),
            "ratings_digest": fit.ratings_digest,
        },
    }


def _typed(weights: TypedWeights) -> dict[str, Any]:
    if not weights:
        raise InputError("Type a weight above zero for at least one notion of one attribute.")
    attributes = {name: {"weights": dict(notions)} for name, notions in weights.items()}
    document = {"format": 1, "estimator": "typed", "attributes": attributes}
    return {"weights_source": WeightsSource.TYPED, "weights": document}
