"""Figures of runs and evaluations. No Django here, so that commands can draw them too."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cohorts.charts import INK, MUTED, PALETTE, new_figure
from cohorts.notions import NAMES, NOTIONS
from fairmodel.findings import METHOD_NAMES
from fairmodel.learning.results import (
    AttributeComparison,
    CalibrationBin,
    EpochRecord,
    Estimate,
    FoldSummary,
    Report,
)

BEFORE, AFTER, ACCENT = PALETTE[5], PALETTE[0], PALETTE[1]
METHOD_COLOURS = {"baseline": BEFORE, "feri": ACCENT, "social": AFTER}
METHOD_MARKERS = {"baseline": "o", "feri": "s", "social": "D"}
WIDTH = 4.4  # inches: these share a row with a table, or fill a phone
MOST_LINES = len(PALETTE)
LONGEST_LABEL = 26

# Group -> method -> loss at each epoch.
GroupCurves = dict[str, dict[str, list[float | None]]]


def gaps_figure(
    attribute: AttributeComparison, *, compared: bool = True, simulated: bool = False
) -> Figure:
    """Each notion's gap with its interval: before and after, or just after."""
    figure = new_figure(WIDTH, 4, simulated=simulated)
    axes = figure.subplots()
    rows = np.arange(len(NOTIONS))
    gaps = [attribute["gaps"][code] for code in NOTIONS]
    after = [gap["after"] for gap in gaps]
    if compared:
        _bars(axes, rows - 0.19, [gap["before"] for gap in gaps], 0.36, "#b4bec8", "Before")
        _bars(axes, rows + 0.19, after, 0.36, AFTER, "After")
        figure.legend(loc="outside lower right", ncols=2)
    else:
        _bars(axes, rows, after, 0.6, AFTER, "Gap")
    names = [textwrap.fill(NAMES[code].capitalize(), 17) for code in NOTIONS]
    axes.set_yticks(rows, names, fontsize=9)
    axes.set(xlabel="Gap (percentage points)", ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlim(left=0)
    axes.grid(axis="x")
    return figure


def frontier_figure(report: Report, point: int, *, simulated: bool = False) -> Figure:
    """Unfairness against true positives found, on validation rows, with `point` marked."""
    figure = new_figure(WIDTH, 3.8, simulated=simulated)
    axes = figure.subplots()
    found = 100 * _numbers(entry["found"] for entry in report["frontier"])
    unfairness = 100 * _numbers(entry["unfairness"] for entry in report["frontier"])
    axes.plot(found, unfairness, "o-", color=AFTER, linewidth=1, label="Choices")
    for number, place in enumerate(zip(found, unfairness, strict=True), 1):
        offset = (-7, 7) if number % 2 else (7, -13)
        axes.annotate(str(number), place, xytext=offset, textcoords="offset points", ha="center")
    here = found[point], unfairness[point]
    axes.plot(*here, "o", color=ACCENT, ms=13, mew=2, fillstyle="none", label="This predictor")
    if (baseline := report["baseline_unfairness"]) is not None:
        axes.plot(100, 100 * baseline, "s", color=BEFORE, label="Baseline")
    if budget := report["settings"]["budget"]:
        axes.axvline(100 * budget, color=MUTED, linestyle=":", label="Budget")
    axes.set(
        xlabel="True positives found (baseline = 100%)",
        ylabel="Social unfairness (points)",
    )
    axes.margins(0.1)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid()
    figure.legend(
        loc="outside lower center", ncols=4, fontsize=9, columnspacing=0.8, handlelength=1
    )
    return figure


def calibration_figure(
    curves: dict[str, list[CalibrationBin]], *, simulated: bool = False
) -> Figure:
    """Observed share of positives against the score, one line for each named set of rows."""
    figure = new_figure(WIDTH, 3.8, simulated=simulated)
    axes = figure.subplots()
    shown = dict(list(curves.items())[:MOST_LINES])
    lines = [
        axes.plot([b["score"] for b in bins], [b["observed"] for b in bins], "o-", markersize=4)[0]
        for bins in shown.values()
    ]
    reach = max((max(b["score"], b["observed"]) for c in shown.values() for b in c), default=0)
    limits = (0, 1.05 * reach or 1)
    diagonal = axes.axline((0, 0), slope=1, color=MUTED, linestyle=":", linewidth=1)
    axes.set(xlim=limits, ylim=limits, xlabel="Score", ylabel="Share truly yes")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    labels = [*map(_short, shown), "Perfect"]
    axes.legend([*lines, diagonal], labels, fontsize=9, title=_omitted(len(curves)))
    return figure


def loss_figure(losses: Sequence[EpochRecord], *, simulated: bool = False) -> Figure:
    """Each group's training loss over one run, with a panel for each attribute."""
    panels: dict[str, GroupCurves] = {}
    for record in losses:
        for task, loss in zip(record["tasks"], record["train_loss"], strict=True):
            attribute, _, group = task.partition(": ")
            curves = panels.setdefault(attribute, {}).setdefault(group, {})
            curves.setdefault(record["model"], []).append(loss)
    return _loss_panels(panels, simulated)


def fold_loss_figure(summary: FoldSummary, *, simulated: bool = False) -> Figure:
    panels: dict[str, GroupCurves] = {}
    for attribute in summary["attributes"]:
        groups = panels[attribute["name"]] = {}
        for method in attribute["methods"]:
            for group in method["groups"]:
                if group["losses"]:
                    groups.setdefault(group["name"], {})[method["method"]] = group["losses"]
    return _loss_panels(panels, simulated)


def ranking_figure(
    summary: FoldSummary, measure: Literal["auroc", "auprc"], *, simulated: bool = False
) -> Figure:
    """Each group's AUROC or AUPRC under each method: the folds' mean and SD."""
    attributes = summary["attributes"]
    heights = [1.2 + len(attribute["methods"][0]["groups"]) for attribute in attributes]
    figure = new_figure(WIDTH, min(40, 0.9 + 0.45 * sum(heights)), simulated=simulated)
    panels = figure.subplots(len(attributes), sharex=True, squeeze=False, height_ratios=heights)
    for axes, attribute in zip(panels[:, 0], attributes, strict=True):
        methods = attribute["methods"]
        names = [group["name"] for group in methods[0]["groups"]]
        for place, method in enumerate(methods):
            spreads = [group[measure] for group in method["groups"]]
            axes.errorbar(
                _numbers(spread["mean"] for spread in spreads),
                np.arange(len(spreads)) + 0.24 * (place - (len(methods) - 1) / 2),
                xerr=np.nan_to_num(_numbers(spread["sd"] for spread in spreads)),
                fmt=METHOD_MARKERS[method["method"]],
                markersize=5,
                color=METHOD_COLOURS[method["method"]],
                label=METHOD_NAMES[method["method"]],
            )
        axes.set_yticks(range(len(names)), [_short(name) for name in names])
        axes.set(title=_short(attribute["name"]), ylim=(len(names) - 0.4, -0.6))
        axes.grid(axis="x")
    panels[-1, 0].set_xlabel(f"{measure.upper()} (mean ± SD of {summary['folds']} folds)")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


# The FERI paper's Figures 1 to 3, by file stem.
FOLD_FIGURES: dict[str, Callable[..., Figure]] = {
    "losses": fold_loss_figure,
    "auroc": partial(ranking_figure, measure="auroc"),
    "auprc": partial(ranking_figure, measure="auprc"),
}


def _loss_panels(panels: dict[str, GroupCurves], simulated: bool) -> Figure:
    figure = new_figure(WIDTH, min(40, 0.6 + 2.1 * len(panels)), simulated=simulated)
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    methods = {method for groups in panels.values() for c in groups.values() for method in c}
    styles = {"baseline": "--" if len(methods) > 1 else "-", "feri": "-"}
    for axes, (attribute, groups) in zip(grid, panels.items(), strict=True):
        shown = list(groups)[:MOST_LINES]
        for colour, group in zip(PALETTE, shown, strict=False):
            for method, curve in groups[group].items():
                epochs = np.arange(1, len(curve) + 1)
                marker = "o" if len(curve) == 1 else ""
                axes.plot(epochs, _numbers(curve), styles[method] + marker, color=colour)
        axes.legend(
            [Line2D([], [], color=colour) for colour in PALETTE[: len(shown)]],
            [_short(group) for group in shown],
            title=_omitted(len(groups)),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=8,
            handlelength=1,
        )
        axes.set(title=_short(attribute), ylabel="Training loss")
        axes.grid(axis="y")
    grid[-1].set_xlabel("Passes over the rows (epochs)")
    grid[-1].xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if len(methods) > 1:
        keys = [grid[0].plot([], [], style, color=INK)[0] for style in styles.values()]
        figure.legend(keys, [METHOD_NAMES[m] for m in styles], loc="outside lower center", ncols=2)
    return figure


def _bars(
    axes: Axes, rows: np.ndarray, estimates: list[Estimate], height: float, colour: str, label: str
) -> None:
    values = 100 * _numbers(estimate["value"] for estimate in estimates)
    axes.barh(rows, np.nan_to_num(values), height, color=colour, label=label)
    lows = 100 * _numbers(estimate["low"] for estimate in estimates)
    highs = 100 * _numbers(estimate["high"] for estimate in estimates)
    axes.hlines(rows, lows, highs, color=INK, linewidth=1)
    for row in rows[np.isnan(values)]:
        axes.text(0, row, " undefined", va="center", fontsize=8, color=MUTED)


def _numbers(values: Iterable[float | None]) -> np.ndarray:
    return np.array([math.nan if value is None else value for value in values], dtype=float)


def _short(label: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in label).split())
    return line if len(line) <= LONGEST_LABEL else f"{line[: LONGEST_LABEL - 1]}…"


def _omitted(count: int) -> str | None:
    return f"First {MOST_LINES} of {count}" if count > MOST_LINES else None
