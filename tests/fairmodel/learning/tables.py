"""Small tables whose right answers are known."""

import numpy as np
import pandas as pd

from cohorts.dataset import Dataset
from cohorts.schema import Schema
from cohorts.weights import Weights

ATTRIBUTES = {"age": {"column": "age", "cuts": [50]}, "sex": {"column": "sex"}}


def make_frame(rows=3000, seed=0, bias=1.0, base=-0.8):
    """Older people and men are likelier to be positive, by `bias`; `job` hints at sex."""
    rng = np.random.default_rng(seed)
    age, male, lab = rng.integers(18, 82, rows), rng.random(rows) < 0.55, rng.normal(size=rows)
    ward = rng.choice(["north", "south", "007", "NA"], rows)
    logit = base + 1.5 * lab + (ward == "007") + bias * (0.03 * (age - 50) + male - 0.5)
    return pd.DataFrame(
        {
            "age": age,
            "sex": np.where(male, "M", "F"),
            "job": np.where(male ^ (rng.random(rows) < 0.1), "miner", "nurse"),
            "ward": ward,
            "lab": np.where(rng.random(rows) < 0.03, np.nan, lab.round(2)),
            "outcome": (rng.random(rows) < 1 / (1 + np.exp(-logit))).astype(int),
        }
    )


def make_dataset(frame=None, **changes):
    document = {"label": "outcome", "positive": "1", "attributes": ATTRIBUTES} | changes
    return Dataset.from_frame(make_frame() if frame is None else frame, Schema.from_dict(document))


def make_weights(attributes=ATTRIBUTES, **shares):
    entry = {"weights": shares or {"SP": 0.5, "PE": 0.5}}
    return Weights.from_dict({"attributes": dict.fromkeys(attributes, entry)})


def chosen_test(result):
    return result.report["frontier"][result.report["chosen"]]["test"]
