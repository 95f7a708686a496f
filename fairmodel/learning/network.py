"""The multitask TabTransformer (Huang et al. 2020; Li et al. 2023), for numpy and torch alike.

Training runs this forward pass on torch tensors and scoring runs it on numpy arrays, so the two
cannot drift apart. Shapes: B rows, P distinct category patterns among them, T categorical columns,
W token width, F numeric inputs, H trunk width, M heads, D head width.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # numpy.ndarray or torch.Tensor
Tensors = Mapping[str, Array]
NORM_EPSILON = 1e-5
PIECE_NUMBERS = 2**20


@dataclass(frozen=True)
class Architecture:
    width: int
    layers: int
    attention_heads: int
    feed_forward: int
    trunk: int  # 0 gives each head the joined inputs directly, as in the paper
    head: int
    normalise_numbers: bool


@dataclass(frozen=True)
class Batch:
    """Rows that share all their categories pass through the Transformer once."""

    patterns: Array  # (P, T) rows of the embedding table
    pattern_of_row: Array  # (B,)
    numbers: Array  # (B, F)


@dataclass(frozen=True)
class Operations:
    """The few operations that numpy and torch spell differently."""

    take: Callable[[Array, Array], Array]  # rows of a matrix
    normalise: Callable[[Array], Array]  # zero mean and unit variance over the last axis
    attend: Callable[[Array, Array], Array]  # softmax of the first over its last axis, @ the second
    relu: Callable[[Array], Array]
    join: Callable[[list[Array]], Array]  # along the last axis
    drop: Callable[[Array], Array] = lambda values: values


def _normalise(values: np.ndarray) -> np.ndarray:
    centred = values - values @ np.full((values.shape[-1], 1), 1 / values.shape[-1])
    variance = np.einsum("...i,...i", centred, centred)[..., None] / values.shape[-1]
    centred /= np.sqrt(variance + NORM_EPSILON)
    return centred


def _attend(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    # Float64 holds exp of any score that training can reach, which saves a pass for the maximum.
    weights = np.exp(scores.clip(-600, 600, out=scores), out=scores)
    return weights @ values / (weights @ np.ones((weights.shape[-1], 1)))


NUMPY = Operations(
    take=lambda table, rows: table.take(rows, axis=0),
    normalise=_normalise,
    attend=_attend,
    relu=lambda values: np.maximum(values, 0, out=values),
    join=lambda parts: np.concatenate(parts, axis=-1),
)


def tensor_shapes(
    shape: Architecture, *, slots: int, tokens: int, numbers: int, heads: int
) -> dict[str, tuple[int, ...]]:
    """Name every tensor of a network, with its shape."""
    width = shape.width
    shapes: dict[str, tuple[int, ...]] = {}
    if tokens:
        shapes |= {"embedding.values": (slots, width), "embedding.columns": (tokens, width)}
        for layer in range(shape.layers):
            shapes |= {
                f"layer{layer}.query": (width, width),
                f"layer{layer}.key": (width, width),
                f"layer{layer}.value": (width, width),
                f"layer{layer}.mix": (width, width),
                f"layer{layer}.expand": (width, shape.feed_forward),
                f"layer{layer}.expand_bias": (shape.feed_forward,),
                f"layer{layer}.contract": (shape.feed_forward, width),
            }
    if shape.trunk:
        shapes |= {"trunk.numbers": (numbers, shape.trunk), "trunk.bias": (shape.trunk,)}
        if tokens:
            shapes["trunk.tokens"] = (tokens * width, shape.trunk)
    features = shape.trunk or tokens * width + numbers
    return shapes | {
        "heads.hidden": (features, heads, shape.head),
        "heads.hidden_bias": (heads, shape.head),
        "heads.output": (heads, shape.head),
        "heads.linear": (features, heads),
        "heads.bias": (heads,),
    }


def piece_rows(shape: Architecture, tokens: int) -> int:
    """How many rows to pass at once, so that attention stays within the processor's cache."""
    per_row = tokens * max(tokens * shape.attention_heads, shape.feed_forward)
    return int(np.clip(PIECE_NUMBERS // max(per_row, 1), 16, 4096))


def trunk_features(tensors: Tensors, shape: Architecture, batch: Batch, ops: Operations) -> Array:
    """What all the heads share: (B, H)."""
    numbers = batch.numbers
    if shape.normalise_numbers and numbers.shape[1] > 2:  # fewer would lose all but a sign
        numbers = ops.normalise(numbers)
    tokens = _transform(tensors, shape, batch.patterns, ops) if batch.patterns.shape[1] else None
    if not shape.trunk:
        if tokens is None:
            return numbers
        return ops.join([ops.take(tokens, batch.pattern_of_row), numbers])
    total = numbers @ tensors["trunk.numbers"] + tensors["trunk.bias"]
    if tokens is not None:
        total = total + ops.take(tokens @ tensors["trunk.tokens"], batch.pattern_of_row)
    return ops.drop(ops.relu(total))


def head_logits(tensors: Tensors, features: Array, ops: Operations) -> Array:
    """Every head's logit for every row: (B, M). A head is an MLP plus a linear term."""
    inputs, heads, width = tensors["heads.hidden"].shape
    hidden = features @ tensors["heads.hidden"].reshape(inputs, heads * width)
    hidden = ops.relu(hidden + tensors["heads.hidden_bias"].reshape(-1))
    outputs = (hidden.reshape(-1, heads, width) * tensors["heads.output"]).sum(-1)
    return outputs + features @ tensors["heads.linear"] + tensors["heads.bias"]


def _transform(tensors: Tensors, shape: Architecture, patterns: Array, ops: Operations) -> Array:
    """Embed the categories and pass them through pre-norm Transformer layers: (P, T * W)."""
    count, columns = patterns.shape
    width, heads = shape.width, shape.attention_heads
    tokens = ops.take(tensors["embedding.values"], patterns.reshape(-1))
    tokens = tokens.reshape(count, columns, width) + tensors["embedding.columns"]
    tokens = tokens.reshape(-1, width)
    for layer in range(shape.layers):
        prefix = f"layer{layer}."
        normal = ops.normalise(tokens)
        query, key, value = (
            (normal @ weights).reshape(count, columns, heads, -1).swapaxes(1, 2)
            for weights in (
                tensors[prefix + "query"] * (width // heads) ** -0.5,
                tensors[prefix + "key"],
                tensors[prefix + "value"],
            )
        )
        attended = ops.attend(query @ key.swapaxes(2, 3), value).swapaxes(1, 2)
        tokens = tokens + attended.reshape(-1, width) @ tensors[prefix + "mix"]
        expanded = ops.normalise(tokens) @ tensors[prefix + "expand"]
        expanded = ops.relu(expanded + tensors[prefix + "expand_bias"])
        tokens = tokens + expanded @ tensors[prefix + "contract"]
    return ops.normalise(tokens).reshape(count, columns * width)
