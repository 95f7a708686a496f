"""What is kept about a cohort beside its rows. It holds counts only, so it outlives a purge."""

from typing import Any

import numpy as np

from cohorts.dataset import Dataset
from cohorts.groups import Grouping
from cohorts.hints import column_hints
from cohorts.reading import kind_of


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Lists stand in for mappings, whose order a database may not keep."""
    features = set(dataset.feature_columns)
    return {
        "format": 1,
        "rows": len(dataset),
        "positives": int(dataset.y.sum()),
        "cases": None if dataset.cases is None else len(np.unique(dataset.cases)),
        "columns": [
            {
                "name": name,
                "kind": kind_of(column),
                "feature": name in features,
                "empty": int(column.isna().sum()),
            }
            for name, column in dataset.frame.items()
        ],
        "attributes": [_attribute(grouping, dataset.y) for grouping in dataset.groupings.values()],
        "notes": list(dataset.notes),
        "hints": column_hints(dataset),
    }


def _attribute(grouping: Grouping, y: np.ndarray) -> dict[str, Any]:
    positives = grouping.take(y == 1).sizes
    return {
        "name": grouping.name,
        "column": grouping.column,
        "groups": [
            {"name": name, "rows": int(rows), "positives": int(yes)}
            for name, rows, yes in zip(grouping.groups, grouping.sizes, positives, strict=True)
        ],
        "left_out": [{"name": name, "rows": rows} for name, rows in grouping.left_out.items()],
    }
