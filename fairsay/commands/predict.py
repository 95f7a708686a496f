"""Score a table's rows with a trained predictor."""

import argparse
import sys
from pathlib import Path

from fairsay.commands.arguments import check_output
from fairsay.commands.progress import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictor", metavar="DIR", help="folder that `fairsay train` wrote")
    parser.add_argument("table", help="rows to score; the label column is not needed")
    parser.add_argument("--out", required=True, help="CSV file for `score` and `decision`")
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="carry this column, such as an identifier, into the output; may be repeated",
    )


def run(args: argparse.Namespace) -> None:
    from cohorts.writing import write_csv
    from fairmodel.learning.predictor import DESCRIPTION_FILE, TENSOR_FILE, Predictor

    folder = Path(args.predictor)
    check_output(args.out, args.table, folder / DESCRIPTION_FILE, folder / TENSOR_FILE)
    notes: list[str] = []
    answers = Predictor.load(folder).predict_file(
        args.table, keep=args.keep, progress=show, on_note=notes.append
    )
    write_csv(answers, args.out)
    yes = int(answers["decision"].sum())
    print(f"Scored {len(answers):,} rows, {yes:,} of them a yes, into {args.out}.", file=sys.stderr)
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
