import numpy as np

from cohorts.domain import create_cohort, store_scores
from tests.accounts.factories import make_user
from tests.cohorts.samples import make_frame, make_schema


def make_cohort(owner=None, *, name="Offers", rows=600, frame=None, schema=None, synthetic=""):
    """By default 50 donors of 12 candidates each, with Scores from the column `arp`."""
    return create_cohort(
        owner=owner or make_user(),
        name=name,
        frame=make_frame(rows) if frame is None else frame,
        schema=schema or make_schema(),
        synthetic=synthetic,
    )


def make_scores(cohort=None, *, owner=None, name="Model", threshold=0.5, held_out=None, seed=0):
    cohort = cohort or make_cohort(owner)
    y = cohort.load_dataset().y
    values = 0.25 * y + 0.75 * np.random.default_rng(seed).random(len(y))
    return store_scores(
        cohort=cohort, name=name, values=values, threshold=threshold, held_out=held_out
    )
