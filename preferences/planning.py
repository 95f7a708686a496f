"""Planning a study: how many participants its tuples need, and how far fieldwork has got."""

import uuid

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Max

from accounts.models import User
from cohorts.errors import InputError
from jobs.queue import start_job
from preferences.models import Plan
from preferences.tasks import run_plan
from survey.models import Study

NARROWEST, WIDEST = 0.02, 0.8


@transaction.atomic
def start_plan(
    *, study: Study, user: User, per_participant: int = 10, target_width: float = 0.2
) -> Plan:
    """Queue the simulation. `target_width` is the mean width wanted of the 95% intervals."""
    if not study.is_editable_by(user):
        raise PermissionDenied("Only those who can edit a study can plan it.")
    tuples = study.tuples.count()
    if not tuples:
        raise InputError("This study has no tuples yet. Choose them first.")
    if not 1 <= per_participant <= min(tuples, 100):
        raise InputError(f"Each participant can rate from 1 to {min(tuples, 100)} tuples.")
    if not NARROWEST <= target_width <= WIDEST:
        raise InputError(f"The interval's width must be from {NARROWEST} to {WIDEST}.")
    pool = pool_checksum(study)
    job = start_job(
        run_plan,
        title=f"Planning {study}",
        user=user,
        key=f"plan:{study.pk}:{pool}:{per_participant}:{target_width}",
        plan_id=str(uuid.uuid4()),
    )
    settings = {"per_participant": per_participant, "target_width": target_width}
    plan, _ = Plan.objects.get_or_create(
        pk=uuid.UUID(job.arguments["plan_id"]),
        defaults={"study": study, "job": job, "pool_checksum": pool, **settings},
    )
    return plan


def current_plan(study: Study) -> Plan | None:
    """The latest plan, unless the study's tuples have been chosen again since."""
    return study.plans.select_related("job").filter(pool_checksum=pool_checksum(study)).first()


def pool_checksum(study: Study) -> str:
    """Tuples are replaced, never edited, and keys are not reused."""
    return "{count}-{last}".format(**study.tuples.aggregate(count=Count("pk"), last=Max("pk")))
