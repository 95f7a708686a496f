"""The FERI paper's five-fold evaluation, on the synthetic liver cohort.

The cohort has the paper's shape and group shares, and invented effects: this is no reproduction.
"""

import argparse
from statistics import fmean

from benchmarks.training import tables
from cohorts.dataset import Dataset
from cohorts.synthetic.liver import liver_transplants
from fairmodel.learning.folds import evaluate_fold
from fairmodel.learning.settings import FOLDS, TrainingSettings
from fairmodel.learning.summary import MEASURES, summarise_folds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=160_360)
    dataset = Dataset.from_frame(*liver_transplants(rows=parser.parse_args().rows))
    folds = [evaluate_fold(dataset, TrainingSettings(), fold=fold) for fold in range(FOLDS)]
    summary = summarise_folds(folds)
    lines = [
        [
            attribute["name"],
            method["method"],
            *(f"{method[key]['mean']:.4f} ± {method[key]['sd']:.4f}" for key in MEASURES),
            f"{fmean(group['auroc']['mean'] for group in method['groups']):.3f}",
        ]
        for attribute in summary["attributes"]
        for method in attribute["methods"]
    ]
    headings = ["attribute", "method", *MEASURES.values(), "groups' mean AUROC"]
    tables.print_table(f"Five folds of {len(dataset):,} synthetic transplants", headings, lines)
    print("", *(f"- {note}" for note in summary["notes"]), sep="\n")


if __name__ == "__main__":
    main()
