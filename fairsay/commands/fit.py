"""Learn social weights from a file of ratings."""

import argparse
import json
import sys
from collections.abc import Mapping
from typing import Any

from cohorts.errors import InputError
from fairsay.commands.progress import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ratings", help="a table with one line for each rating")
    parser.add_argument("--estimator", choices=["mixed", "saff"], default="mixed")
    parser.add_argument("--scale", type=int, default=7, help="its points, 3 to 11 (default: 7)")
    parser.add_argument("--seed", type=int, default=0)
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
    from cohorts.reading import match_columns
    from preferences.estimation import SaffSettings, analyse, fit_weights, read_ratings

    saff = SaffSettings(args.sigma, args.temperature, args.as_published)
    if saff != SaffSettings() and args.estimator != "saff":
        raise InputError("--sigma, --lambda and --as-published need --estimator saff.")
    if args.by and not args.analysis:
        raise InputError("--by needs --analysis FILE, to write the comparison to.")
    if args.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {args.seed}.")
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
        people = match_columns(ratings, ["participant", *args.by], args.ratings)
        people = people[["participant", *args.by]].groupby("participant", as_index=False).first()
        analysis = analyse(ratings, scale=args.scale, seed=args.seed, people=people, progress=show)
        _write(analysis, args.analysis)
    _write(weights, args.out)
    for name, entry in weights["attributes"].items():
        print(f"{name}: {entry['status']} ({entry['participants']:,} participants)")
        for estimate in entry["estimates"]:
            interval = f"({estimate['low']:.2f} to {estimate['high']:.2f})"
            print(f"  {'+'.join(estimate['notions']):8} {estimate['weight']:.2f}  {interval}")
        for note in entry["notes"]:
            print(f"  {note}")
    if importance := weights.get("importance"):
        print("importance:", ", ".join(f"{name} {share:.2f}" for name, share in importance.items()))
    print(f"Wrote {args.out}.", file=sys.stderr)


def _write(document: Mapping[str, Any], path: str) -> None:
    from cohorts.writing import atomic_path

    with atomic_path(path) as draft:
        draft.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n")
