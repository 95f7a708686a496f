"""Learning social fairness weights from ratings, with no Django."""

from preferences.estimation.simulation import PUBLISHED_WEIGHTS, Raters, simulate_ratings

__all__ = ["PUBLISHED_WEIGHTS", "Raters", "simulate_ratings"]
