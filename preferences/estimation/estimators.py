"""The two estimators in the scikit-learn manner.

Importing this module loads scikit-learn, which `fit_weights` does without.
"""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from cohorts.values import quoted
from preferences.estimation import weights
from preferences.estimation.documents import WeightsDocument
from preferences.estimation.ratings import Question, split_questions
from preferences.estimation.saff import SaffSettings
from survey.design.formats import check_ratings, check_tuples


class _WeightsEstimator(BaseEstimator):
    scale: int

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Learn weights from a table in the Ratings format. `y` may supply its `rating` column."""
        self.document_ = self._fit(X if y is None else X.assign(rating=np.asarray(y)))
        entries = self.document_["attributes"]
        self.status_ = {name: entry["status"] for name, entry in entries.items()}
        self.weights_ = pd.DataFrame(
            [entry["weights"] or {} for entry in entries.values()],
            index=pd.Index(list(entries), name="attribute"),
            columns=NOTIONS,
            dtype=float,
        )
        self.estimates_ = pd.DataFrame(
            [
                {**estimate, "attribute": name, "notions": "+".join(estimate["notions"])}
                for name, entry in entries.items()
                for estimate in entry["estimates"]
            ],
            columns=["attribute", "notions", "weight", "low", "high"],
        )
        self.importance_ = self.document_.get("importance")
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Return a new participant's chance of each rating, for each line of `X`: (lines, scale).

        `X` needs `tuple`, `attribute` and the gaps. Attributes without weights get NaN.
        """
        check_is_fitted(self)
        lines = check_tuples(X)
        if not set(lines["attribute"]) & set(self.status_):
            raise InputError(f"The weights were learned for {quoted(self.status_)}, not for these.")
        chances = np.full((len(lines), self.scale), np.nan)
        for name, question in split_questions(lines.assign(participant=1, rating=1), 7).items():
            if self.status_.get(name) == "ok":
                own = (lines["attribute"] == name).to_numpy()
                shown = question.tuples.get_indexer(lines["tuple"][own].astype(str))
                chances[own] = self._chances(name, question)[shown]
        return chances

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return the expected rating of each line of `X`."""
        return self.predict_proba(X) @ np.arange(1, self.scale + 1)

    def score(self, X: pd.DataFrame, y: object = None) -> float:
        """Return the mean log-likelihood of the ratings, each taken as a new participant's."""
        rated = X if y is None else X.assign(rating=np.asarray(y))
        rating = check_ratings(rated, scale=self.scale, with_gaps=False)["rating"].dropna()
        chances = self.predict_proba(X)[rating.index, rating.astype(int) - 1]
        return float(pd.Series(np.log(np.maximum(chances, 1e-300))).mean())

    def _fit(self, ratings: pd.DataFrame) -> WeightsDocument:
        raise NotImplementedError

    def _chances(self, attribute: str, question: Question) -> np.ndarray:
        raise NotImplementedError


class MixedLogit(_WeightsEstimator):
    """Social weights by a cumulative logit with each person's leniency, and random raters.

    After `fit`: `weights_` (attributes by notions; NaN where unknown), `estimates_` (with 95%
    intervals), `status_`, `importance_`, and `document_`, the Weights document.
    """

    def __init__(self, *, scale: int = 7, random_raters: bool = True) -> None:
        self.scale = scale
        self.random_raters = random_raters

    def _fit(self, ratings: pd.DataFrame) -> WeightsDocument:
        self._study = weights.fit_study(ratings, scale=self.scale, random_raters=self.random_raters)
        return weights.mixed_document(self._study, seed=0)

    def _chances(self, attribute: str, question: Question) -> np.ndarray:
        fitted = self._study.attributes[attribute]
        assert fitted.mixed is not None
        return fitted.mixed.rating_chances(question, fitted.screening)


class Saff(_WeightsEstimator):
    """Social weights by the published method, which minimises the feedback regret.

    `sigma` and `temperature` (the paper's lambda) are fitted unless given. `as_published` takes the
    paper's 20 steps of 0.1 from one random start, in place of `starts` run to convergence. The
    fitted attributes are named as in `MixedLogit`.
    """

    def __init__(
        self,
        *,
        scale: int = 7,
        sigma: float | None = None,
        temperature: float | None = None,
        as_published: bool = False,
        starts: int = 8,
        random_state: int = 0,
    ) -> None:
        self.scale = scale
        self.sigma = sigma
        self.temperature = temperature
        self.as_published = as_published
        self.starts = starts
        self.random_state = random_state

    def _fit(self, ratings: pd.DataFrame) -> WeightsDocument:
        settings = SaffSettings(self.sigma, self.temperature, self.as_published, self.starts)
        study = weights.fit_study(ratings, scale=self.scale)
        self._fits = weights.fit_saff_attributes(study, settings, self.random_state)
        return weights.saff_document(study, self._fits, settings, self.random_state)

    def _chances(self, attribute: str, question: Question) -> np.ndarray:
        return self._fits[attribute].rating_chances(question.gaps, self.scale)
