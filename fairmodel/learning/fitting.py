"""Training one network, with the groups' losses averaged (the baseline) or weighed by FERI."""

import math
from collections.abc import Generator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal, Self, TypeVar

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from cohorts.dataset import Dataset
from cohorts.errors import InputError
from fairmodel.learning.devices import has_bfloat16
from fairmodel.learning.encoding import Encoded, Encoder, fit_encoder
from fairmodel.learning.feri import TaskWeights, limit_coefficients
from fairmodel.learning.network import (
    Operations,
    head_logits,
    piece_rows,
    tensor_shapes,
    trunk_features,
)
from fairmodel.learning.optimisers import Adam, Descent
from fairmodel.learning.parameters import TORCH, Dropout, Parameters, torch_batch
from fairmodel.learning.plan import Plan
from fairmodel.learning.presets import Preset
from fairmodel.learning.results import EpochRecord
from fairmodel.learning.screening import InputSpeeds, screen

MAX_GRADIENT_NORM = 1.0
STEPS_PER_EPOCH = 40
BATCH_ROWS = (64, 1024)
AVERAGED_STEPS = 30
BLEND_SHARPNESS = 7.0
GPU_PIECES = 8  # a piece that fits a processor's cache would leave a GPU idle

Model = Literal["baseline", "feri"]
Result = TypeVar("Result")
# Work that pauses often, so that whoever runs it can stop it.
Pauses = Generator[None, None, Result]


@dataclass(frozen=True, eq=False)
class Problem:
    """What every network of one run trains on."""

    plan: Plan
    encoder: Encoder
    encoded: Encoded
    y: np.ndarray
    blind: bool
    device: torch.device
    speeds: InputSpeeds

    @classmethod
    def encode(
        cls, dataset: Dataset, plan: Plan, *, binned: bool, blind: bool = False, device: str = "cpu"
    ) -> Self:
        frame, y, rows = dataset.frame, dataset.y, plan.split.train
        encoder = fit_encoder(frame, y, plan.columns, rows, binned=binned)
        if not encoder.columns:
            raise InputError(
                "No column can be learned from: each is constant, or has a different text in "
                "nearly every row. Add features to the table."
            )
        encoded = encoder.encode(frame)
        speeds = screen(encoder, encoded, y, rows)
        return cls(plan, encoder, encoded, y, blind, torch.device(device), speeds)

    @property
    def heads(self) -> int:
        return 1 if self.blind else len(self.plan.tasks.names)

    def heads_of(self, rows: np.ndarray) -> np.ndarray:
        """The head that answers for each row's task of each attribute: (rows, attributes)."""
        return self.plan.tasks.of_row[rows] * (not self.blind)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows that pass through the network together. The last three are (rows, attributes)."""

    positions: np.ndarray
    tasks: np.ndarray
    y: torch.Tensor
    heads: torch.Tensor


class Fitting:
    """One network's training, advanced in small pieces by iterating over `run()`.

    Two fittings with one seed start from the same numbers and see the same batches, so the
    baseline and FERI differ by their task weights and by nothing else.
    """

    def __init__(self, problem: Problem, preset: Preset, model: Model, seed: int) -> None:
        self.problem, self.preset, self.model = problem, preset, model
        self.rng = np.random.default_rng(seed)
        self.task_names = problem.plan.tasks.names
        self.parameters = self._new_parameters()
        train, values = problem.plan.split.train, self.parameters.values
        self.optimiser: Adam | Descent = Descent(values, preset.learning_rate)
        self.batch_rows = len(train)
        if preset.minibatch:
            rates = preset.learning_rate * self.parameters.speeds
            self.optimiser = Adam(values, rates, preset.weight_decay * self.parameters.decays)
            self.batch_rows = int(np.clip(len(train) // STEPS_PER_EPOCH, *BATCH_ROWS))
        self.piece_rows = piece_rows(preset.architecture, len(problem.encoder.categories))
        if problem.device.type == "cuda":
            self.piece_rows *= GPU_PIECES
        widest = self.piece_rows * preset.architecture.trunk
        self.dropout = Dropout(preset.dropout, widest, self.rng, problem.device)
        self.half_precision = preset.half_precision and has_bfloat16(problem.device)
        self.task_weights = TaskWeights(
            len(self.task_names), preset.feri_rate, preset.feri_gamma, adam=preset.minibatch
        )
        self.row_shares = self._task_rows(train) / len(train)
        self.recent_losses: np.ndarray | None = None
        self.averaged = values.detach().clone()
        self.best = self.averaged.clone()
        self.steps, self.fraction_done = 0, 0.0
        self.history: list[EpochRecord] = []

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        """The network at its lowest validation loss, or a blend of the epochs near that."""
        return self.parameters.tensors(self.best)

    def run(self) -> Pauses[None]:
        """Train until validation stops improving; `history` grows by a record each epoch."""
        split, preset = self.problem.plan.split, self.preset
        batches = math.ceil(len(split.train) / self.batch_rows)
        lowest, improved_at, all_merit = math.inf, 0, -math.inf
        for epoch in range(1, preset.epochs + 1):
            totals = np.zeros((2, len(self.task_names)))
            for rows in np.array_split(self.rng.permutation(split.train), batches):
                totals += yield from self.step(rows)
                # Early stopping hides the end, so approach it without ever going back.
                epochs = self.steps / batches
                self.fraction_done = 0.99 * max(
                    epochs / preset.epochs, epochs / (epochs + 5) * preset.minibatch
                )
            sums, loss = yield from self._losses(
                self.averaged, self._pieces(split.validation), TORCH
            )
            if not math.isfinite(loss):
                raise InputError(
                    f"Training failed in epoch {epoch}: the network's scores stopped being "
                    "numbers. Check the table for extreme values, or try another seed."
                )
            self.history.append(
                {
                    "model": self.model,
                    "epoch": epoch,
                    "tasks": self.task_names,
                    "train_loss": self._mean_losses(totals[0], split.train),
                    "validation_loss": self._mean_losses(sums, split.validation),
                    "task_weights": (totals[1] / batches).round(6).tolist(),
                }
            )
            if loss < lowest * (1 - preset.min_improvement):
                improved_at = self.steps
            if preset.minibatch:
                # Epochs whose losses are within noise of each other are better blended than
                # chosen among. That noise grows as the root of the summed loss.
                merit = -BLEND_SHARPNESS * math.sqrt(loss)
                all_merit = np.logaddexp(all_merit, merit)
                self.best.lerp_(self.averaged, math.exp(merit - all_merit))
            elif loss < lowest:
                self.best.copy_(self.averaged)
            lowest = min(lowest, loss)
            if self.steps - improved_at >= preset.patience:
                break
        self.fraction_done = 1.0

    def step(self, rows: np.ndarray) -> Pauses[tuple[np.ndarray, np.ndarray]]:
        """Update the network on `rows`, and FERI's logits. Returns the tasks' summed losses
        before the update, and the tasks' weights."""
        values, minibatch = self.parameters.values, self.preset.minibatch
        counts, ops = self._task_rows(rows), self.dropout.draw()
        present, counts = counts > 0, np.maximum(counts, 1)
        pieces = self._pieces(rows)
        coefficients = present / present.sum()
        if self.model == "feri":
            if self.recent_losses is None:
                first = (yield from self._losses(values, pieces, ops))[0] / counts
                self.recent_losses = np.where(present, first, first[present].mean())
            coefficients = self.task_weights.coefficients(self.recent_losses, present)
        coefficients = limit_coefficients(coefficients, self.row_shares, self.preset.max_row_weight)
        # Dividing by the rows expected, not those drawn, keeps a lone row from standing in for
        # its whole group. On a full batch the two are the same.
        row_weights = coefficients / np.maximum(self.row_shares * len(rows), 1e-9)
        gradient, before = torch.zeros_like(values), np.zeros(len(counts))
        for piece in pieces:
            losses = cross_entropy(self._logits(values, piece, ops), piece.y, reduction="none")
            outer = torch.from_numpy(row_weights[piece.tasks]).to(losses)
            gradient += torch.autograd.grad(losses, values, outer)[0]
            before += self._task_sums(losses, piece)
            yield
        gradient *= self.parameters.speeds > 0
        self.optimiser.step(gradient / (gradient.norm() / MAX_GRADIENT_NORM).clamp(min=1))
        self.steps += 1
        # The running average of the steps generalises better than the last of them.
        span = min(1 + self.steps / 4, AVERAGED_STEPS) if minibatch else 1
        self.averaged.lerp_(values.detach(), 1 / span)
        if self.recent_losses is not None:
            after = (yield from self._losses(values, pieces, ops))[0] / counts
            self.task_weights.update(before / counts, after, present)
            # One batch's loss is too noisy to divide by: with rare labels it is lowest just when
            # a group has no positive in the batch, which would teach the network to say no.
            share = 1 / AVERAGED_STEPS if minibatch else 1
            self.recent_losses += share * present * (after - self.recent_losses)
        return before, coefficients

    def _new_parameters(self) -> Parameters:
        problem, encoded, train = self.problem, self.problem.encoded, self.problem.plan.split.train
        slots, tokens = int(problem.encoder.slot_offsets[-1]), len(problem.encoder.categories)
        pattern_rows = np.bincount(encoded.pattern_of_row[train], minlength=len(encoded.patterns))
        shapes = tensor_shapes(
            self.preset.architecture,
            slots=slots,
            tokens=tokens,
            numbers=problem.encoder.number_inputs,
            heads=problem.heads,
        )
        rate = problem.y[train].mean()
        return Parameters(
            shapes,
            share_heads=self.preset.minibatch,
            slot_rows=np.bincount(encoded.patterns.ravel(), pattern_rows.repeat(tokens), slots),
            input_speeds=problem.speeds,
            base_logit=math.log(rate / (1 - rate)),
            rng=self.rng,
            device=problem.device,
        )

    def _losses(
        self, values: torch.Tensor, pieces: list[Rows], ops: Operations
    ) -> Pauses[tuple[np.ndarray, float]]:
        """The summed loss of each task, and that of the rows' final logits."""
        sums, total = np.zeros(len(self.task_names)), 0.0
        for piece in pieces:
            with torch.inference_mode():
                logits = self._logits(values, piece, ops)
                sums += self._task_sums(cross_entropy(logits, piece.y, reduction="none"), piece)
                total += cross_entropy(logits.mean(1), piece.y[:, 0], reduction="sum").item()
            yield
        return sums, total

    def _logits(self, values: torch.Tensor, rows: Rows, ops: Operations) -> torch.Tensor:
        tensors, device = self.parameters.tensors(values), self.problem.device
        batch = torch_batch(self.problem.encoded, rows.positions, device)
        with torch.autocast(device.type, torch.bfloat16) if self.half_precision else nullcontext():
            features = trunk_features(tensors, self.preset.architecture, batch, ops)
        return head_logits(tensors, features.float(), ops).gather(1, rows.heads)

    def _pieces(self, rows: np.ndarray) -> list[Rows]:
        problem, pieces = self.problem, []
        for piece in problem.encoded.pieces(rows, self.piece_rows):
            tasks = problem.plan.tasks.of_row[piece]
            y = torch.from_numpy(problem.y[piece, None].repeat(tasks.shape[1], 1))
            heads = torch.from_numpy(problem.heads_of(piece)).to(problem.device)
            pieces.append(Rows(piece, tasks, y.to(problem.device, torch.float32), heads))
        return pieces

    def _task_rows(self, rows: np.ndarray) -> np.ndarray:
        tasks = self.problem.plan.tasks.of_row[rows]
        return np.bincount(tasks.ravel(), minlength=len(self.task_names))

    def _task_sums(self, losses: torch.Tensor, rows: Rows) -> np.ndarray:
        values = losses.detach().cpu().numpy()
        return np.bincount(rows.tasks.ravel(), values.ravel(), len(self.task_names))

    def _mean_losses(self, sums: np.ndarray, rows: np.ndarray) -> list[float | None]:
        pairs = zip(sums.tolist(), self._task_rows(rows).tolist(), strict=True)
        return [round(total / count, 6) if count else None for total, count in pairs]
