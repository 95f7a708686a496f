"""The one reader of tables, for pages, the API and commands."""

from cohorts.reading.cells import apply_types, kind_of, stray_text, to_numbers
from cohorts.reading.columns import check_size, match_columns
from cohorts.reading.tables import open_table, read_table

__all__ = [
    "apply_types",
    "check_size",
    "kind_of",
    "match_columns",
    "open_table",
    "read_table",
    "stray_text",
    "to_numbers",
]
