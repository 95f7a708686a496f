"""A synthetic liver cohort of the shape that FERI was published on (Li et al., arXiv 2310.13820).

Its size, its 52 recipient and 65 donor features, its group shares and its graft failure rates
follow the paper's Table 1. The other features and their effects are invented.
"""

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.schema import Schema

# Each group's share of the patients, and its graft failure rate.
GROUPS = {
    "gender": {"Male": (0.6283, 0.4184), "Female": (0.3717, 0.4204)},
    "age_group": {"Adult": (0.8962, 0.4283), "Pediatric": (0.1038, 0.3399)},
    "race": {
        "White": (0.7307, 0.4324),
        "Black": (0.0958, 0.4477),
        "Hispanic": (0.1327, 0.3531),
        "Asian": (0.0408, 0.3295),
    },
}
FAILURE_RATE = 0.419
SCHEMA = {
    "label": "graft_failure",
    "positive": "1",
    "attributes": {
        "gender": {"column": "gender", "reference": "Male"},
        "age": {"column": "age_group"},
        "race": {"column": "race"},
    },
}
OTHER_FEATURES = {"recipient": 52 - len(GROUPS), "donor": 65}
RISK_SD = 0.85  # gives the paper's AUROC of a little over 0.7
RISK_FLATTENING = 1.15  # unseen risk pulls a group's rate towards a half; this undoes that
MISSING_SHARE = 0.03
MAX_ROWS = 2_000_000


def liver_transplants(*, rows: int = 160_360, seed: int = 0) -> tuple[pd.DataFrame, Schema]:
    """Return one row per transplant, and its schema."""
    from scipy.special import expit, logit  # slow to import, and every process loads this module

    if not 1_000 <= rows <= MAX_ROWS:
        raise InputError(f"Choose 1,000 to {MAX_ROWS:,} transplants, not {rows:,}.")
    rng = np.random.default_rng(seed)
    columns: dict[str, object] = {}
    group_log_odds = np.full(rows, logit(FAILURE_RATE))
    for column, groups in GROUPS.items():
        shares, rates = np.array(list(groups.values())).T
        codes = rng.choice(len(groups), rows, p=shares)
        columns[column] = pd.Categorical.from_codes(codes, list(groups))
        group_log_odds += logit(rates[codes]) - logit(FAILURE_RATE)

    risk = np.zeros(rows)
    for side, count in OTHER_FEATURES.items():
        for number in range(1, count + 1):
            kind, draw = ("code", _category) if number % 3 == 0 else ("measure", _measurement)
            values, effect = draw(rng, rows)
            columns[f"{side}_{kind}_{number}"] = values.mask(rng.random(rows) < MISSING_SHARE)
            risk += effect / number  # a few features matter much, and most matter little
    risk = RISK_SD * (risk - risk.mean()) / risk.std()
    columns["graft_failure"] = rng.binomial(1, expit(RISK_FLATTENING * group_log_odds + risk))
    return pd.DataFrame(columns), Schema.from_dict(SCHEMA)


def _category(rng: np.random.Generator, rows: int) -> tuple[pd.Series, np.ndarray]:
    levels = int(rng.integers(2, 9))
    codes = rng.choice(levels, rows, p=rng.dirichlet(np.full(levels, 2)))
    values = pd.Categorical.from_codes(codes, list("ABCDEFGH"[:levels]))
    return pd.Series(values), rng.normal(size=levels)[codes]


def _measurement(rng: np.random.Generator, rows: int) -> tuple[pd.Series, np.ndarray]:
    level = rng.normal(size=rows)
    values = np.exp(rng.uniform(1, 4) + rng.uniform(0.1, 0.6) * level).round(2)
    return pd.Series(values), rng.choice([-1, 1]) * level + rng.normal(0, 0.5) * np.abs(level)
