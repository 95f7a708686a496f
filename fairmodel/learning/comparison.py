"""Before and after on held-out rows, with paired intervals."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cohorts import notions
from cohorts.groups import MAX_GROUPS, MIN_GROUP_ROWS, Grouping
from cohorts.notions import NOTIONS
from fairmodel.learning.plan import SocialWeights
from fairmodel.learning.resampling import Resamples, estimate, estimates
from fairmodel.learning.results import (
    AttributeComparison,
    Calibration,
    Change,
    Comparison,
    GroupComparison,
)
from fairmodel.learning.scores import calibration_bins, ranking

TRUE_POSITIVES = notions.CELLS.index("TP")
YES_SHARE, PER_YES, ACCURACY = map(NOTIONS.index, ("SP", "C", "AE"))


def compare(
    y: np.ndarray,
    scores: np.ndarray,
    thresholds: Sequence[float],
    groupings: Mapping[str, Grouping],
    weights: SocialWeights,
    units: np.ndarray | None,
    seed: int,
) -> Iterator[Comparison]:
    """Compare each later row of `scores` (predictors, rows) with the first, the baseline."""
    decisions = scores >= np.array(thresholds)[:, None]
    resamples = Resamples(y, decisions, groupings, units, seed)
    crossed = intersect(list(groupings.values()))
    subsets: list[tuple[str | None, str | None, np.ndarray]] = [(None, None, np.arange(len(y)))]
    subsets += [
        (name, group, np.flatnonzero(grouping.codes == code))
        for name, grouping in groupings.items()
        for code, group in enumerate(grouping.groups)
    ]
    bins_before = [calibration_bins(y[rows], scores[0, rows]) for _, _, rows in subsets]
    ranking_before, before = ranking(y, scores[0]), resamples.cells(0)[:, 0]
    for index in range(1, len(scores)):
        after = resamples.cells(index)[:, 0]
        overall = _changes(notions.rates(before), notions.rates(after))
        old, new = (notions.rates(cells)[:, PER_YES] for cells in (before, after))
        calibration: list[Calibration] = [
            {
                "attribute": attribute,
                "group": group,
                "before": bins,
                "after": calibration_bins(y[rows], scores[index, rows]),
            }
            for (attribute, group, rows), bins in zip(subsets, bins_before, strict=True)
        ]
        unfairness = None
        if weights.vectors:
            unfairness = _change(*(resamples.unfairness(each, weights) for each in (0, index)))
        combined = _attribute(y, decisions, resamples, index, crossed, None) if crossed else None
        yield {
            "rows": len(y),
            "positives": int(y.sum()),
            "unfairness": unfairness,
            "accuracy": overall[ACCURACY],
            "yes_share": overall[YES_SHARE],
            "true_positives": _change(before[:, TRUE_POSITIVES], after[:, TRUE_POSITIVES]),
            "found": estimate(new / np.where(old, old, np.nan)),
            "gained": int((decisions[index] & ~decisions[0]).sum()),
            "lost": int((decisions[0] & ~decisions[index]).sum()),
            "ranking_before": ranking_before,
            "ranking_after": ranking(y, scores[index]),
            "attributes": [
                _attribute(y, decisions, resamples, index, grouping, weights.vectors.get(name))
                for name, grouping in groupings.items()
            ],
            "intersections": combined,
            "calibration": calibration,
        }


def intersect(groupings: Sequence[Grouping]) -> Grouping | None:
    """The largest measurable combinations of all attributes' groups, if there are two or more."""
    if len(groupings) < 2:
        return None
    codes = np.column_stack([grouping.codes for grouping in groupings])
    cells, cell_of_row, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    measurable = np.flatnonzero((cells >= 0).all(axis=1) & (sizes >= MIN_GROUP_ROWS))
    kept = np.sort(measurable[np.argsort(-sizes[measurable], kind="stable")[:MAX_GROUPS]])
    if len(kept) < 2:
        return None
    lookup = np.full(len(cells), -1)
    lookup[kept] = np.arange(len(kept))
    names = tuple(
        ", ".join(grouping.groups[code] for grouping, code in zip(groupings, cell, strict=True))
        for cell in cells[kept]
    )
    name = " × ".join(grouping.name for grouping in groupings)
    return Grouping(name, "", names, lookup[cell_of_row.ravel()])


def _attribute(
    y: np.ndarray,
    decisions: np.ndarray,
    resamples: Resamples,
    index: int,
    grouping: Grouping,
    vector: np.ndarray | None,
) -> AttributeComparison:
    before, after = (notions.rates(resamples.cells(each, grouping)) for each in (0, index))
    gaps = [np.abs(notions.gaps(rates)) for rates in (before, after)]
    # Crossing the old decision with the new gives who lost and who gained, as FN and FP.
    count, moved = len(grouping.groups), (decisions[0], decisions[index])
    everyone = notions.confusion_cells(*moved, grouping.codes, count).tolist()
    positives = notions.confusion_cells(*moved, np.where(y, grouping.codes, -1), count).tolist()
    rates = iter(_changes(before.reshape(len(before), -1), after.reshape(len(after), -1)))
    groups: list[GroupComparison] = [
        {
            "name": name,
            "rows": sum(everyone[code]),
            "positives": sum(positives[code]),
            "rates": {notion: next(rates) for notion in NOTIONS},
            "gained": everyone[code][1],
            "lost": everyone[code][2],
            "gained_positives": positives[code][1],
            "lost_positives": positives[code][2],
        }
        for code, name in enumerate(grouping.groups)
    ]
    return {
        "name": grouping.name,
        "weights": None if vector is None else dict(zip(NOTIONS, vector.tolist(), strict=True)),
        "gaps": dict(zip(NOTIONS, _changes(*gaps), strict=True)),
        "unfairness": None if vector is None else _change(*(np.nan_to_num(gaps) @ vector)),
        "groups": groups,
        "ungrouped_rows": int((grouping.codes < 0).sum()),
    }


def _changes(before: np.ndarray, after: np.ndarray) -> list[Change]:
    parts = zip(estimates(before), estimates(after), estimates(after - before), strict=True)
    return [{"before": old, "after": new, "change": change} for old, new, change in parts]


def _change(before: np.ndarray, after: np.ndarray) -> Change:
    return _changes(before[:, None], after[:, None])[0]
