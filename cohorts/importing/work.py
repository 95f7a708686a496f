"""The slow steps from uploaded files to a cohort. Each runs in a job, or at once if it is small."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd

from cohorts.audit import audit
from cohorts.dataset import Dataset
from cohorts.domain import all_or_nothing, create_cohort
from cohorts.errors import InputError
from cohorts.hints import strongest_inputs
from cohorts.importing.assembly import assemble
from cohorts.importing.plan import parse_plan
from cohorts.importing.preview import preview
from cohorts.models import Draft
from cohorts.progress import Progress, stage
from cohorts.reading import open_table
from cohorts.reading.tables import TableFile
from cohorts.schema import Schema
from cohorts.storing import frame_file, load_frame
from cohorts.summary import summarise
from jobs.running import publishing


def list_columns(draft: Draft, progress: Progress) -> None:
    """Note each file's columns, so that keys and filters can be chosen before it is read."""
    with _open_files(draft):
        progress(1, "Found the columns")


def read_rows(draft: Draft, progress: Progress) -> None:
    """Carry out the draft's plan, and keep the rows with their preview."""
    frame, record = _assemble(draft, stage(progress, 0, 0.7))
    draft.preview, draft.review = preview(frame, stage(progress, 0.7, 0.9)) | record, {}
    progress(0.9, "Storing the rows")
    draft.rows_file = frame_file(frame)
    with all_or_nothing([draft.rows_file]), publishing():
        _require(draft)
        draft.save(update_fields=["rows_file", "preview", "review"])


def review_schema(draft: Draft, progress: Progress) -> None:
    """Check the rows against the schema, and keep their group sizes, hints and audit."""
    progress(0.1, "Checking the rows against the schema")
    dataset = Dataset.from_frame(load_frame(draft.rows_file), _schema(draft), _source(draft))
    progress(0.6, "Looking for columns that give the label away")
    review = summarise(dataset)
    review["strongest"] = strongest_inputs(dataset, (hint["column"] for hint in review["hints"]))
    if dataset.scores is not None:
        decisions = dataset.scores >= dataset.threshold
        review["audit"] = audit(dataset.y, decisions, dataset.groupings).to_dict()
    with publishing():
        Draft.objects.filter(pk=draft.pk, schema_toml=draft.schema_toml).update(review=review)


def store_cohort(draft: Draft, progress: Progress) -> None:
    """Turn the draft into a cohort with the same id. The uploaded files go with the draft."""
    if draft.rows_file:
        frame, record = load_frame(draft.rows_file), draft.preview
    else:
        frame, record = _assemble(draft, stage(progress, 0, 0.7))
    progress(0.7, "Checking and storing the rows")

    def remove_draft() -> None:
        with publishing():
            _require(draft).delete()

    create_cohort(
        pk=draft.pk,
        owner=draft.owner,
        name=draft.name,
        frame=frame,
        schema=_schema(draft),
        source=_source(draft),
        steps=record["steps"],
        reading_notes=record["notes"],
        last_step=remove_draft,
    )


def _assemble(draft: Draft, progress: Progress) -> tuple[pd.DataFrame, dict[str, Any]]:
    as_text = schema.categories if (schema := draft.schema) else []
    with _open_files(draft) as tables:
        assembly = assemble(tables, parse_plan(draft.plan), as_text, progress)
    return assembly.frame, {"steps": assembly.steps, "notes": assembly.notes}


@contextmanager
def _open_files(draft: Draft) -> Iterator[dict[str, TableFile]]:
    with ExitStack() as stack:
        tables = {}
        for file in draft.files.all():
            content = stack.enter_context(file.content.open("rb"))
            tables[file.name] = table = stack.enter_context(
                open_table(content, name=file.name, column_names=file.column_names)
            )
            draft.files.filter(pk=file.pk).update(outline={"columns": table.columns})
        yield tables


def _schema(draft: Draft) -> Schema:
    if (schema := draft.schema) is None:
        raise InputError("Choose the label and the attributes first.")
    return schema


def _source(draft: Draft) -> str:
    names = [file.name for file in draft.files.all()]
    return names[0] if len(names) == 1 and not draft.plan else "The assembled table"


def _require(draft: Draft) -> Draft:
    """Lock the draft's row, which its owner may have discarded meanwhile."""
    if (locked := Draft.objects.select_for_update().filter(pk=draft.pk).first()) is None:
        raise InputError("This upload was discarded, or has already become a cohort.")
    return locked
