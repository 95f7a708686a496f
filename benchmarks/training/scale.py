"""Time and memory of `fairsay train` and `fairsay predict` as the synthetic liver cohort grows."""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.training import tables
from cohorts.synthetic.liver import liver_transplants

ROWS = (40_090, 80_180, 160_360)
HEADINGS = ["rows", "train, s", "CPU s", "per 1,000 rows, s", "epochs (baseline + FERI)"]
HEADINGS += ["peak GB", "predict, s", "peak GB"]


def write_inputs(folder: Path, rows: int) -> None:
    frame, schema = liver_transplants(rows=rows)
    frame.to_csv(folder / "liver.csv", index=False)
    (folder / "liver.toml").write_text(schema.to_toml())
    attributes = {name: {"weights": {"SP": 1, "EO": 1, "PE": 1}} for name in schema.attributes}
    (folder / "weights.json").write_text(json.dumps({"attributes": attributes}))


def measure(folder: Path, rows: int) -> list[object]:
    # In a process of its own, because a command's peak memory starts from that of its parent.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_inputs, folder, rows).result()
    table, out = folder / "liver.csv", folder / "predictor"
    inputs = ["--schema", folder / "liver.toml", "--weights", folder / "weights.json"]
    train = tables.run_fairsay("train", table, *inputs, "--out", out)
    predict = tables.run_fairsay("predict", out, table, "--out", folder / "scores.csv")
    return [
        f"{rows:,}",
        f"{train.seconds:.1f}",
        f"{train.cpu_seconds:.1f}",
        f"{1000 * train.seconds / rows:.3f}",
        len(json.loads((out / "report.json").read_text())["losses"]),
        f"{train.peak_bytes / 1e9:.2f}",
        f"{predict.seconds:.1f}",
        f"{predict.peak_bytes / 1e9:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    sizes = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        lines = [measure(Path(folder), rows) for rows in sizes]
    tables.print_table("Scale, on 117 features", HEADINGS, lines)


if __name__ == "__main__":
    main()
