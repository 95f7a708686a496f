from django.urls import include, path

from fairmodel.views import evaluations, predictions, predictors, training

app_name = "fairmodel"

predictor = [
    path("", predictors.summary, name="predictor"),
    path("groups/", predictors.groups, name="groups"),
    path("calibration/", predictors.calibration, name="calibration"),
    path("trade-off/", predictors.frontier, name="frontier"),
    path("history/", predictors.history, name="history"),
    path("charts/<slug:kind>/<int:number>/", predictors.chart, name="chart"),
    path("card/", predictors.card, name="card"),
    path("download/", predictors.download, name="download"),
    path("promote/", predictors.promote, name="promote"),
    path("roll-back/", predictors.roll_back, name="roll_back"),
    path("score/", predictions.predict, name="predict"),
    path("later/", evaluations.later, name="later"),
]

evaluation = [
    path("", evaluations.evaluation_detail, name="evaluation"),
    path("cancel/", evaluations.cancel, name="evaluation_cancel"),
    path("resume/", evaluations.resume, name="evaluation_resume"),
    path("table/", evaluations.evaluation_table, name="evaluation_table"),
    path("charts/<slug:kind>/", evaluations.evaluation_chart, name="evaluation_chart"),
]

urlpatterns = [
    path("predictors/", training.run_list, name="list"),
    path("predictors/<uuid:pk>/", include(predictor)),
    path("cohorts/<uuid:pk>/baseline/", training.baseline, name="baseline"),
    path("retrain/", training.retrain, name="retrain"),
    path("runs/<uuid:pk>/", training.run_detail, name="run"),
    path("runs/<uuid:pk>/pick/<int:point>/", training.pick, name="pick"),
    path("predictions/<uuid:pk>/", predictions.detail, name="prediction"),
    path("predictions/<uuid:pk>/download/", predictions.download, name="prediction_download"),
    path("predictions/<uuid:pk>/delete/", predictions.delete, name="prediction_delete"),
    path("cohorts/<uuid:pk>/evaluate/", evaluations.evaluate, name="evaluate"),
    path("evaluations/<uuid:pk>/", include(evaluation)),
    path("checks/<uuid:pk>/", evaluations.check_detail, name="check"),
    path("checks/<uuid:pk>/charts/<int:number>/", evaluations.check_chart, name="check_chart"),
]
