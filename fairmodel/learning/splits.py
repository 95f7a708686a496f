"""Dividing a cohort 60/20/20 into training, validation and test rows."""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cohorts.dataset import Dataset
from cohorts.dates import date_formats, to_days
from cohorts.errors import InputError
from cohorts.reading.columns import require_column
from cohorts.values import categorise
from fairmodel.learning.results import SplitSummary
from fairmodel.learning.settings import FOLDS, TrainingSettings

TRAIN, VALIDATION, TEST = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions. `units` numbers the sets of rows that stay together, if there are any."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    units: np.ndarray | None
    description: str

    @cached_property
    def seen(self) -> np.ndarray:
        """The rows that any choice may depend on."""
        return np.concatenate([self.train, self.validation])

    def summary(self) -> SplitSummary:
        return {
            "description": self.description,
            "train": len(self.train),
            "validation": len(self.validation),
            "test": len(self.test),
        }


def split_rows(dataset: Dataset, settings: TrainingSettings, fold: int = FOLDS - 1) -> Split:
    """One of five splits. Their test rows do not overlap, except by date, where fold k splits
    the earliest 60 + 10k percent of the rows so that no fold trains on its own future."""
    units, case = dataset.cases, dataset.schema.case
    together = f' Rows of one "{case}" stay together.' if case else ""
    column = settings.split_column and require_column(settings.split_column, dataset.frame.columns)
    if column and settings.split == "date":
        parts = _by_date(dataset, column, share=1 - (FOLDS - 1 - fold) / 10)
        description = f'The latest rows by "{column}" are held out.{together}'
    else:
        description = f"Rows are held out at random.{together}"
        if column:
            units, cases_whole = _column_units(dataset, column)
            if not cases_whole:
                together = f' Rows of one "{case}" span its values, so they can be divided.'
            description = f'Whole values of "{column}" are held out.{together}'
        folds = _deal(dataset, units, settings.seed)
        parts = np.select([folds == fold, folds == (fold + 1) % FOLDS], [TEST, VALIDATION], TRAIN)
    train, validation, test = (np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST))
    for name, rows in (("training", train), ("validation", validation), ("test", test)):
        positives = int(dataset.y[rows].sum())
        if not 0 < positives < len(rows):
            raise InputError(
                f"There is too little to train on: the {name} rows would have {positives:,} with "
                f'"{dataset.schema.positive}" in "{dataset.schema.label}" and '
                f"{len(rows) - positives:,} without, and they need both. "
                f"{description} Add rows, or hold them out in another way."
            )
    return Split(train, validation, test, units, description)


def _deal(dataset: Dataset, units: np.ndarray | None, seed: int) -> np.ndarray:
    """Each row's fold, with the labels and the groups spread evenly over the folds."""
    rng = np.random.default_rng(seed)
    unit_of_row = np.arange(len(dataset)) if units is None else units
    _, first_rows, unit_of_row, sizes = np.unique(
        unit_of_row, return_index=True, return_inverse=True, return_counts=True
    )
    groups = [grouping.codes[first_rows] * (sizes == 1) for grouping in dataset.groupings.values()]
    has_positive = np.bincount(unit_of_row, dataset.y) > 0
    order = np.lexsort([rng.random(len(sizes)), *groups, -sizes, ~has_positive])
    names = rng.permutation(FOLDS)
    loads = [(0, fold) for fold in range(FOLDS)]
    dealt = []
    for size in sizes[order].tolist():
        load, fold = loads[0]
        heapq.heapreplace(loads, (load + size, fold))
        dealt.append(fold)
    fold_of_unit = np.empty(len(sizes), dtype=int)
    fold_of_unit[order] = names[dealt]
    return fold_of_unit[unit_of_row]


def _column_units(dataset: Dataset, column: str) -> tuple[np.ndarray, bool]:
    """Rows that share a value, merged further to keep cases whole where that leaves a split."""
    codes, keys, _ = categorise(dataset.frame[column])
    _refuse_empty(dataset, column, codes < 0)
    if len(keys) < FOLDS:
        raise InputError(
            f'Holding rows out by "{column}" needs at least {FOLDS} different values, and it has '
            f"{len(keys)}. Choose another column."
        )
    if dataset.cases is None:
        return codes, True
    # Deferred: scipy's graphs take a third of a second to import, and few runs need them.
    from scipy.sparse import coo_array, csgraph

    nodes = len(keys) + int(dataset.cases.max()) + 1
    links = coo_array((np.ones(len(codes)), (codes, len(keys) + dataset.cases)), (nodes, nodes))
    merged = csgraph.connected_components(links, directed=False)[1][codes]
    largest_allowed = max(len(codes) / FOLDS, np.bincount(codes).max())
    return (merged, True) if np.bincount(merged).max() <= largest_allowed else (codes, False)


def _by_date(dataset: Dataset, column: str, share: float) -> np.ndarray:
    values = dataset.frame[column]
    formats = date_formats(values)
    if values.dtype.kind in "iuf":  # a year, or a day's number
        days = values.to_numpy(dtype=float, na_value=np.nan)
    elif len(formats) == 1:
        days = to_days(values, formats[0])
    else:
        fault = "could be day first or month first" if formats else "are not all dates or numbers"
        raise InputError(f'The values of "{column}" {fault}. Write them like 2024-12-31.')
    _refuse_empty(dataset, column, np.isnan(days))
    if dataset.cases is not None:
        latest = np.full(dataset.cases.max() + 1, -np.inf)
        np.maximum.at(latest, dataset.cases, days)
        days = latest[dataset.cases]
    # Rows of one date stay together, in the part where the middle one of them falls.
    _, day_of_row, counts = np.unique(days, return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(days)
    return np.searchsorted(share * np.array([0.6, 0.8, 1.0]), middles)[day_of_row]


def _refuse_empty(dataset: Dataset, column: str, empty: np.ndarray) -> None:
    if empty.any():
        raise InputError(
            f'Rows are held out by "{column}", which is empty in row '
            f"{dataset.row_numbers[empty][0]}. Fill it in, or choose another column."
        )
