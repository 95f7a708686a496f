"""Time the whole of `fairsay fit` beside statsmodels' pooled `OrderedModel` fit alone.

python -m benchmarks.weights.speed
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.weights.studies import planted_for, pool_for, print_table
from preferences.estimation import simulate_ratings

# Ratings, attributes and tuples.
CASES = (
    (2_250, 3, 150),
    (10_000, 1, 150),
    (100_000, 1, 150),
    (1_000_000, 1, 150),
    (1_000_000, 3, 5000),
)
# A child's peak memory counts its parent's at the fork, so a small process starts the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def time_fairsay(path):
    """Return the least seconds of three runs, and that run's peak memory in MB."""
    out = path.with_suffix(".json")
    command = [Path(sys.executable).with_name("fairsay"), "fit", path, "--out", out]
    runs = (subprocess.check_output([sys.executable, "-c", MEASURE, *command]) for _ in range(3))
    seconds, kilobytes = min(tuple(map(float, run.split())) for run in runs)
    assert all(entry["estimates"] for entry in json.loads(out.read_text())["attributes"].values())
    return seconds, kilobytes / 1024


def time_ordered_model(ratings):
    """Return the seconds in `fit` alone, on the five separable gaps, already in memory."""
    seconds = 0.0
    for _, lines in ratings.groupby("attribute"):
        gaps = np.abs(np.nan_to_num(lines.filter(like="gap_").drop(columns="gap_OMR")))
        model = OrderedModel(lines["rating"].to_numpy(), gaps, distr="logit")
        start = time.perf_counter()
        model.fit(method="lbfgs", maxiter=500, disp=False)
        seconds += time.perf_counter() - start
    return seconds


def measure(count, attributes, tuples, folder):
    pool = pool_for(0, tuples, "designed" if tuples <= 150 else "random")
    planted = dict(list(planted_for(pool).items())[:attributes])
    people = round(count / 10 / attributes)
    ratings = simulate_ratings(pool, planted, participants=people, overall=False)
    write_csv(
        pa.Table.from_pandas(ratings), folder / "ratings.csv", WriteOptions(quoting_style="none")
    )
    (ours, memory), theirs = time_fairsay(folder / "ratings.csv"), time_ordered_model(ratings)
    cells = f"{ours:.2f}", f"{memory:.0f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"
    return f"{len(ratings):,}", attributes, f"{tuples:,}", *cells


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    header = ["Ratings", "Attributes", "Tuples", "`fairsay fit`, s", "Peak MB"]
    header += ["`OrderedModel.fit`, s", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Speed", header, (measure(*case, Path(folder)) for case in CASES))


if __name__ == "__main__":
    main()
