"""A comparison study's differences, each with its interval."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from cohorts.charts import MUTED, PALETTE, new_figure
from survey.studies.verdict import Difference
from survey.texts.catalogue import readable


def draw_verdict(differences: Sequence[Difference], *, simulated: bool) -> Figure:
    figure = new_figure(height=1.1 + 0.4 * len(differences), simulated=simulated)
    axes = figure.subplots()
    reach = 0.25
    for line, found in enumerate(differences):
        if found.low is not None and found.high is not None and found.estimate is not None:
            colour = PALETTE[0] if line == 0 else MUTED
            axes.hlines(line, found.low, found.high, color=colour, linewidth=2)
            axes.plot(found.estimate, line, "o", color=colour)
            reach = max(reach, -found.low, found.high)
    axes.axvline(0, color=MUTED, linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(differences)), [readable(d.question) for d in differences])
    axes.set_xlim(-1.15 * reach, 1.15 * reach)
    axes.set_ylim(len(differences) - 0.5, -0.5)
    axes.set_xlabel("← old is fairer      (points)      new is fairer →")
    return figure
