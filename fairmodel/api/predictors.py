"""Predictors, and scoring with them."""

from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField
from rest_framework.views import APIView

from accounts.access import IsAdmin, current_user
from accounts.parsing import JSONParser
from cohorts.errors import InputError
from cohorts.models import Cohort
from fairmodel import domain, exports
from fairmodel.api import answers, requests
from fairmodel.api.base import BY_COHORT, Rows, checked, checked_with_user
from fairmodel.domain.predicting import delete_prediction
from fairmodel.models import CohortCheck, Prediction, Predictor, Promotion

scores_rows = extend_schema(request=requests.RowsRequest, responses=answers.ScoredRowsSerializer)


def _file(media_type: str) -> Any:
    return extend_schema(responses={(200, media_type): OpenApiTypes.BINARY})


def _score_rows(predictor: Predictor, request: Request) -> Response:
    notes: list[str] = []
    asked = checked(requests.RowsRequest, request)
    scored = domain.predict_rows(predictor=predictor, on_note=notes.append, **asked)
    about = {"predictor": predictor.pk, "simulated": predictor.run.simulated}
    return Response(about | {"predictions": scored, "notes": notes})


@extend_schema_view(list=extend_schema(parameters=[BY_COHORT, OpenApiParameter("promoted", bool)]))
class PredictorViewSet(Rows[Predictor]):
    """Trained predictors. A predictor's `scores` can start the next study."""

    serializer_class = answers.PredictorDetailSerializer
    brief_class = answers.PredictorSerializer
    parser_classes = (JSONParser,)

    def get_queryset(self) -> QuerySet[Predictor]:
        predictors = (
            Predictor.objects.visible_to(self.request.user)
            .select_related("run")
            .defer("run__report", "run__weights")
            .annotate(promoted=Exists(Promotion.objects.current().filter(predictor=OuterRef("pk"))))
        )
        if self.action == "list" and (wanted := self.request.query_params.get("promoted")):
            predictors = predictors.filter(promoted=BooleanField().run_validation(wanted))
        return self.in_cohort(predictors, "run__cohort")

    @scores_rows
    @action(detail=True, methods=["post"])
    def predict(self, request: Request, **path: Any) -> Response:
        """Score a few rows at once. Nothing is stored."""
        return _score_rows(self.get_object(), request)

    @_file("application/zip")
    @action(detail=True)
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The folder that `fairsay predict` takes, as a zip."""
        return exports.predictor_response(self.get_object(), current_user(request))

    @_file("text/markdown")
    @action(detail=True)
    def card(self, request: Request, **path: Any) -> HttpResponseBase:
        """The model card, with the lineage and the limits."""
        return exports.card_response(self.get_object(), current_user(request))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], permission_classes=[IsAdmin])
    def promote(self, request: Request, **path: Any) -> Response:
        """Put this predictor in use for its cohort. For admins only."""
        domain.promote(predictor=self.get_object(), user=current_user(request))
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], permission_classes=[IsAdmin], url_path="roll-back")
    def roll_back(self, request: Request, **path: Any) -> Response:
        """Undo this predictor's promotion, restoring the one before it. For admins only."""
        domain.roll_back(predictor=self.get_object(), user=current_user(request))
        return self.retrieve(request)


class PromotedView(APIView):
    parser_classes = (JSONParser,)

    @scores_rows
    def post(self, request: Request, pk: UUID) -> Response:
        """Score a few rows with whichever predictor is promoted for this cohort."""
        cohort = get_object_or_404(Cohort.objects.visible_to(request.user), pk=pk)
        if predictor := domain.promoted_predictor(cohort):
            return _score_rows(predictor, request)
        raise InputError(f"No predictor is in use for {cohort}. An admin must promote one.")


class PredictionViewSet(DestroyModelMixin, Rows[Prediction]):
    """Tables that you have uploaded to be scored."""

    serializer_class = answers.PredictionSerializer
    parser_classes = (MultiPartParser,)

    def get_queryset(self) -> QuerySet[Prediction]:
        visible = Prediction.objects.visible_to(self.request.user)
        return visible.select_related("job", "predictor__run").defer("predictor__run__report")

    @extend_schema(
        request=requests.UploadRequest,
        responses={201: answers.PredictionSerializer, 202: answers.PredictionSerializer},
    )
    def create(self, request: Request) -> Response:
        """Score a file: at once if it is small (201), else as a job (202)."""
        prediction = domain.start_prediction(**checked_with_user(requests.UploadRequest, request))
        return Response(self.get_serializer(prediction).data, 202 if prediction.job else 201)

    @_file("text/csv")
    @action(detail=True)
    def download(self, request: Request, **path: Any) -> HttpResponseBase:
        """The kept columns, `score` and `decision`, one line for each row, in order."""
        return exports.prediction_response(self.get_object(), current_user(request))

    def perform_destroy(self, instance: Prediction) -> None:
        delete_prediction(prediction=instance, user=current_user(self.request))


@extend_schema_view(list=extend_schema(parameters=[BY_COHORT]))
class CohortCheckViewSet(Rows[CohortCheck]):
    """Existing predictors, evaluated on later cohorts."""

    serializer_class = answers.CohortCheckSerializer
    parser_classes = (JSONParser,)

    def get_queryset(self) -> QuerySet[CohortCheck]:
        checks = CohortCheck.objects.visible_to(self.request.user)
        checks = checks.select_related("job", "cohort", "predictor__run")
        return self.in_cohort(checks.defer("predictor__run__report"))

    @extend_schema(request=requests.CheckRequest, responses={202: answers.CohortCheckSerializer})
    def create(self, request: Request) -> Response:
        """Evaluate a predictor, unchanged, on every row of a cohort."""
        check = domain.start_cohort_check(**checked_with_user(requests.CheckRequest, request))
        return Response(self.get_serializer(check).data, status=202)
