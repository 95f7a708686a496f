"""Choose the tuples for a study, from a table with a score column."""

import argparse
import sys

from cohorts.errors import InputError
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
    from cohorts.dataset import load_dataset
    from cohorts.writing import write_csv
    from survey.design import design_tuples

    check_seed(args.seed)
    check_output(args.out, args.table, args.schema)
    dataset = load_dataset(args.table, args.schema)
    if dataset.scores is None:
        raise InputError(
            f'{args.schema} names no score column. Add score = "NAME" for the column that holds '
            "the predictor's probabilities."
        )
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
