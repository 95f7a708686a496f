"""What pages and the API do to bring in a table. Small work is done at once, the rest in a job."""

import json
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import NAMESPACE_OID, UUID, uuid4, uuid5

import msgspec
from django.core.files.base import File
from django.db import transaction
from django.urls import reverse

from accounts.models import User
from cohorts.domain import all_or_nothing, require_manager
from cohorts.errors import InputError
from cohorts.importing import work
from cohorts.importing.plan import Plan
from cohorts.models import NAME_LENGTH, Cohort, Draft, DraftFile
from cohorts.progress import Progress, silent
from cohorts.reading.columns import MAX_FILE_BYTES, too_large
from cohorts.reading.encoding import read_document
from cohorts.reading.formats import optn_column_names
from cohorts.reading.layout import clean_name
from cohorts.reading.tables import optn_stem
from cohorts.schema import Schema
from cohorts.tasks import generate_cohort, run_import_step
from jobs.models import Job
from jobs.queue import cancel_job, start_job

# About a second's work.
SMALL_BYTES = 6_000_000
SMALL_CELLS = 1_500_000
# Past this size, columns and rows are chosen before the file is read.
PLAN_FIRST_BYTES = 10**9
MAX_FILES = 6
_PLAIN_TEXT = (".csv", ".tsv", ".txt", ".dat")
_PACKING = 20


class Started(NamedTuple):
    """The id of the cohort, or of the draft that will become it, and the job, if one is needed."""

    id: UUID
    job: Job | None


def start_import(
    *,
    owner: User,
    uploads: Sequence[File],
    name: str = "",
    schema: Schema | None = None,
    plan: Plan | None = None,
    interactive: bool = True,
) -> Started:
    """Take in tables, with the .htm file of each OPTN .DAT file among them.

    With a schema this ends in a cohort. An `interactive` import stops as a draft wherever a
    choice is needed, and keeps a large upload after an error so that it can be mended.
    """
    files = _draft_files(uploads)
    draft = Draft(
        owner=owner,
        name=name[:NAME_LENGTH] or _default_name((plan and plan.main) or files[0].name),
        schema_toml=schema.to_toml() if schema else "",
        plan=_plan_document(plan) if plan else {},
    )
    _store(draft, files)
    large = files[0].column_names or files[0].size > PLAN_FIRST_BYTES
    step = work.store_cohort if schema else work.read_rows
    if interactive and (len(files) > 1 or (large and not schema)):
        step = work.list_columns
    return Started(draft.pk, _run(draft, owner, step, not interactive or _is_small(draft)))


def start_revision(*, cohort: Cohort, user: User) -> Draft:
    """A draft of a cohort's rows with its choices filled in. The cohort itself never changes."""
    require_manager(cohort, user)
    cohort.require_rows()
    if cohort.simulated:
        raise InputError("A synthetic cohort comes with its schema, which cannot be changed.")
    name = f"{cohort.name}, revised"[:NAME_LENGTH]
    draft = Draft(owner=user, name=name, schema_toml=cohort.schema_toml)
    with cohort.rows_file.open("rb") as rows:
        _store(draft, _draft_files([File(rows, name="stored rows.parquet")]))
    _run(draft, user, work.read_rows)
    return draft


def apply_plan(*, draft: Draft, user: User, plan: Plan) -> None:
    """Read the files afresh. The columns may change, so they are chosen again."""
    draft.plan, draft.rows_file = _plan_document(plan), ""
    draft.preview, draft.choices, draft.review = {}, {}, {}
    if plan.main and draft.name in (_default_name(file.name) for file in draft.files.all()):
        draft.name = _default_name(plan.main)
    draft.save(update_fields=["name", "plan", "rows_file", "preview", "choices", "review"])
    _run(draft, user, work.read_rows)


def choose_columns(*, draft: Draft, choices: dict[str, Any]) -> None:
    draft.choices, draft.review = choices, {}
    draft.save(update_fields=["choices", "review"])


def apply_schema(*, draft: Draft, user: User, schema: Schema) -> None:
    draft.schema_toml, draft.review = schema.to_toml(), {}
    draft.save(update_fields=["schema_toml", "review"])
    _run(draft, user, work.review_schema)


def finish_import(*, draft: Draft, user: User, schema: Schema) -> None:
    draft.schema_toml = schema.to_toml()
    draft.save(update_fields=["schema_toml"])
    _run(draft, user, work.store_cohort)


@transaction.atomic
def discard_draft(*, draft: Draft, user: User) -> None:
    if draft.job:
        cancel_job(job=draft.job, user=user)
    draft.delete()


def start_synthetic(*, owner: User, kind: str, name: str = "", **options: Any) -> Started:
    """Generate a cohort; `options` are those of `kidney_offers` or `liver_transplants`."""
    if kind == Cohort.Synthetic.KIDNEY:
        name = name or "Synthetic kidney offers"
        cells = 1.5 * options["donors"] / options["acceptance_rate"] * 30
    else:
        name, cells = name or "Synthetic liver transplants", options["rows"] * 120
    pk = uuid4()
    arguments: dict[str, Any] = {
        "owner_id": owner.pk,
        "name": name,
        "kind": kind,
        "options": options,
    }
    if cells <= SMALL_CELLS:
        generate_cohort(silent, str(pk), **arguments)
        return Started(pk, None)
    job = start_job(
        generate_cohort,
        title=f"Generating {name}"[:NAME_LENGTH],
        user=owner,
        key=f"synthetic:{uuid5(NAMESPACE_OID, json.dumps(arguments))}",
        next_url=reverse("cohorts:detail", args=[pk]),
        cohort_id=str(pk),
        **arguments,
    )
    return Started(UUID(job.arguments["cohort_id"]), job)


def _store(draft: Draft, files: Sequence[DraftFile]) -> None:
    with all_or_nothing([file.content for file in files]):
        draft.save()
        for file in files:
            file.draft = draft
            file.save()


def _run(
    draft: Draft,
    user: User,
    step: Callable[[Draft, Progress], None],
    discard_on_error: bool = False,
) -> Job | None:
    arguments: dict[str, Any] = {
        "draft_id": str(draft.pk),
        "step": step.__name__,
        "discard_on_error": discard_on_error,
    }
    if _is_small(draft):
        run_import_step(silent, **arguments)
        return None
    with transaction.atomic():
        draft.job = start_job(
            run_import_step,
            title=f"Importing {draft.name}"[:NAME_LENGTH],
            user=user,
            key=f"draft:{draft.pk}",
            next_url=draft.get_absolute_url(),
            **arguments,
        )
        draft.save(update_fields=["job"])
    return draft.job


def _default_name(file_name: str) -> str:
    return (file_name.partition(".")[0] or file_name)[:NAME_LENGTH]


def _is_small(draft: Draft) -> bool:
    sizes = [
        file.size * (1 if file.name.lower().endswith(_PLAIN_TEXT) else _PACKING)
        for file in draft.files.all()
    ]
    return sum(sizes) <= SMALL_BYTES


def _plan_document(plan: Plan) -> dict[str, Any]:
    return json.loads(msgspec.json.encode(plan))


def _draft_files(uploads: Sequence[File]) -> list[DraftFile]:
    named = {clean_name(upload.name): upload for upload in uploads}
    if len(named) < len(uploads):
        raise InputError("Two of the files have the same name. Rename one.")
    labels = {
        PurePath(name).stem.lower(): name
        for name in named
        if name.lower().endswith((".htm", ".html"))
    }
    files = []
    for name, upload in named.items():
        if upload.size > MAX_FILE_BYTES:
            raise too_large(name)
        if name not in labels.values():
            files.append(DraftFile(name=name, content=upload, size=upload.size))
    for stem, name in labels.items():
        described = [file for file in files if optn_stem(file.name) == stem]
        if not described:
            raise InputError(f"{name} has no .DAT file of the same name. Choose both at once.")
        described[0].column_names = optn_column_names(*read_document(named[name], name))
    if not 1 <= len(files) <= MAX_FILES:
        raise InputError(f"Choose from 1 to {MAX_FILES} tables.")
    return files
