"""Preparing a draft's tuples, and what their pages show, from its cohort's rows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd
from django.db import transaction

from accounts.audit import record
from accounts.models import User
from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.models import ScoreArrays, Scores
from cohorts.progress import Progress, silent
from cohorts.reading import match_columns
from cohorts.values import as_text
from survey.design import TuplePool, describe_tuples, design_tuples
from survey.design.pool import MOST_TUPLES
from survey.models import Study, StudyTuple
from survey.participation.columns import default_columns, showable_columns
from survey.participation.display import build_displays
from survey.studies.settings import CHOOSES_TUPLES, apply_settings, require_draft

FEW_DIFFER = 1 / 3  # of a comparison's sets of rows

# For each tuple, the table's data rows counted from 1, as the Tuples format lists them.
RowNumbers = Sequence[Sequence[int]]


def prepare_tuples(
    *,
    study: Study,
    user: User | None = None,
    changes: Mapping[str, Any] | None = None,
    uploaded: RowNumbers | None = None,
    earlier: Sequence[Mapping[str, Any]] = (),
    progress: Progress = silent,
    publishing: Callable[[], AbstractContextManager[Any]] = transaction.atomic,
) -> None:
    """Apply `changes` to a draft's settings and store the tuples that follow, all or nothing.

    `earlier` are another study's tuples (`rows` and `gaps`), which are used again if they still
    mean the same: if these scores give them those gaps.
    """
    require_draft(study)
    changes = dict(changes or {})
    if uploaded is not None:
        changes["tuple_method"] = Study.TupleMethod.UPLOADED.value
    apply_settings(study, changes)
    progress(0.05, "Reading the cohort")
    dataset = study.cohort.load_dataset()
    arms = {scores: scores.load() for scores in (study.previous_scores, study.scores) if scores}
    first_time = not study.preparation
    _offer_columns(study, dataset, arms[study.scores].values, choose=first_time)

    progress(0.3, "Choosing tuples")
    rows = [np.asarray(item.rows) for item in study.tuples.filter(scores=study.scores)]
    if uploaded is not None:
        rows = _positions(uploaded, dataset, _eligible(arms))
    elif earlier and (same := _same_tuples(study, earlier, dataset, arms)):
        rows = same
    elif study.tuple_method == Study.TupleMethod.UPLOADED and not rows:
        study.tuple_method = Study.TupleMethod.DESIGNED
        rows = _draw(study, dataset, arms)
    elif study.tuple_method != Study.TupleMethod.UPLOADED and (
        not rows or set(changes) & set(CHOOSES_TUPLES)
    ):
        rows = _draw(study, dataset, arms)
    if study.tuple_method == Study.TupleMethod.UPLOADED:
        study.tuple_count, study.tuple_size = len(rows), max(map(len, rows))
        study.short_cases = 0
        study.preparation.pop("cases_without_positive", None)

    if len(arms) > 1:
        study.preparation |= _disagreement(arms, rows)

    progress(0.7, "Preparing what participants see")
    tuples = _tuples(study, dataset, arms, rows)
    with publishing():
        held = Study.hold(study.pk)
        require_draft(held)
        held.cohort.require_rows()  # a purge may have come meanwhile
        study.tuples.all().delete()
        StudyTuple.objects.bulk_create(tuples, batch_size=500)
        derived = ["case_columns", "person_columns", "tuple_method", "tuple_count", "tuple_size"]
        study.save(update_fields={*changes, *derived, "short_cases", "preparation"})
        if study.approval_reference != held.approval_reference:
            record(user, "record approval", study, reference=study.approval_reference)
        if first_time:
            _shorten_channels(study, len(rows))


def read_row_numbers(frame: pd.DataFrame, source: str) -> list[list[int]]:
    """The tuples of a table in the Tuples format. Only `tuple` and `rows` are needed."""
    frame = match_columns(frame, ["tuple", "rows"], source)
    tuples: dict[str, list[int]] = {}
    for line, (name, cell) in enumerate(zip(frame["tuple"], frame["rows"], strict=True), 1):
        name, words = as_text(name).strip(), as_text(cell).replace(";", " ").split()
        words = [word.rstrip(",") for word in words]
        where = f"{source}, row {line}"
        if not name or not all(word.isdecimal() and len(word) < 10 for word in words):
            raise InputError(
                f"{where}: give the tuple a number, and list its rows as whole numbers separated "
                "by spaces, such as 4 17 23."
            )
        numbers = sorted(map(int, words))
        if not 2 <= len(set(numbers)) == len(numbers) <= 50:
            raise InputError(f"{where}: a tuple has from 2 to 50 rows, each listed once.")
        if tuples.setdefault(name, numbers) != numbers:
            raise InputError(f"{where}: tuple {name} has other rows on an earlier line.")
    if not 1 <= len(tuples) <= MOST_TUPLES:
        raise InputError(f"{source} has {len(tuples):,} tuples; a study has 1 to {MOST_TUPLES:,}.")
    # Ratings collected elsewhere name tuples by number, so the file's numbers must be kept.
    wanted = [str(number) for number in range(1, len(tuples) + 1)]
    if missing := [number for number in wanted if number not in tuples]:
        raise InputError(
            f"{source} has no tuple {missing[0]}. Number the tuples from 1 to {len(tuples)}."
        )
    return [tuples[number] for number in wanted]


def _offer_columns(study: Study, dataset: Dataset, scores: np.ndarray, *, choose: bool) -> None:
    """Note which columns may be ticked. A new study starts with a few."""
    of_case, of_person = showable_columns(dataset)
    study.preparation |= {"format": 1, "case_columns": of_case, "person_columns": of_person}
    for name in study.case_columns:
        if name in of_person:
            raise InputError(f'"{name}" differs within a case, so show it for each person.')
    if choose and not (study.case_columns or study.person_columns):
        chosen = default_columns(study, dataset, scores, of_case, of_person)
        study.case_columns, study.person_columns = chosen


def _eligible(arms: Mapping[Scores, ScoreArrays]) -> np.ndarray:
    """Rows that no predictor in the study was trained on."""
    eligible = np.logical_and.reduce([arrays.held_out for arrays in arms.values()])
    if not eligible.any():
        names = " or ".join(f'"{scores}"' for scores in arms)
        raise InputError(
            f"Every row was used to train {names}, and a study may show only rows that were not. "
            "Choose predictors that held the same rows out."
        )
    return eligible


def _draw(study: Study, dataset: Dataset, arms: Mapping[Scores, ScoreArrays]) -> list[np.ndarray]:
    old = study.previous_scores
    pool = design_tuples(
        dataset,
        arms[study.scores].values,
        study.scores.threshold,
        count=study.tuple_count,
        size=study.tuple_size,
        eligible=_eligible(arms),
        method="designed" if study.tuple_method == Study.TupleMethod.DESIGNED else "random",
        seed=study.seed,
        attributes=[attribute["name"] for attribute in study.attributes],
        rival_decisions=arms[old].values >= old.threshold if old else None,
        allow_fewer=True,
    )
    study.short_cases = pool.short_cases
    study.preparation["cases_without_positive"] = pool.cases_without_positive
    return pool.rows


def _disagreement(arms: Mapping[Scores, ScoreArrays], rows: list[np.ndarray]) -> dict[str, Any]:
    """How much of what a comparison shows depends on the predictor."""
    old, new = (arrays.values >= scores.threshold for scores, arrays in arms.items())
    differing = [int((old[members] != new[members]).sum()) for members in rows]
    pairs = int(np.count_nonzero(differing))
    return {
        "decisions_that_differ": sum(differing),
        "pairs_that_differ": pairs,
        "barely_differ": pairs < FEW_DIFFER * len(rows),
    }


def _positions(tuples: RowNumbers, dataset: Dataset, eligible: np.ndarray) -> list[np.ndarray]:
    known = pd.Index(dataset.row_numbers)
    rows = []
    for number, listed in enumerate(tuples, 1):
        positions = known.get_indexer(pd.Index(listed))
        if (positions < 0).any():
            raise InputError(
                f"Tuple {number} lists row {listed[positions.argmin()]}, which the cohort does not "
                f"have. Its rows are numbered from 1 to {known[-1]:,}, less any that were left out."
            )
        if not eligible[positions].all():
            raise InputError(
                f"Tuple {number} lists row {listed[eligible[positions].argmin()]}, on which the "
                "predictor was trained. A study may show only held-out rows."
            )
        if dataset.cases is not None and len(set(dataset.cases[positions])) > 1:
            raise InputError(
                f'Tuple {number} mixes rows with different "{dataset.schema.case}". '
                "The rows of a tuple must come from one case."
            )
        rows.append(positions)
    return rows


def _same_tuples(
    study: Study,
    earlier: Sequence[Mapping[str, Any]],
    dataset: Dataset,
    arms: Mapping[Scores, ScoreArrays],
) -> list[np.ndarray]:
    try:
        rows = _positions([item["rows"] for item in earlier], dataset, _eligible(arms))
    except InputError:
        return []
    pool = describe_tuples(dataset, arms[study.scores].values, study.scores.threshold, rows)
    same = all(_gaps(study, pool, index) == item["gaps"] for index, item in enumerate(earlier))
    return rows if same else []


def _tuples(
    study: Study, dataset: Dataset, arms: Mapping[Scores, ScoreArrays], rows: list[np.ndarray]
) -> list[StudyTuple]:
    """In a comparison, each set of rows gives two tuples: the old predictor's, then the new's."""
    tuples = []
    for arm, (scores, arrays) in enumerate(arms.items(), 1):
        pool = describe_tuples(dataset, arrays.values, scores.threshold, rows)
        displays = build_displays(
            study=study,
            dataset=dataset,
            scores=arrays.values,
            threshold=scores.threshold,
            rows=rows,
        )
        tuples += [
            StudyTuple(
                study=study,
                number=index * len(arms) + arm,
                scores=scores,
                pair=index + 1 if len(arms) > 1 else None,
                rows=members.tolist(),
                row_numbers=dataset.row_numbers[members].tolist(),
                gaps=_gaps(study, pool, index),
                error_rate=float(pool.error_rate[index]),
                yes_share=float(pool.yes_share[index]),
                display=displays[index],
            )
            for index, members in enumerate(rows)
        ]
    return tuples


def _gaps(study: Study, pool: TuplePool, index: int) -> dict[str, list[float | None]]:
    return {
        name: [None if np.isnan(gap) else float(gap) for gap in pool.gaps[name][index]]
        for name in (attribute["name"] for attribute in study.attributes)
    }


def _shorten_channels(study: Study, available: int) -> None:
    """A small table may give fewer tuples than a channel shows by default."""
    for channel in study.channels.filter(tuples_each__gt=available).exclude(kind="clinic"):
        channel.tuples_each = available
        channel.attention_checks = min(channel.attention_checks, available)
        channel.save(update_fields=["tuples_each", "attention_checks"])
