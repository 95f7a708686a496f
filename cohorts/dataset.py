"""A table checked against its schema, as the arrays that every method works on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.groups import Grouping, build_groupings, check_listed_values
from cohorts.reading import (
    apply_types,
    check_size,
    kind_of,
    match_columns,
    read_table,
    stray_text,
    to_numbers,
)
from cohorts.reading.columns import find_column
from cohorts.schema import Schema, load_schema
from cohorts.values import (
    as_text,
    canonical_value,
    categorise,
    closest,
    name_key,
    quoted,
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """All arrays are aligned with `frame`, whose columns are spelt as the schema spells them.

    `row_numbers` are the file's data rows, counted from 1: left-out labels leave holes in them.
    """

    frame: pd.DataFrame
    schema: Schema
    y: np.ndarray
    cases: np.ndarray | None
    scores: np.ndarray | None
    row_numbers: np.ndarray
    feature_columns: list[str]
    groupings: dict[str, Grouping]
    notes: tuple[str, ...] = ()

    @property
    def threshold(self) -> float:
        return self.schema.threshold

    def __len__(self) -> int:
        return len(self.y)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, schema: Schema, source: str = "table") -> "Dataset":
        """Check `frame` against `schema`; `source` names the table in messages."""
        check_size(len(frame), len(frame.columns), source)
        frame = match_columns(frame, schema.required_columns, source, optional=schema.ignore)
        frame = conform(frame.reset_index(drop=True), schema, source)
        try:
            return cls._build(frame, schema)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def take(self, rows: Any) -> "Dataset":
        """Some rows, by position or mask. The groups stay those of the whole table."""
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            y=self.y[rows],
            cases=None if self.cases is None else self.cases[rows],
            scores=None if self.scores is None else self.scores[rows],
            row_numbers=self.row_numbers[rows],
            groupings={name: grouping.take(rows) for name, grouping in self.groupings.items()},
        )

    @classmethod
    def _build(cls, frame: pd.DataFrame, schema: Schema) -> "Dataset":
        y, kept = _labels(frame[schema.label], schema)
        notes = []
        if not kept.all():
            notes.append(f"{(~kept).sum():,} rows are left out because of their label.")
            frame, y = frame[kept], y[kept]
        unused = {schema.label, schema.case, schema.score, *schema.ignore}
        features = [column for column in frame.columns if column not in unused]
        notes += _check_ignored(frame, schema, features)
        _check_typed(frame, schema)
        _check_measurements(frame, schema, features)
        for name, attribute in schema.attributes.items():
            notes += check_listed_values(frame[attribute.column], name, attribute)
        scores = _scores(frame[schema.score]) if schema.score else None
        if scores is not None and _points_backwards(scores, y):
            notes.append(
                f'The score "{schema.score}" is lower where "{schema.label}" is '
                f'"{schema.positive}". It should be the chance of that value: is it the chance of '
                "the other?"
            )
        return cls(
            frame=frame.reset_index(drop=True),
            schema=schema,
            y=y,
            cases=_cases(frame[schema.case]) if schema.case else None,
            scores=scores,
            row_numbers=frame.index.to_numpy() + 1,
            feature_columns=features,
            groupings=build_groupings(frame, schema.attributes),
            notes=tuple(notes),
        )


def load_dataset(table_path: str | Path, schema_path: str | Path) -> Dataset:
    """Read a table and its schema from files."""
    schema = load_schema(schema_path)
    frame = read_table(table_path, types=dict.fromkeys(schema.categories, "category"))
    return Dataset.from_frame(frame, schema, str(table_path))


def load_scored_dataset(table_path: str | Path, schema_path: str | Path) -> Dataset:
    """Read only the label, case, score and attributes, so that a fault in a feature is none."""
    schema = load_schema(schema_path)
    if not schema.score:
        raise InputError(
            f'{schema_path} names no score column. Add score = "COLUMN" at its top, for the '
            "column that holds a predictor's probabilities."
        )
    needed, source = schema.required_columns, str(table_path)
    types = {name: kind for name, kind in schema.types.items() if find_column(name, needed)}
    schema = replace(schema, ignore=(), types=types)
    frame = read_table(
        table_path, types=dict.fromkeys(schema.categories, "category"), needed=needed
    )
    return Dataset.from_frame(match_columns(frame, needed, source)[needed], schema, source)


def conform(frame: pd.DataFrame, schema: Schema, source: str = "table") -> pd.DataFrame:
    """Apply the schema's `missing` and `types` to whichever of its columns `frame` has.

    A column with cuts is numbers, even if they are padded with zeros as codes are.
    """
    cut = {attribute.column: "number" for attribute in schema.attributes.values() if attribute.cuts}
    return apply_types(frame, schema.types | cut, schema.missing, source, spare=[schema.label])


def _labels(column: pd.Series, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Each row's label as 0 or 1, and whether the row is kept."""
    codes, keys, labels = categorise(column)
    left_out = {canonical_value(value) for value in schema.leave_out}
    kept = np.array([key not in left_out for key in [*keys, ""]])[codes]
    where = f'The label "{schema.label}"'
    if len(empty := np.flatnonzero(kept & (codes < 0))):
        raise InputError(
            f"{where} is empty in {_rows(empty)}. Fill it in, or leave such rows out with "
            'leave_out = [""] in the schema.'
        )
    counts = np.bincount(codes[kept], minlength=len(keys))
    used = [code for code in np.argsort(-counts, kind="stable").tolist() if counts[code]]
    values = quoted(labels[code] for code in used)
    if len(used) > 2:
        raise InputError(
            f"{where} must have two values but has {len(used):,}: {values}. "
            f'"{labels[used[2]]}" is in {_rows(np.flatnonzero(codes == used[2]))}. Correct the '
            "extra values, or list them under leave_out in the schema to drop their rows."
        )
    if (positive := canonical_value(schema.positive)) not in keys:
        raise InputError(
            f'{where} never has the positive value "{schema.positive}"; it holds '
            f"{values or 'nothing else'}. Set positive to the value that means yes."
        )
    if len(used) < 2:
        raise InputError(f"{where} has only one value, {values}. It needs yes rows and no rows.")
    return (codes == keys.index(positive)).astype(np.int8), kept


def _cases(column: pd.Series) -> np.ndarray:
    codes = (pd.factorize if kind_of(column) == "number" else categorise)(column)[0]
    if len(empty := column.index[codes < 0]):
        raise InputError(
            f'The case "{column.name}" is empty in {_rows(empty)}. Fill it in, or remove case '
            "from the schema."
        )
    return codes


def _scores(column: pd.Series) -> np.ndarray:
    scores = to_numbers(column).to_numpy(dtype=float)
    if len(empty := column.index[np.isnan(scores)]):
        raise InputError(
            f'The score "{column.name}" is empty in {_rows(empty)}. Fill it in, or filter '
            "those rows out."
        )
    if (outside := (scores < 0) | (scores > 1)).any():
        raise InputError(
            f'The score "{column.name}" must be a probability from 0 to 1, but is outside that in '
            f"{_rows(column.index[outside])}, where it is {as_text(scores[outside][0])}. "
            "Divide percentages by 100."
        )
    return scores


def _points_backwards(scores: np.ndarray, y: np.ndarray) -> bool:
    """Whether yes rows score lower than no rows, by four standard errors."""
    yes, no = scores[y == 1], scores[y == 0]
    return bool(no.mean() - yes.mean() > 4 * scores.std() * np.sqrt(1 / len(yes) + 1 / len(no)))


def _check_ignored(frame: pd.DataFrame, schema: Schema, features: list[str]) -> list[str]:
    """A misspelt `ignore` would let its column into the model; one that is simply gone cannot."""
    absent = [name for name in schema.ignore if name not in frame.columns]
    for name in absent:
        if meant := closest(name, features):
            raise InputError(
                f'The schema ignores "{name}", but there is no such column. Did you mean '
                f'"{meant}"? Correct it, or take it out of ignore.'
            )
    return [f"The schema ignores {quoted(absent)}, which the table lacks."] if absent else []


def _check_typed(frame: pd.DataFrame, schema: Schema) -> None:
    for name in schema.types:
        if not find_column(name, frame.columns) and (meant := closest(name, frame.columns)):
            raise InputError(
                f'The schema gives "{name}" a type, but there is no such column. Did you mean '
                f'"{meant}"?'
            )


def _check_measurements(frame: pd.DataFrame, schema: Schema, features: list[str]) -> None:
    typed = {name_key(name) for name in schema.types}
    for name in features:
        if name_key(name) not in typed and (fault := stray_text(frame[name])):
            raise InputError(
                f'The column "{name}" {fault}. Correct it, list it under missing in the schema, '
                'or give the column the type "category".'
            )


def _rows(positions: Any) -> str:
    first = f"row {positions[0] + 1}"
    return first if len(positions) == 1 else f"{len(positions):,} rows, first in {first}"
