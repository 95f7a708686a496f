"""A trained network's outputs on a whole cohort, and the predictors made by adjusting its heads."""

from dataclasses import dataclass

import numpy as np

from cohorts.dataset import Dataset
from cohorts.progress import Progress
from fairmodel.learning.fitting import Fitting, Pauses
from fairmodel.learning.network import NUMPY, trunk_features
from fairmodel.learning.penalty import STRENGTHS, SweepRows, sweep
from fairmodel.learning.plan import Plan
from fairmodel.learning.predictor import Description, HeadAttribute, Predictor, forward
from fairmodel.learning.scores import Calibrator, fit_calibrator, threshold_for

MAX_DIRECTIONS, BLIND_DIRECTIONS, MAX_TERMS = 12, 40, 200
DIRECTION_ROWS, SWEEP_ROWS = 2_000, 100_000
POINTS_PER_STRENGTH = 5


@dataclass(frozen=True, eq=False)
class Adjustment:
    """For each head, a shift and then a tilt along each direction: (heads, 1 + directions)."""

    strength: float
    steps: np.ndarray


class TrainedNetwork:
    """Keeps each row's logit and its place along the trunk's main directions, so that any
    adjustment of the heads is scored without another pass through the network."""

    def __init__(self, dataset: Dataset, fitting: Fitting) -> None:
        self.dataset, self.fitting = dataset, fitting
        self.problem, self.split = fitting.problem, fitting.problem.plan.split
        self.heads = self.problem.heads_of(np.arange(len(dataset)))

    def run(self) -> Pauses[None]:
        """Train, then score every row just as a saved predictor would."""
        yield from self.fitting.run()
        self.tensors = {name: value.cpu().numpy() for name, value in self.fitting.tensors.items()}
        self.centre, self.directions = self._main_directions()
        self.logits = np.empty(len(self.dataset))
        self.places = np.ones((len(self.dataset), 1 + self.directions.shape[1]))
        shape, encoded = self.fitting.preset.architecture, self.problem.encoded
        for rows, features, logits in forward(self.tensors, shape, encoded, self.heads):
            self.logits[rows] = logits
            self.places[rows, 1:] = (features - self.centre) @ self.directions
            yield
        self.chances = self._calibrator(self.logits)(self.logits)

    @property
    def unadjusted(self) -> Adjustment:
        return Adjustment(0.0, np.zeros((self.problem.heads, self.places.shape[1])))

    def sweep(self, plan: Plan, seed: int, progress: Progress) -> list[Adjustment]:
        """The penalty's adjustments by rising strength, with more drawn in between."""
        rows = self.split.train
        if len(rows) > SWEEP_ROWS:
            rows = np.random.default_rng(seed).choice(rows, SWEEP_ROWS, replace=False)
        weighted = [each.name in plan.weights.vectors for each in plan.tasks.groupings]
        moved = np.unique(self.heads[:, weighted])
        answers = (self.heads[rows, :, None] == moved).any(axis=1)
        terms = answers[:, :, None] * self.places[rows, None].astype(np.float32)
        sweep_rows = SweepRows(
            logits=self.logits[rows],
            chances=self.chances[rows],
            y=self.dataset.y[rows],
            terms=terms.reshape(len(rows), -1),
            is_shift=np.tile(np.arange(terms.shape[2]) == 0, len(moved)),
            groupings=[self.dataset.groupings[name].take(rows) for name in plan.weights.vectors],
        )
        swept = sweep(sweep_rows, plan.weights, plan.selection_rate, progress)
        steps = np.zeros((1 + len(swept), *self.unadjusted.steps.shape))
        # A row's logit is the mean of its heads, so a head must move further than its term did.
        reach = 1 if self.problem.blind else self.heads.shape[1]
        steps[1:, moved] = reach * swept.reshape(len(swept), len(moved), -1)
        strengths = [0, *STRENGTHS]
        return [
            Adjustment(
                float(strengths[k] + share * (strengths[k + 1] - strengths[k])),
                steps[k] + share * (steps[k + 1] - steps[k]),
            )
            for k in range(len(swept))
            for share in np.linspace(0, 1, POINTS_PER_STRENGTH + 1)[1:]
        ]

    def decisions(self, adjustment: Adjustment, selection_rate: float) -> np.ndarray:
        logits = self._logits(adjustment)
        return logits >= threshold_for(logits[self.split.seen], selection_rate)

    def predictor(
        self, adjustment: Adjustment, selection_rate: float
    ) -> tuple[Predictor, np.ndarray]:
        """The adjusted, calibrated predictor, and its score for every row."""
        schema, tasks = self.dataset.schema, self.problem.plan.tasks
        logits = self._logits(adjustment)
        calibrate = self._calibrator(logits)
        scores = calibrate(logits)
        heads = [
            HeadAttribute(each.name, schema.attributes[each.name], list(each.groups), largest)
            for each, largest in zip(tasks.groupings, tasks.largest, strict=True)
        ]
        description = Description(
            label=schema.label,
            positive=schema.positive,
            missing=list(schema.missing),
            selection_rate=selection_rate,
            threshold=threshold_for(scores[self.split.seen], selection_rate),
            calibration=calibrate,
            heads=[] if self.problem.blind else heads,
            architecture=self.fitting.preset.architecture,
            encoder=self.problem.encoder,
        )
        tilts = self.directions @ adjustment.steps[:, 1:].T
        adjusted = {
            "heads.linear": self.tensors["heads.linear"] + tilts,
            "heads.bias": self.tensors["heads.bias"] + adjustment.steps[:, 0] - self.centre @ tilts,
        }
        return Predictor(description, self.tensors | adjusted), scores

    def _calibrator(self, logits: np.ndarray) -> Calibrator:
        return fit_calibrator(logits, self.dataset.y, self.split.validation, self.split.seen)

    def _logits(self, adjustment: Adjustment) -> np.ndarray:
        if not adjustment.strength:
            return self.logits
        changes = np.take_along_axis(self.places @ adjustment.steps.T, self.heads, axis=1)
        return self.logits + changes @ np.full(self.heads.shape[1], 1 / self.heads.shape[1])

    def _main_directions(self) -> tuple[np.ndarray, np.ndarray]:
        """The trunk's principal components on some training rows, scaled to unit variance."""
        problem, shape = self.problem, self.fitting.preset.architecture
        sample = self.split.train[:: 1 + len(self.split.train) // DIRECTION_ROWS]
        exact = {name: tensor.astype(float) for name, tensor in self.tensors.items()}
        features = np.vstack(
            [
                trunk_features(exact, shape, problem.encoded.batch(rows, float), NUMPY)
                for rows in problem.encoded.pieces(sample, self.fitting.piece_rows)
            ]
        )
        count = (
            BLIND_DIRECTIONS if problem.blind else min(MAX_DIRECTIONS, MAX_TERMS // problem.heads)
        )
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(features, rowvar=False)))
        main = np.flatnonzero(variances > 1e-4 * variances[-1] + 1e-9)[::-1][:count]
        return features.mean(axis=0), axes[:, main] / np.sqrt(variances[main])
