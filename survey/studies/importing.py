"""Storing ratings that were collected elsewhere, or simulated."""

import hashlib
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from django.db import transaction
from django.utils import timezone

from accounts.audit import record
from accounts.models import User
from cohorts.errors import InputError
from cohorts.progress import Progress, silent
from cohorts.reading import match_columns
from cohorts.values import as_text, canonical_value, name_key, quoted
from survey.design.formats import GAP_COLUMNS, RATING_COLUMNS, check_ratings
from survey.models import Participant, Rating, RatingImport, Study
from survey.participation.places import count_dealt
from survey.participation.statements import insert_ratings
from survey.quality import rule_of
from survey.studies.domain import move
from survey.studies.ratings import batches
from survey.texts import wording_of

MOST_RATINGS = 5_000_000
# Gaps may have been rounded to two places on their way through a spreadsheet.
GAP_TOLERANCE = 0.0051

# One person's answers: (StudyTuple id, question) -> rating, or None for "I can't tell".
Answers = dict[tuple[int, str], int | None]


@dataclass(frozen=True)
class Imported:
    participants: int
    ratings: int
    blanks: int
    already_there: int
    unknown_demographics: int


def import_ratings(
    *,
    study: Study,
    frame: pd.DataFrame,
    user: User | None = None,
    name: str = "ratings",
    source: str = "",
    people: pd.DataFrame | None = None,
    upload: RatingImport | None = None,
    progress: Progress = silent,
    publishing: Callable[[], AbstractContextManager[Any]] = transaction.atomic,
) -> Imported:
    """Store a table in the Ratings format, all or nothing. People already there add nothing.

    Only the first four columns are needed; gaps, if given, must be those of the study's tuples.
    Columns named like the study's demographic questions, in `frame` or in `people`, are kept.
    `source` tells apart files that use the same ids for different people. Importing into a draft
    freezes it, and leaves it paused.
    """
    answers = checked_answers(study, frame, name)
    demographics, unknown = _demographics(study, frame if people is None else people, name)
    progress(0.4, "Storing the ratings")
    with publishing():
        held = Study.hold(study.pk)
        require_importable(held)
        tuples = {pk for given in answers.values() for pk, _ in given}
        if not tuples <= set(held.tuples.values_list("pk", flat=True)):
            raise InputError("The study's tuples changed meanwhile. Import the file again.")
        fresh = _newcomers(held, answers, source, name)
        values = [value for who in fresh for value in answers[who].values()]
        blanks = values.count(None)
        result = Imported(
            len(fresh), len(values) - blanks, blanks, len(answers) - len(fresh), unknown
        )
        if fresh or upload:
            upload = upload or RatingImport(study=held, name=name[:255], created_by=user)
            _finish(upload, source, result)
            _store(upload, {who: answers[who] for who in fresh}, demographics)
        if fresh:
            if held.status == Study.Status.DRAFT:
                move(held, Study.Status.PAUSED)
            record(user, "import ratings", held, **asdict(result))
    study.refresh_from_db()
    return result


@transaction.atomic
def remove_import(*, upload: RatingImport, user: User) -> None:
    """Undo an import, or discard a file that has not been imported yet."""
    held = Study.hold(upload.study_id)
    require_unlocked(held)
    ratings = Rating.objects.filter(participant__in=upload.participants.all())
    dealt = ratings.values_list("tuple__number", "participant_id").distinct()
    count_dealt(held, (number for number, _ in dealt.iterator()), -1)
    if removed := ratings.delete()[0]:
        record(user, "remove imported ratings", held, ratings=removed)
    upload.participants.only("pk").delete()
    upload.delete()


def require_unlocked(study: Study) -> None:
    if study.locked_at:
        raise InputError("This study is locked, so ratings can be neither added nor removed.")


def require_importable(study: Study) -> None:
    require_unlocked(study)
    if (study.job and not study.job.finished) or not study.tuples.exists():
        raise InputError("The study's tuples are not ready, so ratings cannot be matched to them.")


def checked_answers(study: Study, frame: pd.DataFrame, name: str) -> dict[str, Answers]:
    """Each participant's answers, checked against the study's scale, tuples and questions."""
    if len(frame) > MOST_RATINGS:
        raise InputError(f"{name} has over {MOST_RATINGS:,} ratings. Import it in parts.")
    frame = match_columns(frame, RATING_COLUMNS, name, optional=GAP_COLUMNS)
    if has_gaps := any(column in frame for column in GAP_COLUMNS):
        frame = frame.reindex(columns=[*RATING_COLUMNS, *GAP_COLUMNS])
    checked = check_ratings(frame, scale=study.scale, source=name, with_gaps=has_gaps)
    checked = checked.dropna(subset=["participant", "tuple", "attribute"])

    stored = list(study.tuples.values_list("number", "pk", "gaps"))
    positions = {str(number): position for position, (number, *_) in enumerate(stored)}
    which = _looked_up(checked["tuple"], positions, name, f"has tuples 1 to {len(stored)}")
    questions = study.questions
    positions = {name_key(question): position for position, question in enumerate(questions)}
    asked = _looked_up(checked["attribute"], positions, name, f"asks about {quoted(questions)}")
    if has_gaps:
        undefined = [None] * len(GAP_COLUMNS)
        gaps = [[item.get(question, undefined) for question in questions] for *_, item in stored]
        about_groups = checked["attribute"].to_numpy() != "overall"
        expected = np.array(gaps, dtype=float)[which, asked]
        _check_gaps(checked[about_groups], expected[about_groups], name)

    answers: dict[str, Answers] = {}
    who = checked["participant"].map(canonical_value)
    lines = zip(who, which.tolist(), asked.tolist(), checked["rating"].tolist(), strict=True)
    for row, (person, position, question, rating) in zip(checked.index, lines, strict=True):
        value = None if rating != rating else int(rating)
        key = (stored[position][1], questions[question])
        if answers.setdefault(person, {}).setdefault(key, value) != value:
            raise InputError(
                f"{name}, row {row + 1}: participant {checked['participant'][row]} has two "
                f"different ratings of tuple {stored[position][0]} for {key[1]}. Keep one."
            )
    return answers


def _looked_up(column: pd.Series, positions: dict[str, int], name: str, has: str) -> np.ndarray:
    found = [positions.get(name_key(value), -1) for value in column.cat.categories]
    result = np.array(found)[column.cat.codes]
    if (result < 0).any():
        row = column.index[result.argmin()]
        raise InputError(
            f"{name}, row {row + 1}: '{column.name}' is {quoted([column[row]])}, but this study "
            f"{has}. Correct it, or import the file into the study that it was collected for."
        )
    return result


def _check_gaps(checked: pd.DataFrame, expected: np.ndarray, name: str) -> None:
    for index, column in enumerate(GAP_COLUMNS):
        given, ours = checked[column].to_numpy(), expected[:, index]
        wrong = ~np.isnan(given) & ~(np.abs(np.abs(given) - np.abs(ours)) <= GAP_TOLERANCE)
        if wrong.any():
            first = int(wrong.argmax())
            here = "undefined" if np.isnan(ours[first]) else f"{ours[first]:.3g}"
            raise InputError(
                f"{name}, row {checked.index[first] + 1}: {column} is {given[first]:.3g}, but "
                f"in this study's tuple {checked['tuple'].iloc[first]} it is {here}. These "
                "ratings are of other tuples: import them into the study that showed those."
            )


def _demographics(
    study: Study, frame: pd.DataFrame, name: str
) -> tuple[dict[str, dict[str, str]], int]:
    """Each person's answers that the study also offers, and how many it does not."""
    options = {question["name"]: question["options"] for question in study.demographics}
    frame = match_columns(frame, ["participant"], name, optional=options)
    words = wording_of(study)
    found: dict[str, dict[str, str]] = {}
    unknown = 0
    for question in options.keys() & set(frame.columns):
        known = {name_key(words["rather_not_say"]): "", "": ""}
        for option in options[question]:
            known[name_key(words[f"option.{question}.{option}"])] = known[name_key(option)] = option
        given = frame[["participant", question]].dropna().drop_duplicates("participant")
        for who, answer in given.itertuples(index=False):
            option = known.get(name_key(as_text(answer)))
            unknown += option is None
            if option:
                found.setdefault(canonical_value(who), {})[question] = option
    return found, unknown


def _key(study: Study, source: str, who: str) -> str:
    return hashlib.sha256(f"{study.pk} {name_key(source)} {who}".encode()).hexdigest()


def _newcomers(study: Study, answers: dict[str, Answers], source: str, name: str) -> list[str]:
    """Those not stored yet. A known id with other answers may be someone else, so it is refused."""
    stored = dict(study.participants.values_list("pk", "import_key"))
    by_key = {key: pk for pk, key in stored.items() if key}
    # The study's own export calls people by their label.
    by_label = {} if source else {f"p{pk}": pk for pk in stored}
    same_id = {}
    for who in answers:
        pks = [pk for pk in (by_key.get(_key(study, source, who)), by_label.get(who)) if pk]
        if pks:
            same_id[who] = pks
    earlier: dict[int, Answers] = {}
    for batch in batches(list({pk for pks in same_id.values() for pk in pks})):
        rows = Rating.objects.filter(participant_id__in=batch)
        for pk, tuple_id, question, value in rows.values_list(
            "participant_id", "tuple_id", "attribute", "value"
        ):
            earlier.setdefault(pk, {})[tuple_id, question] = value

    known = set()
    for who, pks in same_id.items():
        given = {item for item in answers[who].items() if item[1] is not None}
        if any(given <= earlier.get(pk, {}).items() for pk in pks):
            known.add(who)
        elif _key(study, source, who) in by_key:
            raise InputError(
                f"{name}: {quoted([who])} was imported before, with other ratings. If this file is "
                "of different people who have the same ids, name its source, such as the site. If "
                "it corrects an earlier file, remove that import first."
            )
    fresh = [who for who in answers if who not in known]
    is_own_export = any(_key(study, source, who) not in by_key for who in known)
    gone = (who for who in fresh if re.fullmatch(r"p\d+", who) and who not in by_label)
    if is_own_export and (label := next(gone, None)):
        raise InputError(
            f"{name} is an export of this study, and {label.upper()} withdrew or was removed after "
            "it was made. Delete their rows. Give any new people ids of another form."
        )
    return fresh


def _finish(upload: RatingImport, source: str, result: Imported) -> None:
    """Drop the file and its sample answers, and keep how it was read."""
    upload.source, upload.finished_at, upload.file = source, timezone.now(), ""
    upload.summary |= {"format": 1, "imported": asdict(result)}
    for column in upload.summary.get("columns", []):
        column["examples"] = []
    upload.save(force_update=upload.pk is not None)


def _store(
    upload: RatingImport, answers: dict[str, Answers], demographics: dict[str, dict[str, str]]
) -> None:
    study, rule = upload.study, rule_of(upload.study)
    numbers = dict(study.tuples.values_list("pk", "number"))
    dealt: list[int] = []
    for batch in batches(list(answers)):
        rated = [{tuple_id for tuple_id, _ in answers[who]} for who in batch]
        people = Participant.objects.bulk_create(
            Participant(
                study=study,
                source=upload,
                import_key=_key(study, upload.source, who),
                status=Participant.Status.COMPLETED,
                rated_all=True,
                tuples_rated=len(tuples),
                demographics=demographics.get(who, {}),
                **rule.flags(ratings=list(answers[who].values())),
            )
            for who, tuples in zip(batch, rated, strict=True)
        )
        insert_ratings(
            (person.pk, tuple_id, question, value, None, None)
            for who, person in zip(batch, people, strict=True)
            for (tuple_id, question), value in answers[who].items()
        )
        dealt += [numbers[pk] for tuples in rated for pk in tuples]
    count_dealt(study, dealt, +1)
