"""Everything that is decided, and can be refused, before training starts. Imports no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from cohorts.groups import Grouping
from cohorts.reading.columns import require_column
from cohorts.values import canonical_value, name_key, quoted
from cohorts.weights import Weights
from fairmodel.learning.settings import FOLDS, TrainingSettings
from fairmodel.learning.splits import Split, split_rows

REASONS = {
    "no-signal": "the ratings showed no signal",
    "too-few": "there were too few ratings",
    "not-in-schema": "the cohort has no such attribute",
}


@dataclass(frozen=True, eq=False)
class SocialWeights:
    """The weights that define U in one run, and why the other attributes are left out."""

    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    importance: dict[str, float] | None = None
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def shares(self) -> dict[str, float]:
        """Each attribute's share of U."""
        sizes = {name: self.importance[name] if self.importance else 1 for name in self.vectors}
        return {name: size / sum(sizes.values()) for name, size in sizes.items()}


@dataclass(frozen=True, eq=False)
class Tasks:
    """Every group of every chosen attribute is a task, numbered in order.

    `of_row` is (rows, attributes). A row with no group joins the task of the group in `largest`.
    """

    groupings: list[Grouping]
    largest: list[int]
    of_row: np.ndarray

    @property
    def names(self) -> list[str]:
        return [f"{each.name}: {group}" for each in self.groupings for group in each.groups]


@dataclass(frozen=True, eq=False)
class Plan:
    split: Split
    tasks: Tasks
    columns: list[str]
    weights: SocialWeights
    selection_rate: float


def check_training(
    dataset: Dataset,
    settings: TrainingSettings,
    weights: Weights | None = None,
    fold: int = FOLDS - 1,
) -> Plan:
    """Plan a run, or raise `InputError` with the reason why it cannot be done."""
    groups = {name: grouping.groups for name, grouping in dataset.groupings.items()}
    social = usable_weights(groups, settings, weights)
    groupings = [dataset.groupings[name] for name in chosen_attributes(list(groups), settings)]
    largest = [int(grouping.sizes.argmax()) for grouping in groupings]
    of_row = number_tasks(
        [each.codes for each in groupings], largest, [len(each.groups) for each in groupings]
    )
    split = split_rows(dataset, settings, fold)
    return Plan(
        split=split,
        tasks=Tasks(groupings, largest, of_row),
        columns=_input_columns(dataset, settings),
        weights=social,
        selection_rate=settings.selection_rate or float(dataset.y[split.seen].mean()),
    )


def number_tasks(
    codes: Sequence[np.ndarray], largest: Sequence[int], group_counts: Sequence[int]
) -> np.ndarray:
    """Each row's task for each attribute, from its group codes: (rows, attributes)."""
    groups = np.column_stack(codes)
    return np.where(groups < 0, largest, groups) + np.cumsum([0, *group_counts[:-1]])


def chosen_attributes(names: Sequence[str], settings: TrainingSettings) -> list[str]:
    """The attributes to train on, in the cohort's order and spelling."""
    known = {name_key(name) for name in names}
    if unknown := [name for name in settings.attributes if name_key(name) not in known]:
        raise InputError(f"There is no attribute {quoted(unknown)}. Choose from {quoted(names)}.")
    wanted = {name_key(name) for name in settings.attributes} or known
    return [name for name in names if name_key(name) in wanted]


def usable_weights(
    groups_by_attribute: Mapping[str, Sequence[str]],
    settings: TrainingSettings,
    weights: Weights | None,
) -> SocialWeights:
    """Match weights to a cohort's attributes and groups. Needs no rows."""
    chosen = chosen_attributes(list(groups_by_attribute), settings)
    if weights is None:
        if settings.method == "social":
            raise InputError("Social training needs weights. Give some, or choose another method.")
        return SocialWeights()
    weights = weights.for_attributes(groups_by_attribute)
    left_out = {name: REASONS.get(status, status) for name, status in weights.left_out.items()}
    vectors = {}
    for name, groups in groups_by_attribute.items():
        if name not in weights.usable:
            left_out.setdefault(name, "it has no weights")
        elif name not in chosen:
            left_out[name] = "it was not chosen for this run"
        else:
            _check_groups(name, weights.groups.get(name), groups)
            vectors[name] = weights.usable[name]
    if not vectors and settings.method == "social":
        reasons = "; ".join(f'"{name}": {reason}' for name, reason in left_out.items())
        raise InputError(
            f"No attribute has weights to train on ({reasons}). Collect more ratings, or write "
            "the weights by hand."
        )
    importance = None
    if settings.use_importance and vectors:
        importance = {name: (weights.importance or {}).get(name, 0.0) for name in vectors}
        if not any(importance.values()):
            raise InputError(
                f"The weights give no importance to {quoted(vectors)}. Weigh the attributes "
                "equally, or use weights from a study that asked the overall question."
            )
    return SocialWeights(vectors, importance, left_out)


def weight_notes(weights: SocialWeights) -> list[str]:
    return [
        f'"{name}" is left out of the social unfairness, because {reason}.'
        for name, reason in weights.left_out.items()
    ]


def _check_groups(name: str, rated: Sequence[str] | None, groups: Sequence[str]) -> None:
    if rated and set(map(canonical_value, rated)) != set(map(canonical_value, groups)):
        raise InputError(
            f'The weights for "{name}" were learned on the groups {quoted(rated)}, but this '
            f"cohort's are {quoted(groups)}. Use a schema with the same groups, or other weights."
        )


def _input_columns(dataset: Dataset, settings: TrainingSettings) -> list[str]:
    hidden = set()
    if settings.blind:
        hidden |= {grouping.column for grouping in dataset.groupings.values()}
    if settings.split == "column" and settings.split_column:
        # Held-out rows never share its values with training rows, so it could only mislead.
        hidden.add(require_column(settings.split_column, dataset.frame.columns))
    columns = [column for column in dataset.feature_columns if column not in hidden]
    if not columns:
        raise InputError(
            "No column is left to predict from. Add features to the table"
            + (", or let the predictor use the sensitive columns." if settings.blind else ".")
        )
    return columns
