"""Choose the tuples for a study, from a table with a score column."""

import argparse
import sys

from fairsay.commands.arguments import check_output, check_seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="the table of rows")
    parser.add_argument("--schema", required=True, help="its schema (TOML), naming a score column")
    parser.add_argument("--tuples", type=int, default=150, help="how many (default: 150)")
    parser.add_argument("--size", type=int, default=10, help="rows in a tuple (default: 10)")
    parser.add_argument(
        "--method",
        choices=["designed", "random"],
        default="designed",
        help="designed tuples pin the weights best; random ones are typical of the predictor",
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--out", required=True, help="the CSV file to write")


def run(args: argparse.Namespace) -> None:
    from cohorts.dataset import load_scored_dataset
    from cohorts.writing import write_csv
    from survey.design import design_tuples

    check_seed(args.seed)
    check_output(args.out, args.table, args.schema)
    dataset = load_scored_dataset(args.table, args.schema)
    assert dataset.scores is not None
    pool = design_tuples(
        dataset,
        dataset.scores,
        dataset.threshold,
        count=args.tuples,
        size=args.size,
        method=args.method,
        seed=args.seed,
    )
    write_csv(pool.to_frame(dataset), args.out)
    print(f"Wrote {len(pool.rows)} tuples to {args.out}.", file=sys.stderr)
    if dataset.cases is not None:
        print(
            f"{pool.short_cases:,} cases were too short to show, and "
            f"{pool.cases_without_positive:,} more had no positive label.",
            file=sys.stderr,
        )
    for note in dataset.notes:
        print(f"Note: {note}", file=sys.stderr)
    if pool.yes_share.max() == 0 or pool.yes_share.min() == 1:
        print(
            f"Note: At threshold {dataset.threshold:g} every row shown gets the same decision, so "
            f"most gaps are zero. The scores run from {dataset.scores.min():.3g} to "
            f"{dataset.scores.max():.3g}: set threshold in {args.schema}.",
            file=sys.stderr,
        )
