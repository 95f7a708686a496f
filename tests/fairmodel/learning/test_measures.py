import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from cohorts import notions
from cohorts.audit import audit
from cohorts.groups import Grouping
from cohorts.weights import Weights
from fairmodel.learning.choice import share_found
from fairmodel.learning.penalty import SoftDecisions, SoftUnfairness
from fairmodel.learning.plan import SocialWeights
from fairmodel.learning.resampling import Resamples, estimate
from fairmodel.learning.scores import fit_calibrator, ranking, sigmoid, threshold_for


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=30))
def test_ranking_agrees_with_scikit_learn_under_ties(pairs):
    y, levels = np.array([(True, 3), (False, 2), *pairs]).T
    ours = ranking(y, levels / 6)
    assert ours["auroc"] == pytest.approx(roc_auc_score(y, levels))
    assert ours["auprc"] == pytest.approx(average_precision_score(y, levels))


def test_ranking_is_undefined_with_one_label():
    assert ranking(np.ones(3), np.full(3, 0.5)) == {"auroc": None, "auprc": None, "brier": 0.25}


@pytest.mark.parametrize(
    ("rate", "cut"), [(0.2, 0.7), (0.3, 0.7), (0.7, 0.3), (0.001, 0.7), (0.999, 0.3)]
)
def test_the_threshold_never_divides_equal_scores(rate, cut):
    assert threshold_for(np.array([0.1, 0.5, 0.5, 0.5, 0.9]), rate) == pytest.approx(cut)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    truth = rng.normal(-2, 1, 20_000)
    y, rows = (rng.random(20_000) < sigmoid(truth)).astype(int), np.arange(20_000)
    calibrate = fit_calibrator(3 * truth + 4, y, rows[:8000], rows)
    assert np.abs(calibrate(3 * truth + 4) - sigmoid(truth)).mean() < 0.008


def test_soft_unfairness_is_the_audits_on_many_rows_and_less_on_few():
    rng = np.random.default_rng(0)
    y, decisions, codes = (
        rng.integers(2, size=90),
        rng.integers(2, size=90),
        rng.integers(-1, 3, 90),
    )
    y[codes == 2] = 0  # so that one group's EO is undefined
    groupings = [
        Grouping("a", "a", ("x", "y", "z"), codes),
        Grouping("b", "b", ("u", "v"), codes % 2),
    ]
    vectors = {"a": rng.dirichlet(np.ones(6)), "b": rng.dirichlet(np.ones(6))}
    cells = np.vstack(
        [notions.confusion_cells(y, decisions, g.codes, len(g.groups)) for g in groupings]
    )
    soft = SoftUnfairness(groupings, SocialWeights(vectors))
    hard = audit(y, decisions, {g.name: g for g in groupings}, Weights(vectors)).unfairness
    assert soft(1e8 * torch.tensor(cells).float()).item() == pytest.approx(hard, abs=1e-6)
    assert 0 < soft(torch.tensor(cells).float()).item() < hard


def test_soft_decisions_hold_the_positives_and_their_gradient_knows_it():
    rng = np.random.default_rng(0)
    margins, worth = torch.tensor(rng.normal(0, 3, (1, 12))), torch.tensor(rng.normal(size=(1, 12)))
    decide = SoftDecisions(4.0, torch.zeros(1, 1))
    assert decide(margins, 20).sum().item() == pytest.approx(4)
    gradient = decide.backward(worth)[0]
    nudges = 1e-6 * torch.eye(12, dtype=torch.float64)
    rises = (decide(margins + nudges, 20) - decide(margins - nudges, 20)) @ worth[0] / 2e-6
    torch.testing.assert_close(gradient, rises, atol=1e-6, rtol=0)


@pytest.mark.parametrize(("copies", "expected"), [(1, 0.9), (5000, 0.5)])
def test_the_share_found_trusts_scores_on_few_labels_and_counts_on_many(copies, expected):
    y, chances = np.tile([1, 1, 0, 0], copies), np.tile([0.5, 0.5, 0.4, 0.1], copies)
    decisions = np.tile(np.array([[1, 1, 0, 0], [1, 0, 1, 0]], bool), copies)
    assert share_found(y, decisions, chances) == pytest.approx([1, expected], abs=0.03)


def test_the_share_found_believes_a_count_that_the_scores_cannot_explain():
    rows = np.arange(3000)
    y, chances = (rows < 1000) & (rows % 5 < 2), np.full(3000, 0.4)
    decisions = np.array([rows < 1000, (rows >= 200) & (rows < 1200)])
    assert share_found(y, decisions, chances) == pytest.approx([1, 0.8], abs=0.01)


def interval_width(y, decisions, units):
    cells = Resamples(y, decisions[None], {}, units, seed=0).cells(0)[:, 0]
    accuracy = estimate(notions.rates(cells)[:, notions.NOTIONS.index("AE")])
    return accuracy["high"] - accuracy["low"]


def test_intervals_have_the_binomial_width_and_copies_within_a_case_do_not_narrow_them():
    y, decisions = np.arange(400) % 2, np.ones(400, bool)
    binomial = 2 * 1.96 * 0.5 / 20
    assert interval_width(y, decisions, None) == pytest.approx(binomial, rel=0.15)
    copied = (y.repeat(9), decisions.repeat(9), np.arange(400).repeat(9))
    assert interval_width(*copied) == pytest.approx(binomial, rel=0.15)


def test_an_undefined_figure_is_none():
    assert estimate(np.full(5, np.nan)) == {"value": None, "low": None, "high": None}
