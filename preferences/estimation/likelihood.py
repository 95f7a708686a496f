"""The likelihood of the mixed cumulative logit, with its analytic derivatives.

    P(rating <= k) = logistic(theta_k + x . slopes - tau z),   z ~ Normal(0, 1) for each person

and a share pi of people answer uniformly at random. With a and b the arguments at a rating's upper
and lower threshold, its probability factorises, which gives short derivatives and no cancellation:

    logistic(a) - logistic(b) = logistic(a) * logistic(-b) * (1 - exp(b - a))

A parameter vector holds the first threshold, the logs of the steps to the later ones, tau,
logit(pi), and then the slopes.
"""

import copy
import functools
import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from preferences.estimation.ratings import Question

BLOCK = 8192  # ratings handled at once, which keeps the tables in the processor's cache
SAMPLE_BLOCKS = 3  # enough for a start, and for the Hessian of a larger study
# Priors too faint to move an estimate. They keep it finite when the ratings are too clean.
RIDGE = 1e-4
STEP_RIDGE = 2e-3
RANDOM_PRIOR = (0.1, 2.0)  # pseudo-counts of random and attentive people


@dataclass(frozen=True)
class _Block:
    """Some participants. Probabilities depend on the cell (tuple, rating) and the node alone."""

    counts: csr_array  # (participants, cells); its entries are the ratings, in order
    by_cell: csr_array  # the transpose
    shown: np.ndarray  # (cells,)
    level: np.ndarray  # (cells,)
    sizes: np.ndarray  # (participants,) their numbers of ratings
    attention: np.ndarray | None = None  # (participants,) chances of being attentive, if held fixed


@dataclass(frozen=True)
class _Posterior:
    above: np.ndarray  # (cells, nodes) chance of a higher rating
    below: np.ndarray  # (cells, nodes) chance of a lower one
    nodes: np.ndarray  # (participants, nodes) chance of being attentive and at that node
    log_likelihood: np.ndarray  # (participants,)


@dataclass(frozen=True)
class Residuals:
    residual: np.ndarray  # (ratings,) derivative of the log-likelihood by that rating's predictor
    attentive: np.ndarray  # (participants,) chance of not answering at random
    scores: np.ndarray  # (participants, parameters)


class OrdinalLikelihood:
    """The likelihood of one question's answers, for any design matrix with a row per tuple.

    With `like`, it takes the same parameters as that one, so a fit to either can score the other.
    """

    def __init__(
        self,
        question: Question,
        *,
        random_raters: bool = True,
        like: "OrdinalLikelihood | None" = None,
    ) -> None:
        self.question = question
        sizes = np.bincount(question.person)
        typical_size = sizes @ sizes / sizes.sum()
        # A point of the scale that nobody used has no threshold to estimate.
        self.levels: np.ndarray = (
            like.levels if like else np.flatnonzero(np.bincount(question.rating))
        )
        # One answer from each person says nothing of leniency, or of who answers at random.
        self.has_leniency: bool = like.has_leniency if like else bool(typical_size >= 1.5)
        self.has_random: bool = like.has_random if like else random_raters and self.has_leniency
        self.fixed_random_share: float | None = None
        self.cuts = len(self.levels) - 1
        self.first_slope = self.cuts + 2
        order = int(np.clip(5 * round(typical_size), 30, 200)) if self.has_leniency else 1
        self.nodes, self.node_weights = _quadrature(order)
        self._level = np.searchsorted(self.levels, question.rating)
        self._offsets = np.concatenate([[0], np.cumsum(sizes)])
        edges = np.searchsorted(self._offsets, [*range(0, len(self._level), BLOCK), sizes.sum()])
        self._edges = np.unique(edges)
        self.blocks = [self._block(*span) for span in itertools.pairwise(self._edges)]

    def with_attention(self, attention: np.ndarray) -> "OrdinalLikelihood":
        """Return a likelihood that weighs each person by a fixed chance of being attentive."""
        fixed = copy.copy(self)
        parts = np.split(np.maximum(attention, 1e-12), self._edges[1:-1])
        pairs = zip(self.blocks, parts, strict=True)
        fixed.blocks = [replace(block, attention=part) for block, part in pairs]
        fixed.has_random, fixed.fixed_random_share = False, float(1 - attention.mean())
        return fixed

    def start(self, slopes: int) -> np.ndarray:
        counts = np.bincount(self._level, minlength=self.cuts + 1) + 0.5
        below = np.cumsum(counts)[:-1] / counts.sum()
        cuts = np.log(below / (1 - below)) * (1.5 if self.has_leniency else 1)
        tau = 1.5 * self.has_leniency
        return np.concatenate([cuts[:1], np.log(np.diff(cuts)), [tau, -2.5], np.zeros(slopes)])

    def thresholds(self, parameters: np.ndarray) -> np.ndarray:
        return np.cumsum(np.concatenate([parameters[:1], self._steps(parameters)]))

    def leniency_sd(self, parameters: np.ndarray) -> float:
        return float(abs(parameters[self.cuts]))

    def random_share(self, parameters: np.ndarray) -> float:
        if self.has_random:
            return float(expit(parameters[self.cuts + 1]))
        return self.fixed_random_share or 0.0

    def sample_size(self, design: np.ndarray) -> int:
        """Return how many blocks it takes to meet every direction of the design fairly."""
        if len(self.blocks) <= 2 * SAMPLE_BLOCKS:
            return len(self.blocks)

        def moments(shown: np.ndarray) -> np.ndarray:
            shares = np.bincount(shown, minlength=len(design)) / len(shown)
            return (design.T * shares) @ design + 1e-12 * np.eye(design.shape[1])

        whole, blocks = moments(self.question.shown), SAMPLE_BLOCKS
        while blocks < len(self.blocks):
            part = moments(self.question.shown[: self._offsets[self._edges[blocks]]])
            ratios = np.linalg.eigvals(np.linalg.solve(whole, part)).real
            if self._edges[blocks] >= 200 and (np.abs(ratios - 1) < 0.2).all():
                break
            blocks *= 2
        return min(blocks, len(self.blocks))

    def objective(
        self, parameters: np.ndarray, design: np.ndarray, blocks: int, curved_blocks: int
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the log-posterior of the first `blocks`, its gradient and minus its Hessian.

        The Hessian is that of the first `curved_blocks`, scaled up.
        """
        predictor = design @ parameters[self.first_slope :]
        value, by_tuple = 0.0, np.zeros(len(design))
        gradient, curvature = np.zeros(len(parameters)), np.zeros((len(parameters),) * 2)
        inner, share = self._inner_slopes(parameters), self.random_share(parameters)
        for number, block in enumerate(self.blocks[:blocks]):
            posterior = self._posterior(block, parameters, predictor)
            mass = block.by_cell @ posterior.nodes
            moments = np.column_stack([np.ones_like(self.nodes), self.nodes])
            up, down = (mass * posterior.above) @ moments, (mass * posterior.below) @ moments
            common = inner[block.level] * (mass @ moments[:, 0])
            value += posterior.log_likelihood.sum()
            gradient[: self.cuts] += (
                np.bincount(block.level, up[:, 0] + common, self.cuts + 1)[:-1]
                - np.bincount(block.level, down[:, 0] + common, self.cuts + 1)[1:]
            )
            gradient[self.cuts] += down[:, 1].sum() - up[:, 1].sum()
            gradient[self.cuts + 1] += len(block.sizes) * (1 - share) - posterior.nodes.sum()
            np.add.at(by_tuple, block.shown, up[:, 0] - down[:, 0])
            if number < curved_blocks:
                curvature += self._curvature(block, posterior, mass, parameters, design)
        gradient[self.first_slope :] = by_tuple @ design
        ratings = self._offsets[self._edges]
        curvature *= ratings[blocks] / ratings[curved_blocks]

        jacobian = self._jacobian(parameters)
        gradient, curvature = gradient @ jacobian, jacobian.T @ curvature @ jacobian
        steps = np.arange(1, self.cuts)
        curvature[steps, steps] -= gradient[steps]
        return self._with_priors(parameters, value, gradient, curvature)

    def residuals(self, parameters: np.ndarray, design: np.ndarray) -> Residuals:
        predictor = design @ parameters[self.first_slope :]
        inner = self._inner_slopes(parameters)
        residuals, attentive, scores = [], [], []
        for block in self.blocks:
            posterior = self._posterior(block, parameters, predictor)
            cell, people = block.counts.indices, len(block.sizes)
            person, level = np.repeat(np.arange(people), block.sizes), block.level[cell]
            nodes, chance = posterior.nodes[person], posterior.nodes.sum(axis=1)
            up = np.einsum("rq,rq->r", nodes, posterior.above[cell])
            down = np.einsum("rq,rq->r", nodes, posterior.below[cell])
            common = inner[level] * chance[person]
            slot, slots = person * (self.cuts + 1) + level, people * (self.cuts + 1)
            cuts = (
                np.bincount(slot, up + common, slots).reshape(people, -1)[:, :-1]
                - np.bincount(slot, down + common, slots).reshape(people, -1)[:, 1:]
            )
            pull = block.counts @ (posterior.below - posterior.above)
            weighted = csr_array((up - down, cell, block.counts.indptr), block.counts.shape)
            tau = (pull * posterior.nodes) @ self.nodes
            random = (1 - chance - self.random_share(parameters)) * self.has_random
            scores.append(np.column_stack([cuts, tau, random, weighted @ design[block.shown]]))
            residuals.append(up - down)
            attentive.append(chance)
        return Residuals(
            np.concatenate(residuals),
            np.concatenate(attentive),
            np.concatenate(scores) @ self._jacobian(parameters),
        )

    def by_participant(
        self, parameters: np.ndarray, predictors: list[np.ndarray], blocks: int | None = None
    ) -> np.ndarray:
        """Return the log-likelihoods (participants, 1 + predictors) of each person's answers: had
        they answered at random, then had they attended to each linear predictor."""
        parts = []
        for block in self.blocks[:blocks]:
            plain = replace(block, attention=None)
            attentive = [
                self._posterior(plain, parameters, predictor, mixture=False).log_likelihood
                for predictor in predictors
            ]
            parts.append(np.column_stack([-block.sizes * np.log(self.question.scale), *attentive]))
        return np.concatenate(parts)

    def profile(
        self, parameters: np.ndarray, predictor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return an attentive stranger's rating chances (points, levels), and the Fisher
        information (points,) that such a rating holds, at each value of the linear predictor."""
        shifts = predictor[:, None] - parameters[self.cuts] * self.nodes
        edges = np.concatenate([[-np.inf], self.thresholds(parameters), [np.inf]])
        below = expit(shifts[:, :, None] + edges)
        chances = np.diff(below)
        information = (chances * (1 - below[..., 1:] - below[..., :-1]) ** 2).sum(axis=2)
        return self.node_weights @ chances, information @ self.node_weights

    def _block(self, first: int, last: int) -> _Block:
        offsets = self._offsets[first : last + 1]
        span = slice(offsets[0], offsets[-1])
        keys = self.question.shown[span] * (self.cuts + 1) + self._level[span]
        cells, cell = np.unique(keys, return_inverse=True)
        counts = csr_array((np.ones(len(cell)), cell, offsets - offsets[0]))
        return _Block(counts, counts.T, *np.divmod(cells, self.cuts + 1), np.diff(offsets))

    def _posterior(
        self, block: _Block, parameters: np.ndarray, predictor: np.ndarray, mixture: bool = True
    ) -> _Posterior:
        edges = np.concatenate([[-np.inf], self.thresholds(parameters), [np.inf]])
        at_cell = predictor[block.shown]
        lenient = np.exp(np.clip(parameters[self.cuts] * self.nodes, -150, 150))
        upper = np.exp(np.minimum(-edges[block.level + 1] - at_cell, 150))
        lower = np.exp(np.minimum(edges[block.level] + at_cell, 150))
        above, below = np.multiply.outer(upper, lenient), np.multiply.outer(lower, 1 / lenient)
        odds_above, odds_below = above + 1, below + 1
        above /= odds_above
        below /= odds_below
        odds_above *= odds_below
        surprise = np.log(odds_above, out=odds_above)
        inner = np.concatenate([[0], np.log(-np.expm1(-self._steps(parameters))), [0]])

        logit = parameters[self.cuts + 1] if self.has_random and mixture else -np.inf
        at_random = log_expit(logit) - block.sizes * np.log(self.question.scale)
        joint = np.log(self.node_weights) + log_expit(-logit) - block.counts @ surprise
        joint += (block.counts @ inner[block.level])[:, None]
        top = np.maximum(joint.max(axis=1), at_random)
        nodes = np.exp(np.maximum(joint - top[:, None], -200))  # denormal numbers are slow
        total = nodes.sum(axis=1) + np.exp(at_random - top)
        nodes /= total[:, None]
        if block.attention is None:
            return _Posterior(above, below, nodes, top + np.log(total))
        weight = block.attention
        return _Posterior(above, below, nodes * weight[:, None], (top + np.log(total)) * weight)

    def _curvature(
        self,
        block: _Block,
        posterior: _Posterior,
        mass: np.ndarray,
        parameters: np.ndarray,
        design: np.ndarray,
    ) -> np.ndarray:
        """Minus the Hessian by the thresholds themselves, by Louis's identity: the information
        had we seen each person's leniency, less the posterior variance of the score."""
        size, tau, random = len(parameters), self.cuts, self.cuts + 1
        inner = self._inner_slopes(parameters)[block.level]
        upper, lower = np.zeros((2, len(block.level), size))
        upper[:, :tau] = np.eye(tau + 1, tau)[block.level]
        lower[:, :tau] = np.eye(tau + 1, tau, -1)[block.level]
        between = upper - lower
        upper[:, self.first_slope :] = lower[:, self.first_slope :] = design[block.shown]

        seen = (between.T * (mass.sum(axis=1) * inner * (1 + inner))) @ between
        for side, chance in ((upper, posterior.above), (lower, posterior.below)):
            density = (mass * chance * (1 - chance)) @ np.vander(self.nodes, 3, increasing=True)
            cross = density[:, 1] @ side
            seen += (side.T * density[:, 0]) @ side
            seen[tau] -= cross
            seen[:, tau] -= cross
            seen[tau, tau] += density[:, 2].sum()
        share = self.random_share(parameters)
        seen[random, random] = len(block.sizes) * share * (1 - share)

        # Scores (participants, parameters, nodes), taken relative to those of a random rater.
        factors = np.stack([posterior.above + inner[:, None], -posterior.below - inner[:, None]], 1)
        upper[:, tau] = lower[:, tau] = 1
        by_cell = np.stack([upper, lower], axis=2) @ factors
        scores = (block.counts @ by_cell.reshape(len(by_cell), -1)).reshape(
            len(block.sizes), size, -1
        )
        scores[:, tau] *= -self.nodes
        scores[:, random] = -1
        weighted = scores * posterior.nodes[:, None, :]
        means = weighted.sum(axis=2)
        if block.attention is not None:
            means /= np.sqrt(block.attention)[:, None]
        return seen - np.tensordot(weighted, scores, axes=([0, 2], [0, 2])) + means.T @ means

    def _with_priors(
        self, parameters: np.ndarray, value: float, gradient: np.ndarray, curvature: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        ridge = np.full(len(parameters), RIDGE)
        ridge[1 : self.cuts] = STEP_RIDGE
        value -= ridge @ parameters**2 / 2
        gradient -= ridge * parameters
        curvature += np.diag(ridge)
        random = self.cuts + 1
        if self.has_random:
            share, (randoms, attentives) = self.random_share(parameters), RANDOM_PRIOR
            value += np.dot(RANDOM_PRIOR, log_expit(parameters[random] * np.array([1, -1])))
            gradient[random] += randoms - (randoms + attentives) * share
            curvature[random, random] += (randoms + attentives) * share * (1 - share)
        for position, present in ((self.cuts, self.has_leniency), (random, self.has_random)):
            if not present:
                gradient[position] = curvature[position] = curvature[:, position] = 0
                curvature[position, position] = 1
        return value, gradient, curvature

    def _steps(self, parameters: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(parameters[1 : self.cuts], -30, 6))

    def _inner_slopes(self, parameters: np.ndarray) -> np.ndarray:
        """The derivative of log(1 - exp(b - a)) by a, for each level."""
        return np.concatenate([[0], 1 / np.expm1(self._steps(parameters)), [0]])

    def _jacobian(self, parameters: np.ndarray) -> np.ndarray:
        """The derivatives of the thresholds and the rest by the parameter vector."""
        jacobian = np.eye(len(parameters))
        jacobian[: self.cuts, : self.cuts] = np.tri(self.cuts) * [1, *self._steps(parameters)]
        return jacobian


@functools.cache
def _quadrature(order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Hermite nodes and weights for a standard normal, less the far ones that weigh nothing.

    The more a person rates, the narrower their posterior, and the closer the nodes must lie.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    near = np.abs(nodes) < 4.4
    return nodes[near], weights[near] / weights[near].sum()
