"""One maximum-likelihood fit of the mixed cumulative logit, and what it says about each tuple."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from preferences.estimation.likelihood import OrdinalLikelihood, Residuals
from preferences.estimation.newton import Optimum, maximise
from preferences.estimation.regression import TupleResponse

GRID = 33  # values of the linear predictor between which smooth functions of it are interpolated


@dataclass(frozen=True)
class OrdinalFit:
    likelihood: OrdinalLikelihood
    design: np.ndarray  # (tuples, slopes), centred
    centre: np.ndarray
    optimum: Optimum
    sample_blocks: int  # the blocks of participants that make a fair sample

    @property
    def parameters(self) -> np.ndarray:
        return self.optimum.parameters

    @property
    def slopes(self) -> np.ndarray:
        return self.parameters[self.likelihood.first_slope :]

    @cached_property
    def predictor(self) -> np.ndarray:
        return self.design @ self.slopes

    @property
    def thresholds(self) -> np.ndarray:
        """The thresholds for the design as it was given, before centring."""
        return self.likelihood.thresholds(self.parameters) - self.centre @ self.slopes

    @cached_property
    def residuals(self) -> Residuals:
        return self.likelihood.residuals(self.parameters, self.design)

    @cached_property
    def information(self) -> np.ndarray:
        """What one attentive rating of each tuple tells of its linear predictor."""
        grid = _grid(self.predictor)
        return np.interp(self.predictor, grid, self.likelihood.profile(self.parameters, grid)[1])

    @cached_property
    def response(self) -> TupleResponse:
        """Each tuple's mean rating on the logit scale, net of who rated it: one scoring step."""
        question, residual = self.likelihood.question, self.residuals.residual
        attentive = self.residuals.attentive[question.person]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(question.shown, values, len(self.design))

        heads, squares = total(attentive), total(residual**2)
        precision = heads * np.maximum(self.information, 1e-3)
        # Centring on each person costs information; the residuals' size shows how much.
        precision *= max(squares.sum() / precision.sum(), 1e-6)
        rated = np.flatnonzero(heads > 1e-6)
        return TupleResponse(
            rated=rated,
            value=self.predictor[rated] + total(residual)[rated] / precision[rated],
            precision=precision[rated],
            shared=1 - total(attentive**2)[rated] / heads[rated] ** 2,
            noise=float((squares[rated] / precision[rated]).sum()),
        )

    def log_likelihood(self, answers: OrdinalLikelihood | None = None) -> float:
        """Return the log-likelihood of the fitted answers, or of others to the same tuples."""
        logs = (answers or self.likelihood).by_participant(self.parameters, [self.predictor])
        share = self.likelihood.random_share(self.parameters)
        with np.errstate(divide="ignore"):
            return float(np.logaddexp(*(logs + np.log([share, 1 - share])).T).sum())

    def rating_chances(self, predictor: np.ndarray) -> np.ndarray:
        """Return the chance of each point of the scale, for a new participant: (tuples, scale)."""
        likelihood, grid = self.likelihood, _grid(predictor, 8 * GRID)
        share, scale = likelihood.random_share(self.parameters), likelihood.question.scale
        chances = np.full((len(predictor), scale), share / scale)
        curves = likelihood.profile(self.parameters, grid)[0].T
        for level, curve in zip(likelihood.levels, curves, strict=True):
            chances[:, level] += (1 - share) * np.interp(predictor, grid, curve)
        return chances


def fit_ordinal(
    likelihood: OrdinalLikelihood,
    design: np.ndarray,
    *,
    nonnegative: int = 0,
    near: OrdinalFit | None = None,
    sample_only: bool = False,
) -> OrdinalFit:
    """Fit slopes for `design`, a row per tuple, the first `nonnegative` of them at or above zero.

    `near` is an earlier fit on the same tuples, to start from. A large study is first fitted on a
    sample of its participants, which is all that `sample_only` asks for.
    """
    centre = design.mean(axis=0)
    design = design - centre
    bounded = np.zeros(likelihood.first_slope + design.shape[1], bool)
    bounded[likelihood.first_slope :][:nonnegative] = True
    start = likelihood.start(design.shape[1])
    if near is not None:
        gram = design.T @ design + 1e-6 * np.eye(design.shape[1])
        start[likelihood.first_slope :] = np.linalg.solve(gram, near.predictor @ design)
        start[bounded] = np.maximum(start[bounded], 0)
        if np.array_equal(near.likelihood.levels, likelihood.levels):
            start[: likelihood.cuts] = near.parameters[: likelihood.cuts]
            # A leniency of zero is a stationary point, and a random share near zero almost one.
            start[likelihood.cuts] = likelihood.has_leniency * max(
                near.likelihood.leniency_sd(near.parameters), 0.5
            )
            start[likelihood.cuts + 1] = np.clip(near.parameters[likelihood.cuts + 1], -4, -1)

    sample = likelihood.sample_size(design)
    for blocks in sorted({sample, sample if sample_only else len(likelihood.blocks)}):
        objective = partial(
            likelihood.objective, design=design, blocks=blocks, curved_blocks=sample
        )
        optimum = maximise(objective, start, bounded)
        start = optimum.parameters
    return OrdinalFit(likelihood, design, centre, optimum, sample)


def _grid(predictor: np.ndarray, points: int = GRID) -> np.ndarray:
    return np.linspace(predictor.min(), predictor.max(), points)
