import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohorts.errors import InputError
from preferences.estimation import SaffSettings, fit_weights
from preferences.estimation.saff import project_on_simplex, rating_probabilities, regret
from tests.preferences.estimation.studies import error, finite_differences, simulate


def fit(ratings, seed=0, **options):
    document = fit_weights(ratings, estimator="saff", saff=SaffSettings(**options), seed=seed)
    return document["attributes"]["age"]


@pytest.mark.parametrize("psi", [0.5, -0.5])
def test_the_rating_probabilities_match_the_worked_example(psi):
    expected = [0.0195, 0.0205, 0.0322, 0.0872, 0.2155, 0.3110, 0.3142]
    np.testing.assert_allclose(rating_probabilities(psi, 0.5, 10), expected, atol=5e-5)


@pytest.mark.parametrize("scale", [3, 7, 11])
def test_the_regret_is_the_mean_squared_distance_and_has_the_right_gradient(scale):
    rng = np.random.default_rng(scale)
    gaps, ratings = rng.uniform(-1, 1, (9, 6)), rng.integers(scale, size=(20, 9))
    one_hot = np.eye(scale)[ratings]
    point = np.concatenate([rng.dirichlet(np.ones(6)), np.log([0.3, 6])])

    def by_definition(at):
        chances = rating_probabilities(gaps @ at[:6], *np.exp(at[6:]), scale)
        return ((one_hot - chances) ** 2).sum(axis=2).mean()

    (value,), (gradient,) = regret(point[None], gaps, one_hot.sum(axis=0))
    assert value == pytest.approx(by_definition(point))
    np.testing.assert_allclose(gradient, finite_differences(by_definition, point), atol=1e-7)


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=6))
def test_the_projection_is_the_nearest_point_of_the_simplex(values):
    (nearest,) = project_on_simplex(np.array([values]))
    assert nearest.min() >= 0 and nearest.sum() == pytest.approx(1)
    assert ((np.eye(len(values)) - nearest) @ (values - nearest) <= 1e-9).all()


def test_it_recovers_the_weights_and_constants_of_its_own_raters():
    entry = fit(simulate(kind="saff", participants=400))

    model = entry["model"]
    assert entry["converged"] and error(entry) < 0.12
    assert (model["sigma"], model["temperature"]) == pytest.approx((0.25, 10), rel=0.3)
    assert (np.diff(model["regret_curve"]) <= 0).all()


def test_as_published_it_takes_twenty_steps_from_the_seeds_start():
    ratings = simulate(kind="saff")
    first, again, other = (
        fit(ratings, seed, sigma=0.3, temperature=8, as_published=True) for seed in (1, 1, 2)
    )
    assert first == again and first["weights"] != other["weights"]
    assert (first["model"]["sigma"], first["model"]["temperature"]) == (0.3, 8)
    assert len(first["model"]["regret_curve"]) == 21
    assert first["converged"] is False and "before it converged" in first["notes"][-1]


def test_it_gives_no_weights_without_a_signal():
    entry = fit(simulate(kind="ignore-gaps"))
    assert (entry["status"], entry["weights"]) == ("no-signal", None)


@pytest.mark.parametrize("options", [{"sigma": 0}, {"temperature": np.nan}, {"starts": 0}])
def test_impossible_settings_are_refused(options):
    with pytest.raises(InputError, match="SAFF"):
        SaffSettings(**options)
