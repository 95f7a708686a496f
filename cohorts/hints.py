"""Columns that deserve a question before training: identifiers, and those that leak the label."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cohorts.dataset import Dataset
from cohorts.reading import kind_of
from cohorts.values import quoted

SAMPLE_ROWS = 20_000
MIN_ROWS = 50
LEAK_AUROC = 0.9
STRONG_AUROC = 0.7
MOST_STRONG = 12
_NUMBER_BINS = 32
_IDENTIFIER_NAME = re.compile(
    r"(^|_)(id|uuid|mrn|ssn|nhs|nbr|e_?mail|phone|address|surname|dob|zip|zip_?code|post_?code)$"
    r"|^(first_?|last_?|full_?|patient_?)?name$|birth_?date|date_of_birth|^(pt|wl_id|trr_id)_code$"
)
# In OPTN's files these are filled in only once a transplant has happened.
_AFTER_TRANSPLANT = {"prev_tx", "diag_ki", "tx_date", "don_ty"}


def identifier_hint(column: pd.Series) -> str | None:
    """Why a column looks like it identifies a person or a record, if it does."""
    values = column.dropna().iloc[:SAMPLE_ROWS]
    distinct = values.nunique()
    all_differ = len(values) >= MIN_ROWS and distinct >= 0.98 * len(values)
    if all_differ and (kind_of(column) == "category" or _is_serial(values.to_numpy(dtype=float))):
        return "Nearly every row has its own value, as an identifier does."
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", str(column.name)).lower()
    if _IDENTIFIER_NAME.search(words) and distinct > min(30, len(values) / 2):
        return "Its name suggests that it identifies a person or a record."
    return None


def leak_hint(column: pd.Series, y: np.ndarray) -> str | None:
    """Why a column seems to give the label away, if it does."""
    if min(y.sum(), len(y) - y.sum()) < 10 or len(y) < MIN_ROWS:
        return None
    empty = column.isna().to_numpy()
    if abs(empty[y == 1].mean() - empty[y == 0].mean()) >= LEAK_AUROC:
        return "Whether it is filled in gives the label away."
    if (auroc := _auroc_alone(column, y)) >= LEAK_AUROC:
        return f"It predicts the label almost alone (AUROC {auroc:.2f})."
    if settled := _settles_label(column, y):
        return settled
    if str(column.name).lower() in _AFTER_TRANSPLANT and empty.any():
        return "OPTN fills it in only after a transplant."
    return None


def column_hints(dataset: Dataset) -> list[dict[str, str]]:
    """A hint for each feature that looks like an identifier or a leak."""
    rows = _balanced_sample(dataset.y)
    sample, y = dataset.frame.iloc[rows], dataset.y[rows]
    hints = []
    for name in dataset.feature_columns:
        if text := leak_hint(sample[name], y):
            hints.append({"column": name, "kind": "leak", "text": text})
        elif text := identifier_hint(dataset.frame[name]):
            hints.append({"column": name, "kind": "identifier", "text": text})
    return hints


def strongest_inputs(dataset: Dataset, spare: Iterable[str]) -> list[dict[str, str]]:
    """The features that predict most alone. Only someone who knows the table can tell whether
    they are fair to use, or are later events and other models' outputs."""
    rows = _balanced_sample(dataset.y)
    sample, y = dataset.frame.iloc[rows], dataset.y[rows]
    if len(y) < MIN_ROWS:
        return []
    spared = {*spare, *(grouping.column for grouping in dataset.groupings.values())}
    aurocs = {n: _auroc_alone(sample[n], y) for n in dataset.feature_columns if n not in spared}
    strongest = []
    for name in sorted(aurocs, key=lambda name: -aurocs[name])[:MOST_STRONG]:
        if aurocs[name] >= STRONG_AUROC:
            text = f"AUROC {aurocs[name]:.2f} alone."
            if _is_probability(sample[name]):
                text += " It runs from 0 to 1, as another model's output would."
            strongest.append({"column": name, "text": text})
    return strongest


def _is_probability(column: pd.Series) -> bool:
    many_numbers = kind_of(column) == "number" and column.nunique() > _NUMBER_BINS
    return many_numbers and 0 <= column.min() <= column.max() <= 1


def _is_serial(numbers: np.ndarray) -> bool:
    """Amounts differ in every row too, but serial numbers rise, or fill their range or a width."""
    low, high = numbers.min(), numbers.max()
    packed = high - low < 2 * len(numbers) or (low >= 1e5 and high < 10 * low)
    return bool((numbers % 1 == 0).all() and (packed or (np.diff(numbers) > 0).all()))


def _balanced_sample(y: np.ndarray) -> np.ndarray:
    """Evenly spaced rows of each label, so that a rare label keeps its rows."""
    by_label = (np.flatnonzero(y == label) for label in (0, 1))
    return np.concatenate([rows[:: 2 * len(rows) // SAMPLE_ROWS + 1] for rows in by_label])


def _settles_label(column: pd.Series, y: np.ndarray) -> str | None:
    """Name a common value that has only one label, where chance would give it 30 of the other."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    rows, yes = np.bincount(codes), np.bincount(codes, weights=y)
    missed = np.where(yes == 0, y.mean(), np.where(yes == rows, 1 - y.mean(), 0)) * rows
    for code in np.flatnonzero((missed >= 30) & (rows >= len(y) / 10)):
        value = "empty" if pd.isna(values[code]) else quoted([values[code]])
        return f"Whenever it is {value}, the label is {'yes' if yes[code] else 'no'}."
    return None


def _auroc_alone(column: pd.Series, y: np.ndarray) -> float:
    """Rank alternate rows by their value's positive share among the others.

    Judging on other rows keeps a column of distinct values from looking like a leak.
    """
    if kind_of(column) == "number" and column.nunique() > _NUMBER_BINS:
        column = np.floor(column.rank(pct=True) * _NUMBER_BINS)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    seen = np.bincount(codes[::2], minlength=len(values))
    positives = np.bincount(codes[::2], weights=y[::2], minlength=len(values))
    shares = (positives + y.mean()) / (seen + 1)
    ranks, truth = pd.Series(shares[codes[1::2]]).rank().to_numpy(), y[1::2] == 1
    yes, no = int(truth.sum()), int((~truth).sum())
    return float((ranks[truth].sum() - yes * (yes + 1) / 2) / max(yes * no, 1))
