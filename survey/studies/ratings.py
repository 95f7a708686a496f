"""A study's ratings, people and tuples as data frames, for fits and exports alike."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar
from uuid import UUID

import pandas as pd
from django.db.models import Count, F, Sum

from survey.design.formats import COVARIATE_COLUMNS, GAP_COLUMNS, RATING_COLUMNS, TUPLE_COLUMNS
from survey.models import Participant, Rating, Study
from survey.quality import included, included_participants, standing
from survey.texts import wording_of

MEASURES = [*GAP_COLUMNS, *COVARIATE_COLUMNS]
PEOPLE_PER_BATCH = 900  # under the oldest SQLite's limit on a query's parameters
PRIME = 2**31 - 1  # the square of anything smaller fits a database's 64-bit integers

Person = TypeVar("Person", int, str)


def ratings_frame(study: Study, *, with_ids: bool = False) -> pd.DataFrame:
    """The ratings that count, in the Ratings format. "I can't tell" is a blank rating."""
    people = list(included_participants(study).order_by("pk").values_list("pk", flat=True))
    columns = [*RATING_COLUMNS, *MEASURES, *["rating_id"] * with_ids]
    return pd.concat([batch[columns] for batch in rating_batches(study, people)], ignore_index=True)


def rating_batches(study: Study, people: Sequence[int]) -> Iterator[pd.DataFrame]:
    """All that is stored of these participants' ratings, in order, and in at least one frame."""
    described = tuple_questions(study)
    questions = pd.Index(study.questions)
    tuple_ids = pd.Index(described.pop("tuple_id").unique())
    fields = ["pk", "participant_id", "tuple_id", "attribute", "value", "position", "seconds"]
    for batch in batches(people):
        rows = Rating.objects.filter(participant_id__in=batch).values_list(*fields)
        stored = pd.DataFrame.from_records(list(rows), columns=fields)
        line = tuple_ids.get_indexer(stored["tuple_id"]) * len(questions)
        stored["line"] = line + questions.get_indexer(stored["attribute"])
        stored = stored.sort_values(["participant_id", "line"], ignore_index=True)
        yield (
            described.take(stored["line"])
            .reset_index(drop=True)
            .assign(
                participant_id=stored["participant_id"].astype("int64"),
                participant=labels(stored["participant_id"]),
                rating=stored["value"].astype(float),
                rating_id=stored["pk"].astype("int64"),
                position=stored["position"].astype("Int64"),
                seconds=stored["seconds"].astype(float),
            )
        )


def batches(people: Sequence[Person]) -> Iterator[Sequence[Person]]:
    for start in range(0, max(len(people), 1), PEOPLE_PER_BATCH):
        yield people[start : start + PEOPLE_PER_BATCH]


def labels(ids: "pd.Series[int]") -> "pd.Series[str]":
    """Participants as pages and exports name them."""
    return "P" + ids.astype("int64").astype("str")


def tuple_questions(study: Study) -> pd.DataFrame:
    """A line for each tuple and question, in the study's order, with the gaps that it is about."""
    undefined = [None] * len(GAP_COLUMNS)
    stored = study.tuples.values_list(
        "pk", "number", "pair", "scores_id", "gaps", "error_rate", "yes_share"
    )
    frame = pd.DataFrame(
        [
            (pk, number, question, pair, "new" if scores == study.scores_id else "old")
            + (*gaps.get(question, undefined), error_rate, yes_share)
            for pk, number, pair, scores, gaps, error_rate, yes_share in stored
            for question in study.questions
        ],
        columns=["tuple_id", "tuple", "attribute", "pair", "predictor", *MEASURES],
    )
    return frame.astype({"tuple": "int64", "attribute": "str", **dict.fromkeys(MEASURES, float)})


def tuples_frame(study: Study) -> pd.DataFrame:
    """The study's pool in the Tuples format. A comparison adds `pair` and `predictor`."""
    frame = tuple_questions(study)
    frame = frame[frame["attribute"] != "overall"].reset_index(drop=True)
    comparing = study.kind == Study.Kind.COMPARISON
    rows = dict(study.tuples.values_list("number", "row_numbers"))
    frame["rows"] = [" ".join(map(str, rows[number])) for number in frame["tuple"]]
    return frame[[*TUPLE_COLUMNS, *(["pair", "predictor"] if comparing else [])]]


def people_frame(study: Study) -> pd.DataFrame:
    """Each included participant's role and demographics, in the main language's words."""
    rows = list(included_participants(study).order_by("pk").values_list("pk", "demographics"))
    frame = demographics_frame(study, [answers for _, answers in rows])
    frame.insert(0, "participant", labels(pd.Series([pk for pk, _ in rows])))
    return frame


def demographics_frame(study: Study, answers: Sequence[dict[str, str]]) -> pd.DataFrame:
    worded = answer_labels(study)
    frame = pd.DataFrame(answers, columns=list(worded), index=range(len(answers)))
    return frame.assign(**{name: frame[name].map(worded[name]).astype("str") for name in worded})


def answer_labels(study: Study) -> dict[str, dict[str, str]]:
    """For each demographic question, the wording of each answer."""
    words = wording_of(study)
    return {
        question["name"]: {
            option: words[f"option.{question['name']}.{option}"] for option in question["options"]
        }
        for question in study.demographics
    }


def standing_counts(study: Study) -> dict[str, int]:
    """How many participants have each standing of `survey.quality.STANDINGS`."""
    counted = study.participants.values_list(standing()).annotate(Count("pk")).order_by()
    return dict(counted)


def ratings_checksum(study: Study) -> str:
    """Changes whenever the ratings that count change."""
    return ratings_checksums([study])[study.pk]


def ratings_checksums(studies: Iterable[Study]) -> dict[UUID, str]:
    """Each study's checksum, from one query.

    Nobody is included until their ratings are complete, after which those never change. So the
    included people stand for their ratings, at a fortieth of the cost.
    """
    sums = dict.fromkeys((study.pk for study in studies), ())
    scattered = (F("pk") % PRIME * 48271 + 11) % PRIME
    totals = (
        Participant.objects.filter(included(), study__in=sums)
        .values_list("study")
        .annotate(Count("pk"), Sum("pk"), scatter=Sum(scattered * scattered % PRIME))
        .order_by()
    )
    numbers = sums | {study: tuple(map(int, rest)) for study, *rest in totals}
    return {pk: hashlib.sha256(f"{parts}".encode()).hexdigest() for pk, parts in numbers.items()}
