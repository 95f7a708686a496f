"""The simulation of Telukunta et al. (2024): SAFF's regret by epoch, and what it recovers.

python -m benchmarks.weights.paper [--studies 20] [--plot docs/images/saff-simulation.png]

Raters follow SAFF's own model with the published weights, and all rate the same random tuples.
SAFF is told their true sigma and lambda, and is not held back by the signal test.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.weights.studies import Tally, planted_for, pool_for, print_table, summed_error
from cohorts.notions import NOTIONS
from preferences.estimation import SaffSettings, fit_weights, simulate_ratings
from preferences.estimation.ratings import split_questions
from preferences.estimation.saff import fit_saff
from preferences.estimation.simulation import KINDS
from survey.design.separability import find_separability

RATERS, TUPLES = (25, 50, 75, 100), (5, 10, 15)
TRUE = KINDS["saff"]


def ungated_saff(ratings, planted, settings, seed):
    """Yield each attribute's summed error and regret curve, whatever the signal test would say."""
    for name, question in split_questions(ratings, 7).items():
        separability = find_separability(question.gaps)
        if separability.sets:
            fit = fit_saff(question, separability, settings, seed=seed)
            found = {NOTIONS[at]: weight for at, weight in zip(fit.notions, fit.beta, strict=True)}
            yield summed_error(dict.fromkeys(NOTIONS) | found, planted[name]), fit.regret_curve


def simulate(raters, tuples, studies):
    """Return the mean regret curve, and the table's cells."""
    published, converged, mixed = [], [], Tally()
    for study in range(studies):
        pool = pool_for(study, tuples, "random")
        planted = planted_for(pool)
        ratings = simulate_ratings(
            pool,
            planted,
            participants=raters,
            per_participant=tuples,
            kind=TRUE,
            overall=False,
            seed=study,
        )
        for results, as_published in ((published, True), (converged, False)):
            settings = SaffSettings(TRUE.sigma, TRUE.temperature, as_published)
            results += ungated_saff(ratings, planted, settings, study)
        mixed.add(fit_weights(ratings), planted)
    curve = np.mean([curve for _, curve in published], axis=0)
    return curve, [
        *(f"{value:.3f}" for value in curve[[0, 5, 20]]),
        *(f"{np.mean([error for error, _ in fits]):.2f}" for fits in (published, converged)),
        *mixed.cells()[:2],
    ]


def plot(curves, path):
    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, len(TUPLES), sharey=True)
    for axes, tuples in zip(panels, TUPLES, strict=True):
        for raters, style in zip(RATERS, ("-", "--", "-.", ":"), strict=True):
            axes.plot(curves[tuples, raters], style, label=f"{raters} raters")
        axes.set(title=f"{tuples} tuples", xlabel="Epoch", xticks=range(0, 21, 5))
    panels[0].set_ylabel("Mean regret")
    panels[-1].legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/saff-simulation.png"))
    args = parser.parse_args()
    curves = {}

    def rows():
        for tuples, raters in itertools.product(TUPLES, RATERS):
            curves[tuples, raters], cells = simulate(raters, tuples, args.studies)
            yield tuples, raters, *cells

    header = ["Tuples", "Raters", "Regret, epoch 0", "Epoch 5", "Epoch 20", "Error, 20 epochs"]
    header += ["Error, converged", "`mixed`: weights given", "`mixed`: error"]
    print_table("The paper's simulation", header, rows())
    plot(curves, args.plot)


if __name__ == "__main__":
    main()
