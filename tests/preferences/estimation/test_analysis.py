import json

import numpy as np
import pandas as pd
import pytest

from cohorts.errors import InputError
from preferences.estimation import Raters, analyse, fit_weights
from tests.preferences.estimation.studies import simulate

GROUPS = {"public": (80, {"AE": 1}), "patient": (30, {"SP": 1}), "clinician": (9, {"SP": 1})}


@pytest.fixture(scope="module")
def ratings():
    return pd.concat(
        simulate(participants=people, weights=weights, seed=people)
        .assign(role=role, hand=lambda lines: lines["participant"] % 2)
        .assign(participant=lambda lines: lines["role"] + lines["participant"].astype(str))
        for role, (people, weights) in GROUPS.items()
    )


def analyse_by(ratings, *columns, **settings):
    return analyse(ratings, people=ratings[["participant", *columns]].drop_duplicates(), **settings)


@pytest.fixture(scope="module")
def analysis(ratings):
    return analyse_by(ratings, "role", "hand", shares={"role": {"public": 1, "Patient": 3}})


def test_it_holds_what_each_estimator_gives_alone_and_names_nobody(ratings, analysis):
    assert analysis["weights"] == {e: fit_weights(ratings, estimator=e) for e in ("mixed", "saff")}
    assert "patient1" not in json.dumps(analysis, allow_nan=False)


def test_the_mixed_model_predicts_held_out_people_best(analysis):
    found = analysis["attributes"]["age"]
    held_out, shares = found["held_out"], found["rating_shares"]
    assert held_out["mixed"] > held_out["ignore_tuple"] > held_out["saff"] > -2.5
    np.testing.assert_allclose(shares["mixed"], shares["observed"], atol=0.04)
    assert sum(point["ratings"] for point in found["tuples"]) == 1190


def test_roles_differ_and_an_arbitrary_split_does_not(analysis):
    by_role, by_hand = analysis["attributes"]["age"]["comparisons"]
    assert (by_role["differ"], by_hand["differ"]) == (True, False)
    assert by_role["adjusted_p_value"] == pytest.approx(2 * by_role["p_value"], rel=1e-3)
    favourites = {
        group["group"]: max(group["estimates"], key=lambda estimate: estimate["weight"])["notions"]
        for group in by_role["groups"]
    }
    assert favourites == {"public": ["AE"], "patient": ["SP"]}


def test_a_group_under_ten_people_is_withheld(analysis):
    assert analysis["attributes"]["age"]["comparisons"][0]["withheld_groups"] == 1
    assert "clinician" not in json.dumps(analysis)


def test_reweighting_gives_each_group_its_stated_share(analysis):
    weights = analysis["reweighted"]["role"]["attributes"]["age"]["weights"]
    assert (weights["SP"], weights["AE"]) == pytest.approx((0.75, 0.25), abs=0.12)


def test_reweighting_never_drops_a_group_that_is_too_small(ratings):
    found = analyse_by(ratings, "role", shares={"role": {"public": 1, "clinician": 1}})
    entry = found["reweighted"]["role"]["attributes"]["age"]
    assert (entry["status"], entry["weights"]) == ("too-few", None)


@pytest.mark.parametrize(
    ("shares", "message"),
    [({"job": {"a": 1}}, "not recorded"), ({"role": {"public": -1}}, "numbers of 0 or more")],
)
def test_impossible_shares_are_refused(ratings, shares, message):
    with pytest.raises(InputError, match=message):
        analyse_by(ratings, "role", shares=shares)


@pytest.mark.parametrize("concentration", [np.inf, 2])
def test_disagreement_measures_the_spread_of_personal_weights(concentration):
    raters = Raters(concentration=concentration)
    found = analyse(simulate(kind=raters, participants=200))["attributes"]["age"]["disagreement"]
    assert found["index"] == pytest.approx(1 / (1 + concentration), abs=0.1)
    assert (found["p_value"] < 0.05) == (concentration == 2)
