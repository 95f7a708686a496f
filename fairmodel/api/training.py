"""Runs, retraining and five-fold evaluations."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import IsAdmin
from accounts.parsing import JSONParser
from fairmodel import domain
from fairmodel.api import answers, requests
from fairmodel.api.base import BY_COHORT, Rows, checked_with_user
from fairmodel.models import Evaluation, Fold, Run


@extend_schema_view(list=extend_schema(parameters=[BY_COHORT]))
class RunViewSet(Rows[Run]):
    """Training runs. Ask again until `job.finished` is true; `predictor` is then the result."""

    serializer_class = answers.RunDetailSerializer
    brief_class = answers.RunSerializer
    parser_classes = (JSONParser,)

    def get_queryset(self) -> QuerySet[Run]:
        runs = Run.objects.visible_to(self.request.user).select_related("job")
        return self.in_cohort(runs.defer("report", "job__details").prefetch_related("predictors"))

    @extend_schema(request=requests.TrainingRequest, responses={202: answers.RunDetailSerializer})
    def create(self, request: Request) -> Response:
        """Train a baseline for a cohort that you can edit."""
        run = domain.start_baseline(**checked_with_user(requests.TrainingRequest, request))
        return Response(self.get_serializer(run).data, status=202)

    @extend_schema(request=requests.PickRequest, responses=answers.PickSerializer)
    @action(detail=True, methods=["post"], permission_classes=[IsAdmin])
    def pick(self, request: Request, **path: Any) -> Response:
        """Make another point of the frontier the run's predictor. For admins only."""
        run = self.get_object()
        job = domain.pick_point(run=run, **checked_with_user(requests.PickRequest, request))
        return Response(answers.PickSerializer({"job": job}).data)


class RetrainingView(APIView):
    permission_classes = (IsAdmin,)
    parser_classes = (JSONParser,)

    @extend_schema(request=requests.RetrainingRequest, responses={202: answers.RunDetailSerializer})
    def post(self, request: Request) -> Response:
        """Retrain towards a fit's weights, or typed ones. For admins only."""
        run = domain.start_retraining(**checked_with_user(requests.RetrainingRequest, request))
        return Response(answers.RunDetailSerializer(run).data, status=202)


@extend_schema_view(list=extend_schema(parameters=[BY_COHORT]))
class EvaluationViewSet(Rows[Evaluation]):
    """Five-fold comparisons of the baseline, FERI and social training."""

    serializer_class = answers.EvaluationDetailSerializer
    brief_class = answers.EvaluationSerializer
    parser_classes = (JSONParser,)

    def get_queryset(self) -> QuerySet[Evaluation]:
        folds = Fold.objects.select_related("job")
        folds = folds.defer("result") if self.action == "list" else folds
        evaluations = Evaluation.objects.visible_to(self.request.user)
        return self.in_cohort(evaluations.prefetch_related(Prefetch("folds", folds)))

    @extend_schema(
        request=requests.EvaluationRequest, responses={202: answers.EvaluationDetailSerializer}
    )
    def create(self, request: Request) -> Response:
        """Start an evaluation on a cohort that you can edit. Each fold is a job."""
        fields = checked_with_user(requests.EvaluationRequest, request)
        return Response(self.get_serializer(domain.start_evaluation(**fields)).data, status=202)
