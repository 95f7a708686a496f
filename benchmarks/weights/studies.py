"""Simulated studies on synthetic kidney offers, and how far a fit is from the planted weights."""

import functools

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from cohorts.dataset import Dataset
from cohorts.synthetic import kidney_offers
from preferences.estimation import PUBLISHED_WEIGHTS
from survey.design import design_tuples

POOLS = 10  # designed pools that the studies take in turn


@functools.cache
def scored_offers():
    """Return offers, a logistic regression's scores, its threshold, and the rows it did not see."""
    dataset = Dataset.from_frame(*kidney_offers(donors=3000, seed=0))
    features = pd.get_dummies(dataset.frame[dataset.feature_columns], dtype=float)
    features = scale(features.fillna(features.mean()))
    held_out = dataset.cases % 2 == 1
    model = LogisticRegression(max_iter=500).fit(features[~held_out], dataset.y[~held_out])
    scores = model.predict_proba(features)[:, 1]
    return dataset, scores, np.quantile(scores, 1 - dataset.y.mean()), held_out


@functools.cache
def pool(count, method, seed):
    dataset, scores, threshold, held_out = scored_offers()
    tuples = design_tuples(
        dataset, scores, threshold, count=count, method=method, eligible=held_out, seed=seed
    )
    return tuples.to_frame(dataset)


def pool_for(study, count=150, method="designed"):
    return pool(count, method, study % POOLS if method == "designed" else study)


def random_weights(seed):
    """Return weights drawn evenly from the simplex, for each attribute."""
    rng = np.random.default_rng([seed, 1])
    return {
        attribute: dict(zip(weights, rng.dirichlet(np.ones(6)), strict=True))
        for attribute, weights in PUBLISHED_WEIGHTS.items()
    }


def against_truth(entry, planted):
    """Return a fit's summed absolute error, and each interval's (covers, width).

    Notions that share an estimate are compared by their sum. An unmeasured notion counts as 0.
    """
    truth = {notion: weight / sum(planted.values()) for notion, weight in planted.items()}
    error, intervals = sum(truth[notion] for notion in entry["unmeasured"]), []
    for estimate in entry["estimates"]:
        true = sum(truth[notion] for notion in estimate["notions"])
        error += abs(estimate["weight"] - true)
        covers = estimate["low"] - 1e-9 <= true <= estimate["high"] + 1e-9
        intervals.append((covers, estimate["high"] - estimate["low"]))
    return error, intervals


def print_table(title, header, rows):
    print(f"\n{title}\n\n| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
