import json

import numpy as np
import pandas as pd
import pytest

from cohorts.notions import NOTIONS
from cohorts.weights import Weights
from preferences.estimation import Raters, fit_weights, newton, regression, simulate_ratings
from tests.preferences.estimation.studies import TRUTH, error, simulate


def fit(ratings, attribute="age", **settings):
    return fit_weights(ratings, **settings)["attributes"][attribute]


def test_planted_weights_come_back_in_the_weights_format():
    document = fit_weights(simulate(participants=300))

    entry = document["attributes"]["age"]
    assert (document["format"], document["estimator"], entry["status"]) == (1, "mixed", "ok")
    assert (entry["participants"], entry["ratings"], entry["unmeasured"]) == (300, 3000, [])
    assert tuple(entry["weights"]) == NOTIONS and sum(entry["weights"].values()) == pytest.approx(1)
    assert [e["notions"] for e in entry["estimates"]] == [
        ["SP"],
        ["C"],
        ["AE"],
        ["EO", "OMR"],
        ["PE"],
    ]
    assert entry["converged"] and error(entry) < 0.12
    assert entry["model"]["random_share"] == pytest.approx(0.1, abs=0.05)
    read_back = Weights.from_dict(json.loads(json.dumps(document, allow_nan=False)))
    np.testing.assert_allclose(read_back.usable["age"], list(entry["weights"].values()))


def test_intervals_cover_the_truth_and_are_narrow():
    estimates = [e for seed in range(20) for e in fit(simulate(seed=seed))["estimates"]]
    assert np.mean([e["low"] <= TRUTH[e["notions"][0]] <= e["high"] for e in estimates]) >= 0.92
    assert np.mean([e["high"] - e["low"] for e in estimates]) < 0.18


def test_more_people_cannot_make_up_for_few_tuples():
    def width(tuples):
        estimates = fit(simulate(tuples=tuples, participants=1000))["estimates"]
        return np.mean([e["high"] - e["low"] for e in estimates])

    assert width(14) > 2 * width(150)


@pytest.mark.parametrize("estimator", ["mixed", "saff"])
def test_neither_the_order_of_lines_nor_anyones_name_changes_a_number(estimator):
    ratings = simulate(participants=30)
    renamed = ratings.sample(frac=1, random_state=0).assign(
        participant=lambda lines: "p" + (99 - lines["participant"]).astype(str),
        tuple=lambda lines: 1000 - lines["tuple"],
    )
    assert fit(ratings, estimator=estimator, seed=3) == fit(renamed, estimator=estimator, seed=3)


@pytest.mark.parametrize("scale", range(3, 12))
def test_every_scale_gives_the_weights(scale):
    entry = fit(simulate(scale=scale, participants=150), scale=scale)
    assert error(entry) < 0.25 and len(entry["model"]["thresholds"]) == scale - 1


def test_points_of_the_scale_may_go_unused():
    ratings = simulate(scale=3, participants=150)
    assert error(fit(ratings.assign(rating=3 * ratings["rating"] - 2))) < 0.25


def test_blank_ratings_are_counted_and_people_may_give_unequal_numbers():
    ratings = simulate(participants=150)
    answered = np.random.default_rng(0).random(1500) < ratings["participant"] / 150

    entry = fit(ratings.assign(rating=ratings["rating"].where(answered)))

    assert entry == fit(ratings[answered]) | {"blanks": (~answered).sum()}
    assert entry["ratings"] == answered.sum() and error(entry) < 0.25


def test_an_attribute_with_three_groups_gets_its_weights():
    entry = fit(simulate("region", participants=200), "region")
    assert entry["model"]["form"] == "absolute" and error(entry) < 0.2


def test_a_gap_that_is_absent_or_constant_has_an_unknown_weight():
    truth = {"SP": 0.6, "AE": 0.4}
    entry = fit(simulate(weights=truth).drop(columns=["gap_EO", "gap_OMR"]).assign(gap_C=0.2))
    assert entry["unmeasured"] == ["C", "EO", "OMR"]
    assert [n for n, weight in entry["weights"].items() if weight is None] == ["C", "EO", "OMR"]
    assert entry["weights"]["SP"] == pytest.approx(0.6, abs=0.1)


def test_notions_that_move_together_split_one_weight():
    ratings = simulate(weights={"SP": 0.6, "AE": 0.4})
    entry = fit(ratings.assign(gap_PE=ratings["gap_SP"]))
    together = entry["estimates"][0]
    assert together["notions"] == ["SP", "PE"] and together["low"] < 0.6 < together["high"]
    assert entry["weights"]["SP"] == entry["weights"]["PE"] == together["weight"] / 2


@pytest.mark.parametrize(
    ("people", "tuples", "too_few"),
    [(4, 150, True), (5, 150, False), (75, 7, True), (75, 8, False)],
)
def test_too_few_is_under_five_people_or_no_more_tuples_than_weights_plus_two(
    people, tuples, too_few
):
    entry = fit(simulate(participants=people, tuples=tuples))
    assert (entry["status"] == "too-few") == too_few
    assert not too_few or (entry["weights"], entry["estimates"]) == (None, [])


@pytest.mark.parametrize("kind", ["ignore-gaps", "errors-only"])
@pytest.mark.parametrize("tuples", [12, 150])
def test_raters_who_ignore_the_gaps_rarely_get_weights(kind, tuples):
    entries = [fit(simulate(kind=kind, tuples=tuples, seed=seed)) for seed in range(15)]
    assert sum(entry["status"] == "ok" for entry in entries) <= 2


def test_twelve_designed_tuples_are_enough_to_show_a_signal():
    assert sum(fit(simulate(tuples=12, seed=seed))["status"] == "ok" for seed in range(10)) >= 9


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"rating": 7}, "did not clearly fall"),
        ({"rating": lambda lines: lines["participant"] % 7 + 1}, "did not clearly fall"),
        ({"rating": lambda lines: 8 - lines["rating"]}, "Is the scale reversed?"),
        ({f"gap_{notion}": 0 for notion in NOTIONS}, "No gap varied"),
    ],
)
def test_a_fit_says_why_it_has_no_weights(change, note):
    entry = fit(simulate().assign(**change))
    assert (entry["status"], entry["weights"]) == ("no-signal", None)
    assert note in entry["notes"][0]


def test_ratings_with_no_noise_at_all_give_finite_weights():
    ratings = simulate()
    entry = fit(ratings.assign(rating=(7 - 6 * ratings["gap_AE"].abs()).round()))
    assert entry["weights"]["AE"] > 0.95
    json.dumps(entry, allow_nan=False)


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [
        ("saff", "net"),
        ("net", "net"),
        ("one-sided", "one-sided"),
        ("one-answer", "other-attributes"),
        ("undefined-unfair", "undefined-rates"),
    ],
)
def test_raters_who_do_something_else_get_their_remedy(kind, remedy):
    entry = fit(simulate("age", "gender", kind=kind, participants=150))
    assert remedy in entry["remedies"] and error(entry) < 0.25


@pytest.mark.parametrize(("sign", "protected"), [(1, "other"), (-1, "reference")])
def test_one_sided_raters_show_which_group_they_protect(sign, protected):
    ratings = simulate(kind="one-sided")
    entry = fit(ratings.assign(**sign * ratings.filter(like="gap_")))
    assert entry["model"]["protects"] == protected


def test_a_minority_with_other_weights_is_not_written_off_as_random():
    attentive = Raters(random_share=0)
    most = simulate(weights={"AE": 1}, kind=attentive, participants=120)
    few = simulate(weights={"SP": 1}, kind=attentive, participants=40, seed=1)

    entry = fit(pd.concat([most, few.assign(participant=few["participant"] + 120)]))

    assert "dissenters" in entry["remedies"] and entry["model"]["random_share"] < 0.1
    assert entry["weights"]["SP"] == pytest.approx(0.25, abs=0.08)


def test_the_overall_question_gives_each_attributes_importance():
    importance = {"age": 0.75, "gender": 0.25}
    document = fit_weights(simulate(*importance, overall=True, importance=importance))
    assert list(document["attributes"]) == ["age", "gender"]
    assert document["importance"] == pytest.approx(importance, abs=0.08)


def test_a_pool_past_the_sample_size_is_screened_on_a_sample_and_fitted_whole(monkeypatch):
    ratings = simulate(kind="one-sided", participants=150)
    whole = fit(ratings)
    monkeypatch.setattr(regression, "SAMPLE_TUPLES", 100)
    assert fit(ratings)["weights"] == pytest.approx(whole["weights"], abs=1e-3)


def test_a_search_that_is_cut_short_is_reported(monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 1)
    entry = fit(simulate())
    assert entry["converged"] is False and "before it converged" in entry["notes"][-1]


def test_minding_one_side_of_a_trade_off_is_not_taken_for_a_reversed_scale():
    rng = np.random.default_rng(0)
    parity = np.linspace(0, 0.4, 30)
    accuracy = 0.9 - 2 * parity + rng.uniform(-0.1, 0.1, 30)
    tuples = pd.DataFrame(
        {"tuple": range(30), "attribute": "age", "gap_SP": parity, "gap_AE": accuracy}
    )
    entry = fit(simulate_ratings(tuples, {"age": {"SP": 1}}, kind=Raters(tuple_sd=0.1)))
    assert entry["status"] == "ok" and entry["weights"]["SP"] > 0.8


def test_people_who_use_the_whole_scale_are_not_all_taken_to_answer_at_random():
    ratings = simulate(kind=Raters(leniency_sd=0, random_share=0))
    evenly = pd.qcut(ratings["rating"].rank(method="first"), 7, labels=False) + 1
    entry = fit(ratings.assign(rating=evenly))
    assert entry["signal"]["p_value"] < 1e-10 and error(entry) < 0.25


def test_undefined_rates_do_not_hide_a_net_gap_that_goes_with_them():
    rng = np.random.default_rng(0)
    gap, undefined = rng.uniform(-0.6, 0.6, 90), np.arange(90) % 5 == 0
    tuples = pd.DataFrame(
        {
            "tuple": range(90),
            "attribute": "age",
            "gap_SP": np.where(undefined, 0.5, gap),
            "gap_AE": np.where(undefined, 0.5, rng.normal(-gap, 0.1)),
            "gap_C": np.where(undefined, np.nan, rng.uniform(-1, 1, 90)),
        }
    )
    entry = fit(simulate_ratings(tuples, {"age": {"SP": 0.5, "AE": 0.5}}, kind="saff"))
    assert (entry["status"], entry["remedies"]) == ("ok", ["net"])
