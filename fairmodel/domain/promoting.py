"""Which predictor a cohort has in use. Promotions form a stack, and rolling back pops it."""

from django.db import transaction
from django.utils import timezone

from accounts.access import require_admin
from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Cohort
from fairmodel.domain.experiments import lock_cohort
from fairmodel.models import Predictor, Promotion


def promoted_predictor(cohort: Cohort) -> Predictor | None:
    promotion = cohort.promotions.standing().select_related("predictor").first()
    return promotion.predictor if promotion else None


@transaction.atomic
def promote(*, predictor: Predictor, user: User) -> None:
    require_admin(user)
    cohort = lock_cohort(predictor.run.cohort)
    previous = promoted_predictor(cohort)
    if previous != predictor:
        Promotion.objects.create(cohort=cohort, predictor=predictor, created_by=user)
        record(user, "promote", predictor, cohort=cohort.name, replaces=previous and previous.name)


@transaction.atomic
def roll_back(*, predictor: Predictor, user: User) -> Predictor | None:
    """Undo `predictor`'s promotion, and return the predictor that is in use again, if any.

    Naming the predictor keeps a double click from undoing two promotions.
    """
    require_admin(user)
    cohort = lock_cohort(predictor.run.cohort)
    promotion = cohort.promotions.standing().first()
    if promotion is None or promotion.predictor_id != predictor.pk:
        raise InputError(f"{predictor} is not the promoted predictor, so nothing was rolled back.")
    promotion.rolled_back_at, promotion.rolled_back_by = timezone.now(), user
    promotion.save()
    restored = promoted_predictor(cohort)
    record(user, "roll back", predictor, cohort=cohort.name, restores=restored and restored.name)
    return restored
