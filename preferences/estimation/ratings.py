"""Ratings as the estimators take them: one set of arrays for each question."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from pandas.util import hash_array

from cohorts.errors import InputError
from cohorts.reading import read_table
from cohorts.values import quoted
from survey.design.formats import COVARIATE_COLUMNS, GAP_COLUMNS, OVERALL, check_ratings

MOST_ATTRIBUTES = 1000
MOST_ASKED_TOGETHER = 20  # more attributes than this were not put to one person about one tuple
ROUNDING = 0.0051  # two copies of a gap may differ by this much


@dataclass(frozen=True)
class Question:
    """The answers about one attribute, sorted by participant.

    Participants and tuples are numbered by a hash of their answers. So neither the order of the
    lines nor anyone's name can change a result, and the first participants are a random sample.
    """

    scale: int
    person: np.ndarray  # (ratings,) index into `participants`
    shown: np.ndarray  # (ratings,) index into `tuples`
    rating: np.ndarray  # (ratings,) from 0
    participants: pd.Index
    tuples: pd.Index
    gaps: np.ndarray  # (tuples, notions), NaN where undefined
    covariates: dict[str, np.ndarray] = field(default_factory=dict)  # each (tuples,)
    other_gaps: dict[str, np.ndarray] = field(default_factory=dict)  # NaN: tuple not there
    blanks: int = 0

    def of_participants(self, chosen: np.ndarray) -> "Question":
        """Keep the answers of the participants in a mask. Tuples keep their numbers."""
        kept = chosen[self.person]
        return replace(
            self,
            person=(np.cumsum(chosen) - 1)[self.person[kept]],
            shown=self.shown[kept],
            rating=self.rating[kept],
            participants=self.participants[chosen],
        )

    def compact(self) -> "Question":
        """Drop the tuples that nobody here rated."""
        rated, shown = np.unique(self.shown, return_inverse=True)
        return replace(
            self,
            shown=shown,
            tuples=self.tuples[rated],
            gaps=self.gaps[rated],
            covariates={name: values[rated] for name, values in self.covariates.items()},
            other_gaps={name: gaps[rated] for name, gaps in self.other_gaps.items()},
        )

    def histograms(self) -> np.ndarray:
        """Count each rating of each tuple: (tuples, scale)."""
        cells = self.shown * self.scale + self.rating
        counts = np.bincount(cells, minlength=len(self.tuples) * self.scale)
        return counts.reshape(-1, self.scale)

    def align(self, other: "Question", values: np.ndarray) -> np.ndarray:
        """Rearrange `values`, a row per tuple of `other`, for our tuples; NaN where it has none."""
        blank = np.full((1, *values.shape[1:]), np.nan)
        return np.concatenate([values, blank])[other.tuples.get_indexer(self.tuples)]


def read_ratings(file: str | Path | IO[bytes], name: str | None = None) -> pd.DataFrame:
    """Read a table in the Ratings format. Messages about it will name the file."""
    frame = read_table(file, name=name, types={"participant": "category", "tuple": "category"})
    frame.attrs["source"] = name or (str(file) if isinstance(file, str | Path) else "The ratings")
    return frame


def split_questions(ratings: pd.DataFrame, scale: int) -> dict[str, Question]:
    """Check a table in the Ratings format, and return its questions by attribute, in name order."""
    source = ratings.attrs.get("source", "The ratings")
    lines = check_ratings(ratings, scale=scale, source=source)
    names = lines["attribute"].cat.categories
    if len(names) > MOST_ATTRIBUTES:
        raise InputError(
            f"{source}: the column 'attribute' has {len(names):,} different values, and the limit "
            f"is {MOST_ATTRIBUTES:,}. It should name what each question was about, such as age."
        )
    if list(names) == [OVERALL]:
        raise InputError(
            f"{source}: every line is about '{OVERALL}', which has no gaps. Weights need ratings "
            "of at least one attribute."
        )
    codes = lines["attribute"].cat.codes.to_numpy()
    questions = {
        name: _question(lines, np.flatnonzero(codes == names.get_loc(name)), scale, source)
        for name in sorted(names)
    }
    attributes = {name: question for name, question in questions.items() if name != OVERALL}
    if len(attributes) <= MOST_ASKED_TOGETHER:
        for (_, question), (name, other) in itertools.permutations(attributes.items(), 2):
            question.other_gaps[name] = question.align(other, np.nan_to_num(other.gaps))
    return questions


def fill_unknown(values: np.ndarray) -> np.ndarray:
    """Put each column's mean where it is NaN, or 0 if it is NaN throughout."""
    known = ~np.isnan(values)
    means = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, values, means)


def _question(lines: pd.DataFrame, rows: np.ndarray, scale: int, source: str) -> Question:
    answers = lines["rating"].to_numpy()[rows]
    answered = ~np.isnan(answers)
    rows, rating = rows[answered], answers[answered].astype(np.int64) - 1
    person, people = pd.factorize(lines["participant"].cat.codes.to_numpy()[rows])
    shown, tuples = pd.factorize(lines["tuple"].cat.codes.to_numpy()[rows])
    measures = {
        name: _per_tuple(lines, name, rows, shown, len(tuples), source)
        for name in GAP_COLUMNS + COVARIATE_COLUMNS
    }

    tuple_hash = _summed_hashes(shown, rating, len(tuples))
    for values in measures.values():
        digits = np.rint(np.nan_to_num(values, nan=2.0) * 1e6).astype(np.int64)
        tuple_hash = hash_array(tuple_hash + digits.view(np.uint64))
    answer_hash = tuple_hash[shown] + rating.view(np.uint64)
    person_hash = _summed_hashes(person, answer_hash, len(people))
    tuple_order = np.argsort(tuple_hash + _summed_hashes(shown, person_hash[person], len(tuples)))
    person_order = np.argsort(person_hash)
    person, shown = np.argsort(person_order)[person], np.argsort(tuple_order)[shown]
    # One sort of packed numbers orders the answers by participant, tuple and rating.
    cell, rating = np.divmod(np.sort((person * len(tuples) + shown) * scale + rating), scale)
    person, shown = np.divmod(cell, max(len(tuples), 1))
    return Question(
        scale=scale,
        person=person,
        shown=shown,
        rating=rating,
        participants=lines["participant"].cat.categories[people[person_order]],
        tuples=lines["tuple"].cat.categories[tuples[tuple_order]],
        gaps=np.column_stack([measures[name][tuple_order] for name in GAP_COLUMNS]),
        covariates={
            name: fill_unknown(measures[name][tuple_order])
            for name in COVARIATE_COLUMNS
            if not np.isnan(measures[name]).all()
        },
        blanks=int((~answered).sum()),
    )


def _summed_hashes(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    sums = np.zeros(groups, np.uint64)
    np.add.at(sums, group, hash_array(values + 1))
    return sums


def _per_tuple(
    lines: pd.DataFrame, column: str, rows: np.ndarray, shown: np.ndarray, tuples: int, source: str
) -> np.ndarray:
    """Return a column's one value for each tuple. A line may leave it to the others to give it."""
    highest = np.full(tuples, np.nan)
    if column not in lines:
        return highest
    values = lines[column].to_numpy()[rows]
    highest[shown] = values
    if not np.array_equal(highest[shown], values, equal_nan=True):
        np.fmax.at(highest, shown, values)
        if (lower := highest[shown] - values > ROUNDING).any():
            one = lower.argmax()
            other = ((shown == shown[one]) & (values == highest[shown[one]])).argmax()
            raise InputError(
                f"{source}, rows {rows[one] + 1} and {rows[other] + 1}: tuple "
                f"{quoted([lines['tuple'].iloc[rows[one]]])} has two values of '{column}' for one "
                f"attribute, {values[one]:g} and {values[other]:g}. Give different tuples "
                "different names."
            )
    return highest.round(6)  # so that a trip through a CSV file changes nothing
