"""What people do with runs and predictors. Pages, the API and the demo all come through here."""

from fairmodel.domain.evaluating import start_cohort_check, start_evaluation
from fairmodel.domain.predicting import predict_rows, start_prediction
from fairmodel.domain.promoting import promote, promoted_predictor, roll_back
from fairmodel.domain.training import pick_point, start_baseline, start_retraining

__all__ = [
    "pick_point",
    "predict_rows",
    "promote",
    "promoted_predictor",
    "roll_back",
    "start_baseline",
    "start_cohort_check",
    "start_evaluation",
    "start_prediction",
    "start_retraining",
]
