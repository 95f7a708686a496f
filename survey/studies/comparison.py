"""The study that closes the loop: is the new predictor felt to be fairer than the old one?"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Scores
from survey.design.formats import OVERALL
from survey.models import Rating, Study, StudyTuple
from survey.quality import included
from survey.studies.definition import COMPARISON_PAIRS
from survey.studies.domain import create_study
from survey.studies.verdict import Difference, estimate_difference


@dataclass(frozen=True)
class Verdict:
    """`overall` decides. `attributes` are further looks, with no allowance for being many."""

    overall: Difference
    attributes: list[Difference]
    provisional: bool  # the study is still recruiting
    simulated: bool

    @property
    def sentence(self) -> str:
        return self.overall.sentence


def create_comparison(
    *, owner: User, name: str, old: Scores, new: Scores, pairs: int = COMPARISON_PAIRS, **rest: Any
) -> Study:
    """A launchable draft of random sets of rows that neither predictor was trained on."""
    return create_study(
        owner=owner, name=name, scores=new, previous_scores=old, tuples=pairs, **rest
    )


def comparison_verdict(study: Study) -> Verdict:
    """From the ratings that count."""
    if study.kind != Study.Kind.COMPARISON:
        raise InputError("This study does not compare two predictors, so it has no verdict.")
    names = [item["name"] for item in study.attributes]
    overall, *others = (comparison_verdicts([study], name)[study.pk] for name in (OVERALL, *names))
    return Verdict(overall, others, study.status != Study.Status.CLOSED, study.simulated)


def comparison_verdicts(
    studies: Iterable[Study], question: str = OVERALL
) -> dict[UUID, Difference]:
    """Each comparison study's difference on one question, from two queries in all."""
    new_scores = {study.pk: study.scores_id for study in studies}
    position = {pk: place for place, pk in enumerate(new_scores)}
    stored = StudyTuple.objects.filter(study__in=new_scores, pair__isnull=False).order_by("pk")
    described = [
        (pk, position[study], pair, scores == new_scores[study])
        for pk, study, pair, scores in stored.values_list("pk", "study", "pair", "scores")
    ]
    ids, study_of, pair_of, is_new = np.array(described, dtype=int).reshape(-1, 4).T
    given = Rating.objects.filter(
        included("participant__"),
        participant__study__in=new_scores,
        attribute=question,
        value__isnull=False,
    )
    rows = list(given.values_list("participant_id", "tuple_id", "value"))
    people, tuple_ids, values = np.array(rows, dtype=int).reshape(-1, 3).T
    shown = pd.Index(ids).get_indexer(tuple_ids)
    differences = {}
    for pk, place in position.items():
        own = study_of[shown] == place
        differences[pk] = estimate_difference(
            question,
            participant=people[own],
            pair=pair_of[shown[own]],
            is_new=is_new[shown[own]],
            rating=values[own],
        )
    return differences
