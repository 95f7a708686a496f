import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score

from preferences.estimation import MixedLogit, Saff, fit_weights
from tests.manual import code_blocks
from tests.preferences.estimation.studies import pool, simulate

both = pytest.mark.parametrize("estimator", [MixedLogit(), Saff(starts=3)], ids=["mixed", "saff"])


@both
def test_fitting_returns_the_estimator_starts_afresh_and_keeps_its_settings(estimator):
    ratings, model = simulate(), clone(estimator)
    with pytest.raises(NotFittedError):
        model.predict(ratings)

    assert model.fit(simulate("gender")).fit(ratings) is model

    assert model.get_params() == estimator.get_params()
    assert model.status_ == {"age": "ok"}
    assert model.weights_.loc["age"].sum() == pytest.approx(1)
    separately = clone(estimator).fit(ratings.drop(columns="rating"), ratings["rating"])
    assert separately.estimates_.equals(model.estimates_)


@both
def test_predictions_follow_the_lines_and_are_blank_without_weights(estimator):
    model, tuples = clone(estimator).fit(simulate()), pool(12).sample(frac=1, random_state=0)
    chances, of_age = model.predict_proba(tuples), tuples["attribute"] == "age"
    assert np.isnan(chances[~of_age]).all()
    np.testing.assert_allclose(chances[of_age].sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba(tuples[of_age][:3]), chances[of_age][:3], 1e-3)


@both
@pytest.mark.parametrize("kind", ["saff", "one-sided"])
def test_it_works_in_scikit_learns_cross_validation(estimator, kind):
    ratings = simulate(kind=kind)
    scores = cross_val_score(estimator, ratings, groups=ratings["participant"], cv=GroupKFold(2))
    assert (scores > np.log(1 / 7)).all()


def test_the_class_and_the_function_give_one_document():
    ratings = simulate(scale=5)
    assert MixedLogit(scale=5).fit(ratings).document_ == fit_weights(ratings, scale=5)


def test_the_manuals_example_runs():
    names = {}
    for _, code in code_blocks("docs/methods-weights.md", "python"):
        exec(code, names)
    assert names["model"].weights_.loc["age"].idxmax() == "AE"
