"""The Tuples and Ratings formats: their columns, and what makes a table of either valid."""

from collections.abc import Sequence
from numbers import Real
from typing import NoReturn

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from cohorts.reading import match_columns
from cohorts.values import name_key, quoted

OVERALL = "overall"  # the attribute name that the overall question takes
GAP_COLUMNS = tuple(f"gap_{notion}" for notion in NOTIONS)
COVARIATE_COLUMNS = ("error_rate", "yes_share")
RATING_COLUMNS = ("participant", "tuple", "attribute", "rating")
TUPLE_COLUMNS = ("tuple", "attribute", "rows", *GAP_COLUMNS, *COVARIATE_COLUMNS)
SCALES = range(3, 12)


def check_scale(scale: int) -> None:
    if scale not in SCALES:
        raise InputError(f"The scale must have {SCALES[0]} to {SCALES[-1]} points, not {scale}.")


def check_ratings(
    frame: pd.DataFrame, *, scale: int = 7, source: str = "The ratings", with_gaps: bool = True
) -> pd.DataFrame:
    """Return the Ratings format's own columns, checked, under their standard names.

    Identifiers become categories of text, and the rest floats, with NaN for a blank. Without
    `with_gaps`, only the four columns that say who rated what are looked at.
    """
    check_scale(scale)
    checked = _standard_columns(frame, RATING_COLUMNS, source, with_gaps)
    rating = _numbers(checked["rating"], source)
    wrong = ~np.isnan(rating) & ((rating < 1) | (rating > scale) | (rating != np.round(rating)))
    if wrong.any():
        _refuse(
            checked["rating"],
            wrong,
            source,
            f"Ratings are whole numbers from 1 to {scale}: correct it, leave it blank, or state "
            "the scale that was used.",
        )
    if np.isnan(rating).all():
        raise InputError(f"{source}: the column 'rating' holds no ratings.")
    checked["rating"] = rating
    for name in ("participant", "tuple", "attribute"):
        checked[name] = identifiers(checked[name], ~np.isnan(rating), source)
    return pd.DataFrame(checked, copy=False)


def check_tuples(frame: pd.DataFrame, *, source: str = "The tuples") -> pd.DataFrame:
    """Return the columns of the Tuples format that describe gaps, as `check_ratings` does."""
    checked = _standard_columns(frame, ("tuple", "attribute"), source, with_gaps=True)
    for name in ("tuple", "attribute"):
        checked[name] = identifiers(checked[name], np.ones(len(frame), bool), source)
    return pd.DataFrame(checked, copy=False)


def _standard_columns(
    frame: pd.DataFrame, required: Sequence[str], source: str, with_gaps: bool
) -> dict:
    optional = GAP_COLUMNS + COVARIATE_COLUMNS if with_gaps else ()
    frame = match_columns(frame, required, source, optional).reset_index(drop=True)
    measures = [name for name in optional if name in frame]
    if with_gaps and len(set(measures) & set(GAP_COLUMNS)) < 2:
        raise InputError(
            f"{source}: weights need two or more gap columns, out of {', '.join(GAP_COLUMNS)}."
        )
    if frame.empty:
        raise InputError(f"{source}: there are no rows below the header.")
    columns: dict = {name: frame[name] for name in [*required, *measures]}
    for name in measures:
        values = _numbers(columns[name], source)
        lowest = -1 if name in GAP_COLUMNS else 0
        wrong = (values < lowest - 1e-6) | (values > 1 + 1e-6)
        if wrong.any():
            mend = f"It must lie between {lowest} and 1: write shares, not percentages."
            _refuse(columns[name], wrong, source, mend)
        columns[name] = values
    return columns


def _numbers(column: pd.Series, source: str) -> np.ndarray:
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    codes, labels = pd.factorize(column)
    text = pd.Series(labels.astype(str)).str.strip()
    values = pd.to_numeric(text, errors="coerce").to_numpy(float)
    blank = text.str.casefold().isin(["", "na", "n/a", "nan", "null", "none", "."]).to_numpy()
    wrong = np.append(np.isnan(values) & ~blank, False)[codes]
    if wrong.any():
        _refuse(column, wrong, source, "It must be a number, or blank.")
    return np.append(values, np.nan)[codes]


def identifiers(column: pd.Series, needed: np.ndarray, source: str) -> pd.Categorical:
    """Return names as categories of text, so that 7, 7.0 and " 7" agree. `needed` masks the rows
    that must have one."""
    codes, labels = pd.factorize(column)
    if labels.dtype.kind == "f" and (labels == np.round(labels)).all():
        labels = labels.astype("int64")  # a blank cell elsewhere made these floats
    text = labels.astype(str).str.strip()
    if column.name == "attribute":
        spelling = {name_key(name): name for name in sorted(text)} | {OVERALL: OVERALL}
        text = text.map(lambda name: spelling[name_key(name)])
    merged, names = pd.factorize(text.where(text != ""))
    codes = np.append(merged, -1)[codes]
    if (wrong := needed & (codes < 0)).any():
        row = int(wrong.argmax()) + 1
        raise InputError(f"{source}, row {row}: '{column.name}' is blank. Fill it in.")
    return pd.Categorical.from_codes(codes, names, validate=False)


def _refuse(column: pd.Series, wrong: np.ndarray, source: str, mend: str) -> NoReturn:
    row = int(wrong.argmax())
    value = column.iloc[row]
    shown = f"{value:g}" if isinstance(value, Real) else quoted([value])
    others = f" ({wrong.sum() - 1:,} more rows are wrong too)" if wrong.sum() > 1 else ""
    raise InputError(f"{source}, row {row + 1}: '{column.name}' is {shown}{others}. {mend}")
