from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import ReadOnlyModelViewSet

from accounts.access import current_user
from cohorts import domain
from cohorts.downloads import file_response
from cohorts.importing.actions import Started, start_import, start_synthetic
from cohorts.models import Cohort, Scores
from cohorts.serializers import (
    CohortSerializer,
    CohortUploadSerializer,
    PendingCohortSerializer,
    ScoresSerializer,
    SyntheticCohortSerializer,
)

STARTED = {201: CohortSerializer, 202: PendingCohortSerializer}


class CohortViewSet(
    mixins.UpdateModelMixin, mixins.DestroyModelMixin, ReadOnlyModelViewSet[Cohort]
):
    """Tables with their schemas, group sizes and scores. Their rows are never returned."""

    serializer_class = CohortSerializer
    lookup_value_converter = "uuid"
    http_method_names = ("get", "post", "patch", "delete", "head", "options")

    def get_queryset(self) -> QuerySet[Cohort]:
        scores = Prefetch("scores", Scores.objects.only("cohort"))
        visible = Cohort.objects.visible_to(self.request.user)
        return visible.select_related("owner").prefetch_related(scores)

    @extend_schema(request={MultiPartParser.media_type: CohortUploadSerializer}, responses=STARTED)
    def create(self, request: Request) -> Response:
        """Upload a table with its schema. A large one is read by a job, and answers 202."""
        data = _valid(CohortUploadSerializer(data=request.data))
        owner, uploads = current_user(request), data.pop("table")
        return self._started(start_import(owner=owner, uploads=uploads, interactive=False, **data))

    @extend_schema(request=SyntheticCohortSerializer, responses=STARTED)
    @action(detail=False, methods=["post"])
    def synthetic(self, request: Request) -> Response:
        """Generate synthetic kidney offers or liver transplants."""
        data = _valid(SyntheticCohortSerializer(data=request.data))
        return self._started(start_synthetic(owner=current_user(request), **data))

    @extend_schema(responses={(200, "application/toml"): OpenApiTypes.STR})
    @action(detail=True, url_path="schema", url_name="schema")
    def schema_file(self, request: Request, **path: Any) -> HttpResponse:
        """The schema as a TOML file."""
        cohort = self.get_object()
        response = file_response(cohort.schema_toml, f"{cohort.name}.toml")
        response["Content-Type"] = "application/toml"
        return response

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def purge(self, request: Request, **path: Any) -> Response:
        """Erase the rows and scores for good. Counts, gaps, fits and lineage stay."""
        cohort = self.get_object()
        domain.purge_cohort(cohort=cohort, user=current_user(request))
        return Response(CohortSerializer(cohort).data)

    def perform_update(self, serializer: Any) -> None:
        cohort = serializer.instance
        name = serializer.validated_data.get("name", cohort.name)
        domain.rename_cohort(cohort=cohort, user=current_user(self.request), name=name)

    def perform_destroy(self, instance: Cohort) -> None:
        domain.delete_cohort(cohort=instance, user=current_user(self.request))

    def _started(self, started: Started) -> Response:
        if started.job:
            return Response(PendingCohortSerializer(started).data, status.HTTP_202_ACCEPTED)
        cohort = self.get_queryset().get(pk=started.id)
        return Response(CohortSerializer(cohort).data, status.HTTP_201_CREATED)


class ScoresViewSet(ReadOnlyModelViewSet[Scores]):
    """A predictor's scores for a cohort, with every notion's rates and gaps on held-out rows."""

    serializer_class = ScoresSerializer
    lookup_value_converter = "uuid"

    def get_queryset(self) -> QuerySet[Scores]:
        return Scores.objects.filter(cohort__in=Cohort.objects.visible_to(self.request.user))


def _valid(serializer: BaseSerializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


router = SimpleRouter(use_regex_path=False)
router.register("cohorts", CohortViewSet, basename="cohort")
router.register("scores", ScoresViewSet, basename="scores")
urlpatterns = router.urls
