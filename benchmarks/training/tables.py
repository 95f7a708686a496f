"""The public tables, their splits, and what the training benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohorts.dataset import Dataset, load_dataset
from cohorts.weights import Weights, load_weights

TABLES = ("adult", "compas", "nhanes_diabetes", "support2", "divat3_kidney", "diabetes130")


def new_parser(description: str | None, tables: Sequence[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="folder of the public tables")
    if tables:
        parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
        parser.add_argument("--seeds", nargs="+", type=int, default=range(5), help="one per split")
    return parser


def table_paths(data: Path, name: str) -> tuple[Path, Path]:
    return next(data.glob(f"{name}.csv*")), data / "schemas" / f"{name}.toml"


def load_table(data: Path, name: str) -> Dataset:
    return load_dataset(*table_paths(data, name))


def published_weights(data: Path) -> Weights:
    return load_weights(data / "published_weights.json")


def weights_on(attributes: Iterable[str], **shares: float) -> Weights:
    return Weights.from_dict({"attributes": {name: {"weights": shares} for name in attributes}})


def tree_inputs(dataset: Dataset) -> pd.DataFrame:
    """The features as LightGBM takes them, with its own handling of categories."""
    frame = dataset.frame[dataset.feature_columns]
    texts = {name: "category" for name in frame if frame[name].dtype.kind == "O"}
    return frame.astype(texts).set_axis([f"x{n}" for n in range(frame.shape[1])], axis=1)


def crossed_groups(dataset: Dataset) -> np.ndarray:
    codes = np.column_stack([grouping.codes for grouping in dataset.groupings.values()])
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run_fairsay(*arguments: object) -> Cost:
    """What a command costs from start to exit, imports included."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "fairsay", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages.decode())
    seconds = time.perf_counter() - started
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
