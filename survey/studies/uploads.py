"""A file of ratings on its way into a study: read, matched, confirmed, then stored by a job."""

import uuid
from collections.abc import Iterable, Mapping
from typing import IO, Any

import pandas as pd
from django.core.files.base import File
from django.db import transaction

from accounts.models import User
from cohorts.domain import all_or_nothing
from cohorts.errors import InputError
from cohorts.reading import match_columns, read_table
from cohorts.reading.columns import find_column
from cohorts.reading.tables import open_table
from cohorts.storing import frame_file, load_frame
from cohorts.values import canonical, name_key
from jobs.queue import delete_job, start_job
from survey import tasks
from survey.design.formats import GAP_COLUMNS, RATING_COLUMNS
from survey.models import RatingImport, Study
from survey.quality import STANDINGS
from survey.studies.importing import require_importable
from survey.studies.mapping import (
    BLANK,
    Questionnaire,
    Target,
    check_columns,
    count_answers,
    propose_columns,
    to_ratings,
)
from survey.studies.survey_tools import read_export
from survey.texts import wording_of

OUR_FORMAT = "Fairsay"
MOST_BYTES = 200 * 10**6
READ_AT_ONCE_BYTES = 6 * 10**6  # a larger file of our own format is left to its job


def questionnaire_of(study: Study) -> Questionnaire:
    wordings = [
        wording_of(study, code) for code in (study.texts.languages if study.texts else [""])
    ]
    points = {
        words[f"scale.{study.scale}.{point}"]: point
        for words in wordings
        for point in range(1, study.scale + 1)
    }
    return Questionnaire(
        tuples=study.tuples.count(),
        questions={name: [words.question(name) for words in wordings] for name in study.questions},
        points=points | {words["cannot_tell"]: BLANK for words in wordings},
        scale=study.scale,
        demographics={
            question["name"]: [words[f"ask.{question['name']}"] for words in wordings]
            for question in study.demographics
        },
    )


def receive_file(
    *, study: Study, user: User, file: IO[bytes], name: str, source: str = ""
) -> RatingImport:
    """Keep what may be ratings. Our own format needs no matching, so its job starts at once."""
    require_importable(study)
    if (size := file.seek(0, 2)) > MOST_BYTES:
        raise InputError(f"{name} is over {MOST_BYTES // 10**6} MB. Import it in parts.")
    upload = RatingImport(study=study, name=name[:255], source=source.strip(), created_by=user)
    with open_table(file, name=name, verbatim=True, repeated_names=True) as opened:
        is_ours = _is_long(opened.columns) or _is_wide(opened.columns)
    if is_ours and size > READ_AT_ONCE_BYTES:
        upload.summary = {"format": 1, "tool": OUR_FORMAT, "unread": True}
        upload.file = File(file, name=name)
    elif is_ours:
        upload.summary = {"format": 1, "tool": OUR_FORMAT}
        upload.file = frame_file(_read_ours(file, name, study))
    else:
        upload.summary, answers = _read_tools(file, name, study)
        upload.file = frame_file(answers)
    upload.file.name = uuid.uuid4().hex
    with all_or_nothing([upload.file]):
        upload.save()
        if is_ours:
            _start(upload, user)
    return upload


def confirm_columns(*, upload: RatingImport, columns: Mapping[str, Target]) -> None:
    """Say what each column holds. Those left out are not imported."""
    _require_waiting(upload)
    if unknown := set(columns) - {column["name"] for column in upload.summary["columns"]}:
        raise InputError(f'{upload} has no column of ratings called "{min(unknown)}".')
    check_columns(columns, questionnaire_of(upload.study))
    for column in upload.summary["columns"]:
        column["target"] = columns.get(column["name"])
    upload.summary["answers"] = list(count_answers(_answers(upload), columns).items())
    upload.save(update_fields=["summary"])


@transaction.atomic
def confirm_points(*, upload: RatingImport, user: User, points: Mapping[str, int]) -> None:
    """Say which point of the scale each answer is (BLANK for none), and start the import."""
    _require_waiting(upload)
    if "answers" not in upload.summary:
        raise InputError("Say what each column holds first.")
    for answer, _ in upload.summary["answers"]:
        if points.get(answer) not in range(BLANK, upload.study.scale + 1):
            raise InputError(f'Say which point of the scale the answer "{answer}" is.')
    upload.summary["points"] = [[answer, points[answer]] for answer, _ in upload.summary["answers"]]
    upload.save(update_fields=["summary"])
    _start(upload, user)


def is_waiting(upload: RatingImport) -> bool:
    """Whether the researcher may still say how to read the file."""
    running = upload.job is not None and not upload.job.finished
    return "columns" in upload.summary and not upload.finished_at and not running


def ratings_of(upload: RatingImport) -> pd.DataFrame:
    """The file in the Ratings format, as the researcher confirmed it."""
    if upload.summary.get("unread"):
        with upload.file.open("rb") as file:
            return _read_ours(file, upload.name, upload.study)
    if upload.summary["tool"] == OUR_FORMAT:
        return load_frame(upload.file)
    columns = {
        column["name"]: (column["target"][0], column["target"][1])
        for column in upload.summary["columns"]
        if column["target"]
    }
    return to_ratings(_answers(upload), columns, dict(upload.summary["points"]))


def _is_long(columns: Iterable[str]) -> bool:
    return len({name_key(column) for column in columns} & {"tuple", "attribute", "rating"}) >= 2


def _is_wide(columns: list[str]) -> bool:
    return all(find_column(name, columns) for name in ("participant", "tuple_1"))


def _read_ours(file: IO[bytes], name: str, study: Study) -> pd.DataFrame:
    """The Ratings format or our wide export, as the columns that an import uses."""
    table = read_table(file, name=name, types={"participant": "category"})
    _check_marks(table, name, study)
    if not _is_long(table.columns):
        table = _lengthened(table, study)
    optional = [*GAP_COLUMNS, *(question["name"] for question in study.demographics)]
    table = match_columns(table, RATING_COLUMNS, name, optional)
    return table[[column for column in (*RATING_COLUMNS, *optional) if column in table]]


def _read_tools(file: IO[bytes], name: str, study: Study) -> tuple[dict[str, Any], pd.DataFrame]:
    """A survey tool's export: what its columns seem to hold, and their answers."""
    asked = questionnaire_of(study)
    table = read_table(file, name=name, as_text=True, repeated_names=True)
    export = read_export(table, name, labels=asked.points)
    proposal, by_order = propose_columns(export.answers, export.wording, asked)
    summary = {
        "format": 1,
        "tool": export.tool,
        "respondents": len(export.answers),
        "tests": export.tests,
        "unfinished": export.unfinished,
        "by_order": by_order,
        "columns": [
            {
                "name": column,
                "wording": export.wording.get(column, "")[:300],
                "examples": list(export.answers[column].dropna().unique()[:3]),
                "target": proposal.get(column),
            }
            for column in export.answers
        ],
    }
    return summary, export.answers.rename_axis("participant").reset_index()


def _check_marks(table: pd.DataFrame, name: str, study: Study) -> None:
    """An export marks simulated ratings and people who were left out. Neither may come to count."""
    marks = match_columns(table, [], name, ["simulated", "standing"])
    simulated = "simulated" in marks and canonical(marks["simulated"]).isin(["true", "1"]).any()
    if simulated and not study.simulated:
        raise InputError(f"{name} holds simulated ratings, and this study is of real people.")
    left_out = STANDINGS.keys() - {"included"}
    if "standing" in marks and canonical(marks["standing"]).isin(left_out).any():
        raise InputError(
            f"{name} holds people who were left out of their study, as its column standing shows. "
            "Download it without them, or remove their rows."
        )


def _lengthened(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Our wide export (tuple_1, age_1, tuple_2, ...) as the long one."""
    places = range(1, len(table.columns) // (len(study.questions) + 1) + 1)
    names = [f"{name}_{place}" for name in ("tuple", *study.questions) for place in places]
    about = [question["name"] for question in study.demographics]
    table = match_columns(table, ["participant"], optional=[*names, *about])
    people = table[["participant", *(name for name in about if name in table)]]
    parts = [
        people.assign(
            tuple=table[f"tuple_{place}"], attribute=question, rating=table[f"{question}_{place}"]
        )
        for place in places
        for question in study.questions
        if f"tuple_{place}" in table and f"{question}_{place}" in table
    ]
    if not parts:
        raise InputError(f"The file has tuple_1, but no ratings such as {study.questions[0]}_1.")
    long = (
        pd.concat(parts)
        .astype({"tuple": "str", "rating": "str"})
        .dropna(subset=["tuple", "rating"], how="all")
    )
    return long.sort_index(kind="stable", ignore_index=True)


def _answers(upload: RatingImport) -> pd.DataFrame:
    return load_frame(upload.file).set_index("participant")


def _require_waiting(upload: RatingImport) -> None:
    if not is_waiting(upload):
        raise InputError(f"{upload} has been sent for import already.")


def _start(upload: RatingImport, user: User) -> None:
    delete_job(upload)  # an earlier try's, which nothing else would erase
    upload.job = start_job(
        tasks.import_upload,
        title=f"Importing {upload}",
        user=user,
        key=f"import ratings {upload.pk}",
        upload_id=upload.pk,
        user_id=user.pk,
    )
    upload.save(update_fields=["job"])
