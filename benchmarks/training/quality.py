"""What training delivers with its defaults, as the mean over five splits' test rows.

`chance` is the gap that a perfectly fair predictor would still show on that many test rows.
"""

from collections import defaultdict
from collections.abc import Callable

import lightgbm
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.training import tables
from benchmarks.training.trained import Trained
from cohorts.dataset import Dataset
from cohorts.weights import Weights
from fairmodel.learning.plan import usable_weights
from fairmodel.learning.resampling import Resamples
from fairmodel.learning.results import Comparison, Report
from fairmodel.learning.splits import Split
from fairmodel.learning.training import TrainingResult

STEERED_TABLES = ("adult", "compas")
STEERED_NOTIONS = ("SP", "EO", "PE", "C", "AE")
PAPER_ATTRIBUTES = {"adult": "gender", "compas": "race"}
PAPER_MEASURES = {"demographic parity": {"SP": 1}, "equalized odds": {"EO": 1, "PE": 1}}
HEADINGS = ["table", "weights", "baseline", "FERI", "social", "fall", "chance"]
HEADINGS += ["true positives kept", "per yes", "accuracy", "share of yes", "splits changed"]


def scenarios(
    name: str, dataset: Dataset, published: Weights
) -> dict[tuple[str, str], tuple[Weights, float, int]]:
    """(section, label) -> weights, budget, and the factor that turns U into the measure."""
    chosen = {("Social unfairness U, 97% budget", "published"): (published, 0.97, 1)}
    if name == "nhanes_diabetes":
        weights = tables.weights_on(dataset.groupings, SP=1, PE=1)
        chosen["Social unfairness U, 97% budget", "SP and PE"] = (weights, 0.97, 1)
    for notion in STEERED_NOTIONS if name in STEERED_TABLES else ():
        weights = tables.weights_on(dataset.groupings, **{notion: 1})
        chosen["All weight on one notion: its mean gap, 97% budget", notion] = (weights, 0.97, 1)
    for measure, shares in PAPER_MEASURES.items() if name in PAPER_ATTRIBUTES else ():
        attribute = PAPER_ATTRIBUTES[name]
        key = ("The paper's measures, budget lifted", f"{measure} by {attribute}")
        chosen[key] = (tables.weights_on([attribute], **shares), 0.0, len(shares))
    return chosen


def chosen_test(report: Report) -> Comparison:
    return report["frontier"][report["chosen"]]["test"]


def chance(trained: Trained, result: TrainingResult, weights: Weights) -> float:
    test = trained.dataset.take(result.held_out)
    decisions = result.predictor.predict(test.frame)["decision"].to_numpy(bool)
    groups = {name: grouping.groups for name, grouping in test.groupings.items()}
    social = usable_weights(groups, trained.settings, weights)
    resamples = Resamples(test.y, decisions[None], test.groupings, test.cases, seed=0)
    return resamples.chance_unfairness(0, social).mean()


def summary(reports: list[Report], factor: int) -> list[str]:
    def mean(figure: str, moment: str, pick: Callable = chosen_test) -> float:
        return np.mean([pick(report)[figure][moment]["value"] for report in reports])

    before, after = mean("unfairness", "before"), mean("unfairness", "after")
    feri = mean("unfairness", "after", lambda report: report["frontier"][0]["test"])
    return [
        *(f"{value * factor:.4f}" for value in (before, feri, after)),
        f"{1 - after / before:.1%}",
        f"{np.mean([report['chance'] for report in reports]) * factor:.4f}",
        f"{mean('true_positives', 'after') / mean('true_positives', 'before'):.1%}",
        f"{np.mean([chosen_test(report)['found']['value'] for report in reports]):.1%}",
        *(f"{mean(f, 'before'):.3f} → {mean(f, 'after'):.3f}" for f in ("accuracy", "yes_share")),
        f"{sum(report['outcome'] == 'chosen' for report in reports)} of {len(reports)}",
    ]


def tree_aurocs(dataset: Dataset, split: Split, seed: int) -> list[float]:
    """LightGBM with its defaults, and with a lower rate stopped early on our validation rows."""
    x, y = tables.tree_inputs(dataset), dataset.y
    rows = lightgbm.Dataset(x.iloc[split.train], y[split.train], free_raw_data=False)
    held = rows.create_valid(x.iloc[split.validation], y[split.validation])
    options = {"objective": "binary", "verbose": -1, "seed": seed}
    stopping = {"valid_sets": [held], "callbacks": [lightgbm.early_stopping(50, verbose=False)]}
    models = [
        lightgbm.train(options, rows),
        lightgbm.train(options | {"learning_rate": 0.05}, rows, 2000, **stopping),
    ]
    return [roc_auc_score(y[split.test], model.predict(x.iloc[split.test])) for model in models]


def main() -> None:
    parser = tables.new_parser(__doc__, tables.TABLES)
    parser.add_argument("--blind", action="store_true", help="train blind predictors instead")
    args = parser.parse_args()
    sections, areas = defaultdict(list), []
    for name in args.tables:
        dataset = tables.load_table(args.data, name)
        cases = scenarios(name, dataset, tables.published_weights(args.data))
        reports, aurocs = defaultdict(list), []
        for seed in args.seeds:
            trained = Trained(dataset, seed, blind=args.blind)
            for key, (weights, budget, _) in cases.items():
                result = trained.result(weights, budget=budget)
                reports[key].append(result.report | {"chance": chance(trained, result, weights)})
            ours = chosen_test(reports[key][-1])["ranking_before"]["auroc"]
            aurocs.append([ours, *tree_aurocs(dataset, trained.plan.split, seed)])
        for (section, label), runs in reports.items():
            sections[section].append([name, label, *summary(runs, cases[section, label][2])])
        ours, *trees = np.mean(aurocs, axis=0)
        areas.append([name, *(f"{a:.4f}" for a in (ours, *trees)), f"{ours - max(trees):+.4f}"])
    for section, rows in sections.items():
        tables.print_table(section, HEADINGS, rows)
    headings = [
        "table",
        "our baseline",
        "LightGBM",
        "LightGBM, stopped early",
        "against the better",
    ]
    tables.print_table("AUROC", headings, areas)


if __name__ == "__main__":
    main()
