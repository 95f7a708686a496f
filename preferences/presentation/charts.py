"""The charts of fits and plans. Each draws on a figure from `cohorts.charts.new_figure`.

They are one journal column wide, and names sit above their bars, so they also read on a phone.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from preferences.estimation.documents import RatingShares, TupleFit, WidthPoint

WIDTH = 4.0  # inches
LINE_LENGTH = 44  # characters that fit across it
MARKERS = "osD^vPX*"  # so that series differ without their colours too
GREY = "0.45"
PERCENT = "{x:.0%}"


class Bar(NamedTuple):
    label: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    """A chart that a page offers, drawn only when its own address is asked for."""

    name: str
    url: str
    alt: str
    caption: str
    draw: Callable[[Figure], None]

    def figure(self, *, simulated: bool) -> Figure:
        from cohorts.charts import new_figure  # matplotlib is slow to import

        figure = new_figure(WIDTH, 3.3, simulated=simulated)
        self.draw(figure)
        return figure


def bars(
    figure: Figure, panels: Mapping[str, Sequence[Bar]], axis: str, peers: Sequence[Bar] = ()
) -> None:
    """Bars with their intervals and numbers: a panel for each title, up to three across.

    The axis also has room for `peers`, so that charts that are read together share one scale.
    """
    across = min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    tallest = max(sum(_lines(bar.label) + 1.45 for bar in panel) for panel in panels.values())
    figure.set_size_inches(WIDTH * across, down * (0.95 + 0.2 * tallest))
    limit = _limit([bar for panel in [peers, *panels.values()] for bar in panel])
    for place, (title, panel) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, place)
        y = 0.0
        for bar in panel:
            y = _label(axes, bar.label, y)
            axes.barh(y + 0.45, bar.value, 0.8, color="C0", alpha=0.45, linewidth=0)
            _whisker(axes, bar, y + 0.45, color="C0", marker="o")
            axes.annotate(
                f"{bar.value:.0%}",
                (bar.high, y + 0.45),
                (6, 0),
                textcoords="offset points",
                va="center_baseline",
                fontweight="bold",
            )
            y += 1.45
        _share_axes(axes, title, axis, limit, tallest)


def compared(figure: Figure, title: str, series: Mapping[str, Sequence[Bar]], axis: str) -> None:
    """Points with their intervals, several under each label."""
    axes = figure.add_subplot()
    labels = dict.fromkeys(bar.label for own in series.values() for bar in own)
    y, handles = 0.0, {}
    for label in labels:
        y = _label(axes, label, y)
        for number, (name, own) in enumerate(series.items()):
            for bar in (bar for bar in own if bar.label == label):
                marker = MARKERS[number % len(MARKERS)]
                handles[name] = _whisker(axes, bar, y + 0.35, color=f"C{number}", marker=marker)
                y += 0.65
        y += 0.55
    _share_axes(axes, title, axis, _limit([bar for own in series.values() for bar in own]), y)
    legend_lines = _legend(figure, {name: handles[name] for name in series if name in handles})
    figure.set_size_inches(WIDTH, 1.05 + 0.2 * (y + legend_lines))


def observed_against_predicted(
    figure: Figure, title: str, tuples: Sequence[TupleFit], scale: int
) -> None:
    figure.set_size_inches(WIDTH, 4.0)
    axes = figure.add_subplot()
    observed = [point["observed"] for point in tuples]
    axes.plot([1, scale], [1, scale], color=GREY, linewidth=1, linestyle="--")
    style: dict[str, Any] = {"linestyle": "", "markersize": 4, "alpha": 0.7}
    (saff,) = axes.plot([p["saff"] for p in tuples], observed, "sC1", fillstyle="none", **style)
    (mixed,) = axes.plot([p["mixed"] for p in tuples], observed, "oC0", markeredgewidth=0, **style)
    ticks, ends = range(1, scale + 1), (0.8, scale + 0.2)
    axes.set(xticks=ticks, yticks=ticks, xlim=ends, ylim=ends)
    axes.set(xlabel="Predicted mean rating", ylabel="Observed mean rating")
    _title(axes, title)
    _legend(figure, {"Mixed model": mixed, "SAFF": saff})


def rating_shares(figure: Figure, title: str, shares: RatingShares) -> None:
    figure.set_size_inches(WIDTH, 4.0)
    axes = figure.add_subplot()
    points = range(1, len(shares["observed"]) + 1)
    handles = {
        "Observed": axes.bar(points, shares["observed"], color="0.8"),
        "Mixed model": axes.plot(points, shares["mixed"], "o-C0", markersize=5)[0],
        "SAFF": axes.plot(points, shares["saff"], "s--C1", markersize=5)[0],
    }
    axes.set(xticks=points, ylabel="Share of answers")
    axes.set_xlabel(f"Rating (1 is unfair, {len(points)} is fair)")
    axes.yaxis.set_major_formatter(PERCENT)
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    _title(axes, title)
    _legend(figure, handles)


def regret(figure: Figure, curves: Mapping[str, Sequence[float]]) -> None:
    axes = figure.add_subplot()
    handles = {
        name: axes.plot(curve, linestyle=("-", "--", "-.", ":")[number % 4])[0]
        for number, (name, curve) in enumerate(curves.items())
    }
    axes.set(xlabel="Epoch", ylabel="Regret")
    axes.locator_params(axis="x", integer=True)
    axes.grid(axis="y")
    _title(axes, "SAFF's regret while fitting")
    _legend(figure, handles)


def widths(
    figure: Figure,
    title: str,
    curve: Sequence[WidthPoint],
    labels: Mapping[str, str],
    target: float,
) -> None:
    """Interval width against participants, for each attribute in `labels`."""
    figure.set_size_inches(WIDTH, 3.7)
    axes = figure.add_subplot()
    sizes = [point["participants"] for point in curve]
    handles = {}
    for number, (name, label) in enumerate(labels.items()):
        own = [point["widths"].get(name) for point in curve]
        (handles[label],) = axes.plot(
            sizes,
            [math.nan if width is None else 100 * width for width in own],
            marker=MARKERS[number % len(MARKERS)],
            markersize=4,
        )
    handles["Target"] = axes.axhline(100 * target, color=GREY, linewidth=1, linestyle="--")
    if max(sizes) > 10 * min(sizes):
        axes.set_xscale("log")
        axes.minorticks_off()
        round_sizes = [step * 10**power for power in range(7) for step in (1, 3)]
        axes.set_xticks([size for size in round_sizes if min(sizes) <= size <= max(sizes)])
    else:
        axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel="Participants", ylabel="Interval width (points)")
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.grid(axis="y")
    _title(axes, title)
    _legend(figure, handles)


def _wrapped(text: str, length: int = LINE_LENGTH, most_lines: int = 3) -> str:
    return textwrap.fill(text, length, max_lines=most_lines, placeholder="…")


def _lines(label: str) -> int:
    return _wrapped(label).count("\n") + 1


def _label(axes: Axes, label: str, y: float) -> float:
    """Write a row's name, and return where its bars begin."""
    below = y + _lines(label)
    text = axes.annotate(_wrapped(label), (0, below), (4, 1), textcoords="offset points")
    text.set(va="bottom", in_layout=False, bbox={"facecolor": "white", "linewidth": 0, "pad": 0})
    return below


def _whisker(axes: Axes, bar: Bar, y: float, *, color: str, marker: str) -> Artist:
    axes.plot([bar.low, bar.high], [y, y], color=color, linewidth=1.6, solid_capstyle="butt")
    return axes.plot(bar.value, y, marker=marker, color=color, markersize=5.5, clip_on=False)[0]


def _limit(shown: Sequence[Bar]) -> float:
    """Room for the longest interval and its number."""
    return max(0.5, 1.2 * max(bar.high for bar in shown))


def _share_axes(axes: Axes, title: str, axis: str, limit: float, depth: float) -> None:
    step = 0.1 if limit < 0.65 else 0.2
    axes.set_xticks([step * n for n in range(int(min(limit, 1) / step + 1e-9) + 1)])
    axes.set(xlim=(0, limit), ylim=(depth, -0.1), yticks=[], xlabel=axis)
    axes.xaxis.set_major_formatter(PERCENT)
    axes.grid(axis="x")
    _title(axes, title)


def _title(axes: Axes, title: str) -> None:
    axes.set_title(_wrapped(title, 37, 2))


def _legend(figure: Figure, handles: Mapping[str, Any]) -> int:
    """Put a legend under the chart, and return its height in lines."""
    if len(handles) < 2:
        return 0
    labels = [_wrapped(label, 40, 2) for label in handles]
    across = min(len(labels), max(1, 48 // (max(map(len, labels)) + 5)))
    figure.legend(
        list(handles.values()),
        labels,
        loc="outside lower left",
        ncols=across,
        handlelength=1.4,
        columnspacing=1.1,
        handletextpad=0.5,
    )
    return math.ceil(sum(label.count("\n") + 1 for label in labels) / across)
