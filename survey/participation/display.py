"""What a tuple's page shows, made once so that participants' pages never open the cohort.

    {"format": 1, "threshold": 0.5, "categories": ["race"], "case": {"kdpi": "35"},
     "people": [{"values": {"age": "63", "race": "Black"}, "groups": {"age": "50 and over"},
                 "chance": 0.59, "predicted": true, "actual": false}]}

A value or group that is not recorded is null. People come highest chance first.
"""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from survey.models import Study
from survey.participation.columns import identifying

Rows = NDArray[np.intp]
# With fewer similar rows than this, a stand-in could be traced to them: draw more widely.
FEWEST_SIMILAR_ROWS = 10


def build_displays(
    *,
    study: Study,
    dataset: Dataset,
    scores: NDArray[np.floating],
    threshold: float,
    rows: Sequence[Sequence[int] | Rows],
) -> list[dict[str, Any]]:
    """One display for each tuple of Dataset positions in `rows`.

    Unless the study may show real values, each person is a stand-in: groups, label and prediction
    are the row's own, and every shown value comes from another row, drawn afresh for each column.
    A row's stand-in depends only on the study's seed, so it is the same under any predictor.
    """
    for name in (*study.case_columns, *study.person_columns):
        if name not in dataset.feature_columns or identifying(dataset, name):
            raise InputError(
                f"The column {name!r} cannot be shown to participants: it may identify someone, "
                "or is not one of the predictor's inputs."
            )
    tuples = [np.asarray(members, dtype=np.intp) for members in rows]
    if not tuples:
        return []
    shown = np.unique(np.concatenate(tuples))
    values = _shown_values(study, dataset, shown)
    categories = [name for name in values if not pd.api.types.is_numeric_dtype(dataset.frame[name])]
    categories += [name for name in values if name not in categories and _coded(dataset, name)]
    groupings = [dataset.groupings[attribute["name"]] for attribute in study.attributes]

    def person(row: int) -> dict[str, Any]:
        return {
            "values": {name: values[name][row] for name in study.person_columns},
            "groups": {
                grouping.name: grouping.groups[code] if (code := grouping.codes[row]) >= 0 else None
                for grouping in groupings
            },
            "chance": round(float(scores[row]), 3),
            "predicted": bool(scores[row] >= threshold),
            "actual": bool(dataset.y[row]),
        }

    def case(members: Rows) -> dict[str, str | None]:
        if dataset.cases is None or len(set(dataset.cases[members])) > 1:
            return {}
        return {name: values[name][members[0]] for name in study.case_columns}

    return [
        {
            "format": 1,
            "threshold": round(float(threshold), 3),
            "categories": categories,
            "case": case(members),
            "people": [person(row) for row in members[np.argsort(-scores[members], kind="stable")]],
        }
        for members in tuples
    ]


def _shown_values(study: Study, dataset: Dataset, shown: Rows) -> dict[str, dict[int, str | None]]:
    """For each ticked column, the text shown for each of the rows."""
    stand_ins = _StandIns(dataset, study.seed) if study.shows_stand_ins else None
    values = {}
    for name in (*study.case_columns, *study.person_columns):
        sources = shown
        if stand_ins:
            sources = stand_ins.sources(name, shown, whole_case=name in study.case_columns)
        values[name] = dict(zip(shown.tolist(), _texts(dataset, name, sources), strict=True))
    return values


class _StandIns:
    """Chooses, for a row and a column, the other row whose value is shown."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.dataset = dataset
        self.seed = seed
        self.likeness = self._kinds(list(dataset.groupings)) * 2 + dataset.y

    def sources(self, column: str, rows: Rows, *, whole_case: bool) -> Rows:
        """-1 where no other row can lend a value."""
        dataset = self.dataset
        own = [name for name, grouping in dataset.groupings.items() if grouping.column == column]
        # However widely we draw, an attribute's own column must stay within the row's group.
        groups = self._kinds(own)
        lenders = np.arange(len(groups))
        if whole_case and dataset.cases is not None:
            _, lenders, case_of_row = np.unique(
                dataset.cases, return_index=True, return_inverse=True
            )
            rows = lenders[case_of_row[rows]]
        luck = self._luck(column, rows)
        sources = _draw_other(groups, lenders, rows, luck, fewest=1)
        if not whole_case:
            similar = _draw_other(self.likeness, lenders, rows, luck, fewest=FEWEST_SIMILAR_ROWS)
            sources = np.where(similar >= 0, similar, sources)
        # A value that is in no measurable group is a rare one, and rare values identify.
        for name in own:
            sources[dataset.groupings[name].codes[rows] < 0] = -1
        return sources

    def _kinds(self, attributes: list[str]) -> Rows:
        """One number per row, equal for rows that share their group in all these attributes."""
        kinds = np.zeros(len(self.dataset.y), dtype=np.intp)
        for name in attributes:
            grouping = self.dataset.groupings[name]
            kinds = pd.factorize(kinds * (len(grouping.groups) + 1) + grouping.codes + 1)[0]
        return kinds

    def _luck(self, column: str, rows: Rows) -> NDArray[np.float64]:
        """A number in [0, 1) for each row, whichever other rows are shown."""
        generator = np.random.default_rng([self.seed, *column.encode()])
        return generator.random(len(self.dataset.y))[rows]


def _draw_other(
    kinds: Rows, lenders: Rows, rows: Rows, luck: NDArray[np.float64], *, fewest: int
) -> Rows:
    """For each row, another lender of its kind; -1 where there are fewer than `fewest`."""
    # Sorting (kind, row) as one number puts each kind in a run, and finds a row within its run.
    size = len(kinds)
    ordered = np.sort(kinds[lenders] * size + lenders)
    start, own, end = (
        np.searchsorted(ordered, kinds[rows] * size + offset) for offset in (0, rows, size)
    )
    others = end - start - 1
    drawn = start + (luck * others).astype(np.intp)
    drawn += drawn >= own
    return np.where(others >= fewest, ordered[np.minimum(drawn, len(ordered) - 1)] % size, -1)


def _texts(dataset: Dataset, column: str, sources: Rows) -> list[str | None]:
    texts = [_text(value) for value in dataset.frame[column].iloc[sources]]
    if name := _coded(dataset, column):
        grouping = dataset.groupings[name]
        codes = grouping.codes[sources]
        texts = [grouping.groups[code] if code >= 0 else None for code in codes]
    return [text if row >= 0 else None for text, row in zip(texts, sources, strict=True)]


def _text(value: Any) -> str | None:
    if pd.isna(value):
        return None
    if isinstance(value, float | np.floating):
        # Rounded down, or someone of 49.96 would show as 50 in the group under 50.
        digits = Context(prec=max(3, len(f"{abs(value):.0f}")), rounding=ROUND_FLOOR)
        return f"{digits.create_decimal(f'{value:.7g}').normalize():f}"
    return str(value)


def _coded(dataset: Dataset, column: str) -> str | None:
    """The attribute whose group names read better than this column's codes (race 2), if any."""
    for name, attribute in dataset.schema.attributes.items():
        if attribute.column == column and not attribute.cuts:
            values = pd.Series(dataset.frame[column].dropna().unique()).astype(str)
            if pd.to_numeric(values, errors="coerce").notna().all():
                return name
    return None
