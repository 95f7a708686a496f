"""The social penalty, swept over all its strengths at once from one trained network.

The trunk stays as FERI left it. Each strength moves only the heads' linear terms, to minimise

    strength * U / U0  -  found / found0  +  a pull towards the FERI model

where `found` is the expected number of true positives, U comes from soft confusion cells, and
the zeros mark the FERI model's own values. Shapes: K strengths, N rows, G groups, C terms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cohorts import notions
from cohorts.groups import Grouping
from cohorts.progress import Progress
from fairmodel.learning.optimisers import Adam
from fairmodel.learning.plan import SocialWeights

STRENGTHS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 2.0, 5.0])
STEPS = 60
SHIFT_RATE, TILT_RATE = 0.05, 0.015
TEMPERATURE = 0.1  # in standard deviations of the logits
RATE_VARIANCE = 0.2  # of one row's part in a typical rate
PULL = 0.05
TILT_RIDGE = 100.0  # over the count of the rarer label: few labels leave little but shifts


@dataclass(frozen=True, eq=False)
class SweepRows:
    """Training rows as the sweep sees them. A unit step in term c adds `terms[:, c]` to a logit."""

    logits: np.ndarray
    chances: np.ndarray  # the FERI model's calibrated scores
    y: np.ndarray
    terms: np.ndarray
    is_shift: np.ndarray  # (C,): terms that move a whole group alike
    groupings: Sequence[Grouping]


class SoftUnfairness:
    """U from soft cells (..., G, 4), with the groups of all attributes end to end."""

    def __init__(self, groupings: Sequence[Grouping], weights: SocialWeights) -> None:
        self.sizes = [len(grouping.groups) for grouping in groupings]
        vectors = [weights.shares[each.name] * weights.vectors[each.name] for each in groupings]
        self.vectors = _tensor(np.array(vectors))
        self.numerators, self.denominators = map(
            _tensor, (notions.NUMERATORS, notions.DENOMINATORS)
        )

    def __call__(self, cells: torch.Tensor) -> torch.Tensor:
        denominators = cells @ self.denominators
        rates = cells @ self.numerators / denominators.clamp(min=0.5)
        parts = (each.split(self.sizes, dim=-2) for each in (rates, denominators.detach()))
        gaps = torch.stack(list(map(_soft_gaps, *parts)), dim=-2)
        return (gaps * self.vectors).sum((-1, -2))


def _soft_gaps(rates: torch.Tensor, denominators: torch.Tensor) -> torch.Tensor:
    """Highest rate less lowest, each shared among the groups within sampling error of it.

    A hard maximum would move only two groups at a step, and chase differences that are noise.
    """
    undefined = denominators < 0.5
    variances = (RATE_VARIANCE / denominators).masked_fill(undefined, 0)
    levels = rates.detach() / (variances.mean(-2, keepdim=True).sqrt() + 1e-4)
    high, low = (each.masked_fill(undefined, -1e9).softmax(-2) for each in (levels, -levels))
    return (rates * (high - low)).sum(-2)


class SoftDecisions:
    """sigmoid(margin - cut) for (K, N) margins, each cut set so that the sum is `positives`."""

    def __init__(self, positives: float, cuts: torch.Tensor) -> None:
        self.positives, self.cuts = positives, cuts

    def __call__(self, margins: torch.Tensor, newton_steps: int = 1) -> torch.Tensor:
        for step in range(newton_steps + 1):
            # Clamped, because far tails become denormal numbers, which are slow.
            decisions = (margins - self.cuts).clamp_(-30, 30).sigmoid_()
            self.slopes = torch.addcmul(decisions, decisions, decisions, value=-1)
            self.total_slope = self.slopes.sum(1, keepdim=True).clamp(min=1e-3)
            if step < newton_steps:
                excess = decisions.sum(1, keepdim=True) - self.positives
                self.cuts = self.cuts + (excess / self.total_slope).clamp(-3, 3)
        return decisions

    def backward(self, gradient: torch.Tensor) -> torch.Tensor:
        """From decisions to margins. The cut follows a common shift, so that part is removed."""
        gradient = gradient * self.slopes
        common = gradient.sum(1, keepdim=True) / self.total_slope
        return gradient.addcmul_(self.slopes, common, value=-1)


def sweep(
    rows: SweepRows, weights: SocialWeights, selection_rate: float, progress: Progress
) -> np.ndarray:
    """Each strength's step in each term: (K, C)."""
    spread = rows.logits.std() + 1e-6
    margins = rows.logits / spread / TEMPERATURE
    terms, start, strengths = _tensor(rows.terms), _tensor(margins), _tensor(STRENGTHS)
    members = np.vstack([g.codes == np.arange(len(g.groups))[:, None] for g in rows.groupings])
    # One product with the decisions gives every group's yes, true and expected true positives.
    tallies = _tensor(np.vstack([members, members * rows.y, members * rows.chances, rows.chances]))
    sizes, positives = tallies.sum(1).split(len(members))[:2]
    unfairness = SoftUnfairness(rows.groupings, weights)
    cut = float(np.quantile(margins, 1 - selection_rate))
    decide = SoftDecisions(selection_rate * len(margins), torch.full((len(strengths), 1), cut))
    pull = _pull(rows, terms)
    steps = torch.zeros(len(strengths), terms.shape[1])
    optimiser = Adam(steps, _tensor(np.where(rows.is_shift, SHIFT_RATE, TILT_RATE)), 0, (0.8, 0.99))
    for step in range(STEPS):
        progress(step / STEPS, "Sweeping the penalty's strength")
        decisions = decide(torch.addmm(start, steps / TEMPERATURE, terms.T), 1 if step else 5)
        sums = (decisions @ tallies.T).requires_grad_()
        yes, true, expected, found = sums.split([len(members)] * 3 + [1], dim=1)
        # Labels say where a gap stands, and scores say which way to move: a gradient through
        # the labels would close gaps by picking out single training rows.
        true = true.detach() + expected - expected.detach()
        cells = [sizes - positives - yes + true, yes - true, positives - true, true]
        gaps = unfairness(torch.stack(cells, dim=-1))
        if step == 0:
            first_gaps, first_found = gaps[0].item() + 1e-4, found[0].item() + 1e-4
        loss = strengths @ gaps / first_gaps - found.sum() / first_found
        gradient = decide.backward(torch.autograd.grad(loss, sums)[0] @ tallies) @ terms
        easing = 0.5 + 0.5 * math.cos(math.pi * step / STEPS)
        optimiser.step(gradient / TEMPERATURE + steps @ pull, easing)
    return steps.numpy().astype(float) * spread


def _pull(rows: SweepRows, terms: torch.Tensor) -> torch.Tensor:
    """The curvature (C, C) of the cross-entropy at the FERI model, plus a ridge on the tilts."""
    variances = rows.chances * (1 - rows.chances) + 1e-9
    shares = _tensor(variances / variances.sum())
    mean = shares @ terms
    curvature = (terms.T * shares) @ terms - torch.outer(mean, mean)
    rarer = max(min(rows.y.sum(), len(rows.y) - rows.y.sum()), 1)
    return (
        PULL * curvature + (_tensor(~rows.is_shift * TILT_RIDGE / rarer) * curvature.diag()).diag()
    )


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(values, dtype=torch.float32)
