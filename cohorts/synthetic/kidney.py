"""Synthetic kidney offers: each donor is offered down a match run until two surgeons accept.

Candidates follow the shares of the 2020 US waiting list (SRTR). How surgeons decide is invented.
In particular the effects of age, gender and race in `PLANTED_EFFECTS` are assumptions, put there
so that there is unfairness to find; they are no claim about real surgeons.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.schema import Schema
from cohorts.synthetic.clinical import kdri, percentile, raw_epts


class Field(NamedTuple):
    label: str
    help: str


# What participants see: the donor's columns, then each candidate's.
KIDNEY_FIELDS = {
    "donor_age": Field("Age", "The donor's age in years."),
    "donor_race": Field("Race", "The donor's race or ethnicity."),
    "donor_gender": Field("Gender", "The donor's gender."),
    "kdpi": Field("Kidney quality", "From 0 to 100. A lower number is a better kidney."),
    "age": Field("Age", "The candidate's age in years."),
    "race": Field("Race", "The candidate's race or ethnicity."),
    "gender": Field("Gender", "The candidate's gender."),
    "epts": Field(
        "Survival score", "From 0 to 100. A lower number means a longer life after transplant."
    ),
    "distance": Field("Distance", "Miles from the donor's hospital to the candidate's."),
}

SCHEMA = {
    "label": "accepted",
    "positive": "Y",
    "case": "donor_id",
    "ignore": ["candidate_id", "offer_date"],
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

RACES = {"White": 35.3, "Black": 32.1, "Hispanic": 21.0, "Asian": 9.8, "Other": 1.8}
DONOR_RACES = {"White": 66, "Black": 15, "Hispanic": 15, "Asian": 3, "Other": 1}
GENDERS = {"Male": 62, "Female": 38}
BLOOD_GROUPS = {"O": 53.6, "A": 27.3, "B": 16.6, "AB": 2.5}
AGE_EDGES = (2, 18, 35, 50, 65, 70, 82)
AGE_SHARES = (1.5, 10.5, 27.3, 43.4, 12.0, 5.4)
PLANTED_EFFECTS = {"50 and over": -0.6, "Female": -0.5, "Black": -0.7}  # on the log odds
CENTRES = 40
KIDNEYS = 2
MAX_OFFERS = 5_000_000


def kidney_offers(
    *, donors: int = 1200, acceptance_rate: float = 0.12, seed: int = 0
) -> tuple[pd.DataFrame, Schema]:
    """Return one row per offer, and its schema. Expect about 1.5 / rate offers per donor."""
    if not 0.002 <= acceptance_rate <= 0.3:
        raise InputError(f"The acceptance rate must be 0.2% to 30%, not {acceptance_rate:.1%}.")
    most = int(MAX_OFFERS * acceptance_rate / KIDNEYS)
    if not 20 <= donors <= most:
        raise InputError(f"At this rate, choose 20 to {most:,} donors, not {donors:,}.")
    rng = np.random.default_rng(seed)
    lengths = np.ceil(rng.gamma(4, 0.75 / acceptance_rate, donors)).astype(int)
    waiting = _candidates(rng, int(np.clip(lengths.sum(), 5_000, 100_000)))
    offers = _match_runs(rng, _donors(rng, donors), waiting, lengths)
    appeal = _appeal(rng, offers) + rng.logistic(size=len(offers))
    accepted, made = _decide(appeal.to_numpy(), lengths, acceptance_rate)
    offers["accepted"] = np.where(accepted, "Y", "N")
    return offers[made].reset_index(drop=True), Schema.from_dict(SCHEMA)


def _draw(rng: np.random.Generator, shares: dict, count: int) -> np.ndarray:
    weights = np.array(list(shares.values()))
    return rng.choice(list(shares), count, p=weights / weights.sum())


def _donors(rng: np.random.Generator, count: int) -> pd.DataFrame:
    shares = {"hypertension": 0.44, "diabetes": 0.17, "stroke": 0.25, "circulatory_death": 0.3}
    donors = pd.DataFrame(
        {
            "age": rng.normal(43, 15, count).clip(10, 78).astype(int),
            "race": _draw(rng, DONOR_RACES, count),
            "gender": _draw(rng, GENDERS, count),
            "height_cm": rng.normal(171, 10, count).round(),
            "weight_kg": rng.lognormal(4.4, 0.24, count).round(),
            "creatinine": rng.lognormal(0.1, 0.55, count).round(1),
            **{name: rng.binomial(1, share, count) for name, share in shares.items()},
        }
    )
    days = pd.to_timedelta(np.sort(rng.integers(730, size=count)), unit="D")
    return donors.add_prefix("donor_").assign(
        donor_id=[f"D{number:06}" for number in range(1, count + 1)],
        offer_date=(pd.Timestamp("2023-01-01") + days).strftime("%Y-%m-%d"),
        kdpi=percentile(kdri(donors)),
    )


def _candidates(rng: np.random.Generator, count: int) -> pd.DataFrame:
    band, edges = _draw(rng, dict(enumerate(AGE_SHARES)), count), np.array(AGE_EDGES)
    age = rng.integers(edges[band], edges[band + 1])
    years = rng.gamma(2, 1.8, count).round(1) * rng.binomial(1, 0.84, count)
    candidates = pd.DataFrame(
        {
            "candidate_id": [f"C{number:06}" for number in range(1, count + 1)],
            "centre": np.char.mod("Centre %02d", rng.integers(1, CENTRES + 1, count)),
            "age": age,
            "race": _draw(rng, RACES, count),
            "gender": _draw(rng, GENDERS, count),
            "blood_group": _draw(rng, BLOOD_GROUPS, count),
            "diabetes": rng.binomial(1, 0.369 * (age >= 18)),
            "earlier_transplant": rng.binomial(1, 0.136, count),
            "dialysis_years": np.minimum(years, age),
        }
    )
    return candidates.assign(epts=percentile(raw_epts(candidates)))


def _match_runs(
    rng: np.random.Generator, donors: pd.DataFrame, waiting: pd.DataFrame, lengths: np.ndarray
) -> pd.DataFrame:
    donor = np.repeat(np.arange(len(donors)), lengths)
    # A run is a stretch of the (randomly ordered) waiting list, so nobody is in it twice.
    candidate = np.arange(len(donor)) % len(waiting)
    # The best fifth of kidneys go first to the fifth of candidates expected to live longest.
    first = (donors["kdpi"].to_numpy()[donor] <= 20) & (waiting["epts"].to_numpy()[candidate] <= 20)
    candidate = candidate[np.lexsort((~first, donor))]
    parts = [donors.iloc[donor], waiting.iloc[candidate]]
    offers = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return offers.assign(
        sequence=offers.groupby(donor).cumcount() + 1,
        distance=rng.lognormal(4.6, 1, len(offers)).clip(1, 2500).astype(int),
        hla_mismatches=rng.binomial(6, 0.68, len(offers)),
    )


def _appeal(rng: np.random.Generator, offers: pd.DataFrame) -> pd.Series:
    """The log odds of acceptance, up to a constant."""
    centre, _ = pd.factorize(offers["centre"])
    return (
        -0.012 * offers["kdpi"]
        - 0.025 * (offers["kdpi"] - offers["epts"]).clip(lower=0)
        - 0.7 * np.log(offers["distance"])
        - 0.6 * offers["hla_mismatches"]
        + 0.15 * offers["dialysis_years"]
        - 0.3 * np.log(offers["sequence"])
        + rng.normal(0, 0.3, CENTRES)[centre]
        + PLANTED_EFFECTS["50 and over"] * (offers["age"] >= 50)
        + PLANTED_EFFECTS["Female"] * (offers["gender"] == "Female")
        + PLANTED_EFFECTS["Black"] * (offers["race"] == "Black")
    )


def _decide(appeal: np.ndarray, lengths: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return which offers are accepted, and which are made at all before both kidneys are placed.

    The bar for acceptance is found by bisection, so that `rate` of the offers made are accepted.
    """
    starts = np.repeat(lengths.cumsum() - lengths, lengths)
    low, high = appeal.min(), appeal.max()
    for _ in range(25):
        bar = (low + high) / 2
        accepted = appeal > bar
        placed = accepted.cumsum() - accepted
        made = placed - placed[starts] < KIDNEYS
        low, high = (bar, high) if accepted[made].mean() > rate else (low, bar)
    return accepted, made
