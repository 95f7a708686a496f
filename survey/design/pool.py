"""A study's pool of tuples: choosing it, and measuring each tuple's gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from cohorts import notions
from cohorts.dataset import Dataset
from cohorts.errors import InputError
from survey.design.candidates import draw_candidates
from survey.design.formats import GAP_COLUMNS
from survey.design.optimal import choose_informative

MOST_TUPLES = 5000
DRAWN = 30_000
# A group of one gives an extreme gap that means little to a rater, so such a tuple is chosen only
# if it is much the more informative.
THIN_GROUP_DISCOUNT = 0.5


@dataclass(frozen=True)
class TuplePool:
    rows: list[np.ndarray]  # each tuple's positions in the Dataset, ascending
    gaps: dict[str, np.ndarray]  # attribute -> (tuples, notions), NaN where undefined
    error_rate: np.ndarray
    yes_share: np.ndarray
    short_cases: int = 0  # too short to show
    cases_without_positive: int = 0  # long enough, but with no positive label

    def to_frame(self, dataset: Dataset) -> pd.DataFrame:
        """Return the Tuples format: one line for each tuple and attribute."""
        listed = [" ".join(map(str, dataset.row_numbers[rows])) for rows in self.rows]
        parts = [
            pd.DataFrame(
                {
                    "tuple": np.arange(1, len(listed) + 1),
                    "attribute": attribute,
                    "rows": listed,
                    **dict(zip(GAP_COLUMNS, gaps.T, strict=True)),
                    "error_rate": self.error_rate,
                    "yes_share": self.yes_share,
                }
            )
            for attribute, gaps in self.gaps.items()
        ]
        return pd.concat(parts).sort_values("tuple", kind="stable", ignore_index=True)


def design_tuples(
    dataset: Dataset,
    scores: np.ndarray,
    threshold: float,
    *,
    count: int = 150,
    size: int = 10,
    eligible: np.ndarray | None = None,
    method: Literal["designed", "random"] = "designed",
    seed: int = 0,
    attributes: Sequence[str] | None = None,
    rival_decisions: np.ndarray | None = None,
    allow_fewer: bool = False,
) -> TuplePool:
    """Choose `count` different tuples of `size` rows, each with at least one positive label.

    "designed" picks the tuples that pin the weights best, so they are extreme on purpose; "random"
    picks typical ones, as judging a predictor needs. `eligible` masks the rows that may be shown,
    and `attributes` names those to design for (all by default). `rival_decisions` are those of a
    second predictor, which then has the same say in which rows are drawn. With `allow_fewer`, a
    table too small for `count` gives all the tuples that it can.
    """
    if not 1 <= count <= MOST_TUPLES:
        raise InputError(f"The number of tuples must be from 1 to {MOST_TUPLES}, not {count}.")
    if not 2 <= size <= 50:
        raise InputError(f"A tuple must have from 2 to 50 rows, not {size}.")
    if method not in ("designed", "random"):
        raise InputError(f"Tuples are 'designed' or 'random', not {method!r}.")
    names = list(dataset.groupings if attributes is None else attributes)
    decisions = scores >= threshold
    scored = np.isfinite(scores)
    candidates = draw_candidates(
        positive=dataset.y == 1,
        flagged=decisions if rival_decisions is None else decisions | rival_decisions,
        cases=dataset.cases,
        eligible=scored if eligible is None else scored & eligible,
        size=size,
        count=DRAWN if method == "designed" else max(20 * count, 2000),
        varied=method == "designed",
        rng=np.random.default_rng(seed),
    )
    if len(candidates.rows) < count and not allow_fewer:
        raise InputError(
            f"This table gives only {len(candidates.rows)} different tuples, and {count} were "
            "asked for. Ask for fewer, or use a larger table."
        )
    count = min(count, len(candidates.rows))

    alone, absent = _thin_groups(dataset, names, candidates.rows)
    if method == "designed":
        gaps, covariates = _measure(dataset, decisions, candidates.rows, names)
        kept = choose_informative(
            gaps.values(),
            covariates,
            case=candidates.case,
            preference=THIN_GROUP_DISCOUNT ** (alone + absent),
            count=count,
        )
    else:
        # Candidates come in random order. Take each case's best one first, and the best of those.
        kept = np.argsort(alone + 2 * absent, kind="stable")
        repeat = pd.Series(kept).groupby(candidates.case[kept]).cumcount().to_numpy()
        kept = kept[np.argsort(repeat, kind="stable")[:count]]
    chosen = [np.sort(rows[rows >= 0]) for rows in candidates.rows[kept]]
    return replace(
        describe_tuples(dataset, scores, threshold, chosen),
        short_cases=candidates.short_cases,
        cases_without_positive=candidates.cases_without_positive,
    )


def describe_tuples(
    dataset: Dataset, scores: np.ndarray, threshold: float, rows: Sequence[np.ndarray]
) -> TuplePool:
    """Measure the gaps of the tuples whose positions in the Dataset are `rows`."""
    if not len(rows) or not all(len(members) for members in rows):
        raise InputError("A pool needs at least one tuple, and each tuple at least one row.")
    padded = np.full((len(rows), max(map(len, rows))), -1)
    for line, members in zip(padded, rows, strict=True):
        line[: len(members)] = members
    gaps, covariates = _measure(dataset, scores >= threshold, padded, list(dataset.groupings))
    return TuplePool([np.asarray(members) for members in rows], gaps, *covariates.T)


def _measure(
    dataset: Dataset, decisions: np.ndarray, tuples: np.ndarray, attributes: list[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the gaps by attribute, and (tuples, 2) of error rate and share of yes."""
    present = tuples >= 0
    y, d = dataset.y[tuples], decisions[tuples].astype(np.int8)
    gaps = {}
    for name in attributes:
        grouping = dataset.groupings[name]
        codes = np.where(present, grouping.codes[tuples], -1)
        cells = notions.confusion_cells(y, d, codes, len(grouping.groups))
        gaps[name] = notions.gaps(notions.rates(cells))
    return gaps, np.column_stack([(y != d).mean(axis=1, where=present), d.mean(1, where=present)])


def _thin_groups(
    dataset: Dataset, attributes: list[str], tuples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count each tuple's attributes that lack two groups of two people, and two groups at all."""
    alone, absent = np.zeros((2, len(tuples)), int)
    for name in attributes:
        grouping = dataset.groupings[name]
        codes = np.where(tuples >= 0, grouping.codes[tuples], -1)
        people = np.stack([(codes == code).sum(axis=1) for code in range(len(grouping.groups))])
        alone += (people >= 2).sum(axis=0) < 2
        absent += (people >= 1).sum(axis=0) < 2
    return alone, absent
