import pandas as pd
import pytest

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.synthetic import KIDNEY_FIELDS, kidney_offers, liver_transplants
from cohorts.synthetic.clinical import kdri, raw_epts
from cohorts.synthetic.liver import GROUPS


def test_kdri_matches_the_worked_example():
    donor = {"age": 52, "height_cm": 183, "weight_kg": 81, "creatinine": 1.7}
    history = {"hypertension": 1, "diabetes": 0, "stroke": 1, "circulatory_death": 1}
    assert kdri(pd.DataFrame([donor | history]))[0] == pytest.approx(1.712356, abs=1e-6)


def test_epts_matches_the_worked_example():
    candidate = {"age": 52.8788501, "diabetes": 0, "earlier_transplant": 0, "dialysis_years": 0}
    assert raw_epts(pd.DataFrame([candidate]))[0] == pytest.approx(1.440306, abs=1e-6)


@pytest.mark.parametrize("rate", [0.01, 0.12, 0.3])
def test_offers_reach_the_rate_with_two_kidneys_a_donor_and_uneven_runs(rate):
    offers, schema = kidney_offers(donors=200, acceptance_rate=rate)
    dataset = Dataset.from_frame(offers, schema)
    runs = pd.Series(dataset.y).groupby(dataset.cases).agg(["sum", "size"])

    assert dataset.y.mean() == pytest.approx(rate, rel=0.03)
    assert runs["sum"].max() == 2
    assert runs["size"].max() > 3 * runs["size"].min()
    assert not offers.duplicated(["donor_id", "candidate_id"]).any()
    assert set(KIDNEY_FIELDS) <= set(dataset.feature_columns)


def test_the_seed_decides_the_offers():
    first, again, other = (kidney_offers(donors=30, seed=seed)[0] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_too_many_donors_are_refused():
    with pytest.raises(InputError, match="20 to 25,000 donors"):
        kidney_offers(donors=10**9, acceptance_rate=0.01)


def test_the_liver_cohort_has_the_papers_features_and_failure_rates():
    frame, schema = liver_transplants(rows=40_000)

    assert len(Dataset.from_frame(frame, schema).feature_columns) == 117
    for column, groups in GROUPS.items():
        rates = frame.groupby(column)["graft_failure"].mean().to_dict()
        assert rates == pytest.approx({name: rate for name, (_, rate) in groups.items()}, abs=0.025)
