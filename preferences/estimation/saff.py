"""The `saff` estimator of Telukunta et al., CHIL 2024 (PMLR 248:683-695).

A rater's evaluation psi = beta . phi, of signed gaps phi, is blurred by Normal(0, sigma^2) and
falls in one of 2K bins with edges ln(i / (2K - i)). A rating's utility is the mass of its two
mirror-image bins, and ratings are chosen with chances softmax(lambda * utility). The weights
minimise the regret, the mean squared distance between those chances and the one-hot ratings.

A point of the search holds beta, then log sigma and log lambda.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from cohorts.errors import InputError
from preferences.estimation.intervals import Shares, symmetric_shares
from preferences.estimation.ratings import Question
from survey.design.separability import Separability

# The paper gives neither constant. These are the ranges searched, and the middle of the starts.
SIGMA_RANGE, SIGMA_START = (0.02, 5.0), 0.5
TEMPERATURE_RANGE, TEMPERATURE_START = (0.05, 200.0), 5.0
PAPER_STEP, PAPER_EPOCHS = 0.1, 20
MOST_EPOCHS = 1000
SEARCH_TUPLES = 1000  # the starts compete on this many tuples, and the winner goes on with all
CHUNK = 4096  # tuples handled at once


@dataclass(frozen=True)
class SaffSettings:
    sigma: float | None = None  # fitted unless given
    temperature: float | None = None
    as_published: bool = False  # one random start, step 0.1, 20 epochs
    starts: int = 8

    def __post_init__(self) -> None:
        for name, value in (("sigma", self.sigma), ("lambda", self.temperature)):
            if value is not None and not 1e-6 <= value <= 1e6:
                raise InputError(
                    f"SAFF's {name} must be from 0.000001 to 1,000,000, not {value:g}."
                )
        if self.starts < 1:
            raise InputError(f"SAFF needs at least one start, not {self.starts}.")


@dataclass(frozen=True)
class SaffFit:
    notions: list[int]  # the measured ones, to which `beta` belongs
    point: np.ndarray
    regret_curve: list[float]
    converged: bool

    @property
    def beta(self) -> np.ndarray:
        return self.point[:-2]

    @property
    def sigma(self) -> float:
        return float(np.exp(self.point[-2]))

    @property
    def temperature(self) -> float:
        return float(np.exp(self.point[-1]))

    def rating_chances(self, gaps: np.ndarray, scale: int) -> np.ndarray:
        psi = np.nan_to_num(gaps[:, self.notions]) @ self.beta
        return rating_probabilities(psi, self.sigma, self.temperature, scale)


def rating_probabilities(
    psi: np.ndarray | float, sigma: float, temperature: float, scale: int = 7
) -> np.ndarray:
    """Return the chances of the ratings 1 to `scale` at each psi: (..., scale)."""
    flat = np.ravel(psi).astype(float)
    return _chances(flat, sigma, temperature, scale)[0].T.reshape(*np.shape(psi), scale)


def regret(
    points: np.ndarray, gaps: np.ndarray, histograms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the regret at each of `points` (starts, notions + 2), and its closed-form gradient."""
    value, gradient = np.zeros(len(points)), np.zeros(points.shape)
    sigma, temperature = np.exp(points[:, -2:].T)[:, :, None]
    for first in range(0, len(gaps), CHUNK):
        phi, counts = gaps[first : first + CHUNK], histograms[first : first + CHUNK].T[:, None]
        chances, slopes = _chances(points[:, :-2] @ phi.T, sigma, temperature, len(counts))
        expected = counts.sum(axis=0) * chances
        value += (chances * (expected - 2 * counts)).sum(axis=(0, 2))
        by_psi, by_sigma, by_temperature = 2 * (slopes * (expected - counts)).sum(axis=1)
        gradient += np.column_stack([by_psi @ phi, by_sigma.sum(1), by_temperature.sum(1)])
    return 1 + value / histograms.sum(), gradient / histograms.sum()


def project_on_simplex(points: np.ndarray) -> np.ndarray:
    """Return the nearest point of the simplex to each row."""
    shifts = (np.cumsum(-np.sort(-points), axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return np.maximum(points - shifts.max(axis=1, keepdims=True), 0)


def fit_saff(
    question: Question,
    separability: Separability,
    settings: SaffSettings,
    *,
    seed: int,
    near: SaffFit | None = None,
) -> SaffFit:
    """Minimise the regret by projected gradient descent, from random starts or from `near`."""
    notions = sorted(notion for members in separability.sets for notion in members)
    gaps, histograms = np.nan_to_num(question.gaps[:, notions]), question.histograms()
    limits = _limits(settings)
    if near is not None:
        point, curve, converged = _descend(near.point[None], gaps, histograms, limits)
        return SaffFit(notions, point, curve, converged)

    rng = np.random.default_rng(seed)
    constants = np.log([SIGMA_START, TEMPERATURE_START]) + rng.normal(0, 0.7, (settings.starts, 2))
    points = np.hstack(
        [rng.dirichlet(np.ones(len(notions)), settings.starts), np.clip(constants, *limits)]
    )
    point, curve, converged = _descend(
        points, gaps[:SEARCH_TUPLES], histograms[:SEARCH_TUPLES], limits
    )
    if len(gaps) > SEARCH_TUPLES:
        point, curve, converged = _descend(point[None], gaps, histograms, limits)
    if settings.as_published:
        # The paper holds both constants fixed, so the search above served only to supply them.
        start = np.concatenate([points[0, :-2], point[-2:]])
        point, curve, converged = descend_as_published(start, gaps, histograms)
    return SaffFit(notions, point, curve, converged)


def descend_as_published(
    start: np.ndarray, gaps: np.ndarray, histograms: np.ndarray
) -> tuple[np.ndarray, list[float], bool]:
    """Take the paper's twenty fixed steps in beta. Returns the point, the curve and convergence."""
    point, curve = start[None].copy(), []
    for epoch in range(PAPER_EPOCHS + 1):
        value, gradient = regret(point, gaps, histograms)
        curve.append(float(value[0]))
        beta = project_on_simplex(point[:, :-2] - PAPER_STEP * gradient[:, :-2])
        settled = np.abs(beta - point[:, :-2]).max() < 1e-5 * PAPER_STEP
        if epoch < PAPER_EPOCHS:
            point[:, :-2] = beta
    return point[0], curve, bool(settled)


def saff_shares(
    fit: SaffFit, question: Question, separability: Separability, settings: SaffSettings
) -> Shares:
    """Return the weights by set, with sandwich intervals clustered on participants and tuples."""
    gaps, histograms = np.nan_to_num(question.gaps[:, fit.notions]), question.histograms()
    chances, slopes = _chances(gaps @ fit.beta, fit.sigma, fit.temperature, question.scale)
    lowest, highest = _limits(settings)
    # Weights can move only along the simplex, and the constants only if they were fitted.
    along = gaps - gaps.mean(axis=1, keepdims=True)
    constants = slopes[1:].T * ((fit.point[-2:] > lowest) & (fit.point[-2:] < highest))
    jacobian = np.concatenate([slopes[0].T[:, :, None] * along[:, None], constants], axis=2)
    weighted = jacobian * histograms.sum(axis=1)[:, None, None]
    bread = np.tensordot(weighted, jacobian, axes=([0, 1], [0, 1]))
    bread = np.linalg.inv(bread + 1e-6 * np.eye(len(bread)))
    totals = np.array([np.isin(fit.notions, members) for members in separability.sets], float)
    scores = jacobian - np.einsum("kt,tkp->tp", chances, jacobian)[:, None]
    influence = (scores @ (bread[:, :-2] @ totals.T))[question.shown, question.rating]
    influence -= influence.mean(axis=0)

    def clustered(cluster: np.ndarray) -> np.ndarray:
        return np.array([(np.bincount(cluster, column) ** 2).sum() for column in influence.T])

    people, df = len(question.participants), len(gaps) - len(fit.point) + 1
    from_people = clustered(question.person) * people / (people - 1)
    from_tuples = clustered(question.shown) * len(gaps) / max(df, 1)
    both = from_people + from_tuples - (influence**2).sum(axis=0)
    variance = np.maximum(both, np.maximum(from_people, from_tuples))
    return symmetric_shares(totals @ fit.beta, variance, min(df, people - 1))


def _chances(
    psi: np.ndarray, sigma: np.ndarray | float, temperature: np.ndarray | float, scale: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the chances (scale, ...) and their derivatives (3, scale, ...) by psi, log sigma and
    log lambda."""
    inner = np.arange(1, 2 * scale).reshape(-1, *[1] * psi.ndim)
    edges = (np.log(inner / (2 * scale - inner)) - psi) / sigma
    density = np.exp(-np.minimum(edges**2, 400) / 2) / np.sqrt(2 * np.pi)
    below = np.zeros((3, 2 * scale + 1, *psi.shape))
    below[0, 1:-1], below[0, -1] = ndtr(edges), 1
    below[1, 1:-1], below[2, 1:-1] = -density / sigma, -density * edges
    bins = np.diff(below, axis=1)
    utility = temperature * (bins[:, :scale] + bins[:, : scale - 1 : -1])
    chances = np.exp(utility[0] - utility[0].max(axis=0))
    chances /= chances.sum(axis=0)
    moves = utility[[1, 2, 0]]
    return chances, chances * (moves - (chances * moves).sum(axis=1, keepdims=True))


def _limits(settings: SaffSettings) -> np.ndarray:
    """Return the least and the greatest (log sigma, log lambda)."""
    sigma = (settings.sigma,) * 2 if settings.sigma else SIGMA_RANGE
    temperature = (settings.temperature,) * 2 if settings.temperature else TEMPERATURE_RANGE
    return np.log([sigma, temperature]).T


def _descend(
    points: np.ndarray, gaps: np.ndarray, histograms: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, list[float], bool]:
    """Descend from every start at once with Barzilai-Borwein steps, and return the best.

    Such steps are quick because they may overshoot, so one is shortened only if it would end above
    the regret of the last ten epochs. The worse half of the starts is dropped every twenty epochs.
    """

    def project(points: np.ndarray) -> np.ndarray:
        return np.hstack([project_on_simplex(points[:, :-2]), np.clip(points[:, -2:], *limits)])

    value, gradient = regret(points, gaps, histograms)
    step, history = np.ones(len(points)), value[:, None]
    for epoch in range(1, MOST_EPOCHS + 1):
        trial = project(points - step[:, None] * gradient)
        trial_value, trial_gradient = regret(trial, gaps, histograms)
        moved = trial - points
        bend = (moved * (trial_gradient - gradient)).sum(axis=1)
        spectral = np.where(bend > 0, (moved**2).sum(axis=1) / np.maximum(bend, 1e-300), 4 * step)
        better = trial_value <= history[:, -10:].max(axis=1)
        step = np.minimum(np.where(better, spectral, np.minimum(spectral, step / 2)), 1e5)
        points = np.where(better[:, None], trial, points)
        gradient = np.where(better[:, None], trial_gradient, gradient)
        value = np.where(better, trial_value, value)
        history = np.column_stack([history, value])
        if epoch % 20 == 0:
            kept = np.argsort(value)[: (len(value) + 1) // 2]
            points, value, gradient = points[kept], value[kept], gradient[kept]
            step, history = step[kept], history[kept]
        level = np.abs(project(points - gradient) - points).max() < 1e-5
        # Sigma and lambda trade off along a valley whose floor is all but flat.
        stalled = epoch > 30 and np.ptp(history[:, -30:], axis=1).max() < 1e-6
        if converged := bool(level or stalled):
            break
    best = value.argmin()
    return points[best], np.minimum.accumulate(history[best]).tolist(), converged
