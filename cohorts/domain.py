"""Storing, purging and deleting cohorts and their scores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid4

import numpy as np
import pandas as pd
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models.fields.files import FieldFile
from django.utils import timezone
from numpy.typing import ArrayLike

from accounts.audit import record
from accounts.models import User
from cohorts.audit import audit
from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.models import NAME_LENGTH, Cohort, Scores
from cohorts.schema import Schema
from cohorts.signals import cohort_purged
from cohorts.storing import frame_file
from cohorts.summary import summarise
from jobs.outages import DATABASE_AWAY


def create_cohort(
    *,
    owner: User,
    name: str,
    frame: pd.DataFrame,
    schema: Schema,
    synthetic: str = "",
    source: str | None = None,
    steps: Sequence[dict[str, Any]] = (),
    reading_notes: Sequence[str] = (),
    pk: UUID | str | None = None,
    last_step: Callable[[], object] | None = None,
) -> Cohort:
    """Check and store a table, with Scores if it has a score column.

    `source` names the file in messages, `steps` and `reading_notes` record how it was read, and
    `last_step` runs inside the transaction that stores the cohort.
    """
    schema = Schema.from_dict(schema.to_dict())
    dataset = Dataset.from_frame(frame, schema, source or name)
    cohort = Cohort(
        pk=pk or uuid4(),
        owner=owner,
        name=name[:NAME_LENGTH],
        schema_toml=schema.to_toml(),
        synthetic=synthetic,
        row_count=len(dataset),
        summary=summarise(dataset) | {"steps": list(steps), "reading": list(reading_notes)},
        rows_file=frame_file(frame),
    )
    scores = []
    if dataset.scores is not None:
        title = f'Column "{schema.score}"'
        scores = [_new_scores(cohort, dataset, title, dataset.scores, schema.threshold, None)]
    with all_or_nothing([cohort.rows_file, *(entry.values_file for entry in scores)]):
        cohort.save(force_insert=True)
        Scores.objects.bulk_create(scores)
        record(owner, "create cohort", cohort, rows=len(dataset))
        if last_step:
            last_step()
    return cohort


def store_scores(
    *,
    cohort: Cohort,
    name: str,
    values: ArrayLike,
    threshold: float,
    held_out: ArrayLike | None = None,
    dataset: Dataset | None = None,
) -> Scores:
    """Store a probability for each of the cohort's rows, audited on those that are `held_out`.

    By default every row is held out. Pass the cohort's `dataset` if it is already loaded.
    """
    dataset = cohort.load_dataset() if dataset is None else dataset
    scores = _new_scores(cohort, dataset, name, values, threshold, held_out)
    with all_or_nothing([scores.values_file]):
        # A purge may have come while these scores were being computed.
        _locked(cohort).require_rows()
        scores.save()
    return scores


def rename_cohort(*, cohort: Cohort, user: User, name: str) -> None:
    if not cohort.is_editable_by(user):
        raise PermissionDenied("This cohort is shared with you to view only.")
    cohort.name = name
    cohort.save(update_fields=["name"])


@transaction.atomic
def purge_cohort(*, cohort: Cohort, user: User) -> None:
    """Erase a cohort's rows and scores. Its schema, counts, gaps, fits and lineage stay."""
    require_manager(cohort, user)
    locked = _locked(cohort)
    if not locked.purged_at:
        for scores in locked.scores.all():
            scores.values_file = ""
            scores.save(update_fields=["values_file"])
        locked.rows_file, locked.purged_at = "", timezone.now()
        locked.save(update_fields=["rows_file", "purged_at"])
        cohort_purged.send(sender=Cohort, cohort=locked)
        record(user, "purge cohort", locked)
    cohort.refresh_from_db()


@transaction.atomic
def delete_cohort(*, cohort: Cohort, user: User) -> None:
    """Delete a cohort with its scores and files, unless something that is kept depends on it."""
    require_manager(cohort, user)
    record(user, "delete cohort", cohort)
    try:
        _locked(cohort).delete()
    except (models.ProtectedError, models.RestrictedError) as error:
        kinds = {str(kept._meta.verbose_name_plural) for kept in error.args[1]}
        raise InputError(
            f'"{cohort}" is still used by {" and ".join(sorted(kinds))}. '
            "Delete those first, or purge the cohort's rows instead."
        ) from None


@contextmanager
def all_or_nothing(files: Sequence[FieldFile]) -> Iterator[None]:
    """A transaction that also takes `files` out of the store again if it fails.

    They are written first, so that a slow store never holds the database's locks.
    """
    written = []
    try:
        for file in files:
            file.save(str(file.name), file.file, save=False)
            written.append(file)
        with transaction.atomic():
            yield
    except DATABASE_AWAY:
        raise  # The commit may have gone through, so the files may be needed.
    except BaseException:
        for file in written:
            file.storage.delete(str(file.name))
        raise


def _new_scores(
    cohort: Cohort,
    dataset: Dataset,
    name: str,
    values: ArrayLike,
    threshold: float,
    held_out: ArrayLike | None,
) -> Scores:
    values = np.asarray(values, dtype=float)
    mask = np.ones(len(dataset), bool) if held_out is None else np.asarray(held_out, dtype=bool)
    if not values.shape == mask.shape == (len(dataset),):
        raise InputError(f'"{cohort}" needs one score for each of its {len(dataset):,} rows.')
    if not ((values >= 0) & (values <= 1)).all():
        raise InputError("Every score must be a probability from 0 to 1.")
    rows = mask if mask.any() else ~mask
    groupings = {name: grouping.take(rows) for name, grouping in dataset.groupings.items()}
    return Scores(
        cohort=cohort,
        name=name[:NAME_LENGTH],
        threshold=float(threshold),
        held_out_count=int(mask.sum()),
        audit=audit(dataset.y[rows], values[rows] >= threshold, groupings).to_dict(),
        values_file=frame_file(pd.DataFrame({"values": values, "held_out": mask})),
    )


def _locked(cohort: Cohort) -> Cohort:
    return Cohort.objects.select_for_update().get(pk=cohort.pk)


def require_manager(cohort: Cohort, user: User) -> None:
    if not cohort.is_managed_by(user):
        raise PermissionDenied("Only the cohort's owner or an admin can do this.")
