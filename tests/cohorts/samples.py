"""Small tables that need no database."""

import numpy as np
import pandas as pd

from cohorts.dataset import Dataset
from cohorts.schema import Schema


def make_frame(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, rows)
    wait = rng.gamma(2, 1.5, rows).round(1)
    chance = 1 / (1 + np.exp(0.04 * (age - 45) - 0.4 * (wait - 3) + rng.normal(0, 0.5, rows)))
    return pd.DataFrame(
        {
            "donor_id": np.arange(rows) // 12 + 1,
            "age": age,
            "gender": rng.choice(["Male", "Female"], rows),
            "race": rng.choice(["White", "Black", "Asian"], rows, p=[0.45, 0.4, 0.15]),
            "wait": wait,
            "arp": chance.round(3),
            "accepted": np.where(rng.random(rows) < chance, "Y", "N"),
        }
    )


def make_schema(**changes):
    document = {
        "label": "accepted",
        "positive": "Y",
        "case": "donor_id",
        "score": "arp",
        "attributes": {
            "age": {"column": "age", "cuts": [50]},
            "gender": {"column": "gender", "reference": "Male"},
            "race": {
                "column": "race",
                "groups": {"Black": ["Black"]},
                "rest": "Other",
                "reference": "Other",
            },
        },
    }
    return Schema.from_dict(document | changes)


def make_dataset(rows=600, seed=0, **changes):
    return Dataset.from_frame(make_frame(rows, seed), make_schema(**changes))
