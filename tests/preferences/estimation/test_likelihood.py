import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.optimize import nnls
from scipy.special import expit
from scipy.stats import norm
from statsmodels.miscmodels.ordinal_model import OrderedModel

from preferences.estimation import likelihood as likelihood_module
from preferences.estimation.likelihood import OrdinalLikelihood
from preferences.estimation.newton import solve_bounded
from preferences.estimation.ordinal import fit_ordinal
from preferences.estimation.ratings import split_questions
from tests.preferences.estimation.studies import finite_differences, simulate


def question_and_design(scale=7, **settings):
    question = split_questions(simulate(scale=scale, **settings), scale)["age"]
    return question, np.abs(np.nan_to_num(question.gaps[:, :5]))


def somewhere(likelihood):
    start = likelihood.start(5)
    return start + np.random.default_rng(0).normal(0, 0.3, len(start))


@pytest.mark.parametrize("scale", [3, 7, 11])
@pytest.mark.parametrize("raters", ["some random", "none random", "fixed attention"])
def test_the_gradient_and_hessian_match_finite_differences(scale, raters):
    question, design = question_and_design(scale, participants=20)
    likelihood = OrdinalLikelihood(question, random_raters=raters == "some random")
    if raters == "fixed attention":
        likelihood = likelihood.with_attention(np.linspace(0.1, 1, 20))
    point = somewhere(likelihood)
    free = np.flatnonzero((np.arange(len(point)) != likelihood.cuts + 1) | likelihood.has_random)

    def objective(parameters):
        return likelihood.objective(parameters, design, 1, 1)

    _, gradient, curvature = objective(point)
    slopes = finite_differences(lambda at: objective(at)[0], point)
    hessian = finite_differences(lambda at: objective(at)[1], point)
    np.testing.assert_allclose(gradient[free], slopes[free], atol=1e-5)
    np.testing.assert_allclose(curvature[free][:, free], -hessian[free][:, free], atol=1e-5)


def test_each_persons_likelihood_and_score_match_plain_integration():
    question, design = question_and_design(participants=12)
    likelihood = OrdinalLikelihood(question)
    leniency = np.linspace(-7, 7, 561)

    def integrated(parameters):
        edges = np.concatenate([[-np.inf], likelihood.thresholds(parameters), [np.inf]])
        shift = design[question.shown] @ parameters[-5:]
        shift = shift - likelihood.leniency_sd(parameters) * leniency[:, None]
        chances = expit(edges[question.rating + 1] + shift) - expit(edges[question.rating] + shift)
        by_person = chances.reshape(len(leniency), 12, 10).prod(axis=2)
        attentive = simpson(by_person.T * norm.pdf(leniency), x=leniency)
        share = likelihood.random_share(parameters)
        return np.log(share / 7**10 + (1 - share) * attentive)

    fit = fit_ordinal(likelihood, design - design.mean(axis=0))
    design = fit.design

    assert fit.log_likelihood() == pytest.approx(integrated(fit.parameters).sum(), abs=0.01)
    expected = finite_differences(integrated, fit.parameters).T
    np.testing.assert_allclose(fit.residuals.scores, expected, atol=0.02)


def test_with_one_rating_from_each_person_it_is_statsmodels_ordered_logit():
    question, design = question_and_design(participants=600, per_participant=1)

    ours = fit_ordinal(OrdinalLikelihood(question), design)

    model = OrderedModel(question.rating, design[question.shown], distr="logit")
    theirs = model.fit(method="bfgs", disp=False)
    thresholds = model.transform_threshold_params(theirs.params)[1:-1]
    np.testing.assert_allclose(ours.slopes, -theirs.params[:5], atol=2e-3)
    np.testing.assert_allclose(ours.thresholds, thresholds, atol=2e-3)
    assert ours.log_likelihood() == pytest.approx(theirs.llf, abs=1e-3)


def test_a_study_fitted_in_blocks_from_a_sample_reaches_the_same_optimum(monkeypatch):
    question, design = question_and_design(participants=1200)
    whole = fit_ordinal(OrdinalLikelihood(question), design, nonnegative=5)
    monkeypatch.setattr(likelihood_module, "BLOCK", 800)

    parted = fit_ordinal(OrdinalLikelihood(question), design, nonnegative=5)

    assert parted.sample_blocks < len(parted.likelihood.blocks) and parted.optimum.converged
    np.testing.assert_allclose(parted.parameters, whole.parameters, atol=2e-3)


@given(st.integers(0, 10_000))
def test_the_bounded_solver_agrees_with_scipys(seed):
    rng = np.random.default_rng(seed)
    columns, response = rng.normal(size=(9, 6)) + rng.normal(size=(9, 1)), rng.normal(size=9)
    found = solve_bounded(columns.T @ columns, response @ columns, np.ones(6, bool))
    np.testing.assert_allclose(found, nnls(columns, response)[0], atol=1e-8)
