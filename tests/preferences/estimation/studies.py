"""Simulated studies whose true weights are known."""

import functools

import numpy as np

from preferences.estimation import simulate_ratings
from survey.design import design_tuples
from tests.survey.design.tables import make_dataset

TRUTH = {"SP": 0.2, "C": 0.1, "AE": 0.45, "EO": 0.0, "PE": 0.25, "OMR": 0.0}


@functools.cache
def pool(count=150):
    dataset = make_dataset()
    return design_tuples(dataset, dataset.scores, 0.5, count=count).to_frame(dataset)


def simulate(*attributes, weights=TRUTH, tuples=150, overall=False, **settings):
    """Ratings of the attributes named, or of age."""
    planted = dict.fromkeys(attributes or ["age"], weights)
    return simulate_ratings(pool(tuples), planted, overall=overall, **settings)


def error(entry, truth=TRUTH):
    """The summed absolute error of one attribute's weights."""
    return sum(abs(weight - truth.get(notion, 0)) for notion, weight in entry["weights"].items())


def finite_differences(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / step / 2
