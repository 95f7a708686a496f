"""Keeping people who disagree from being written off as answering at random.

To a model with one set of weights, someone who minds quite another notion looks like noise, and a
whole minority can vanish into the random share. So each person is also scored under weights that
lean to each single notion. If that explains some of the "random" people, everyone's chance of being
attentive is taken from this wider mixture, and held fixed while the social weights are refitted.
"""

import numpy as np

from preferences.estimation.ordinal import OrdinalFit, fit_ordinal

LEANS = (0.5, 1.0)  # how far from the social weights towards a single notion
LEAST_GAIN = 3.0  # in log-likelihood
LEAST_RESCUED = 0.02  # share of the participants
EM_STEPS = 40


def admit_dissenters(fit: OrdinalFit, gap_columns: int) -> OrdinalFit:
    """Return `fit`, or a refit that counts its dissenters. The first columns are the gaps."""
    likelihood = fit.likelihood
    if not likelihood.has_random or gap_columns < 2:
        return fit
    columns, slopes = (fit.design + fit.centre)[:, :gap_columns], fit.slopes[:gap_columns]
    shifts = slopes.sum() * np.abs(columns.T) - columns @ slopes
    shifts -= shifts.mean(axis=1, keepdims=True)

    def class_likelihoods(blocks: int) -> np.ndarray:
        """(participants, classes): random, social, then the dissenting ones."""
        predictors = [fit.predictor + lean * shift for lean in LEANS for shift in shifts]
        logs = likelihood.by_participant(fit.parameters, [fit.predictor, *predictors], blocks)
        return np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))

    sample = class_likelihoods(fit.sample_blocks)
    narrow, wide = _class_shares(sample[:, :2]), _class_shares(sample)
    gain = np.log((sample @ wide) / (sample[:, :2] @ narrow)).sum()
    if gain < LEAST_GAIN or narrow[0] - wide[0] < LEAST_RESCUED:
        return fit
    blocks = len(likelihood.blocks)
    everyone = sample if fit.sample_blocks == blocks else class_likelihoods(blocks)
    attention = 1 - wide[0] * everyone[:, 0] / (everyone @ wide)
    return fit_ordinal(
        likelihood.with_attention(attention),
        fit.design + fit.centre,
        nonnegative=gap_columns,
        near=fit,
    )


def _class_shares(likelihoods: np.ndarray) -> np.ndarray:
    """Estimate the share of each class by expectation-maximisation."""
    shares = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(EM_STEPS):
        shares *= (1 / (likelihoods @ shares)) @ likelihoods / len(likelihoods)
    return shares
