"""FERI (Li et al., arXiv 2310.13820, Algorithm 1): weigh tasks so that they improve alike."""

import numpy as np
import torch

from fairmodel.learning.optimisers import Adam, Descent

EPSILON = 1e-8


class TaskWeights:
    """The task logits w, with z = softmax(w).

    With `adam` they follow FAMO's minibatch update (Liu et al. 2023) instead of plain descent.
    """

    def __init__(self, tasks: int, rate: float, gamma: float, *, adam: bool) -> None:
        self.logits, self.gamma = np.zeros(tasks), gamma
        shared = torch.from_numpy(self.logits)
        self.optimiser = Adam(shared, rate) if adam else Descent(shared, rate)

    def coefficients(self, losses: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Lines 13-16: each task's factor in sum_m z_m grad log D_m / r, which is z_m / (D_m r)."""
        shares = self._softmax(present) / (losses + EPSILON)
        return shares / shares.sum()

    def update(self, before: np.ndarray, after: np.ndarray, present: np.ndarray) -> None:
        """Lines 23-25. A task with no rows in the batch keeps its logit."""
        z, absent_logits = self._softmax(present), self.logits[~present]
        improvement = np.log(before + EPSILON) - np.log(after + EPSILON)
        gradient = z * (improvement - z @ improvement) + self.gamma * self.logits
        self.optimiser.step(torch.from_numpy(gradient))
        self.logits[~present] = absent_logits

    def _softmax(self, present: np.ndarray) -> np.ndarray:
        powers = np.exp(np.where(present, self.logits - self.logits[present].max(), -np.inf))
        return powers / powers.sum()


def limit_coefficients(coefficients: np.ndarray, sizes: np.ndarray, limit: float) -> np.ndarray:
    """Hold each task's weight within a factor `limit` of its share of the rows, then renormalise.

    Unlimited, a group of 30 rows counts as much as one of 30,000; the network then memorises it,
    its loss falls towards zero, and FERI's 1 / loss hands it nearly all the weight.
    """
    if limit == np.inf:
        return coefficients
    shares = sizes / sizes.sum()
    held = coefficients.clip(shares / limit, shares * limit) * (coefficients > 0)
    return held / held.sum()
