"""Measure every notion's rates and gaps in a table with a score column."""

import argparse
import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cohorts.audit import AttributeAudit, Audit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="CSV, Excel, Parquet, Stata, SPSS, SAS or OPTN file")
    parser.add_argument("--schema", required=True, help="TOML schema that names a score column")
    parser.add_argument("--weights", help="weights file, to report the social unfairness too")
    parser.add_argument("--json", action="store_true", help="print JSON, at full precision")


def run(args: argparse.Namespace) -> None:
    from cohorts.audit import audit
    from cohorts.dataset import load_scored_dataset
    from cohorts.weights import load_weights

    weights = load_weights(args.weights) if args.weights else None
    dataset = load_scored_dataset(args.table, args.schema)
    assert dataset.scores is not None
    result = audit(dataset.y, dataset.scores >= dataset.threshold, dataset.groupings, weights)
    notes = [*dataset.notes, *result.notes]
    if args.json:
        document = result.to_dict() | {"threshold": dataset.threshold, "notes": notes}
        print(json.dumps(document, indent=2))
    else:
        print("\n".join([*_report(result, dataset.threshold), *(f"Note: {n}" for n in notes)]))


def _report(result: "Audit", threshold: float) -> list[str]:
    from cohorts.notions import MEANINGS, NAMES

    lines = [
        f"{result.rows:,} rows. At threshold {threshold:g} the predictor says yes to "
        f"{result.yes_share:.1%} and is right about {result.accuracy:.1%}."
    ]
    for name, attribute in result.attributes.items():
        lines += ["", *_attribute_table(name, attribute)]
    if result.unfairness is not None:
        lines += ["", f"Social unfairness: {result.unfairness:.4f}"]
    return [*lines, "", *(f"{code:<4}{NAMES[code]}: {MEANINGS[code]}" for code in NAMES)]


def _attribute_table(name: str, attribute: "AttributeAudit") -> list[str]:
    from cohorts.notions import NOTIONS

    rows = [
        (group, f"{cells.sum():,}", rates)
        for group, cells, rates in zip(
            attribute.groups, attribute.cells, attribute.rates, strict=True
        )
    ]
    rows.append((f"gap ({attribute.gap_rule})", "", attribute.gaps))
    width = max(len(name), *(len(title) + 2 for title, _, _ in rows))
    lines = [f"{name:<{width}}{'rows':>10}" + "".join(f"{code:>10}" for code in NOTIONS)]
    for title, size, values in rows:
        cells = "".join(f"{value:>10.4f}" if value == value else " undefined" for value in values)
        lines.append(f"  {title:<{width - 2}}{size:>10}{cells}")
    if attribute.left_out:
        counts = ", ".join(f"{group} ({rows:,} rows)" for group, rows in attribute.left_out.items())
        lines.append(f"  Kept out of the gaps: {counts}")
    if attribute.unfairness is not None:
        lines.append(f"  Weighted gap: {attribute.unfairness:.4f}")
    return lines
