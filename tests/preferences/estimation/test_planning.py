import numpy as np
import pytest

from cohorts.errors import InputError
from preferences.estimation import describe_pool, fit_weights, plan_study, width_so_far
from tests.preferences.estimation.studies import TRUTH, pool, simulate


def age_pool(count=150):
    return pool(count).query("attribute == 'age'")


def mean_width(ratings):
    estimates = fit_weights(ratings)["attributes"]["age"]["estimates"]
    return np.mean([estimate["high"] - estimate["low"] for estimate in estimates])


def test_a_pool_says_what_it_can_separate():
    found = describe_pool(age_pool().assign(gap_C=np.nan))["age"]
    assert found["separable"] == [["SP"], ["AE"], ["EO", "OMR"], ["PE"]]
    assert (found["unmeasured"], found["defined_share"]["C"]) == (["C"], 0)
    assert found["enough_tuples"]


def test_a_study_of_the_planned_size_has_intervals_of_about_the_chosen_width():
    plan = plan_study(age_pool(), target_width=0.15, weights={"age": TRUTH}, studies=3)
    size = plan["needed_for_all"]
    widths = [mean_width(simulate(participants=size, seed=seed)) for seed in range(4)]
    assert np.mean(widths) == pytest.approx(0.15, abs=0.03)


def test_no_number_of_people_makes_up_for_too_few_tuples():
    plan = plan_study(age_pool(7), studies=1)
    assert (plan["attributes"]["age"]["enough_tuples"], plan["needed_for_all"]) == (False, None)


def test_the_width_so_far_follows_the_order_of_arrival():
    ratings = simulate(participants=100)
    first, *_, last = width_so_far(ratings)
    assert (first["participants"], last["participants"]) == (10, 100)
    assert first["widths"]["age"] == pytest.approx(mean_width(ratings[:100]), abs=1e-3)
    assert last["widths"]["age"] == pytest.approx(mean_width(ratings), abs=1e-3)


@pytest.mark.parametrize("options", [{"target_width": 20}, {"studies": 0}, {"per_participant": 0}])
def test_an_impossible_plan_is_refused(options):
    with pytest.raises(InputError):
        plan_study(age_pool(), **options)
