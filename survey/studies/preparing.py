"""Changing a study's settings, with a job where the change needs the cohort's rows."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from jobs.queue import start_job
from survey import tasks
from survey.models import Study
from survey.studies.domain import require_cohort_access
from survey.studies.pool import RowNumbers
from survey.studies.settings import (
    PREPARED,
    apply_settings,
    change_settings,
    changed,
    require_draft,
)
from survey.texts import save_texts


@transaction.atomic
def update_study(*, study: Study, user: User, changes: Mapping[str, Any]) -> None:
    """Change any settings. Those that shape the tuples take effect when `study.job` is done."""
    changes = changed(Study.hold(study.pk), changes)
    prepared = {name: changes.pop(name) for name in PREPARED if name in changes}
    change_settings(study=study, changes=changes)
    if prepared:
        start_preparing(study=study, user=user, changes=prepared)


@transaction.atomic
def amend_texts(*, study: Study, user: User, texts: Mapping[str, str], language: str = "") -> bool:
    """Change some texts of one language, and say whether they differ from before."""
    held = Study.hold(study.pk)
    version = save_texts(study=study, texts=texts, language=language, user=user)
    if version.pk != held.texts_id and held.launched_at:
        record(user, "amend texts", study, version=version.number)
    return version.pk != held.texts_id


@transaction.atomic
def start_preparing(
    *,
    study: Study,
    user: User,
    changes: Mapping[str, Any] | None = None,
    uploaded: RowNumbers | None = None,
    earlier: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Queue `pool.prepare_tuples`. Until it succeeds, the study stays as it is."""
    held = Study.hold(study.pk)
    require_draft(held)
    require_cohort_access(held.cohort, user)
    held.cohort.require_rows()
    apply_settings(copy.copy(held), changes or {})
    wanted: dict[str, Any] = {"changes": changes, "uploaded": uploaded, "earlier": list(earlier)}
    job = start_job(
        tasks.prepare_study,
        title=f"Preparing the tuples of {held}",
        user=user,
        key=f"prepare study {held.pk}",
        next_url=held.get_absolute_url(),
        study_id=held.pk,
        user_id=user.pk,
        **wanted,
    )
    if any(job.arguments[name] != value for name, value in wanted.items()):
        raise InputError("An earlier change is still being prepared. Try again when it is done.")
    study.job = job
    study.save(update_fields=["job"])
