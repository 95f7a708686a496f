"""A small scored table, with a two-group and a three-group attribute."""

import numpy as np
import pandas as pd

from cohorts.dataset import Dataset
from cohorts.schema import Schema

ATTRIBUTES = {
    "age": {"column": "age", "cuts": [50]},
    "gender": {"column": "gender"},
    "region": {"column": "region"},
}


def make_frame(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.beta(2, 3, rows)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 82, rows),
            "gender": rng.choice(["F", "M"], rows),
            "region": rng.choice(["north", "south", "west"], rows),
            "donor": np.arange(rows) // 15,
            "score": score.round(3),
            "accepted": (rng.random(rows) < 0.7 * score).astype(int),
        }
    )


def make_dataset(frame=None, **changes):
    document = {"label": "accepted", "positive": "1", "score": "score", "attributes": ATTRIBUTES}
    schema = Schema.from_dict(document | changes)
    return Dataset.from_frame(make_frame() if frame is None else frame, schema)
