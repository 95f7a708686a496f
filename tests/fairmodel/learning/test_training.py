import json
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from cohorts.audit import audit
from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from fairmodel.learning.card import model_card
from fairmodel.learning.plan import check_training
from fairmodel.learning.predictor import Predictor
from fairmodel.learning.presets import PRESETS
from fairmodel.learning.settings import TrainingSettings
from fairmodel.learning.training import conclude, train, train_networks
from tests.fairmodel.learning.tables import chosen_test, make_dataset, make_frame, make_weights

SOCIAL = TrainingSettings(method="social", epochs=4)


@pytest.fixture(scope="module")
def fresh():
    return make_dataset(make_frame(20_000, seed=1))


@pytest.fixture(scope="module")
def retrain(biased_cohort):
    networks = train_networks(
        biased_cohort, SOCIAL, check_training(biased_cohort, SOCIAL, make_weights())
    )

    def run(weights, **choices):
        settings = replace(SOCIAL, **choices)
        return conclude(*networks, settings, check_training(biased_cohort, settings, weights))

    return run


def audited(predictor, dataset, weights):
    return audit(
        dataset.y, predictor.predict(dataset.frame)["decision"], dataset.groupings, weights
    )


def test_social_training_is_fairer_on_new_rows_for_about_the_same_positives(social_run, fresh):
    before, after = (
        audited(p, fresh, make_weights()) for p in (social_run.baseline, social_run.predictor)
    )
    found = [
        (p.predict(fresh.frame)["decision"] & fresh.y).sum()
        for p in (social_run.baseline, social_run.predictor)
    ]
    assert social_run.report["outcome"] == "chosen"
    assert after.unfairness < 0.6 * before.unfairness
    assert after.yes_share == pytest.approx(fresh.y.mean(), rel=0.07)
    assert found[1] / found[0] > 0.95


def test_the_report_is_what_the_saved_predictors_do_on_the_held_out_rows(social_run, biased_cohort):
    test = biased_cohort.take(social_run.held_out)
    old = social_run.baseline.predict(test.frame)["decision"].to_numpy(bool)
    for point, predictor in zip(social_run.report["frontier"], social_run.frontier, strict=True):
        answers, shown = (
            Predictor.from_files(predictor.to_files()).predict(test.frame),
            point["test"],
        )
        new = answers["decision"].to_numpy(bool)
        truth = audit(test.y, new, test.groupings, make_weights())
        assert shown["unfairness"]["after"]["value"] == pytest.approx(truth.unfairness, abs=1e-6)
        assert shown["true_positives"]["change"]["value"] == test.y[new].sum() - test.y[old].sum()
        assert shown["found"]["value"] == pytest.approx(
            test.y[new].mean() / test.y[old].mean(), 1e-5
        )
        assert shown["ranking_after"]["auroc"] == pytest.approx(
            roc_auc_score(test.y, answers["score"])
        )
        for attribute in shown["attributes"]:
            gaps = [attribute["gaps"][code]["after"]["value"] for code in NOTIONS]
            assert gaps == pytest.approx(np.abs(truth.gaps[attribute["name"]]), abs=1e-6)
        women = (test.frame["sex"] == "F").to_numpy()
        young_women = shown["intersections"]["groups"][0]
        rows = women & (test.frame["age"] < 50).to_numpy()
        assert (young_women["name"], young_women["rows"]) == ("under 50, F", rows.sum())
        assert (young_women["gained"], young_women["lost"]) == (
            (new & ~old)[rows].sum(),
            (old & ~new)[rows].sum(),
        )
        assert young_women["gained_positives"] == test.y[rows & new & ~old].sum()
    assert json.loads(json.dumps(social_run.report, allow_nan=False)) == social_run.report


def test_paired_intervals_are_narrower_than_either_side(social_run):
    widths = {
        key: each["high"] - each["low"] for key, each in chosen_test(social_run)["accuracy"].items()
    }
    assert 0 < widths["change"] < min(widths["before"], widths["after"])


def test_every_point_says_yes_as_often_as_the_rows_it_saw(social_run, biased_cohort):
    seen = biased_cohort.take(~social_run.held_out)
    for predictor in [social_run.baseline, *social_run.frontier]:
        answers = predictor.predict(seen.frame)
        assert answers["decision"].sum() == pytest.approx(seen.y.sum(), abs=1)
        assert answers["score"].mean() == pytest.approx(seen.y.mean(), abs=1e-4)


def test_test_rows_touch_no_choice(social_run, biased_cohort):
    held_out, frame = social_run.held_out, biased_cohort.frame.copy()
    frame.loc[held_out, ["lab", "ward"]] = [40.0, "elsewhere"]
    plan = check_training(biased_cohort, SOCIAL, make_weights())
    altered = replace(
        biased_cohort, frame=frame, y=np.where(held_out, 1 - biased_cohort.y, biased_cohort.y)
    )
    again = conclude(*train_networks(altered, SOCIAL, plan), SOCIAL, plan)
    rows = make_frame(300, seed=5)
    pd.testing.assert_frame_equal(
        again.predictor.predict(rows), social_run.predictor.predict(rows), atol=1e-6
    )


@pytest.mark.parametrize("notion", ["SP", "EO", "PE"])
def test_weight_on_one_notion_halves_that_gap_and_holds_the_positives(retrain, fresh, notion):
    weights = make_weights(["age"], **{notion: 1})
    result = retrain(weights, budget=0)
    before, after = (audited(p, fresh, weights) for p in (result.baseline, result.predictor))
    assert after.unfairness < before.unfairness / 2
    assert after.yes_share == pytest.approx(before.yes_share, rel=0.1)
    assert abs(after.gaps["sex"][0]) > abs(before.gaps["sex"][0]) / 2
    assert result.report["left_out_attributes"] == {"sex": "it has no weights"}


def test_a_tighter_budget_takes_a_weaker_point(retrain):
    reports = [retrain(make_weights(), budget=budget).report for budget in (0.99, 0.9)]
    tight, loose = (report["frontier"][report["chosen"]] for report in reports)
    assert tight["found"] >= 0.99 > loose["found"] >= 0.9
    assert tight["unfairness"] > loose["unfairness"]


def test_a_stated_selection_rate_is_held(retrain, fresh):
    result = retrain(make_weights(), selection_rate=0.1)
    assert result.predictor.predict(fresh.frame)["decision"].mean() == pytest.approx(0.1, abs=0.015)


def test_with_nothing_to_gain_the_plain_model_is_kept_and_the_card_says_so():
    result = train(make_dataset(make_frame(1500, bias=0)), SOCIAL, make_weights())
    assert (result.report["outcome"], result.report["chosen"]) == ("no-gain", 0)
    assert result.predictor is result.frontier[0]
    assert "The weights changed nothing" in model_card(result.predictor, result.report)


def test_screening_keeps_hundreds_of_idle_columns_from_being_memorised(monkeypatch):
    idle = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 200))).add_prefix("idle")
    frame = make_frame(3000).join(idle)
    dataset, new = make_dataset(frame[:1500]), frame[1500:]

    def auroc():
        predictor = train(dataset, TrainingSettings(method="baseline")).predictor
        return roc_auc_score(new["outcome"], predictor.predict(new)["score"])

    screened = auroc()
    monkeypatch.setattr("fairmodel.learning.screening.LABELS_PER_INPUT", 0)
    assert screened > auroc() + 0.05


def test_a_blind_predictor_never_reads_the_groups_and_is_still_fairer(biased_cohort, fresh):
    weights = make_weights(["sex"], SP=1)
    result = train(biased_cohort, replace(SOCIAL, blind=True), weights)
    assert result.predictor.columns == ["job", "ward", "lab"]
    assert result.predictor.tensors["heads.bias"].shape == (1,)
    before, after = (audited(p, fresh, weights) for p in (result.baseline, result.predictor))
    assert after.unfairness < before.unfairness / 2


def test_a_seed_gives_the_same_files_on_any_number_of_threads(social_run, biased_cohort):
    threads = torch.get_num_threads()
    torch.set_num_threads(threads + 1)
    try:
        again = train(biased_cohort, SOCIAL, make_weights())
        assert torch.get_num_threads() == threads + 1
    finally:
        torch.set_num_threads(threads)
    assert again.predictor.to_files() == social_run.predictor.to_files()


def test_the_baseline_method_gives_a_social_runs_baseline_and_only_reports_with_weights(
    social_run, biased_cohort
):
    result = train(biased_cohort, replace(SOCIAL, method="baseline"), make_weights(EO=1))
    assert result.predictor.to_files() == social_run.baseline.to_files()
    assert result.report["outcome"] == "not-social"
    assert chosen_test(result)["unfairness"]["after"]["value"] > 0


def test_training_stops_early_and_reports_each_epoch_in_the_callers_thread():
    heard, fractions = [], []
    result = train(
        make_dataset(make_frame(600)),
        TrainingSettings(method="baseline"),
        progress=lambda fraction, message: fractions.append(fraction),
        on_epoch=lambda record: heard.append((threading.current_thread(), record)),
    )
    assert heard == [(threading.current_thread(), record) for record in result.report["losses"]]
    assert 1 < len(heard) < PRESETS["default"].epochs
    assert fractions == sorted(fractions)


def test_cancelling_stops_the_worker_threads(biased_cohort):
    def cancel(fraction, message):
        if "epoch" in message:
            raise KeyboardInterrupt

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        train(biased_cohort, TrainingSettings(preset="published", epochs=10_000), progress=cancel)
    assert threading.active_count() == threads


def test_scores_that_stop_being_numbers_fail_the_run(monkeypatch):
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], learning_rate=1e30))
    with pytest.raises(InputError, match="stopped being numbers"):
        train(make_dataset(make_frame(300)), TrainingSettings(method="baseline"))


def test_the_published_preset_learns_and_its_predictor_loads(small_published, fresh):
    settings = replace(SOCIAL, preset="published", epochs=25)
    result = train(make_dataset(make_frame(400)), settings, make_weights())
    scores = Predictor.from_files(result.predictor.to_files()).predict(fresh.frame[:2000])["score"]
    assert roc_auc_score(fresh.y[:2000], scores) > 0.6


AWKWARD_TABLES = {
    "no categorical column": lambda f: f.drop(columns=["job", "ward"]).assign(
        sex=1 * (f["sex"] == "M")
    ),
    "no numeric column": lambda f: f.assign(
        lab=f["lab"].round().astype(str) + "u", age=f["age"] // 50 * 50
    ),
    "a group with no positives": lambda f: f.assign(outcome=f["outcome"] * (f["sex"] == "M")),
    "identifiers, blanks and extremes": lambda f: f.assign(
        id=f.index.map("p{}".format),
        blank=np.nan,
        huge=np.resize([1e308, -1e308, np.inf, 0], len(f)),
    ),
    "a column that gives the label away": lambda f: f.assign(leak=f["outcome"]),
}


@pytest.mark.parametrize("name", AWKWARD_TABLES)
def test_awkward_tables_train(name):
    changes = {"ignore": ["age"]} if name == "no numeric column" else {}
    dataset = make_dataset(AWKWARD_TABLES[name](make_frame(700)), **changes)
    result = train(dataset, replace(SOCIAL, epochs=8), make_weights(SP=1, C=1, AE=1, EO=1, PE=1))
    answers = Predictor.from_files(result.predictor.to_files()).predict(dataset.frame)
    assert roc_auc_score(dataset.y, answers["score"]) > 0.75
    assert answers["decision"].mean() == pytest.approx(dataset.y.mean(), rel=0.15)
    assert json.dumps(result.report, allow_nan=False)


def test_a_table_with_nothing_to_learn_from_is_refused():
    dataset = make_dataset(make_frame(200)[["age", "sex", "outcome"]].assign(same=1))
    with pytest.raises(InputError, match="No column can be learned from"):
        train(dataset, TrainingSettings(blind=True))
