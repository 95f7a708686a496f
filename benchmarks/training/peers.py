"""Our frontier against fairlearn and OxonFair on LightGBM, at each peer's own selection rate.

fairlearn is given the combinations of all attributes' groups, and judged by U under the published
weights. OxonFair searches a grid that grows exponentially with the groups, so it is given one
attribute at a time, that attribute's published weights as its constraint, and half of LightGBM's
U as its bound; we get the same weights. Post-processors fit on the validation rows. Our accuracy
is read off the mean frontier at the peer's U, and accuracy given up is against plain LightGBM.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from lightgbm import LGBMClassifier
from oxonfair import DataDict, FairPredictor, group_metrics
from oxonfair.utils.group_metric_classes import BaseGroupMetric
from pandas.errors import PerformanceWarning

from benchmarks.training import tables
from benchmarks.training.trained import Trained
from cohorts import notions
from cohorts.audit import audit
from cohorts.dataset import Dataset
from cohorts.weights import Weights, social_unfairness
from fairmodel.learning.penalty import STRENGTHS
from fairmodel.learning.splits import Split

PLAIN = "LightGBM"
OXONFAIR = "OxonFair by "
GRID = np.concatenate([[0], np.geomspace(STRENGTHS[0] / 5, STRENGTHS[-1], 60)])


class WeightedGaps(BaseGroupMetric):
    """One attribute's U, as a metric that OxonFair can constrain."""

    def __init__(self, vector: np.ndarray) -> None:
        super().__init__(None, "social unfairness", False)
        self.vector = vector

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        tp, fp, fn, tn = self.build_array(arrays)
        gaps = notions.gaps(notions.rates(np.stack([tn, fp, fn, tp], axis=-1)))
        return social_unfairness({"": gaps}, {"": self.vector})


def peer_decisions(
    dataset: Dataset, split: Split, weights: Weights, seed: int
) -> Iterator[tuple[str, np.ndarray]]:
    x, y, groups = tables.tree_inputs(dataset), dataset.y, tables.crossed_groups(dataset)
    train, held = split.train, split.validation
    trees = LGBMClassifier(verbose=-1, n_jobs=1, random_state=seed)
    trees.fit(x.iloc[train], y[train])
    yield PLAIN, trees.predict(x)
    for name, moment in (("parity", DemographicParity), ("equalized odds", EqualizedOdds)):
        reduction = ExponentiatedGradient(trees, moment())
        reduction.fit(x.iloc[train], y[train], sensitive_features=groups[train])
        yield f"ExponentiatedGradient, {name}", reduction.predict(x, random_state=seed)
    for name, rule in (("parity", "demographic_parity"), ("equalized odds", "equalized_odds")):
        cuts = ThresholdOptimizer(estimator=trees, constraints=rule, prefit=True)
        cuts.fit(x.iloc[held], y[held], sensitive_features=groups[held])
        decisions = cuts.predict(x, sensitive_features=groups, random_state=seed)
        yield f"ThresholdOptimizer, {name}", decisions
    for name, grouping in dataset.groupings.items():
        metric, codes = WeightedGaps(weights.usable[name]), grouping.codes
        fair = FairPredictor(trees, DataDict(y[held], x.iloc[held], codes[held]))
        bound = metric(y[held], trees.predict(x.iloc[held]), codes[held])[0] / 2
        fair.fit(group_metrics.accuracy, metric, bound)
        yield OXONFAIR + name, fair.predict(DataDict(y, x, codes))


def compare(name: str, data: Path, seeds: list[int], cache: Path | None) -> list[list[str]]:
    dataset, published = tables.load_table(data, name), tables.published_weights(data)
    theirs, ours = defaultdict(list), defaultdict(list)
    for seed in seeds:
        trained = Trained(dataset, seed)
        split = trained.plan.split
        stored = cache and cache / f"{name}-{seed}.npz"
        if stored and stored.exists():
            answers = dict(np.load(stored))
        else:
            answers = dict(peer_decisions(dataset, split, published, seed))
            if stored:
                np.savez(stored, **answers)
        test = dataset.take(split.test)
        for peer, decisions in answers.items():
            weights = published
            if peer.startswith(OXONFAIR):
                attribute = peer.removeprefix(OXONFAIR)
                weights = replace(published, usable={attribute: published.usable[attribute]})
            result = audit(test.y, decisions[split.test], test.groupings, weights)
            theirs[peer].append([result.unfairness, result.accuracy, result.yes_share])
            # Its rate on new rows: the trees say yes more often to the rows they have memorised.
            rate = float(np.clip(result.yes_share, 0.001, 0.999))
            points = trained.result(weights, selection_rate=rate, budget=0).report["frontier"]
            strengths = [point["strength"] for point in points]
            curves = [
                [point["test"][figure]["after"]["value"] for point in points]
                for figure in ("unfairness", "accuracy")
            ]
            ours[peer].append([np.interp(GRID, strengths, curve) for curve in curves])
    plain_accuracy = np.mean(theirs[PLAIN], axis=0)[1]
    return [
        [name, peer, *verdict(np.mean(theirs[peer], 0), np.mean(ours[peer], 0), plain_accuracy)]
        for peer in theirs
    ]


def verdict(peer: np.ndarray, curve: np.ndarray, plain_accuracy: float) -> list[str]:
    unfairness, accuracy, yes_share = peer
    cells = [f"{yes_share:.3f}", f"{unfairness:.4f}", f"{accuracy:.4f}"]
    reached = curve[0] <= unfairness
    if not reached.any():
        best = curve[:, curve[0].argmin()]
        beaten = "yes" if accuracy > best[1] else "no"
        return [*cells, f"not reached: U {best[0]:.4f} at {best[1]:.4f}", "", beaten]
    our_accuracy, their_loss = curve[1, reached].max(), plain_accuracy - accuracy
    share = f"{(plain_accuracy - our_accuracy) / their_loss:.2f}" if their_loss > 0.001 else ""
    return [*cells, f"{our_accuracy:.4f}", share, "yes" if accuracy > our_accuracy else "no"]


def main() -> None:
    parser = tables.new_parser(__doc__, ("adult", "compas", "nhanes_diabetes"))
    parser.add_argument("--cache", type=Path, help="existing folder for the peers' decisions")
    args = parser.parse_args()
    warnings.simplefilter("ignore", PerformanceWarning)  # fairlearn's own, hundreds of times
    headings = ["table", "peer", "share of yes", "its U", "its accuracy", "our accuracy at its U"]
    headings += ["accuracy given up, ours / its", "beats our frontier"]
    rows = [row for name in args.tables for row in compare(name, args.data, args.seeds, args.cache)]
    tables.print_table("Against the fairness libraries", headings, rows)


if __name__ == "__main__":
    main()
