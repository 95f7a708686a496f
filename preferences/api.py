"""Fits, their weights and files, and plans."""

from typing import Any
from uuid import UUID

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from accounts.access import current_user
from accounts.audit import record
from cohorts.downloads import IMAGE_FORMATS
from preferences.domain import start_fit
from preferences.exports.downloads import EXTRAS, FILES, export_response, figure_response
from preferences.models import ESTIMATORS, Fit, FitSource, outdated
from preferences.planning import current_plan, start_plan
from preferences.presentation.findings import Findings
from preferences.serializers import (
    FitFilterSerializer,
    FitSerializer,
    NewFitSerializer,
    PlanSerializer,
)
from survey.models import Study

ESTIMATOR = OpenApiParameter("estimator", enum=list(dict(ESTIMATORS)), default="mixed")
A_FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class FitViewSet(ReadOnlyModelViewSet[Fit]):
    """Fits of the social weights, the latest first."""

    serializer_class = FitSerializer
    lookup_value_converter = "uuid"

    def get_queryset(self) -> QuerySet[Fit]:
        sources = Prefetch("sources", FitSource.objects.defer("rating_ids"))
        return Fit.objects.visible_to(self.request.user).for_listing().prefetch_related(sources)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client that asks for text/csv is to get its file, not a 406."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(parameters=[FitFilterSerializer])
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        wanted = FitFilterSerializer(data=request.query_params)
        wanted.is_valid(raise_exception=True)
        fits = self.get_queryset()
        if study := wanted.validated_data.get("study"):
            fits = fits.filter(studies=study)
        page = self.paginate_queryset(fits) or []
        shown = FitSerializer(page, many=True, context={"outdated": outdated(page)})
        return self.get_paginated_response(shown.data)

    @extend_schema(request=NewFitSerializer, responses={202: FitSerializer})
    def create(self, request: Request) -> Response:
        """Start a fit of one or more studies. Ask for it again until its job has finished."""
        wanted = NewFitSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        settings = dict(wanted.validated_data)
        studies = [_study(request, pk) for pk in settings.pop("studies")]
        fit = start_fit(studies=studies, user=current_user(request), **settings)
        return Response(FitSerializer(fit).data, status=202)

    @extend_schema(parameters=[ESTIMATOR], responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def weights(self, request: Request, **path: Any) -> HttpResponseBase:
        """The weights, in the form that `fairsay train --weights` reads."""
        return _export(request, self.get_object(), "weights.json")

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def analysis(self, request: Request, **path: Any) -> Response:
        """Held-out fit, disagreement, weights by group, and the names of the fit's charts."""
        fit = self.get_object()
        charts = [*Findings(fit).charts]
        record(request.user, "export", fit, file="analysis")
        return Response(fit.analysis | {"simulated": fit.simulated, "charts": charts})

    @extend_schema(
        parameters=[
            OpenApiParameter("name", location="path", enum=FILES),
            ESTIMATOR,
            OpenApiParameter("include", enum=[*EXTRAS], many=True, description="For the bundle."),
        ],
        responses=A_FILE,
    )
    @action(detail=True, url_path="exports/<str:name>")
    def export(self, request: Request, name: str, **path: Any) -> HttpResponseBase:
        """The weights in four formats, the methods paragraph, the report or the bundle."""
        return _export(request, self.get_object(), name)

    @extend_schema(parameters=[OpenApiParameter("download", enum=IMAGE_FORMATS)], responses=A_FILE)
    @action(detail=True, url_path="charts/<str:name>")
    def chart(self, request: Request, name: str, **path: Any) -> HttpResponseBase:
        """One of the charts that the analysis names."""
        fit, user = self.get_object(), current_user(request)
        return figure_response(request=request, fit=fit, user=user, name=name)


class StudyWeights(APIView):
    @extend_schema(parameters=[ESTIMATOR], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: UUID) -> HttpResponseBase:
        """The weights of the latest finished fit of this study alone."""
        pooled = FitSource.objects.exclude(study=pk).values("fit")
        fit = _study(request, pk).fits.exclude(finished_at=None).exclude(pk__in=pooled).first()
        if fit is None:
            raise NotFound("This study has no finished fit. Start one by a POST to /api/v1/fits/.")
        return _export(request, fit, "weights.json")


class StudyPlan(APIView):
    serializer_class = PlanSerializer

    def get(self, request: Request, pk: UUID) -> Response:
        """The latest plan. Its `result` is null until its job is done."""
        plan = current_plan(_study(request, pk))
        if plan is None:
            raise NotFound("This study's tuples have no plan. Start one by a POST to this address.")
        return Response(PlanSerializer(plan).data)

    @extend_schema(responses={202: PlanSerializer})
    def post(self, request: Request, pk: UUID) -> Response:
        """Work out, by simulation, how many participants give intervals of the target width."""
        study = _study(request, pk)
        wanted = PlanSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        plan = start_plan(study=study, user=current_user(request), **wanted.validated_data)
        return Response(PlanSerializer(plan).data, status=202)


def _study(request: Request, pk: UUID) -> Study:
    return get_object_or_404(Study.objects.visible_to(request.user), pk=pk)


def _export(request: Request, fit: Fit, name: str) -> HttpResponseBase:
    return export_response(
        fit=fit,
        user=current_user(request),
        name=name,
        estimator=request.query_params.get("estimator", "mixed"),
        include=request.query_params.getlist("include"),
    )


router = SimpleRouter(use_regex_path=False)
router.register("fits", FitViewSet, basename="fit")
urlpatterns = [
    *router.urls,
    path("studies/<uuid:pk>/weights/", StudyWeights.as_view(), name="study-weights"),
    path("studies/<uuid:pk>/plan/", StudyPlan.as_view(), name="study-plan"),
]
