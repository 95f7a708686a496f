from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.viewsets import ReadOnlyModelViewSet

from accounts.access import current_user

Row = TypeVar("Row", bound=Model)

BY_COHORT = OpenApiParameter("cohort", {"type": "string", "format": "uuid"})


class ListFilter(serializers.Serializer[Any]):
    cohort = serializers.UUIDField(required=False)


class Rows(ReadOnlyModelViewSet[Row]):
    """Rows that a list shows briefly, and all other answers in detail."""

    lookup_value_converter = "uuid"
    brief_class: type[serializers.BaseSerializer[Row]] | None = None

    def get_serializer_class(self) -> type[serializers.BaseSerializer[Row]]:
        if self.action == "list" and self.brief_class:
            return self.brief_class
        return super().get_serializer_class()

    def in_cohort(self, rows: QuerySet[Row], path: str = "cohort") -> QuerySet[Row]:
        query = ListFilter(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        cohort = query.validated_data.get("cohort")
        return rows.filter(**{path: cohort}) if cohort else rows


def checked(kind: type[serializers.Serializer[Any]], request: Request) -> dict[str, Any]:
    """The request's fields, as keyword arguments for the domain."""
    serializer = kind(data=request.data, context={"request": request})
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def checked_with_user(kind: type[serializers.Serializer[Any]], request: Request) -> dict[str, Any]:
    return checked(kind, request) | {"user": current_user(request)}
