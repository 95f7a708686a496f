"""A paired bootstrap of confusion cells: every predictor is measured on the same resamples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohorts import notions
from cohorts.groups import Grouping
from cohorts.weights import social_unfairness
from fairmodel.learning.plan import SocialWeights
from fairmodel.learning.results import Estimate

DRAWS = 400


class Resamples:
    """Results have a leading axis of 1 + DRAWS, whose first entry is the rows as they are.

    `decisions` is (predictors, rows). Rows that share a `units` code are drawn together. Rows
    that agree in label, groups and every decision are one kind, and only kinds are counted.
    """

    def __init__(
        self,
        y: np.ndarray,
        decisions: np.ndarray,
        groupings: Mapping[str, Grouping],
        units: np.ndarray | None,
        seed: int,
    ) -> None:
        self.groupings = groupings
        kind_of_row = np.zeros(len(y), dtype=np.int64)
        for part in (
            y,
            *np.packbits(decisions, axis=0),
            *(g.codes + 1 for g in groupings.values()),
        ):
            kind_of_row = pd.factorize(kind_of_row * (int(part.max()) + 1) + part)[0]
        _, self.examples, counts = np.unique(kind_of_row, return_index=True, return_counts=True)
        self.cell_of_kind = 2 * y[self.examples].astype(int) + decisions[:, self.examples]
        rng = np.random.default_rng(seed)
        if units is None:
            draws = list(rng.multinomial(len(y), counts / len(y), size=DRAWS))
        else:
            unit_of_row, distinct = pd.factorize(units)
            size = len(distinct)
            times = (
                np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(DRAWS)
            )
            draws = [np.bincount(kind_of_row, drawn[unit_of_row]) for drawn in times]
        self.counts = np.array([counts, *draws], dtype=float)

    def cells(self, predictor: int, grouping: Grouping | None = None) -> np.ndarray:
        """(1 + DRAWS, groups, 4); without a grouping, all rows are one group."""
        groups = len(grouping.groups) if grouping else 1
        codes = grouping.codes[self.examples] if grouping else 0
        slots = 4 * (codes + 1) + self.cell_of_kind[predictor]
        totals = self.counts @ (slots[:, None] == np.arange(4, 4 * (groups + 1)))
        return totals.reshape(-1, groups, 4)

    def unfairness(self, predictor: int, weights: SocialWeights) -> np.ndarray:
        return _weigh(self._rates(predictor, weights), weights)

    def chance_unfairness(self, predictor: int, weights: SocialWeights) -> np.ndarray:
        """(DRAWS,): the U that sampling alone would show, were every group's true rates equal."""
        rates = self._rates(predictor, weights)
        return _weigh({name: each[1:] - each[0] for name, each in rates.items()}, weights)

    def _rates(self, predictor: int, weights: SocialWeights) -> dict[str, np.ndarray]:
        groupings = (self.groupings[name] for name in weights.vectors)
        return {each.name: notions.rates(self.cells(predictor, each)) for each in groupings}


def _weigh(rates: Mapping[str, np.ndarray], weights: SocialWeights) -> np.ndarray:
    gaps = {name: notions.gaps(each) for name, each in rates.items()}
    return social_unfairness(gaps, weights.vectors, weights.importance)


def estimates(draws: np.ndarray) -> list[Estimate]:
    """Value and 95% percentile interval of each column of (1 + DRAWS, quantities).

    An interval always holds its value: resampling only ever widens a gap that is near zero.
    """
    values, ordered = draws[0], np.sort(draws[1:], axis=0)  # undefined draws sort last
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    low, high = np.take_along_axis(ordered, np.rint([0.025 * last, 0.975 * last]).astype(int), 0)
    table = np.array([values, np.minimum(low, values), np.maximum(high, values)]).round(6)
    rows = np.where(np.isnan(table), None, table).T.tolist()  # type: ignore[call-overload]
    return [{"value": value, "low": low, "high": high} for value, low, high in rows]


def estimate(draws: np.ndarray) -> Estimate:
    return estimates(draws[:, None])[0]
