"""From logits to scores and decisions, and how well scores rank."""

from dataclasses import dataclass

import numpy as np

from fairmodel.learning.results import CalibrationBin, Ranking

# Far above float64's rounding, which differs with a batch's size and the processor.
SCORE_DECIMALS = 9
SLOPE_RANGE = (0.02, 5.0)
SLOPE_PRIOR = 25.0  # one over the variance of the slope around 1, before seeing any row
CALIBRATION_BINS = 10
MIN_BIN_ROWS = 30


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -700, 700)))


@dataclass(frozen=True)
class Calibrator:
    """score = sigmoid(slope * logit + intercept). The slope is positive, so order is kept."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * logits + self.intercept).round(SCORE_DECIMALS)


def fit_calibrator(
    logits: np.ndarray, y: np.ndarray, validation: np.ndarray, seen: np.ndarray
) -> Calibrator:
    """Platt scaling. Training rows would flatter the slope, so only the level uses all `seen`."""
    unseen, labels = logits[validation], y[validation]
    positives = labels.sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2))
    inputs = np.vstack([unseen - unseen.mean(), np.ones(len(unseen))])
    prior = np.array([SLOPE_PRIOR, 1e-6])
    fitted = np.array([1.0, unseen.mean()])
    for _ in range(30):
        p = sigmoid(fitted @ inputs)
        curvature = (inputs * p * (1 - p)) @ inputs.T + np.diag(prior)
        step = np.linalg.solve(curvature, inputs @ (p - targets) + prior * (fitted - [1, 0]))
        fitted -= step / max(1, np.abs(step / [0.25, 1]).max())
        if np.abs(step).max() < 1e-6:
            break
    slope = float(np.clip(fitted[0], *SLOPE_RANGE))
    scaled, intercept = slope * logits[seen], float(fitted[1] - slope * unseen.mean())
    for _ in range(30):
        p = sigmoid(scaled + intercept)
        change = float(np.clip((p.sum() - y[seen].sum()) / (p @ (1 - p) + 1e-9), -1, 1))
        intercept -= change
        if abs(change) < 1e-6:
            break
    return Calibrator(slope, intercept)


def threshold_for(scores: np.ndarray, selection_rate: float) -> float:
    """The cut whose share of yes is nearest the rate, midway between two distinct scores.

    Equal scores get one decision, and the cut says both yes and no unless all scores are equal.
    """
    ordered = np.sort(scores)
    starts = np.flatnonzero(np.diff(ordered) > 10.0**-SCORE_DECIMALS / 2) + 1
    if not len(starts):
        return float(ordered[0]) + (1e-6 if selection_rate < 0.5 else -1e-6)
    cut = starts[np.abs(starts - len(scores) * (1 - selection_rate)).argmin()]
    return float((ordered[cut - 1] + ordered[cut]) / 2)


def ranking(y: np.ndarray, scores: np.ndarray) -> Ranking:
    """AUROC, average precision and Brier score; the first two need both labels.

    They equal scikit-learn's, whose import alone would add a fifth to a run on 50,000 rows.
    """
    brier = float(np.mean((scores - y) ** 2)) if len(y) else None
    if not 0 < y.sum() < len(y):
        return {"auroc": None, "auprc": None, "brier": brier}
    _, level, rows = np.unique(-scores, return_inverse=True, return_counts=True)
    positives = np.bincount(level, y)
    negatives, found = rows - positives, positives.cumsum()
    return {
        "auroc": float(negatives @ (found - positives / 2) / (found[-1] * negatives.sum())),
        "auprc": float(positives @ (found / rows.cumsum()) / found[-1]),
        "brier": brier,
    }


def calibration_bins(y: np.ndarray, scores: np.ndarray) -> list[CalibrationBin]:
    """Mean score against the share of positives, in bins of equal size."""
    bins = int(np.clip(len(y) // MIN_BIN_ROWS, 1, CALIBRATION_BINS))
    return [
        {
            "score": round(float(scores[rows].mean()), 6),
            "observed": round(float(y[rows].mean()), 6),
            "rows": len(rows),
        }
        for rows in np.array_split(np.argsort(scores), bins)
        if len(rows)
    ]
