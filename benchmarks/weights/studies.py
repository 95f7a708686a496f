"""Pools of tuples to simulate studies on, and how far a fit is from the planted weights."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from cohorts.dataset import Dataset, load_dataset
from cohorts.notions import NOTIONS
from cohorts.synthetic import kidney_offers
from preferences.estimation import PUBLISHED_WEIGHTS
from survey.design import design_tuples

DESIGNED_POOLS = 10  # studies take them in turn; a random pool is drawn afresh for each study


@functools.cache
def scored(table: Path | None):
    """Return a table, a logistic regression's scores, its threshold, and the rows it did not see.

    With no path, the table is synthetic kidney offers. A file's schema lies in schemas/ beside it.
    """
    if table is None:
        dataset = Dataset.from_frame(*kidney_offers(donors=3000, seed=0))
    else:
        dataset = load_dataset(table, table.parent / "schemas" / f"{table.stem}.toml")
    features = pd.get_dummies(dataset.frame[dataset.feature_columns], dtype=float)
    features = scale(features.fillna(features.mean()))
    held_out = (np.arange(len(features)) if dataset.cases is None else dataset.cases) % 2 == 1
    model = LogisticRegression(max_iter=500).fit(features[~held_out], dataset.y[~held_out])
    scores = model.predict_proba(features)[:, 1]
    return dataset, scores, np.quantile(scores, 1 - dataset.y.mean()), held_out


@functools.cache
def _pool(table, count, method, seed):
    dataset, scores, threshold, held_out = scored(table)
    tuples = design_tuples(
        dataset, scores, threshold, count=count, method=method, eligible=held_out, seed=seed
    )
    return tuples.to_frame(dataset)


def pool_for(study, count=150, method="designed", table=None):
    return _pool(table, count, method, study % DESIGNED_POOLS if method == "designed" else study)


def planted_for(pool, study=None):
    """Return the published weights for the pool's attributes or, for a study, random ones."""
    names = pool["attribute"].unique()
    if study is None:
        return {name: PUBLISHED_WEIGHTS.get(name, PUBLISHED_WEIGHTS["gender"]) for name in names}
    rng = np.random.default_rng([study, 1])
    return {name: dict(zip(NOTIONS, rng.dirichlet(np.ones(6)), strict=True)) for name in names}


@dataclass
class Tally:
    """Fits against the truth. Each attribute of each study counts once."""

    asked: int = 0
    errors: list[float] = field(default_factory=list)
    covers: list[bool] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)
    remedies: list[list[str]] = field(default_factory=list)

    def add(self, document, planted):
        for name, entry in document["attributes"].items():
            self.asked += 1
            if entry["status"] != "ok":
                continue
            self.errors.append(summed_error(entry["weights"], planted[name]))
            self.remedies.append(entry["remedies"])
            for estimate in entry["estimates"]:
                true = sum(planted[name][notion] for notion in estimate["notions"])
                true /= sum(planted[name].values())
                self.covers.append(estimate["low"] - 1e-9 <= true <= estimate["high"] + 1e-9)
                self.widths.append(estimate["high"] - estimate["low"])

    def adopted(self, remedy):
        return f"{sum(remedy in each for each in self.remedies) / self.asked:.0%}"

    def cells(self):
        given = f"{len(self.errors) / self.asked:.1%}"
        if not self.errors:
            return [given, "", "", ""]
        error, covers, width = map(np.mean, (self.errors, self.covers, self.widths))
        return [given, f"{error:.3f}", f"{covers:.1%}", f"{width:.3f}"]


TALLY_HEADER = ["Weights given", "Error", "Coverage", "Width"]


def summed_error(weights, planted):
    """Return the summed absolute error. No ratings can separate EO from OMR, so they are compared
    by their sum. An unmeasured weight counts as 0."""
    found = np.array([weights[notion] or 0 for notion in NOTIONS])
    true = np.array([planted[notion] for notion in NOTIONS])
    miss = dict(zip(NOTIONS, found - true / true.sum(), strict=True))
    return abs(miss.pop("EO") + miss.pop("OMR")) + sum(map(abs, miss.values()))


def print_table(title, header, rows):
    print(f"\n{title}\n\n| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
