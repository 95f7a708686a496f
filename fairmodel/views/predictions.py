"""Scoring uploaded rows."""

import csv
import io
from itertools import islice
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.access import current_user
from cohorts.errors import InputError
from fairmodel.domain import predicting
from fairmodel.exports import prediction_response
from fairmodel.forms import PredictionForm
from fairmodel.models import Prediction
from fairmodel.stored import open_predictor
from fairmodel.views.predictors import get_predictor, render_tab

PREVIEW_ROWS = 10
PREVIEW_BYTES = 100_000
RECENT = 20


def predict(request: HttpRequest, pk: UUID) -> HttpResponse:
    predictor, user = get_predictor(request, pk), current_user(request)
    form = PredictionForm(*((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        try:
            return redirect(
                predicting.start_prediction(predictor=predictor, user=user, **form.cleaned_data)
            )
        except InputError as error:
            form.add_error(None, str(error))
    earlier = Prediction.objects.visible_to(user).filter(predictor=predictor).select_related("job")
    return render_tab(
        request,
        predictor,
        "predict",
        form=form,
        scorer=open_predictor(predictor),
        predictions=earlier[:RECENT],
    )


@require_safe
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    prediction = _get_prediction(request, pk)
    if prediction.table and prediction.job and prediction.job.finished:
        predicting.discard_unwanted_uploads()  # Cancel leads back here
    context = {
        "prediction": prediction,
        "predictor": prediction.predictor,
        "preview": _first_rows(prediction) if prediction.result else [],
    }
    return render(request, "fairmodel/prediction.html", context)


@require_safe
def download(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    return prediction_response(_get_prediction(request, pk), current_user(request))


@require_POST
def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    prediction = _get_prediction(request, pk)
    predicting.delete_prediction(prediction=prediction, user=current_user(request))
    messages.success(request, f"The scores of {prediction.name} were deleted.")
    return redirect("fairmodel:predict", prediction.predictor_id)


def _get_prediction(request: HttpRequest, pk: UUID) -> Prediction:
    visible = Prediction.objects.visible_to(request.user).select_related("job", "predictor__run")
    return get_object_or_404(visible.defer("predictor__run__report"), pk=pk)


def _first_rows(prediction: Prediction) -> list[list[str]]:
    """The result's header and first rows, as they stand in the file."""
    with prediction.result.open("rb") as file:
        text = file.read(PREVIEW_BYTES).decode(errors="ignore")
    return list(islice(csv.reader(io.StringIO(text, newline="")), 1 + PREVIEW_ROWS))
