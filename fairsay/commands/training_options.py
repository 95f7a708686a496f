"""The options that `train` and `evaluate` share."""

import argparse
from dataclasses import fields

from fairmodel.learning.settings import DEVICES, PRESET_NAMES, Method, TrainingSettings
from fairsay.commands.arguments import check_output


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="CSV, Excel, Parquet, Stata, SPSS, SAS or OPTN file")
    parser.add_argument("--schema", required=True, help="TOML schema of the table")
    parser.add_argument("--weights", help="social weights, as `fairsay fit` writes them")
    parser.add_argument("--out", required=True, metavar="DIR", help="folder for the results")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--blind", action="store_true", help="keep the sensitive columns out of the inputs"
    )
    parser.add_argument(
        "--attribute",
        action="append",
        dest="attributes",
        metavar="NAME",
        help="train on this attribute's groups only; may be repeated (default: all)",
    )
    parser.add_argument(
        "--budget",
        type=float,
        help="share of the baseline's true positives to keep (default: 0.97; 0 lifts it)",
    )
    parser.add_argument(
        "--selection-rate",
        type=float,
        metavar="RATE",
        help="share of rows that get a yes (default: the share of positive labels)",
    )
    parser.add_argument(
        "--use-importance",
        action="store_true",
        help="weigh the attributes by the weights' importance instead of equally",
    )
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--split-by", metavar="COLUMN", help="hold out whole values of this column")
    split.add_argument("--split-date", metavar="COLUMN", help="hold out the latest rows by this")
    parser.add_argument(
        "--preset", choices=PRESET_NAMES, help="published: the paper's network and Algorithm 1"
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="the most passes over the rows")
    parser.add_argument("--feri-rate", type=float, help="step size of FERI's task logits")
    parser.add_argument("--feri-gamma", type=float, help="decay of FERI's task logits")
    parser.add_argument("--device", choices=DEVICES, help="auto takes a GPU when there is one")


def training_settings(args: argparse.Namespace, method: Method) -> TrainingSettings:
    """The settings that the options spell out. Also refuses an `--out` that could not be used."""
    check_output(args.out, folder=True)
    given = {field.name: getattr(args, field.name, None) for field in fields(TrainingSettings)}
    given |= {
        "method": method,
        "split": "column" if args.split_by else "date" if args.split_date else "random",
        "split_column": args.split_by or args.split_date,
    }
    return TrainingSettings(**{name: value for name, value in given.items() if value is not None})
