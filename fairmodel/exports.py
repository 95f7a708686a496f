"""What can be taken away, through pages and the API alike. Each taking is logged."""

from django.http import FileResponse, HttpResponse
from django.utils.text import slugify

from accounts.audit import record
from accounts.models import User
from cohorts.downloads import file_response
from cohorts.errors import InputError
from fairmodel.learning.card import CARD_FILE
from fairmodel.lineage import card_text
from fairmodel.models import Prediction, Predictor
from fairmodel.stored import predictor_files, zipped


def card_response(predictor: Predictor, user: User) -> HttpResponse:
    record(user, "export model card", predictor, cohort=predictor.run.cohort.name)
    return file_response(card_text(predictor, user), f"{_stem(predictor)}-{CARD_FILE}")


def predictor_response(predictor: Predictor, user: User) -> HttpResponse:
    """A zip of the folder that `fairsay predict` takes, with the model card."""
    files = predictor_files(predictor) | {CARD_FILE: card_text(predictor, user).encode()}
    record(user, "export predictor", predictor, cohort=predictor.run.cohort.name)
    return file_response(zipped(files), f"{_stem(predictor)}.zip")


def prediction_response(prediction: Prediction, user: User) -> FileResponse:
    if not prediction.result:
        raise InputError("There are no scores to download, because the job has not finished.")
    record(user, "export predictions", prediction, rows=prediction.rows)
    return FileResponse(
        prediction.result.open("rb"),
        as_attachment=True,
        filename=f"{_stem(prediction.predictor)}-predictions.csv",
        content_type="text/csv; charset=utf-8",
    )


def _stem(predictor: Predictor) -> str:
    return slugify(f"{predictor} simulated" if predictor.run.simulated else str(predictor))
