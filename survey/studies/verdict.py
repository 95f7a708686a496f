"""Do people rate the new predictor as fairer than the old one?

A *pair* is one random set of rows, shown to some people with the old predictor's scores and to
others with the new one's. The difference is taken within each participant, so that leniency
cancels. Its variance is clustered on pairs and on participants (Cameron, Gelbach and Miller 2011):
another draw of either would have given another answer.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

# With fewer clusters than this, a clustered variance is itself too uncertain to report.
FEWEST_PARTICIPANTS = 8
FEWEST_PAIRS = 8

Outcome = Literal["fairer", "less-fair", "unclear", "too-few"]

SENTENCES: dict[Outcome, str] = {
    "fairer": "People find the new predictor fairer.",
    "less-fair": "People find the new predictor less fair.",
    "unclear": "These ratings show no clear difference between the two predictors.",
    "too-few": "There are too few ratings for a verdict.",
}


@dataclass(frozen=True)
class Difference:
    """New minus old on one question, in points of the rating scale, with a 95% interval."""

    question: str
    outcome: Outcome
    participants: int
    pairs: int
    ratings: int
    old_mean: float | None = None
    new_mean: float | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def sentence(self) -> str:
        return SENTENCES[self.outcome]


def estimate_difference(
    question: str, *, participant: ArrayLike, pair: ArrayLike, is_new: ArrayLike, rating: ArrayLike
) -> Difference:
    """Compare the predictors from one entry per rating.

    Someone who rated only one of the predictors says nothing about the difference, and is left
    out of the estimate and of its counts.
    """
    # Deferred: scipy would slow the start of every web worker.
    from scipy.special import stdtrit

    shown_new = np.asarray(is_new, dtype=float)
    people = _codes(participant)
    saw_both = _centred(shown_new, people) != 0
    people, pairs = _codes(people[saw_both]), _codes(np.asarray(pair)[saw_both])
    shown_new, points = shown_new[saw_both], np.asarray(rating, dtype=float)[saw_both]
    n_people, n_pairs, n = len(np.bincount(people)), len(np.bincount(pairs)), len(points)
    if n_people < FEWEST_PARTICIPANTS or n_pairs < FEWEST_PAIRS:
        return Difference(question, "too-few", n_people, n_pairs, n)

    contrast, within = _centred(shown_new, people), _centred(points, people)
    estimate = float(contrast @ within / (contrast @ contrast))
    influence = contrast * (within - estimate * contrast) / (contrast @ contrast)

    # Centring on each participant shrinks single residuals, but not a participant's sum of them.
    unshrink = n / (n - n_people)
    by_pair = unshrink * _clustered_variance(influence, pairs)
    by_rating = unshrink * _clustered_variance(influence, np.arange(n))
    by_person = _clustered_variance(influence, people)
    # Both clusterings hold each rating's own noise, so it is taken out of one.
    variance = by_pair + max(by_person - by_rating, 0.0)
    margin = float(stdtrit(min(n_people, n_pairs) - 1, 0.975) * np.sqrt(variance))

    low, high = estimate - margin, estimate + margin
    outcome: Outcome = "fairer" if low > 0 else "less-fair" if high < 0 else "unclear"
    old_mean = float(points.mean() - estimate * shown_new.mean())
    return Difference(
        question, outcome, n_people, n_pairs, n, old_mean, old_mean + estimate, estimate, low, high
    )


def _codes(values: ArrayLike) -> NDArray[np.intp]:
    return pd.factorize(np.asarray(values))[0]


def _centred(values: NDArray[np.float64], codes: NDArray[np.intp]) -> NDArray[np.float64]:
    return values - (np.bincount(codes, values) / np.bincount(codes))[codes]


def _clustered_variance(influence: NDArray[np.float64], codes: NDArray[np.intp]) -> float:
    sums = np.bincount(codes, influence)
    return float(sums @ sums * len(sums) / (len(sums) - 1))
