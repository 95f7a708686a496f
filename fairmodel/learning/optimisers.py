"""Adam and gradient descent on one tensor.

`torch.optim` imports the compiler stack on first use, which takes as long as a whole small run.
"""

import torch

EPSILON = 1e-10


class Adam:
    """Adam with decoupled weight decay. `rate` and `decay` may differ by element."""

    def __init__(
        self,
        values: torch.Tensor,
        rate: float | torch.Tensor,
        decay: float | torch.Tensor = 0.0,
        memory: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        self.values, self.rate, self.memory = values.detach(), rate, memory
        self.kept = 1 - rate * decay
        self.mean, self.square = torch.zeros_like(self.values), torch.zeros_like(self.values)
        self.steps = 0

    def step(self, gradient: torch.Tensor, scale: float = 1.0) -> None:
        self.steps += 1
        first, second = self.memory
        self.mean.lerp_(gradient, 1 - first)
        self.square.lerp_(gradient.square(), 1 - second)
        correction = (1 - second**self.steps) ** 0.5 / (1 - first**self.steps)
        size = self.square.add(EPSILON**2).rsqrt_().mul_(self.rate)
        self.values.mul_(self.kept).addcmul_(self.mean, size, value=-scale * correction)


class Descent:
    def __init__(self, values: torch.Tensor, rate: float) -> None:
        self.values, self.rate = values.detach(), rate

    def step(self, gradient: torch.Tensor) -> None:
        self.values.sub_(gradient, alpha=self.rate)
