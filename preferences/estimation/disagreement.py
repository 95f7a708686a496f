"""How far personal weights spread around the social ones.

Ten ratings say too little to fit a person's own weights, and fitted ones would differ mostly by
noise. But if personal slopes have covariance S, a person's score s for the slopes satisfies

    E[s s'] = H + H S H

where H is the information in their ratings. Personal weights ~ Dirichlet give S a part
index * (diag(beta) - beta beta'), and differing sensitivity a part along beta beta'. Both are
estimated by regression over people.
"""

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from preferences.estimation.documents import SMALLEST_GROUP, Disagreement, Estimate, Spread
from preferences.estimation.mixed import MixedFit
from preferences.estimation.weights import tidy, tidy_p_value

MOST_RATINGS = 200_000


def estimate_disagreement(fit: MixedFit, estimates: list[Estimate]) -> Disagreement | None:
    """Return None when there are too few people, or nothing that they could disagree about."""
    question, residuals = fit.ordinal.likelihood.question, fit.ordinal.residuals
    person, shown = question.person[:MOST_RATINGS], question.shown[:MOST_RATINGS]
    sizes = np.bincount(person)
    people = int((sizes >= 3).sum())
    if people < SMALLEST_GROUP or np.count_nonzero(fit.shares.weight) < 2:
        return None
    starts = np.cumsum(sizes) - sizes

    # Centring on the person removes their leniency; whitening gives all directions equal say.
    columns = fit.specification.gaps.columns[shown]
    columns = columns - (np.add.reduceat(columns, starts) / sizes[:, None])[person]
    variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
    kept = variances > 1e-9
    if kept.sum() < 2:
        return None
    columns = columns @ axes[:, kept] / np.sqrt(variances[kept])
    to_white = (axes[:, kept] * np.sqrt(variances[kept])).T

    scores = np.add.reduceat(columns * residuals.residual[: len(person), None], starts)
    weighted = columns * fit.ordinal.information[shown, None]
    information = np.add.reduceat(weighted[:, :, None] * columns[:, None, :], starts)
    slopes = fit.gap_slopes
    common = np.outer(slopes, slopes)
    parts = [
        information @ (to_white @ spread @ to_white.T) @ information
        for spread in (np.diag(slopes) * slopes.sum() - common, common)
    ]
    attentive = residuals.attentive[: len(sizes), None, None]
    regressors = np.stack([*parts, information], axis=-1).reshape(len(sizes), -1, 3) * attentive
    squares = (scores[:, :, None] * scores[:, None, :]).reshape(len(sizes), -1)
    inverse = np.linalg.pinv(np.einsum("nci,ncj->ij", regressors, regressors))
    solution = inverse @ np.einsum("nci,nc->i", regressors, squares)
    influence = np.einsum("nci,nc->ni", regressors, squares - regressors @ solution) @ inverse[0]
    error = max(np.sqrt(influence @ influence * people / (people - 3)), 1e-9)

    reach = stdtrit(people - 3, 0.975) * error
    low, index, high = np.clip(solution[0] + np.array([-reach, 0, reach]), 0, 1)
    return Disagreement(
        index=tidy(index, 4),
        low=tidy(low, 4),
        high=tidy(max(high, min(reach, 1)), 4),
        p_value=tidy_p_value(stdtr(people - 3, -solution[0] / error)),
        spreads=[_spread(estimate, index) for estimate in estimates],
    )


def _spread(estimate: Estimate, index: float) -> Spread:
    low = high = weight = estimate["weight"]
    if 0 < weight < 1 and index > 1e-6:
        concentration = 1 / min(index, 0.99) - 1
        low, high = betaincinv(concentration * weight, concentration * (1 - weight), [0.1, 0.9])
    return Spread(
        notions=estimate["notions"],
        weight=weight,
        sd=tidy(np.sqrt(index * weight * (1 - weight)), 4),
        low=tidy(min(low, weight), 4),
        high=tidy(max(high, weight), 4),
    )
