import pytest

from fairmodel.learning.folds import evaluate_fold
from fairmodel.learning.settings import TrainingSettings
from fairmodel.learning.summary import disparity_table, summarise_folds
from tests.fairmodel.learning.tables import chosen_test, make_dataset, make_frame, make_weights


def test_the_last_fold_is_the_run_that_train_makes(biased_cohort, social_run):
    fold = evaluate_fold(
        biased_cohort, TrainingSettings(epochs=4), make_weights(), fold=4, per_attribute=False
    )
    results = {(each["attribute"], each["method"]): each for each in fold["results"]}
    gaps = chosen_test(social_run)["attributes"][1]["gaps"]
    for method, moment in (("baseline", "before"), ("social", "after")):
        value = {code: gap[moment]["value"] for code, gap in gaps.items()}
        assert results["sex", method]["demographic_parity"] == pytest.approx(value["SP"], abs=1e-5)
        assert results["sex", method]["equalized_odds"] == pytest.approx(
            value["EO"] + value["PE"], abs=1e-5
        )
    curve = [
        each["train_loss"][3] for each in social_run.report["losses"] if each["model"] == "feri"
    ]
    assert results["sex", "feri"]["losses"][1] == curve


def test_an_attribute_without_weights_gets_no_social_model():
    dataset = make_dataset(make_frame(300))
    fold = evaluate_fold(dataset, TrainingSettings(epochs=1), make_weights(["sex"]), fold=0)
    assert [(each["attribute"], each["method"]) for each in fold["results"]] == [
        ("age", "baseline"),
        ("age", "feri"),
        ("sex", "baseline"),
        ("sex", "feri"),
        ("sex", "social"),
    ]
    assert '"age" is left out' in fold["notes"][0]


def test_the_search_keeps_the_least_validation_disparity():
    settings = TrainingSettings(epochs=2, attributes=("age",))
    trials = evaluate_fold(make_dataset(make_frame(400)), settings, fold=1, search=True)["search"]
    assert len({(trial["rate"], trial["gamma"]) for trial in trials}) == 9
    assert [t["disparity"] for t in trials if t["chosen"]] == [min(t["disparity"] for t in trials)]


def test_the_summary_gives_the_papers_means_and_says_where_nothing_was_gained():
    # Table 2 of Li et al.: demographic parity by gender, and equalized odds by age group.
    parity = {
        "baseline": [0.0062, 0.0084, 0.0070, 0.0012, 0.0001],
        "feri": [0.0013, 0.0002, 0.0042, 0.0005, 0.0005],
    }
    odds = {
        "baseline": [0.0699, 0.0830, 0.0972, 0.0951, 0.0714],
        "feri": [0.0633, 0.0158, 0.0704, 0.0460, 0.0524],
    }

    def result(method, fold):
        return {
            "attribute": "a",
            "method": method,
            "demographic_parity": parity[method][fold],
            "equalized_odds": odds[method][fold],
            "accuracy": 0.7,
            "groups": [{"name": "g", "auroc": fold / 10 or None, "auprc": 0.5}],
            "losses": [[fold + 1.0] * (fold + 2)],
        }

    folds = [
        {
            "fold": fold,
            "results": [result(method, fold) for method in parity],
            "search": [],
            "notes": [],
        }
        for fold in (3, 0, 4, 1, 2)
    ]
    summary = summarise_folds(folds)
    table, group = disparity_table(summary), summary["attributes"][0]["methods"][0]["groups"][0]
    assert table["mean"][:4].round(4).tolist() == [0.0046, 0.0013, 0.0833, 0.0496]
    assert table["sd"][:4].round(4).tolist() == [0.0037, 0.0017, 0.0128, 0.0211]
    assert table["fold_1"][0] == 0.0062
    assert (group["auroc"]["mean"], group["losses"]) == (0.25, [3.0, 3.0])
    assert summary["notes"] == [
        'By "a", with FERI alone: demographic parity gains nothing beyond the folds\' noise; '
        "equalized odds gap falls by 40%."
    ]
