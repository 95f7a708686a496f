"""Finding columns by name, and the limits on a table's size."""

from collections.abc import Iterable

import pandas as pd

from cohorts.errors import InputError
from cohorts.values import name_key, quoted, suggestion

MAX_FILE_BYTES = 10 * 10**9
MAX_COLUMNS = 1_000
MAX_ROWS = 5_000_000
MAX_CELLS = 10**9


def find_column(name: str, columns: Iterable[str], source: str = "table") -> str | None:
    """The column called `name`, exactly or else despite case, spaces and underscores."""
    columns = list(columns)
    if name in columns:
        return name
    key = name_key(name)
    matches = [column for column in columns if name_key(column) == key]
    if len(matches) > 1:
        raise InputError(f'{source}: "{name}" could be any of {quoted(matches)}. Spell it exactly.')
    return matches[0] if matches else None


def require_column(name: str, columns: Iterable[str], source: str = "table") -> str:
    """Like `find_column`, but a missing column is an error."""
    columns = list(columns)
    if (found := find_column(name, columns, source)) is None:
        names = [str(column) for column in columns]
        raise InputError(
            f'{source} has no column "{name}".{suggestion(name, names)} Its columns are '
            f"{quoted(names, 12)}. Add the column, or correct its name."
        )
    return found


def match_columns(
    frame: pd.DataFrame, wanted: Iterable[str], source: str = "table", optional: Iterable[str] = ()
) -> pd.DataFrame:
    """`frame`, all columns kept, with the `wanted` and `optional` ones renamed to that spelling."""
    columns = list(frame.columns)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f'{source} has two columns named "{repeated}". Rename one.')
    names = {found: name for name in optional if (found := find_column(name, columns, source))}
    required: dict[str, str] = {}
    for name in wanted:
        found = require_column(name, columns, source)
        if (other := required.setdefault(found, name)) != name:
            raise InputError(
                f'{source} has one column, "{found}", for both "{other}" and "{name}". Add the '
                "other column, or use one spelling."
            )
    return frame.rename(columns=names | required)


def check_size(rows: int, columns: int, source: str) -> None:
    """Refuse a table that is empty or past the limits."""
    check_width(columns, source)
    if rows > MAX_ROWS:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows, the limit. Filter or sample it.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} has over a billion cells, the limit. Keep fewer columns.")
    if not rows:
        raise InputError(f"{source} has no rows of data. It needs some under its column names.")


def check_width(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep fewer."
        )


def too_large(source: str) -> InputError:
    return InputError(f"{source} is over {MAX_FILE_BYTES // 10**9} GB, the limit. Split it.")
