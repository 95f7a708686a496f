"""Time read_table beside pandas.read_csv on the same files.

python -m benchmarks.reading [--data DIR]
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cohorts.reading import read_table
from cohorts.synthetic import kidney_offers, liver_transplants

TARGET = 2.0
SECONDS_EACH = 2.0


def generated(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Files and the options that pandas needs for each. Fairsay is told nothing."""
    offers = kidney_offers(donors=13_000)[0]
    liver = liver_transplants()[0]
    for name, frame, saving, reading in [
        ("kidney.csv", offers, {}, {}),
        ("kidney-semicolons.csv", offers, *[{"sep": ";", "decimal": ","}] * 2),
        ("kidney-quoted.csv", offers, {"quoting": 2}, {}),
        ("kidney-utf16.tsv", offers, *[{"sep": "\t", "encoding": "utf-16"}] * 2),
        ("liver.csv", liver, {}, {}),
        ("liver-NA.csv", liver[:40_000], {"na_rep": "NA"}, {}),
    ]:
        frame.to_csv(folder / name, index=False, **saving)
        yield folder / name, reading
    header, rows = (folder / "kidney.csv").read_bytes().split(b"\n", 1)
    (folder / "kidney-x10.csv").write_bytes(header + b"\n" + rows * 10)
    yield folder / "kidney-x10.csv", {}


def fastest(*readers: Callable[[], object]) -> list[float]:
    """Each reader's least time, over runs that take turns."""
    times: list[list[float]] = [[] for _ in readers]
    while len(times[0]) < 3 or sum(times[0]) < SECONDS_EACH / 2:
        for reader, spent in zip(readers, times, strict=True):
            start = time.perf_counter()
            reader()
            spent.append(time.perf_counter() - start)
    return [min(spent) for spent in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of further CSV files")
    data = parser.parse_args().data
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    print(f"| File | Rows x columns | MB | Fairsay, ms | pandas, ms | Ratio (target {TARGET:g}) |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        real = sorted(data.glob("*.csv*"), key=lambda path: path.stat().st_size) if data else []
        for path, options in [*((path, {}) for path in real), *generated(Path(folder))]:
            rows, columns = read_table(path).shape
            ours, theirs = fastest(partial(read_table, path), partial(pd.read_csv, path, **options))
            print(
                f"| {path.name} | {rows:,} x {columns} | {path.stat().st_size / 1e6:.2f} "
                f"| {1000 * ours:,.1f} | {1000 * theirs:,.1f} | {ours / theirs:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
