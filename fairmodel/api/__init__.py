from django.urls import path
from rest_framework.routers import SimpleRouter

from fairmodel.api import predictors, training

router = SimpleRouter(use_regex_path=False)
router.register("runs", training.RunViewSet, basename="run")
router.register("evaluations", training.EvaluationViewSet, basename="evaluation")
router.register("predictors", predictors.PredictorViewSet, basename="predictor")
router.register("predictions", predictors.PredictionViewSet, basename="prediction")
router.register("checks", predictors.CohortCheckViewSet, basename="check")

urlpatterns = [
    path("retraining/", training.RetrainingView.as_view(), name="retraining"),
    path("cohorts/<uuid:pk>/predict/", predictors.PromotedView.as_view(), name="cohort-predict"),
    *router.urls,
]
