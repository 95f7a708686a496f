"""A study itself: its settings, status, texts, exports and verdict."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.viewsets import ReadOnlyModelViewSet

from accounts.access import current_user
from survey.api import serializers
from survey.models import Study
from survey.studies import domain
from survey.studies.comparison import comparison_verdict
from survey.studies.definition import export_definition, start_study
from survey.studies.exports import DOWNLOADS, export_response
from survey.studies.forms.setup import usable_scores
from survey.studies.monitor import fieldwork
from survey.studies.preparing import amend_texts, update_study
from survey.studies.views.access import editable, viewable
from survey.texts import texts_in

A_FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


def checked(kind: type[Serializer[Any]], data: Any, **options: Any) -> dict[str, Any]:
    serializer = kind(data=data, **options)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def study_for(request: Request, pk: Any) -> Study:
    """Reading needs a study that the user may see, and anything else one that they may edit."""
    return (viewable if request.method in SAFE_METHODS else editable)(request, pk)


class StudyViewSet(ReadOnlyModelViewSet[Study]):
    """Studies that you own or that are shared with you, the latest first."""

    serializer_class = serializers.StudySerializer
    lookup_value_converter = "uuid"

    def get_queryset(self) -> QuerySet[Study]:
        return Study.objects.visible_to(self.request.user).select_related("owner", "job")

    def get_object(self) -> Study:
        return study_for(self.request, self.kwargs["pk"])

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client that asks for text/csv is to get its file, not a 406."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(request=serializers.NewStudySerializer, responses={202: serializer_class})
    def create(self, request: Request) -> Response:
        """Draft a study. It can be launched once its job has prepared the tuples."""
        wanted, user = checked(serializers.NewStudySerializer, request.data), current_user(request)
        for name in {"scores", "previous_scores"} & set(wanted):
            wanted[name] = get_object_or_404(usable_scores(user), pk=wanted[name])
        return Response(self.get_serializer(start_study(owner=user, **wanted)).data, status=202)

    @extend_schema(request=serializers.SettingsSerializer)
    def partial_update(self, request: Request, **path: Any) -> Response:
        """Change settings. Those that shape the tuples take effect when `job` is done."""
        study = self.get_object()
        changes = checked(serializers.SettingsSerializer, request.data, partial=True)
        update_study(study=study, user=current_user(request), changes=changes)
        return Response(self.get_serializer(study).data)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Delete a study that is not open, with its ratings and fits."""
        domain.delete_study(study=self.get_object(), user=current_user(request))
        return Response(status=204)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def launch(self, request: Request, **path: Any) -> Response:
        """Open a draft, which freezes it, or open a paused or closed study again."""
        return self._move(domain.launch_study)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, **path: Any) -> Response:
        """Admit nobody new. Those under way may finish."""
        return self._move(domain.pause_study)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, **path: Any) -> Response:
        """Accept no more answers."""
        return self._move(domain.close_study)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def lock(self, request: Request, **path: Any) -> Response:
        """Cut the link from a closed study's ratings to people, for good."""
        return self._move(domain.lock_study)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def definition(self, request: Request, **path: Any) -> Response:
        """Settings, channels, texts and tuples. Post it as `definition` to copy the study."""
        return Response(export_definition(study=self.get_object(), user=current_user(request)))

    @extend_schema(parameters=[OpenApiParameter("language")], responses=serializers.TextsSerializer)
    @action(detail=True)
    def texts(self, request: Request, **path: Any) -> Response:
        """Every text in the main language, or those that another language has."""
        return _texts(self.get_object(), request.query_params.get("language", ""))

    @extend_schema(request=serializers.TextsSerializer, responses=serializers.TextsSerializer)
    @texts.mapping.post
    def change_texts(self, request: Request, **path: Any) -> Response:
        """Change some texts, or add a language. After launch this makes a new version."""
        study, wanted = self.get_object(), checked(serializers.TextsSerializer, request.data)
        amend_texts(study=study, user=current_user(request), **wanted)
        return _texts(study, wanted["language"])

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def monitor(self, request: Request, **path: Any) -> Response:
        """Arrivals, drop-off, times, flags, balance and demographics."""
        study = self.get_object()
        return Response(asdict(fieldwork(study)) | {"simulated": study.simulated})

    @extend_schema(responses=serializers.VerdictSerializer)
    @action(detail=True)
    def verdict(self, request: Request, **path: Any) -> Response:
        """Whether a comparison study's participants find the new predictor fairer."""
        return Response(serializers.VerdictSerializer(comparison_verdict(self.get_object())).data)

    @extend_schema(
        parameters=[
            serializers.ExportOptionsSerializer,
            OpenApiParameter("table", location="path", enum=DOWNLOADS),
        ],
        responses=A_FILE,
    )
    @action(detail=True, url_path="exports/<slug:table>", url_name="export")
    def export(self, request: Request, table: str, **path: Any) -> HttpResponseBase:
        """Stream a CSV file, or `everything` as a zip. Its Fairsay-… headers give the counts."""
        study = self.get_object()
        if table not in DOWNLOADS:
            raise NotFound(f"The exports are {', '.join(DOWNLOADS)}.")
        options = checked(serializers.ExportOptionsSerializer, request.query_params)
        return export_response(study=study, user=current_user(request), table=table, **options)

    def _move(self, function: Callable[..., None]) -> Response:
        study = self.get_object()
        function(study=study, user=current_user(self.request))
        shown = self.get_serializer(study).data
        if study.status == Study.Status.OPEN and domain.needs_postgresql(study):
            shown["notice"] = domain.SQLITE_NOTICE
        return Response(shown)


def _texts(study: Study, language: str) -> Response:
    assert study.texts
    language = language or study.texts.main_language
    if language not in study.texts.languages:
        raise NotFound(f"This study's languages are {', '.join(study.texts.languages)}.")
    texts = texts_in(study, language)
    return Response({"language": language, "version": study.texts.number, "texts": texts})
