"""What a researcher sees of a table before it has a schema."""

from typing import Any

import numpy as np
import pandas as pd

from cohorts.groups import MAX_GROUPS
from cohorts.hints import identifier_hint
from cohorts.progress import Progress, silent
from cohorts.reading import kind_of, stray_text
from cohorts.values import as_text, categorise

FIRST_ROWS = 8
_CELL_LENGTH = 60
_COUNTED_VALUES = 5_000


def preview(frame: pd.DataFrame, progress: Progress = silent) -> dict[str, Any]:
    """The first rows, and each column's kind, range, commonest values and hints, as JSON."""
    columns = []
    for done, name in enumerate(frame.columns):
        progress(done / frame.shape[1], "Describing the columns")
        columns.append(_describe(frame[name]))
    head = frame.head(FIRST_ROWS).itertuples(index=False)
    return {
        "rows": len(frame),
        "columns": columns,
        "head": [[as_text(cell)[:_CELL_LENGTH] for cell in row] for row in head],
    }


def _describe(column: pd.Series) -> dict[str, Any]:
    kind, counts = kind_of(column), column.value_counts()
    distinct, values = len(counts), []
    if kind == "category" or distinct <= MAX_GROUPS:
        common = counts[:_COUNTED_VALUES]
        codes, _, labels = categorise(common.index.to_series())
        rows = np.bincount(codes + 1, weights=common, minlength=len(labels) + 1)[1:]
        distinct -= len(common) - len(labels)
        commonest = np.argsort(-rows, kind="stable")[:MAX_GROUPS]
        values = [[labels[code], int(rows[code])] for code in commonest]
    spread = column.quantile([0, 0.5, 1]).tolist() if kind == "number" and distinct else None
    stray = stray_text(column)
    return {
        "name": column.name,
        "kind": kind,
        "empty": int(column.isna().sum()),
        "distinct": distinct,
        "values": values,
        "spread": spread,
        "identifier": identifier_hint(column),
        "stray": stray and f"It {stray}.",
    }
