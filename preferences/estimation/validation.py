"""How well each estimator predicts: held-out likelihood, and observed against predicted."""

import numpy as np

from preferences.estimation.dissent import admit_dissenters
from preferences.estimation.documents import HeldOut, RatingShares, TupleFit
from preferences.estimation.likelihood import OrdinalLikelihood
from preferences.estimation.mixed import MixedFit, Screening
from preferences.estimation.ordinal import fit_ordinal
from preferences.estimation.ratings import Question
from preferences.estimation.saff import SaffFit, SaffSettings, fit_saff
from preferences.estimation.weights import tidy

FOLDS = 5
MOST_RATINGS = 20_000  # cross-validating on more would change nothing but the time
MOST_POINTS = 300
LEAST_CHANCE = 1e-6  # so that one impossible answer does not sink SAFF altogether


def participant_folds(question: Question, seed: int) -> np.ndarray:
    """Return each participant's fold, or -1 for those outside a very large study's sample."""
    people = min(question.person[:MOST_RATINGS].max() + FOLDS, len(question.participants))
    folds = np.full(len(question.participants), -1)
    folds[:people] = np.random.default_rng(seed).permutation(people) % FOLDS
    return folds


def cross_validate(screening: Screening, mixed: MixedFit, saff: SaffFit, seed: int) -> HeldOut:
    """Score each model on the answers of participants that it was not fitted to.

    A held-out person's answers are scored together, with their leniency integrated out. Every
    parameter is refitted in each fold; the choice of remedies is that of the whole fit.
    """
    assert screening.without_gaps is not None
    question, whole = screening.question, screening.without_gaps.likelihood
    folds, design = participant_folds(question, seed), mixed.specification.design
    totals = np.zeros(3)
    for fold in range(FOLDS):
        train = question.of_participants((folds >= 0) & (folds != fold))
        test = question.of_participants(folds == fold)
        fitting = OrdinalLikelihood(train, like=whole)
        scoring = OrdinalLikelihood(test, like=whole)
        for model, (columns, gaps) in enumerate(
            [(design, len(mixed.gap_slopes)), (design[:, :0], 0)]
        ):
            fit = fit_ordinal(fitting, columns, nonnegative=gaps, near=mixed.ordinal)
            totals[model] += admit_dissenters(fit, gaps).log_likelihood(scoring)
        refit = fit_saff(
            train.compact(), screening.separability, SaffSettings(), seed=seed, near=saff
        )
        chances = refit.rating_chances(question.gaps[test.shown], question.scale)
        chosen = chances[np.arange(len(chances)), test.rating]
        totals[2] += np.log(np.maximum(chosen, LEAST_CHANCE)).sum()
    with_gaps, ignore_tuple, as_saff = map(tidy, totals / (folds[question.person] >= 0).sum())
    return HeldOut(
        mixed=with_gaps,
        saff=as_saff,
        ignore_tuple=ignore_tuple,
        folds=FOLDS,
        participants=int((folds >= 0).sum()),
    )


def observed_and_predicted(
    question: Question, mixed: MixedFit, saff: SaffFit
) -> tuple[list[TupleFit], RatingShares]:
    observed = question.histograms()
    sizes = observed.sum(axis=1)
    by_mixed = mixed.ordinal.rating_chances(mixed.ordinal.predictor) * sizes[:, None]
    by_saff = saff.rating_chances(question.gaps, question.scale) * sizes[:, None]
    counts = np.stack([observed, by_mixed, by_saff])
    sums = counts @ np.arange(1, question.scale + 1)
    bands = np.array_split(np.argsort(-mixed.ordinal.predictor), min(len(sizes), MOST_POINTS))
    points = []
    for band in bands:
        means = [tidy(mean, 3) for mean in sums[:, band].sum(axis=1) / sizes[band].sum()]
        ratings = int(sizes[band].sum())
        points.append(TupleFit(ratings=ratings, observed=means[0], mixed=means[1], saff=means[2]))
    shares = (counts.sum(axis=1) / sizes.sum()).round(4).tolist()
    return points, RatingShares(observed=shares[0], mixed=shares[1], saff=shares[2])
