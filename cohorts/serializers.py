import json
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from cohorts.errors import InputError
from cohorts.forms.new import MAX_SEED
from cohorts.importing.plan import Plan, parse_plan
from cohorts.models import NAME_LENGTH, Cohort, Scores
from cohorts.schema import Schema, load_schema
from jobs.serializers import JobSerializer


class ScoresSerializer(serializers.ModelSerializer[Scores]):
    class Meta:
        model = Scores
        fields = ("id", "cohort", "name", "threshold", "held_out_count", "audit", "created_at")
        read_only_fields = fields


class CohortSerializer(serializers.ModelSerializer[Cohort]):
    owner = serializers.CharField(source="owner.username", read_only=True)
    simulated = serializers.BooleanField(read_only=True)
    schema = serializers.SerializerMethodField()

    class Meta:
        model = Cohort
        read_only_fields = ("row_count", "summary", "scores", "created_at", "purged_at")
        fields = ("id", "name", "owner", "simulated", "schema", *read_only_fields)

    def get_schema(self, cohort: Cohort) -> dict[str, Any]:
        return cohort.schema.to_dict()


@extend_schema_field(OpenApiTypes.BINARY)
class SchemaField(serializers.Field):
    """A TOML file, or its text."""

    def to_internal_value(self, data: Any) -> Schema:
        try:
            return load_schema(data) if hasattr(data, "read") else Schema.from_toml(str(data))
        except InputError as error:
            raise serializers.ValidationError(str(error)) from None


class CohortUploadSerializer(serializers.Serializer):
    table = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True, max_length=255),
        help_text="One table, or several with a plan. An OPTN .DAT file comes with its .htm file.",
    )
    schema = SchemaField(help_text="The schema, as a TOML file or as text.")
    name = serializers.CharField(max_length=NAME_LENGTH, required=False)
    plan = serializers.CharField(required=False, help_text="Joins, filters and sample, as JSON.")

    def validate_plan(self, text: str) -> Plan:
        try:
            return parse_plan(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise serializers.ValidationError(str(error)) from None


class SyntheticCohortSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(Cohort.Synthetic.choices)
    name = serializers.CharField(max_length=NAME_LENGTH, default="")
    seed = serializers.IntegerField(default=0, min_value=0, max_value=MAX_SEED)
    donors = serializers.IntegerField(
        default=1200, min_value=20, max_value=10**6, help_text="For kidney offers."
    )
    acceptance_rate = serializers.FloatField(
        default=0.12, min_value=0.002, max_value=0.3, help_text="For kidney offers."
    )
    rows = serializers.IntegerField(
        default=20_000, min_value=1000, max_value=10**7, help_text="For liver transplants."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        unused = ["rows"] if attrs["kind"] == "kidney" else ["donors", "acceptance_rate"]
        return {key: value for key, value in attrs.items() if key not in unused}


class PendingCohortSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="The cohort's id, once the job is done.")
    job = JobSerializer()
