"""Which rows pass a filter."""

import datetime
import math

import numpy as np
import pandas as pd

from cohorts.dates import date_formats, to_days
from cohorts.errors import InputError
from cohorts.importing.plan import Filter
from cohorts.reading import kind_of, to_numbers
from cohorts.values import canonical, canonical_value, quoted


class RowFilter:
    """A filter applied to a column piece by piece. It remembers how the dates are written."""

    def __init__(self, rule: Filter, dates: str | None) -> None:
        self.rule, self.dates = rule, dates
        self.date_format: str | None = None
        values = f" {quoted(rule.values).replace(' and ', ' or ')}" if rule.values else ""
        self.title = f'Keep rows where "{rule.column.name}" {_wording(rule.test)}{values}'
        if rule.test != "is filled in" and not rule.values:
            raise InputError(f'The filter on "{rule.column.name}" needs a value.')

    def passes(self, column: pd.Series) -> np.ndarray:
        test = self.rule.test
        if test == "is filled in":
            return column.notna().to_numpy()
        if test in ("is", "is not"):
            listed = canonical(column).isin([canonical_value(v) for v in self.rule.values])
            return listed.to_numpy() == (test == "is")
        values, bound = self._comparable(column, self.rule.values[0].strip())
        return values >= bound if test == "at least" else values <= bound

    def _comparable(self, column: pd.Series, bound: str) -> tuple[np.ndarray, float]:
        try:
            if math.isfinite(number := float(bound)):
                return to_numbers(column).to_numpy(dtype=float), number
        except InputError as error:
            raise InputError(f"{error} To filter by date, write it like 2020-12-31.") from None
        except ValueError:
            pass
        try:
            day = datetime.date.fromisoformat(bound) - datetime.date(1970, 1, 1)
        except ValueError:
            raise InputError(
                f'The filter on "{column.name}" needs a number, or a date like 2020-12-31, not '
                f"{quoted([bound])}."
            ) from None
        return np.floor(self._days(column)), day.days

    def _days(self, column: pd.Series) -> np.ndarray:
        if column.isna().all():
            return np.full(len(column), np.nan)
        self.date_format = self.date_format or self._date_format(column)
        days = to_days(column, self.date_format)
        if len(unread := column[np.isnan(days)].dropna()):
            raise InputError(
                f'The column "{column.name}" holds dates, but row {unread.index[0] + 1} has '
                f"{quoted(unread[:1])}. Write it like the others, or leave it empty."
            )
        return days

    def _date_format(self, column: pd.Series) -> str:
        first = column.dropna()[:1]
        # If some value is no date, the first one's formats let `_days` name its row.
        formats = date_formats(column) or (date_formats(first)[:1] if len(column) > 1 else [])
        if kind_of(column) == "number" or not formats:
            raise InputError(
                f'The column "{column.name}" does not hold dates: it starts with {quoted(first)}.'
            )
        if len(formats) > 1 and self.dates:
            start = "%m" if self.dates == "month first" else "%d"
            formats = [form for form in formats if form.startswith(start)] or formats
        if len({tuple(to_days(column.dropna().drop_duplicates(), f)) for f in formats}) > 1:
            raise InputError(
                f'The dates in "{column.name}", such as {quoted(first)}, could have the day or '
                "the month first. Say which."
            )
        return formats[0]


def _wording(test: str) -> str:
    return test if test.startswith("is") else f"is {test}"
