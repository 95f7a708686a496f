"""Storing, purging and deleting cohorts and their scores."""

from collections.abc import Iterator, Sequence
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
from cohorts.values import quoted


def create_cohort(
    *,
    owner: User,
    name: str,
    frame: pd.DataFrame,
    schema: Schema,
    synthetic: str = "",
    source: str | None = None,
    steps: Sequence[dict[str, Any]] = (),
    pk: UUID | str | None = None,
) -> Cohort:
    """Check and store a table, with Scores if it has a score column.

    `source` names the file in messages, and `steps` records how the table was put together.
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
        summary=summarise(dataset) | {"steps": list(steps)},
        rows_file=frame_file(frame),
    )
    with all_or_nothing([cohort.rows_file]):
        cohort.save(force_insert=True)
        record(owner, "create cohort", cohort, rows=len(dataset))
        if dataset.scores is not None:
            store_scores(
                cohort=cohort,
                name=f"Column {schema.score}",
                values=dataset.scores,
                threshold=schema.threshold,
                dataset=dataset,
            )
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
    values = np.asarray(values, dtype=float)
    mask = np.ones(len(dataset), bool) if held_out is None else np.asarray(held_out, dtype=bool)
    if not values.shape == mask.shape == (len(dataset),):
        raise InputError(f'"{cohort}" needs one score for each of its {len(dataset):,} rows.')
    if not ((values >= 0) & (values <= 1)).all():
        raise InputError("Every score must be a probability from 0 to 1.")
    rows = mask if mask.any() else ~mask
    groupings = {name: grouping.take(rows) for name, grouping in dataset.groupings.items()}
    scores = Scores(
        cohort=cohort,
        name=name[:NAME_LENGTH],
        threshold=float(threshold),
        held_out_count=int(mask.sum()),
        audit=audit(dataset.y[rows], values[rows] >= threshold, groupings).to_dict(),
        values_file=frame_file(pd.DataFrame({"values": values, "held_out": mask})),
    )
    with all_or_nothing([scores.values_file]):
        # A purge may have come while these scores were being computed.
        _locked(cohort).require_rows()
        scores.save()
    return scores


@transaction.atomic
def purge_cohort(*, cohort: Cohort, user: User) -> None:
    """Erase a cohort's rows and scores. Its schema, counts, gaps, fits and lineage stay."""
    _require_manager(cohort, user)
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
    _require_manager(cohort, user)
    record(user, "delete cohort", cohort)
    try:
        _locked(cohort).delete()
    except (models.ProtectedError, models.RestrictedError) as error:
        kinds = {str(kept._meta.verbose_name_plural) for kept in error.args[1]}
        raise InputError(
            f'"{cohort}" is still used by {quoted(sorted(kinds)).replace(chr(34), "")}. '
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
    except BaseException:
        for file in written:
            file.storage.delete(str(file.name))
        raise


def _locked(cohort: Cohort) -> Cohort:
    return Cohort.objects.select_for_update().get(pk=cohort.pk)


def _require_manager(cohort: Cohort, user: User) -> None:
    if not cohort.is_managed_by(user):
        raise PermissionDenied("Only the cohort's owner or an admin can do this.")
