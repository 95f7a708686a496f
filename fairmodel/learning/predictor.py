"""A trained predictor: scoring rows, and its two files. Needs numpy, and no torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import msgspec
import numpy as np
import pandas as pd
import safetensors.numpy

from cohorts.documents import check_format
from cohorts.errors import InputError
from cohorts.groups import assign_groups
from cohorts.progress import Progress, silent, stage
from cohorts.reading import apply_types, match_columns, read_table
from cohorts.schema import Attribute
from cohorts.values import canonical, name_key
from cohorts.writing import atomic_path
from fairmodel.learning.dictionary import ColumnEntry, describe_columns, invent_rows
from fairmodel.learning.encoding import UNSEEN_SLOT, Encoded, Encoder
from fairmodel.learning.network import (
    NUMPY,
    Architecture,
    Tensors,
    head_logits,
    piece_rows,
    tensor_shapes,
    trunk_features,
)
from fairmodel.learning.plan import number_tasks
from fairmodel.learning.scores import Calibrator
from fairmodel.learning.unfamiliar import unseen_note, without_markers

FORMAT = 1
DESCRIPTION_FILE, TENSOR_FILE = "predictor.json", "model.safetensors"
OUTPUT_COLUMNS = ("score", "decision")
CHUNK_ROWS = 50_000
CHECK_TOLERANCE = 1e-6


@dataclass(frozen=True)
class HeadAttribute:
    """An attribute whose groups have heads. Rows outside them use that of group `largest`."""

    name: str
    rule: Attribute
    groups: list[str]
    largest: int


@dataclass(frozen=True)
class Description:
    """All of a predictor but its tensors. A blind predictor has no `heads` and one output."""

    label: str
    positive: str
    missing: list[str]
    selection_rate: float
    threshold: float
    calibration: Calibrator
    heads: list[HeadAttribute]
    architecture: Architecture
    encoder: Encoder


@dataclass(frozen=True)
class CheckRow:
    row: dict[str, str | float | None]
    score: float
    decision: int


@dataclass(frozen=True)
class _Document:
    format: int
    dictionary: list[ColumnEntry]
    model: Description
    check_rows: list[CheckRow]


@dataclass(frozen=True, eq=False)
class Predictor:
    description: Description
    tensors: Mapping[str, np.ndarray]

    @property
    def threshold(self) -> float:
        return self.description.threshold

    @property
    def blind(self) -> bool:
        return not self.description.heads

    @property
    def dictionary(self) -> list[ColumnEntry]:
        """Each column that a table to score must have, and what it held in training."""
        rules = [head.rule for head in self.description.heads]
        return describe_columns(self.description.encoder, rules)

    @property
    def columns(self) -> list[str]:
        return [entry["name"] for entry in self.dictionary]

    @property
    def column_types(self) -> dict[str, str]:
        """For `read_table`, so that a code such as 007 is not read as a number."""
        return {each["name"]: "category" for each in self.dictionary if each["kind"] != "number"}

    def predict(
        self,
        frame: pd.DataFrame,
        keep: Sequence[str] = (),
        source: str = "table",
        progress: Progress = silent,
        on_note: Callable[[str], None] | None = None,
    ) -> pd.DataFrame:
        """The `keep` columns, then `score` and `decision`, for each row of `frame` in order.

        `on_note` gets a sentence for each column that holds values unseen in training.
        """
        for name in keep:
            if name_key(name) in OUTPUT_COLUMNS:
                raise InputError(f'"{name}" cannot be kept, as the output has it. Rename it.')
        keep = list(dict.fromkeys(keep))
        result = match_columns(frame, keep, source)[keep]
        inputs = match_columns(frame, self.columns, source)[self.columns].reset_index(drop=True)
        if missing := self.description.missing:
            inputs = apply_types(inputs, self.column_types, missing, source)
        inputs = without_markers(inputs, self.description.encoder)
        scores = np.empty(len(frame))
        for start in range(0, len(frame), CHUNK_ROWS):
            progress(start / len(frame), f"Scoring {len(frame):,} rows")
            try:
                scores[start : start + CHUNK_ROWS] = self._score(inputs[start : start + CHUNK_ROWS])
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
        if np.isnan(scores).any():
            raise InputError("The predictor gives scores that are not numbers. Train it again.")
        if on_note:
            for name, unseen, known in sorted(self._unseen(inputs), key=lambda c: -c[1].sum()):
                if unseen.any():
                    on_note(unseen_note(name, unseen, known))
        return result.assign(score=scores, decision=(scores >= self.threshold).astype(np.int8))

    def predict_file(
        self,
        file: str | Path | IO[bytes],
        *,
        name: str | None = None,
        keep: Sequence[str] = (),
        progress: Progress = silent,
        on_note: Callable[[str], None] | None = None,
    ) -> pd.DataFrame:
        """`predict` for a table in a file. Kept identifiers stay exactly as they are written."""
        inputs = {name_key(column) for column in self.columns}
        identifiers = {column: "category" for column in keep if name_key(column) not in inputs}
        name = name or str(file if isinstance(file, str | Path) else getattr(file, "name", "table"))
        types = self.column_types | identifiers
        frame = read_table(
            file,
            name=name,
            types=types,
            needed=self.columns,
            empty_rows=True,  # or each later score would stand beside the wrong row
            progress=stage(progress, 0, 0.3),
            on_skip=on_note,
        )
        return self.predict(frame, keep, name, stage(progress, 0.3, 1), on_note)

    def to_files(self) -> dict[str, bytes]:
        """The predictor's two files by name. They hold no row of the cohort."""
        rows = invent_rows(self.dictionary)
        answers = self.predict(pd.DataFrame(rows))
        checks = map(CheckRow, rows, answers["score"].tolist(), answers["decision"].tolist())
        document = _Document(FORMAT, self.dictionary, self.description, list(checks))
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in self.tensors.items()}
        return {
            DESCRIPTION_FILE: msgspec.json.format(msgspec.json.encode(document), indent=1),
            TENSOR_FILE: safetensors.numpy.save(tensors),
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], source: str = "the predictor") -> Self:
        """Read a predictor, and prove it whole by scoring its check rows."""
        try:
            parsed = msgspec.json.decode(files[DESCRIPTION_FILE], type=dict[str, Any])
            check_format(parsed, FORMAT)
            document = msgspec.convert(parsed, _Document)
            predictor = cls(document.model, safetensors.numpy.load(files[TENSOR_FILE]))
            predictor._verify(document.check_rows)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        except (msgspec.DecodeError, safetensors.SafetensorError, LookupError, ValueError) as error:
            raise InputError(
                f"{source} is damaged ({error}). Copy or download {DESCRIPTION_FILE} and "
                f"{TENSOR_FILE} again, both from the same run."
            ) from None
        return predictor

    def save(self, folder: str | Path) -> None:
        with atomic_path(folder) as draft:
            draft.mkdir()
            for name, content in self.to_files().items():
                (draft / name).write_bytes(content)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        paths = [Path(folder) / name for name in (DESCRIPTION_FILE, TENSOR_FILE)]
        for path in paths:
            if not path.is_file():
                raise InputError(
                    f"{folder} is not a predictor, since it has no {path.name}. Give the folder "
                    "that `fairsay train` wrote, or unzip a downloaded predictor first."
                )
        return cls.from_files({path.name: path.read_bytes() for path in paths}, str(folder))

    def _score(self, frame: pd.DataFrame) -> np.ndarray:
        model = self.description
        heads = np.zeros((len(frame), 1), dtype=int)
        if model.heads:
            heads = number_tasks(
                [assign_groups(frame[h.rule.column], h.rule, h.groups) for h in model.heads],
                [head.largest for head in model.heads],
                [len(head.groups) for head in model.heads],
            )
        logits, encoded = np.empty(len(frame)), model.encoder.encode(frame)
        for rows, _, piece in forward(self.tensors, model.architecture, encoded, heads):
            logits[rows] = piece
        return model.calibration(logits)

    def _unseen(self, inputs: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, list[str]]]:
        """Yield each column of categories or groups, its unseen rows, and the values it knows."""
        categories = {each.name: each for each in self.description.encoder.categories}
        for name, category in categories.items():
            if category.values:
                yield name, category.slots(inputs[name]) == UNSEEN_SLOT, category.values
        for head in self.description.heads:
            if (name := head.rule.column) not in categories and not head.rule.cuts:
                filled = canonical(inputs[name]).notna().to_numpy()
                ungrouped = assign_groups(inputs[name], head.rule, head.groups) < 0
                yield name, filled & ungrouped, head.groups

    def _verify(self, checks: list[CheckRow]) -> None:
        model = self.description
        shapes = tensor_shapes(
            model.architecture,
            slots=int(model.encoder.slot_offsets[-1]),
            tokens=len(model.encoder.categories),
            numbers=model.encoder.number_inputs,
            heads=sum(len(head.groups) for head in model.heads) or 1,
        )
        if {name: tensor.shape for name, tensor in self.tensors.items()} != shapes:
            raise ValueError("its tensors do not fit its description")
        scores = self.predict(pd.DataFrame([check.row for check in checks]))["score"]
        if np.abs(scores - [check.score for check in checks]).max() > CHECK_TOLERANCE:
            raise ValueError("its check rows no longer get their recorded scores")


def forward(
    tensors: Tensors, shape: Architecture, encoded: Encoded, heads: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield rows, their trunk features and their logits: the mean over each row's `heads`.

    It runs in float64, so that a row's rounded score does not depend on the rows around it.
    """
    exact = {name: tensor.astype(float) for name, tensor in tensors.items()}
    size = piece_rows(shape, encoded.patterns.shape[1]) // 4
    for rows in encoded.pieces(np.arange(len(encoded)), size):
        features = trunk_features(exact, shape, encoded.batch(rows, float), NUMPY)
        logits = np.take_along_axis(head_logits(exact, features, NUMPY), heads[rows], axis=1)
        yield rows, features, logits.mean(axis=1)
