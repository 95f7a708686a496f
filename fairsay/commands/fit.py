"""Learn social weights from a file of ratings."""

import argparse
import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cohorts.errors import InputError
from fairsay.commands.arguments import check_output, check_seed
from fairsay.commands.progress import show

if TYPE_CHECKING:
    import pandas as pd

    from preferences.estimation.documents import WeightsDocument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ratings", help="a table with one line for each rating")
    parser.add_argument(
        "--estimator", choices=["mixed", "saff"], default="mixed", help="default: mixed"
    )
    parser.add_argument(
        "--scale", type=int, default=7, help="points on the rating scale, 3 to 11 (default: 7)"
    )
    parser.add_argument("--seed", type=int, default=0, help="for saff's starts (default: 0)")
    parser.add_argument("--out", required=True, help="the JSON file of weights to write")
    parser.add_argument(
        "--no-random-raters", action="store_true", help="assume that nobody answers at random"
    )
    saff = parser.add_argument_group("with --estimator saff")
    saff.add_argument("--sigma", type=float, help="fitted unless given")
    saff.add_argument("--lambda", type=float, dest="temperature", help="fitted unless given")
    saff.add_argument(
        "--as-published", action="store_true", help="one random start and 20 steps of 0.1"
    )
    more = parser.add_argument_group("held-out fit, disagreement and subgroups")
    more.add_argument("--analysis", metavar="FILE", help="also write the full analysis (JSON)")
    more.add_argument(
        "--by", nargs="+", default=[], metavar="COLUMN", help="compare people by these columns"
    )


def run(args: argparse.Namespace) -> None:
    from preferences.estimation import SaffSettings, fit_weights, read_ratings

    saff = SaffSettings(args.sigma, args.temperature, args.as_published)
    if saff != SaffSettings() and args.estimator != "saff":
        raise InputError("--sigma, --lambda and --as-published need --estimator saff.")
    if args.by and not args.analysis:
        raise InputError("--by needs --analysis FILE, to write the comparison to.")
    if args.analysis and (args.no_random_raters or saff != SaffSettings()):
        raise InputError("--analysis compares the estimators with their default settings.")
    check_seed(args.seed)
    check_output(args.out, args.ratings)
    if args.analysis:
        check_output(args.analysis, args.ratings, args.out)
    ratings = read_ratings(args.ratings)
    weights = fit_weights(
        ratings,
        estimator=args.estimator,
        scale=args.scale,
        seed=args.seed,
        random_raters=not args.no_random_raters,
        saff=saff,
        progress=show,
    )
    if args.analysis:
        from preferences.estimation import analyse

        people = _people(ratings, args.by, args.ratings)
        analysis = analyse(ratings, scale=args.scale, seed=args.seed, people=people, progress=show)
        _write(analysis, args.analysis)
    _write(weights, args.out)
    _summarise(weights)
    print(f"Wrote {args.out}.", file=sys.stderr)


def _people(ratings: "pd.DataFrame", columns: list[str], source: str) -> "pd.DataFrame":
    """Return a row for each participant, whose groups may be given on just one of their lines."""
    from cohorts.reading import match_columns

    lines = match_columns(ratings, ["participant", *columns], source)
    by_person = lines.groupby("participant")[list(dict.fromkeys(columns))]
    for column, counts in by_person.nunique().items():
        if counts.max() > 1:
            raise InputError(
                f"{source}: participant '{counts.idxmax()}' has more than one '{column}'. --by "
                "takes columns that describe a person, such as role."
            )
    return by_person.first().rename_axis(None).assign(participant=lambda people: people.index)


def _summarise(weights: "WeightsDocument") -> None:
    for name, entry in weights["attributes"].items():
        print(f"{name}: {entry['status']} ({entry['participants']:,} participants)")
        for estimate in entry["estimates"]:
            interval = f"({estimate['low']:.2f} to {estimate['high']:.2f})"
            print(f"  {'+'.join(estimate['notions']):8} {estimate['weight']:.2f}  {interval}")
        for note in entry["notes"]:
            print(f"  {note}")
    if importance := weights.get("importance"):
        print("importance:", ", ".join(f"{name} {share:.2f}" for name, share in importance.items()))


def _write(document: Mapping[str, Any], path: str) -> None:
    from cohorts.writing import atomic_path

    with atomic_path(path) as draft:
        draft.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n")
