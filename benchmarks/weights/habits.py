"""Raters with habits that neither the estimator's model nor the project's simulator knows of.

Each habit takes a `Panel`, which holds a simulated study's lines, and returns new ratings for them.
"""

import numpy as np
import pandas as pd

from cohorts.notions import NOTIONS
from preferences.estimation import simulate_ratings
from preferences.estimation.saff import rating_probabilities
from survey.design.formats import GAP_COLUMNS


class Panel:
    def __init__(self, lines, planted, seed):
        self.lines, self.rng = lines, np.random.default_rng([seed, 2])
        self.person = lines["participant"].to_numpy() - 1
        self.question, names = pd.factorize(lines["attribute"])
        self.shown = pd.factorize(lines["tuple"])[0]
        self.gaps = np.nan_to_num(lines[list(GAP_COLUMNS)].to_numpy())
        self.errors = lines["error_rate"].to_numpy()
        self.people = self.person.max() + 1
        social = np.array([[planted[name][notion] for notion in NOTIONS] for name in names])
        self.social = social / social.sum(axis=1, keepdims=True)

    def weigh(self, gaps, concentration=10.0):
        personal = [self.rng.dirichlet(concentration * row, self.people) for row in self.social]
        return (np.array(personal)[self.question, self.person] * gaps).sum(axis=1)

    def unfairness(self, concentration=10.0):
        return self.weigh(np.abs(self.gaps), concentration)

    def each(self, values):
        return values[self.person]

    def some(self, share):
        return self.each(self.rng.random(self.people) < share)

    def feeling(self, unfairness, tuple_sd=0.3):
        normal = self.rng.normal
        return (
            self.each(normal(6.3, 0.9, self.people))
            - 6 * self.each(np.exp(normal(0, 0.3, self.people))) * unfairness
            + normal(0, tuple_sd, self.shown.max() + 1)[self.shown]
            + normal(0, 0.8, len(unfairness))
        )

    def across_questions(self, values, how):
        return pd.Series(values).groupby([self.person, self.shown]).transform(how).to_numpy()


def carried_over(panel):
    feeling = pd.Series(panel.feeling(panel.unfairness()))
    before = feeling.groupby([panel.person, panel.question]).shift().fillna(feeling)
    return 0.7 * feeling + 0.3 * before


def own_range(panel):
    stretch = panel.each(panel.rng.choice([0.4, 1, 3], panel.people))
    return 4 + stretch * (panel.feeling(panel.unfairness()) - 4)


def upside_down(panel):
    feeling = panel.feeling(panel.unfairness())
    return np.where(panel.some(0.15), 8 - feeling, feeling)


def slips(panel):
    feeling = panel.feeling(panel.unfairness())
    slipped = panel.rng.random(len(feeling)) < 0.15
    return np.where(slipped, panel.rng.integers(1, 8, len(feeling)), feeling)


def saff(sigma, temperature):
    def answer(panel):
        chances = rating_probabilities(panel.weigh(panel.gaps, 30), sigma, temperature)
        return 1 + (panel.rng.random((len(chances), 1)) > chances.cumsum(axis=1)).sum(axis=1)

    return answer


def one_answer(how):
    return lambda panel: panel.across_questions(panel.feeling(panel.unfairness()), how)


def halo(panel):
    own = panel.unfairness()
    return panel.feeling(0.6 * own + 0.4 * panel.across_questions(own, "mean"))


FOLLOW_THE_GAPS = {
    "each minds a single notion": lambda p: p.feeling(p.unfairness(0.05)),
    "react most to the first small gap": lambda p: p.feeling(0.8 * np.sqrt(p.unfairness())),
    "overlook small gaps": lambda p: p.feeling(1.5 * np.maximum(p.unfairness() - 0.2, 0)),
    "mind wrong predictions too": lambda p: p.feeling(0.8 * p.unfairness() + 0.4 * p.errors),
    "anchor on their last answer": carried_over,
    "use the middle, or only the ends": own_range,
    "15% read the scale upside down": upside_down,
    "15% of answers are slips": slips,
    "large tuple effects": lambda p: p.feeling(p.unfairness(), tuple_sd=0.7),
    "swayed by the other questions": halo,
    "one answer, the mean": one_answer("mean"),
    "one answer, the worst": one_answer("min"),
    "mind negative gaps only": lambda p: p.feeling(p.weigh(np.maximum(-p.gaps, 0))),
    "mind one direction three times as much": lambda p: p.feeling(
        p.weigh(np.maximum(1.2 * p.gaps, -0.4 * p.gaps))
    ),
    "SAFF, sigma 0.5, lambda 10": saff(0.5, 10),
    "SAFF, sigma 0.1, lambda 5": saff(0.1, 5),
    "SAFF, sigma 0.3, lambda 30": saff(0.3, 30),
}
IGNORE_THE_GAPS = {
    "large tuple effects alone": lambda p: p.feeling(np.full(len(p.errors), 0.3), tuple_sd=1.0),
    "mind the first error most": lambda p: p.feeling(0.8 * np.sqrt(p.errors)),
    "mind errors past one in five": lambda p: p.feeling(0.4 * (p.errors > 0.2)),
    "want more people told yes": lambda p: p.feeling(0.6 - p.lines["yes_share"].to_numpy()),
}


def simulate_habit(pool, planted, habit, seed):
    """Return 75 people's answers to 10 tuples each. One person in ten answers at random."""
    lines = simulate_ratings(pool, planted, overall=False, seed=seed)
    panel = Panel(lines, planted, seed)
    answers = np.clip(np.round((FOLLOW_THE_GAPS | IGNORE_THE_GAPS)[habit](panel)), 1, 7)
    at_random = panel.rng.integers(1, 8, len(lines))
    return lines.assign(rating=np.where(panel.some(0.1), at_random, answers))
