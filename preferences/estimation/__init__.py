"""Learning social fairness weights from ratings, with no Django.

Names load on first use: pages import the result types from here, and must not wait for scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from preferences.estimation.analysis import analyse
    from preferences.estimation.estimators import MixedLogit, Saff
    from preferences.estimation.planning import describe_pool, plan_study, width_so_far
    from preferences.estimation.ratings import read_ratings
    from preferences.estimation.saff import SaffSettings
    from preferences.estimation.simulation import PUBLISHED_WEIGHTS, Raters, simulate_ratings
    from preferences.estimation.weights import fit_weights

__all__ = [
    "PUBLISHED_WEIGHTS",
    "MixedLogit",
    "Raters",
    "Saff",
    "SaffSettings",
    "analyse",
    "describe_pool",
    "fit_weights",
    "plan_study",
    "read_ratings",
    "simulate_ratings",
    "width_so_far",
]
_MODULES = ("simulation", "ratings", "saff", "weights", "analysis", "planning", "estimators")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:  # the quickest to load first
            if name in vars(loaded := import_module(f"{__name__}.{module}")):
                return getattr(loaded, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
