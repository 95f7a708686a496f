"""A network's trainable numbers as one vector, and torch's spelling of the forward pass."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from fairmodel.learning.encoding import Encoded
from fairmodel.learning.network import NORM_EPSILON, Batch, Operations
from fairmodel.learning.screening import InputSpeeds

SHARED = "shared."
HEAD_AXES = {"heads.hidden": 1, "heads.hidden_bias": 0, "heads.output": 0, "heads.bias": 0}
NOISE_POOL = 2**18
# Factors on the learning rate. The tokens are many and of unit size, so their weights learn slowly.
OWN_HEAD_SPEED, EMBEDDING_SPEED, TOKEN_SPEED = 0.1, 3.0, 0.3
HALF_TRUSTED_ROWS = 100  # a category seen this often learns at half speed


def _attend(scores: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    # Torch's own softmax is several times slower on rows as short as a table has columns.
    scores = scores * math.log2(math.e)
    weights = (scores - scores.detach().amax(-1, keepdim=True)).exp2()
    return weights @ values / weights.sum(-1, keepdim=True)


TORCH = Operations(
    take=lambda table, rows: table.index_select(0, rows),
    normalise=lambda values: functional.layer_norm(values, values.shape[-1:], eps=NORM_EPSILON),
    attend=_attend,
    relu=torch.relu_,
    join=partial(torch.cat, dim=-1),
)


def torch_batch(encoded: Encoded, rows: np.ndarray, device: torch.device) -> Batch:
    batch = encoded.batch(rows)
    parts = (batch.patterns.astype(np.int64), batch.pattern_of_row, batch.numbers)
    return Batch(*(torch.from_numpy(part).to(device) for part in parts))


class Dropout:
    """Masks cut from one pool of noise: no draws per step, and a step can be replayed exactly."""

    def __init__(
        self, rate: float, largest: int, rng: np.random.Generator, device: torch.device
    ) -> None:
        self.rng = rng
        kept = rng.random(NOISE_POOL + largest, dtype=np.float32) >= rate
        self.pool = torch.from_numpy(kept / np.float32(1 - rate)).to(device)

    def draw(self) -> Operations:
        """Torch's operations, with one fixed mask."""
        noise = self.pool[self.rng.integers(NOISE_POOL) :]
        return replace(TORCH, drop=lambda values: values * noise[: values.numel()].view_as(values))


class Parameters:
    """`values` holds every tensor end to end, so that a step is a handful of operations.

    With `share_heads` each head is a common head plus its own slowly learned difference, so a
    small group borrows from the others. `speeds` is each number's factor on the learning rate.
    """

    def __init__(
        self,
        shapes: dict[str, tuple[int, ...]],
        *,
        share_heads: bool,
        slot_rows: np.ndarray,
        input_speeds: InputSpeeds,
        base_logit: float,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.shapes = dict(shapes)
        shared = HEAD_AXES if share_heads else {}
        for name, axis in shared.items():
            self.shapes[SHARED + name] = (*shapes[name][:axis], 1, *shapes[name][axis + 1 :])
        self.sizes = [math.prod(shape) for shape in self.shapes.values()]
        values, speeds, decays = [], [], []
        for name, shape in self.shapes.items():
            role = name.removeprefix(SHARED)
            start, speed = rng.standard_normal(shape) * _initial_spread(role, shape), np.ones(shape)
            if role == "heads.bias":
                start += base_logit
            if name in shared:
                start, speed = start * 0, speed * OWN_HEAD_SPEED
            elif name == "heads.linear":  # left to the social penalty
                speed *= 0
            elif name == "embedding.values" and share_heads:
                trust = (slot_rows / (slot_rows + HALF_TRUSTED_ROWS))[:, None]
                start, speed = start * trust, speed * trust * EMBEDDING_SPEED
            elif name == "trunk.tokens":
                trust = input_speeds.tokens.repeat(shapes["embedding.columns"][1])[:, None]
                start, speed = start * trust, speed * trust * TOKEN_SPEED
            elif name == "trunk.numbers":
                trust = input_speeds.numbers[:, None]
                start, speed = start * trust, speed * trust
            values.append(start)
            speeds.append(speed)
            decays.append(np.full(shape, not role.endswith("bias")))
        self.values, self.speeds, self.decays = (
            torch.from_numpy(np.concatenate(parts, axis=None, dtype=np.float32)).to(device)
            for parts in (values, speeds, decays)
        )
        self.values.requires_grad_()

    def tensors(self, values: torch.Tensor) -> dict[str, torch.Tensor]:
        """The network's named tensors, from `self.values` or a vector laid out like it."""
        pieces = zip(self.shapes.items(), values.split(self.sizes), strict=True)
        tensors = {name: piece.view(shape) for (name, shape), piece in pieces}
        for name in HEAD_AXES:
            if SHARED + name in tensors:
                tensors[name] = tensors[name] + tensors.pop(SHARED + name)
        return tensors


def _initial_spread(name: str, shape: tuple[int, ...]) -> float:
    if name.endswith("bias") or name == "heads.linear":
        return 0.0
    if name.startswith("embedding."):
        return 0.1
    inputs = shape[-1] if name == "heads.output" else shape[0]
    return 0.5 / math.sqrt(max(inputs, 1))
