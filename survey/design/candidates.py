"""Drawing candidate tuples, thousands at a time.

A batch of tuples is an integer array (tuples, size) of row positions, padded with -1.
"""

import math
from dataclasses import dataclass

import numpy as np

from cohorts.errors import InputError

SHORTEST_SHARE = 0.6  # of a full tuple: a case with 6 to 9 rows is shown whole
FLAGGED_SHARE = 0.4  # of a full tuple: up to four rows that only the predictor said yes to


@dataclass(frozen=True)
class Candidates:
    rows: np.ndarray  # (tuples, size)
    case: np.ndarray  # (tuples,) the case that each came from
    short_cases: int
    cases_without_positive: int


def draw_candidates(
    *,
    positive: np.ndarray,
    flagged: np.ndarray,
    cases: np.ndarray | None,
    eligible: np.ndarray,
    size: int,
    count: int,
    varied: bool,
    rng: np.random.Generator,
) -> Candidates:
    """Draw up to `count` different tuples, each with a positive row, from one case where given.

    `flagged` marks the rows that a predictor said yes to. `varied` spreads the numbers of positive
    and flagged rows, so that a design has something to choose from.
    """
    rows = np.flatnonzero(eligible if cases is None else eligible & (cases >= 0))
    case = np.zeros(len(rows), int) if cases is None else cases[rows].astype(int)
    # Each case's rows lie together: the positives, then the other flagged rows, then the rest.
    stratum = 3 * case + np.where(positive[rows], 0, np.where(flagged[rows], 1, 2))
    rows = rows[np.argsort(stratum, kind="stable")]
    counts = np.bincount(stratum, minlength=3 * (case.max(initial=0) + 1)).reshape(-1, 3)
    lengths = counts.sum(axis=1)
    shortest = math.ceil(SHORTEST_SHARE * size)
    long_enough = lengths >= shortest
    usable = np.flatnonzero(long_enough & (counts[:, 0] > 0))
    if not len(usable):
        where = "the rows available" if cases is None else "one case"
        raise InputError(
            f"No tuple can be made: it takes {shortest} rows or more from {where}, one of them "
            "with the positive label. Use a larger table, or check the schema's case column."
        )

    drawn = np.resize(rng.permutation(usable), count)
    taken = _numbers_to_take(counts[drawn], size, varied, whole_case=cases is not None, rng=rng)
    starts = (np.cumsum(counts) - counts.ravel()).reshape(-1, 3)[drawn]
    parts = []
    for kind in range(3):
        offsets = _distinct_offsets(counts[drawn, kind], taken[:, kind], rng)
        parts.append(np.where(offsets < 0, -1, rows[(starts[:, [kind]] + offsets) % len(rows)]))
    tuples = -np.sort(-np.hstack(parts), axis=1)[:, :size]
    fingerprints = (tuples * rng.integers(2**62, size=tuples.shape[1])).sum(axis=1)
    first = np.sort(np.unique(fingerprints, return_index=True)[1])
    return Candidates(
        rows=tuples[first],
        case=drawn[first],
        short_cases=int(((lengths > 0) & ~long_enough).sum()),
        cases_without_positive=int((long_enough & (counts[:, 0] == 0)).sum()),
    )


def _numbers_to_take(
    counts: np.ndarray, size: int, varied: bool, *, whole_case: bool, rng: np.random.Generator
) -> np.ndarray:
    """Decide how many positive, flagged and other rows each tuple takes: (tuples, 3)."""
    positives, flagged, others = counts.T
    total = np.minimum(counts.sum(axis=1), size)
    half, most_flagged = max(size // 2, 1), round(FLAGGED_SHARE * size)
    if whole_case:
        with_positive = np.minimum(positives, half)
    elif varied:
        with_positive = np.minimum(positives, rng.integers(1, half + 2, len(counts)))
    else:
        with_positive = 1 + rng.hypergeometric(positives - 1, flagged + others, total - 1)
    with_positive = np.maximum(with_positive, total - flagged - others)

    room = total - with_positive
    if varied:
        sure = rng.integers(most_flagged + 1, size=len(counts))
    else:
        sure = np.full(len(counts), most_flagged if whole_case else 0)
    sure = np.minimum(sure, np.minimum(flagged, room))
    with_flag = sure + rng.hypergeometric(flagged - sure, others, room - sure)
    return np.column_stack([with_positive, with_flag, room - with_flag])


def _distinct_offsets(
    available: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sample `wanted` different numbers below `available` for each tuple (Floyd's algorithm)."""
    chosen = np.full((len(wanted), wanted.max()), -1)
    for step in range(chosen.shape[1]):
        top = available - wanted + step
        pick = rng.integers(top + 1)
        repeated = (chosen[:, :step] == pick[:, None]).any(axis=1)
        chosen[:, step] = np.where(step < wanted, np.where(repeated, top, pick), -1)
    return chosen
