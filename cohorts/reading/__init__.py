"""The one reader of tables, for pages, the API and commands."""

import pandas as pd

from cohorts.reading.columns import check_size, match_columns

__all__ = ["apply_types", "check_size", "match_columns", "read_table", "to_numbers"]


def read_table(file, *, name=None, types=None):
    return pd.read_csv(file, keep_default_na=False, na_values=[""])


def to_numbers(column):
    return pd.to_numeric(column)


def apply_types(frame, types, missing, source, spare):
    return frame


def kind_of(column):
    return "number" if column.dtype.kind in "iuf" else "category"
