"""What a user may choose about a training run. Imports no torch, so pages can use it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self, get_args

from cohorts.errors import InputError

Method = Literal["baseline", "feri", "social"]
PresetName = Literal["default", "published"]
SplitKind = Literal["random", "column", "date"]
Device = Literal["auto", "cpu"]

METHODS: tuple[Method, ...] = get_args(Method)
PRESET_NAMES: tuple[PresetName, ...] = get_args(PresetName)
SPLIT_KINDS: tuple[SplitKind, ...] = get_args(SplitKind)
DEVICES: tuple[Device, ...] = get_args(Device)
FOLDS = 5
MAX_EPOCHS = 10_000
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class TrainingSettings:
    """The choices of one run. A value out of range raises `InputError` at once.

    method: `baseline` averages the groups' losses, `feri` balances their rates of improvement,
        and `social` adds the penalty that the social weights define.
    blind: keep the sensitive columns out of the inputs; groups then enter only the loss.
    attributes: the attributes whose groups are tasks; empty means all of them.
    preset: `published` is the paper's network with Algorithm 1 as printed, and is far slower.
    split: hold rows out at `random` (by case, where the schema has one), by the values of the
        `column` named in `split_column`, or by the `date` in it (the latest rows are the test).
    budget: the share of the baseline's true positives that must still be found; 0 lifts it.
    selection_rate: the share of rows that get a yes; by default the share of positive labels.
    use_importance: weigh the attributes by the weights' `importance` instead of equally.
    epochs: the most passes over the training rows; by default the preset's own.
    feri_rate, feri_gamma: the step size and decay of FERI's task logits; by default the preset's.
    device: `auto` takes a GPU when there is one.
    """

    method: Method = "feri"
    blind: bool = False
    attributes: tuple[str, ...] = ()
    preset: PresetName = "default"
    split: SplitKind = "random"
    split_column: str | None = None
    budget: float = 0.97
    selection_rate: float | None = None
    use_importance: bool = False
    seed: int = 0
    epochs: int | None = None
    feri_rate: float | None = None
    feri_gamma: float | None = None
    device: Device = "auto"

    def __post_init__(self) -> None:
        object.__setattr__(self, "attributes", tuple(self.attributes))
        choices = {
            "method": METHODS,
            "preset": PRESET_NAMES,
            "split": SPLIT_KINDS,
            "device": DEVICES,
        }
        for name, allowed in choices.items():
            self._require(name, getattr(self, name) in allowed, f"one of {', '.join(allowed)}")
        self._require("budget", 0 <= self.budget <= 1, "between 0 and 1, such as 0.97")
        self._require("seed", 0 <= self.seed <= MAX_SEED, "a whole number from 0 to 2^63 - 1")
        if self.selection_rate is not None:
            self._require("selection_rate", 0 < self.selection_rate < 1, "above 0 and below 1")
        if self.epochs is not None:
            self._require("epochs", 1 <= self.epochs <= MAX_EPOCHS, f"from 1 to {MAX_EPOCHS}")
        if self.feri_rate is not None:
            self._require("feri_rate", 0 < self.feri_rate <= 1, "above 0 and at most 1")
        if self.feri_gamma is not None:
            self._require("feri_gamma", 0 <= self.feri_gamma <= 1, "between 0 and 1")
        if self.split != "random" and not self.split_column:
            raise InputError(f"Holding rows out by {self.split} needs the name of a column.")
        if self.split == "random" and self.split_column:
            raise InputError(
                f"Rows held out at random need no column, but '{self.split_column}' was given. "
                "Hold them out by column or by date to use it."
            )

    def _require(self, name: str, holds: bool, rule: str) -> None:
        if not holds:
            label = name.replace("_", " ")
            raise InputError(f"The {label} must be {rule}, not {getattr(self, name)!r}.")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"attributes": list(self.attributes)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        unknown = sorted(set(document) - {field.name for field in fields(cls)})
        if unknown:
            raise InputError(f"Unknown training settings: {', '.join(unknown)}.")
        return cls(**document)
