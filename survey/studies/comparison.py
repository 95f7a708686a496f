"""The study that closes the loop: is the new predictor felt to be fairer than the old one?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from accounts.models import User
from cohorts.errors import InputError
from cohorts.models import Scores
from survey.models import Study
from survey.quality import included_ratings
from survey.studies.definition import COMPARISON_PAIRS
from survey.studies.domain import create_study
from survey.studies.verdict import Difference, estimate_difference


@dataclass(frozen=True)
class Verdict:
    """`overall` is the verdict. `attributes` are further looks, with no allowance for being many."""

    overall: Difference
    attributes: list[Difference]
    provisional: bool  # the study is still recruiting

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


def comparison_verdict(study: Study, *, attributes: bool = True) -> Verdict:
    """From the ratings that count. Leaving `attributes` out reads only the overall question's."""
    if study.kind != Study.Kind.COMPARISON:
        raise InputError("This study does not compare two predictors, so it has no verdict.")
    tuples = list(study.tuples.order_by("pk").values_list("pk", "pair", "scores_id"))
    ids = np.array([pk for pk, _, _ in tuples], dtype=int)
    pair = np.array([number for _, number, _ in tuples], dtype=int)
    is_new = np.array([scores == study.scores_id for _, _, scores in tuples], dtype=bool)

    def difference(question: str) -> Difference:
        given = included_ratings(study).filter(attribute=question, value__isnull=False)
        rows = list(given.values_list("participant_id", "tuple_id", "value"))
        people, tuple_ids, values = np.array(rows, dtype=int).reshape(-1, 3).T
        shown = np.searchsorted(ids, tuple_ids)
        return estimate_difference(
            question, participant=people, pair=pair[shown], is_new=is_new[shown], rating=values
        )

    return Verdict(
        overall=difference("overall"),
        attributes=[difference(item["name"]) for item in study.attributes if attributes],
        provisional=study.status != Study.Status.CLOSED,
    )
