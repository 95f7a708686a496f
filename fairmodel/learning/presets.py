"""The two recipes for training: ours, and the paper's."""

from dataclasses import dataclass, replace

from fairmodel.learning.network import Architecture
from fairmodel.learning.settings import PresetName, TrainingSettings


@dataclass(frozen=True)
class Preset:
    architecture: Architecture
    binned_numbers: bool  # piecewise-linear bins, instead of one standardised input per column
    minibatch: bool  # Adam on minibatches, instead of one step of gradient descent per epoch
    learning_rate: float
    weight_decay: float
    dropout: float  # on the trunk
    epochs: int
    patience: int  # steps without a better validation loss before stopping
    min_improvement: float  # the share by which that loss must fall to count as better
    max_row_weight: float  # the most that a group's rows may count, against the average row
    feri_rate: float
    feri_gamma: float
    half_precision: bool  # bfloat16 products where the hardware has them


PRESETS: dict[PresetName, Preset] = {
    "default": Preset(
        architecture=Architecture(
            width=8,
            layers=1,
            attention_heads=1,
            feed_forward=16,
            trunk=64,
            head=16,
            normalise_numbers=False,
        ),
        binned_numbers=True,
        minibatch=True,
        learning_rate=0.008,
        weight_decay=0.2,
        dropout=0.25,
        epochs=100,
        patience=80,
        min_improvement=1e-3,
        max_row_weight=2.0,
        feri_rate=0.025,
        feri_gamma=1e-6,
        half_precision=False,
    ),
    "published": Preset(
        architecture=Architecture(
            width=32,
            layers=6,
            attention_heads=8,
            feed_forward=128,
            trunk=0,
            head=64,
            normalise_numbers=True,
        ),
        binned_numbers=False,
        minibatch=False,
        learning_rate=0.4,  # the paper gives none
        weight_decay=0.0,
        dropout=0.0,
        epochs=300,
        patience=30,
        min_improvement=0.0,
        max_row_weight=float("inf"),
        feri_rate=0.1,
        feri_gamma=1e-6,
        half_precision=True,
    ),
}


def preset_for(settings: TrainingSettings) -> Preset:
    """The chosen preset, with whatever the settings override."""
    chosen = {name: getattr(settings, name) for name in ("epochs", "feri_rate", "feri_gamma")}
    overrides = {name: value for name, value in chosen.items() if value is not None}
    return replace(PRESETS[settings.preset], **overrides)
