import numpy as np
import pytest
import torch
from torch.nn import functional

from fairmodel.learning.network import (
    NUMPY,
    Architecture,
    Batch,
    head_logits,
    tensor_shapes,
    trunk_features,
)
from fairmodel.learning.parameters import TORCH


def random_network(shape, tokens, numbers):
    rng = np.random.default_rng(0)
    shapes = tensor_shapes(shape, slots=9, tokens=tokens, numbers=numbers, heads=3)
    tensors = {name: rng.normal(0, 0.5, size) for name, size in shapes.items()}
    parts = (
        rng.integers(9, size=(4, tokens)),
        rng.integers(4, size=11),
        rng.normal(size=(11, numbers)),
    )
    return tensors, parts


@pytest.mark.parametrize("trunk", [0, 6])
@pytest.mark.parametrize(("tokens", "numbers"), [(3, 5), (0, 5), (3, 0), (1, 1)])
def test_numpy_and_torch_give_the_same_logits(trunk, tokens, numbers):
    shape = Architecture(8, 2, 2, 12, trunk, 4, normalise_numbers=not trunk)
    tensors, parts = random_network(shape, tokens, numbers)
    ours = head_logits(tensors, trunk_features(tensors, shape, Batch(*parts), NUMPY), NUMPY)
    twins = {name: torch.tensor(value) for name, value in tensors.items()}
    features = trunk_features(twins, shape, Batch(*map(torch.tensor, parts)), TORCH)
    assert ours.shape == (11, 3)
    assert ours == pytest.approx(head_logits(twins, features, TORCH).numpy(), abs=1e-10)


def test_a_layer_is_torchs_own_transformer_layer():
    shape = Architecture(8, 1, 2, 12, 0, 4, normalise_numbers=False)
    tensors, (patterns, pattern_of_row, numbers) = random_network(shape, 3, 0)
    layer = torch.nn.TransformerEncoderLayer(
        8, 2, 12, 0.0, batch_first=True, norm_first=True
    ).double()
    state = {
        name: value * 0 + ("norm" in name and "weight" in name)
        for name, value in layer.state_dict().items()
    }
    own = {name.removeprefix("layer0."): torch.tensor(value) for name, value in tensors.items()}
    state |= {
        "self_attn.in_proj_weight": torch.cat([own["query"].T, own["key"].T, own["value"].T]),
        "self_attn.out_proj.weight": own["mix"].T,
        "linear1.weight": own["expand"].T,
        "linear1.bias": own["expand_bias"],
        "linear2.weight": own["contract"].T,
    }
    layer.load_state_dict(state)
    embedded = (
        own["embedding.values"][torch.tensor(patterns[pattern_of_row])] + own["embedding.columns"]
    )
    expected = functional.layer_norm(layer(embedded), (8,)).flatten(1).detach().numpy()
    ours = trunk_features(tensors, shape, Batch(patterns, pattern_of_row, numbers), NUMPY)
    assert ours == pytest.approx(expected, abs=1e-10)
