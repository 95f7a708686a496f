"""Dates as numbers of days."""

import numpy as np
import pandas as pd

from cohorts.values import as_text

ISO = "ISO8601"
DAY_AND_MONTH_FORMATS = [
    date + time
    for date in (
        *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d"),
        *("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
    )
    for time in ("", " %H:%M", " %H:%M:%S")
]
LOOKS_LIKE_DATE = r"\s*\d{1,4}(?:[-/.]\d{1,2}[-/.]|[- ]?[A-Za-z]{3}[- ]?)\d{1,4}(?:[ T]|$)"
EPOCH = pd.Timestamp("1970-01-01", tz="UTC")


def date_formats(values: pd.Series) -> list[str]:
    """Every format under which all the values are dates; two when day and month could swap."""
    if values.dtype.kind == "M":
        return [ISO]
    first = values.dropna().head(1).map(as_text).astype(object)
    if values.dtype.kind != "O" or not first.size or not first.str.match(LOOKS_LIKE_DATE).all():
        return []
    distinct = pd.Series(values.dropna().unique())
    return [
        form
        for form in (ISO, *DAY_AND_MONTH_FORMATS)
        if not np.isnan(_parse(first, form)).any() and not np.isnan(_parse(distinct, form)).any()
    ]


def to_days(values: pd.Series, form: str) -> np.ndarray:
    """Days since 1970; NaN for what is neither in that format nor in ISO's."""
    days = _parse(values, form)
    unread = np.isnan(days)
    if form != ISO and unread.any():
        days[unread] = _parse(values[unread], ISO)
    return days


def day_text(days: float) -> str:
    return (EPOCH + pd.Timedelta(days=int(days))).date().isoformat()


def _parse(values: pd.Series, form: str) -> np.ndarray:
    texts = values if values.dtype.kind == "M" else values.astype("str").str.strip()
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return ((moments - EPOCH) / pd.Timedelta(days=1)).to_numpy(dtype=float, copy=True)
