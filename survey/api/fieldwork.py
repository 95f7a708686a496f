"""What belongs to one study: its channels, participants, ratings and imports."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.pagination import CursorPagination
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from accounts.access import current_user
from accounts.audit import record
from cohorts.errors import InputError
from survey import quality
from survey.api import serializers
from survey.api.studies import checked, study_for
from survey.models import Channel, Participant, Rating, RatingImport, Study
from survey.participation.channels import invite
from survey.studies import uploads
from survey.studies.channels import change_channel, open_channel, remove_channel
from survey.studies.importing import remove_import
from survey.studies.views.access import editable


class OfStudy(ListModelMixin, GenericViewSet[Any]):
    lookup_value_converter = "int"

    @cached_property
    def study(self) -> Study:
        return study_for(self.request, self.kwargs["study"])


class ById(CursorPagination):
    """The last page is as quick as the first, and arrivals meanwhile shift nothing."""

    ordering = "pk"
    page_size = 1000


class PeoplesData(OfStudy):
    """Paging through it takes as much as an export does, so it is logged as one."""

    pagination_class = ById
    table: str

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        response = super().list(request, *args, **kwargs)
        if not request.query_params.get("cursor"):
            record(request.user, "export study data", self.study, table=self.table)
        response.data["simulated"] = self.study.simulated
        return response


class ChannelViewSet(RetrieveModelMixin, OfStudy):
    """The ways into a study. `link` is what participants are given."""

    queryset = Channel.objects.none()
    serializer_class = serializers.ChannelSerializer

    def get_queryset(self) -> QuerySet[Channel]:
        return self.study.channels.all()

    def create(self, request: Request, **path: Any) -> Response:
        """Add a channel, with its kind's defaults for what is not given."""
        study = self.study
        wanted = {"kind": "open"} | checked(self.serializer_class, request.data, partial=True)
        channel = open_channel(study=study, user=current_user(request), **wanted)
        return Response(self.get_serializer(channel).data, status=201)

    def partial_update(self, request: Request, **path: Any) -> Response:
        """Change a channel. Its length and checks are fixed once people have taken part."""
        channel = self.get_object()
        wanted = checked(self.serializer_class, request.data, partial=True)
        if wanted.get("kind", channel.kind) != channel.kind:
            raise InputError("A channel's kind cannot change. Add another channel.")
        change_channel(channel=channel, user=current_user(request), **wanted)
        return Response(self.get_serializer(channel).data)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Remove a channel through which nobody has taken part."""
        remove_channel(channel=self.get_object(), user=current_user(request))
        return Response(status=204)

    @extend_schema(
        request=serializers.InviteSerializer, responses={201: serializers.InviteSerializer}
    )
    @action(detail=True, methods=["post"])
    def invitations(self, request: Request, **path: Any) -> Response:
        """Make single-use links."""
        channel = self.get_object()
        made = invite(channel=channel, **checked(serializers.InviteSerializer, request.data))
        links = [request.build_absolute_uri(item.get_absolute_url()) for item in made]
        return Response({"links": links}, status=201)


class ParticipantViewSet(RetrieveModelMixin, PeoplesData):
    """Everyone on record, with their standing. Only `included` counts."""

    queryset = Participant.objects.none()
    serializer_class = serializers.ParticipantSerializer
    table = "participants"

    def get_queryset(self) -> QuerySet[Participant]:
        people = self.study.participants.defer("plan", "page_seconds")
        return people.annotate(standing=quality.standing())

    @extend_schema(request=serializers.ReviewSerializer)
    @action(detail=True, methods=["post"])
    def exclude(self, request: Request, **path: Any) -> Response:
        """Leave their ratings out, until they are restored."""
        return self._review(quality.exclude)

    @extend_schema(request=serializers.ReviewSerializer)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, **path: Any) -> Response:
        """Undo an exclusion, or overrule the quality rule's flags."""
        return self._review(quality.restore)

    def _review(self, decide: Callable[..., None]) -> Response:
        person = self.get_object()
        wanted = checked(serializers.ReviewSerializer, self.request.data)
        decide(participant=person, user=current_user(self.request), **wanted)
        return Response(self.get_serializer(self.get_object()).data)


class RatingViewSet(PeoplesData):
    """The ratings that count. The export `ratings` has them all at once, with their gaps."""

    queryset = Rating.objects.none()
    serializer_class = serializers.RatingSerializer
    table = "ratings"

    def get_queryset(self) -> QuerySet[Rating]:
        return quality.included_ratings(self.study).annotate(number=F("tuple__number"))


class ImportViewSet(RetrieveModelMixin, OfStudy):
    """Files of ratings collected elsewhere. For the study's editors."""

    queryset = RatingImport.objects.none()
    serializer_class = serializers.ImportSerializer

    @cached_property
    def study(self) -> Study:
        return editable(self.request, self.kwargs["study"])

    def get_queryset(self) -> QuerySet[RatingImport]:
        return self.study.imports.select_related("job")

    @extend_schema(
        request={MultiPartParser.media_type: serializer_class}, responses={202: serializer_class}
    )
    def create(self, request: Request, **path: Any) -> Response:
        """Upload a file. The Ratings format starts a job; a survey tool's waits for `confirm`."""
        study, wanted = self.study, checked(self.serializer_class, request.data)
        upload = uploads.receive_file(
            study=study, user=current_user(request), name=wanted["file"].name, **wanted
        )
        return Response(self.get_serializer(upload).data, status=202)

    @extend_schema(request=serializers.ConfirmImportSerializer, responses={202: serializer_class})
    @action(detail=True, methods=["post"])
    @transaction.atomic
    def confirm(self, request: Request, **path: Any) -> Response:
        """Say what the columns and answers mean. `summary.columns` holds a proposal."""
        upload = self.get_object()
        wanted = checked(serializers.ConfirmImportSerializer, request.data)
        columns = {name: (to["tuple"], to["question"]) for name, to in wanted["columns"].items()}
        uploads.confirm_columns(upload=upload, columns=columns)
        uploads.confirm_points(upload=upload, user=current_user(request), points=wanted["points"])
        return Response(self.get_serializer(upload).data, status=202)

    def destroy(self, request: Request, **path: Any) -> Response:
        """Undo an import, or discard a file that is waiting."""
        remove_import(upload=self.get_object(), user=current_user(request))
        return Response(status=204)
