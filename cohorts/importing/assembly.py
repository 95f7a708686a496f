"""Carrying out a Plan. The main file streams past, so only the rows that are kept need memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cohorts.errors import InputError
from cohorts.importing.filters import RowFilter
from cohorts.importing.plan import Column, Join, Plan, Sample
from cohorts.progress import Progress, silent, stage
from cohorts.reading.cells import to_series
from cohorts.reading.columns import check_size, find_column, require_column
from cohorts.reading.tables import TableFile
from cohorts.values import canonical, name_key, quoted

_LOT = "/lot"  # no file can have this name


@dataclass
class Assembly:
    """The table, the rows left after each step, and how each file was understood."""

    frame: pd.DataFrame
    steps: list[dict[str, Any]]
    notes: list[str]


def assemble(
    tables: Mapping[str, TableFile],
    plan: Plan,
    as_text: Iterable[str] = (),
    progress: Progress = silent,
) -> Assembly:
    """Join, filter and sample open `tables`, which are keyed by file name."""
    return _Assembler(tables, plan, list(as_text)).run(progress)


@dataclass
class _Rows:
    """A piece of the main file, with each row's number, match in each joined file, and lot."""

    piece: pa.Table
    marks: pd.DataFrame

    def keep(self, mask: np.ndarray) -> "_Rows":
        return self if mask.all() else _Rows(self.piece.filter(mask), self.marks[mask])


class _Assembler:
    def __init__(self, tables: Mapping[str, TableFile], plan: Plan, as_text: list[str]) -> None:
        self.tables, self.plan, self.as_text = tables, plan, as_text
        self.main_name = plan.main or next(iter(tables))
        self.main = self._table(self.main_name)
        self.joined: dict[str, pd.DataFrame] = {}
        self.counts: Counter[str] = Counter()
        for name in plan.columns:
            self._table(name)
        used = [self.main_name, *(join.file for join in plan.joins)]
        if sorted(used) != sorted(tables):
            raise InputError(
                f"Of {quoted(tables)}, one must be the main file, and each other must be joined "
                "to it once. Choose the keys."
            )

    def run(self, progress: Progress) -> Assembly:
        joins = self.plan.joins
        share = 0.4 / len(joins) if joins else 0
        indexes = [
            self._load(join, stage(progress, at * share, (at + 1) * share))
            for at, join in enumerate(joins)
        ]
        kept = self._gathered(self._filtered(indexes, stage(progress, share * len(joins), 0.8)))
        steps = [{"title": title, "rows": rows} for title, rows in self.counts.items()]
        if self.counts.total() and (emptied := [s["title"] for s in steps if not s["rows"]]):
            raise InputError(f"No row is left after this step: {emptied[0]}. Change it.")
        marks = [rows.marks for rows in kept]
        pieces = (kept.pop(0).piece for _ in marks)
        frame = self.main.to_frame(pieces, self._texts(self.main), stage(progress, 0.8, 1))
        for join in joins:
            frame = self._widened(frame, join, np.concatenate([m[join.file] for m in marks]))
        check_size(len(frame), len(frame.columns), self.main_name)
        several = len(self.tables) > 1
        notes = [
            f"{name}: {note}" if several else note
            for name, table in self.tables.items()
            for note in table.sheet.notes
        ]
        return Assembly(frame, steps, notes)

    def _table(self, name: str) -> TableFile:
        if name not in self.tables:
            raise InputError(f'There is no file "{name}". The files are {quoted(self.tables)}.')
        return self.tables[name]

    def _texts(self, table: TableFile) -> list[str]:
        return [found for name in self.as_text if (found := find_column(name, table.columns))]

    def _chosen(self, file: str) -> list[str]:
        columns = self._table(file).columns
        listed = {require_column(name, columns, file) for name in self.plan.columns.get(file, ())}
        return [name for name in columns if name in listed] or columns

    def _load(self, join: Join, progress: Progress) -> pd.Index:
        """Read a joined file's chosen and needed columns, and index its rows by key."""
        table, plan = self._table(join.file), self.plan
        key = require_column(join.key, table.columns, join.file)
        mentioned = [*(j.on for j in plan.joins), *(f.column for f in plan.filters)]
        mentioned += [plan.sample.by] if plan.sample and plan.sample.by else []
        needed = [
            require_column(c.name, table.columns, join.file)
            for c in mentioned
            if c.file == join.file
        ]
        names = list(dict.fromkeys([key, *self._chosen(join.file), *needed]))
        pieces = (piece.select(names) for piece in table.pieces(progress))
        frame = table.to_frame(pieces, self._texts(table))
        keys = canonical(frame[key])
        if len(repeats := keys[keys.duplicated() & keys.notna()]):
            raise InputError(
                f'{join.file} has {quoted(frame[key][repeats.index[:1]])} twice in "{key}" '
                f"(again in row {repeats.index[0] + 1}), so a row could match either. Choose a "
                "key that is different in every row, or make this the main file."
            )
        self.joined[join.file] = frame[keys.notna()].reset_index(drop=True)
        return pd.Index(keys.dropna())

    def _values(self, rows: _Rows, column: Column) -> pd.Series:
        """A column's values for these rows, indexed by their place in the main file."""
        file = column.file or self.main_name
        name = require_column(column.name, self._table(file).columns, file)
        if file == self.main_name:
            values = to_series(self.main.typed(rows.piece, name).values)
        elif file in rows.marks:
            values = self.joined[file][name].reindex(rows.marks[file])
        else:
            raise InputError(f'Join {file} before using its column "{name}" as a key.')
        return values.set_axis(rows.marks.index).rename(name)

    def _filtered(self, indexes: list[pd.Index], progress: Progress) -> Iterator[_Rows]:
        filters = []
        for rule in self.plan.filters:
            optn = self._table(rule.column.file or self.main_name).sheet.month_first
            filters.append(RowFilter(rule, "month first" if optn else self.plan.dates))
        read = 0
        for piece in self.main.pieces(progress):
            rows = _Rows(piece, pd.DataFrame(index=pd.RangeIndex(read, read + piece.num_rows)))
            read += piece.num_rows
            counts = {f"Read {self.main_name}": piece.num_rows}
            for join, index in zip(self.plan.joins, indexes, strict=True):
                found = index.get_indexer(pd.Index(canonical(self._values(rows, join.on))))
                rows.marks = rows.marks.assign(**{join.file: found})
                rows = rows.keep((found >= 0) | join.keep_unmatched)
                counts[f'Join {join.file} on "{join.on.name}"'] = len(rows.marks)
            for row_filter in filters:
                rows = rows.keep(row_filter.passes(self._values(rows, row_filter.rule.column)))
                counts[row_filter.title] = len(rows.marks)
            self.counts.update(counts)
            yield rows

    def _gathered(self, pieces: Iterator[_Rows]) -> list[_Rows]:
        chosen, sample = self._chosen(self.main_name), self.plan.sample
        kept: list[_Rows] = []
        lowest = np.empty(0, np.uint64)
        for rows in pieces:
            if sample:
                rows = self._with_lots(rows, sample)
            kept.append(_Rows(rows.piece.select(chosen), rows.marks))
            if sample:
                lots = np.unique(np.concatenate([lowest, rows.marks[_LOT].to_numpy()]))
                lowest = lots[: sample.size]
                kept = [r.keep(r.marks[_LOT].to_numpy() <= lowest.max(initial=0)) for r in kept]
            if total := sum(len(rows.marks) for rows in kept):
                check_size(total, len(chosen), self.main_name)
        if sample:
            what = f'values of "{sample.by.name}" with all their rows' if sample.by else "rows"
            self.counts[f"Sample {len(lowest):,} {what}"] = sum(len(r.marks) for r in kept)
        return kept

    def _with_lots(self, rows: _Rows, sample: Sample) -> _Rows:
        """Each value draws its lot from its hash, so the lowest lots are a sample in one pass."""
        keys = (
            canonical(self._values(rows, sample.by)) if sample.by else rows.marks.index.to_series()
        )
        hashes = pd.util.hash_pandas_object(keys, index=False).to_numpy()
        salt = pd.util.hash_array(np.array([sample.seed + 1], np.uint64))
        marks = rows.marks.assign(**{_LOT: pd.util.hash_array(hashes ^ salt)})
        return _Rows(rows.piece, marks).keep(keys.notna().to_numpy())

    def _widened(self, frame: pd.DataFrame, join: Join, matches: np.ndarray) -> pd.DataFrame:
        """Add a joined file's columns. One whose name is taken gets the file's name after it."""
        if (matches < 0).all():
            raise InputError(
                f'No "{join.on.name}" matches a "{join.key}" of {join.file}. Check the keys.'
            )
        other, taken = self.joined[join.file], {name_key(name) for name in frame.columns}
        key = require_column(join.key, other.columns)
        repeats_key = name_key(join.on.name) in taken
        names = [
            n for n in self._chosen(join.file) if n in other and not (n == key and repeats_key)
        ]
        stem = PurePath(join.file).name.partition(".")[0]
        added = other[names].reindex(matches).reset_index(drop=True)
        added.columns = pd.Index([f"{n} ({stem})" if name_key(n) in taken else n for n in names])
        return pd.concat([frame, added], axis=1)
