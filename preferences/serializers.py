from typing import Any

from rest_framework import serializers

from jobs.serializers import JobSerializer
from preferences.domain import LARGEST_SEED, MOST_STUDIES
from preferences.models import Fit, FitSource, Plan


class FitSourceSerializer(serializers.ModelSerializer[FitSource]):
    class Meta:
        model = FitSource
        fields = ("study", "checksum", "counts")
        read_only_fields = fields


class FitSerializer(serializers.ModelSerializer[Fit]):
    sources = FitSourceSerializer(many=True, read_only=True)
    job = JobSerializer(read_only=True, allow_null=True)
    finished = serializers.BooleanField(read_only=True)
    out_of_date = serializers.SerializerMethodField(
        help_text="Whether ratings have been added, excluded or withdrawn since."
    )
    estimators = serializers.ListField(child=serializers.CharField(), read_only=True)
    statuses = serializers.DictField(
        child=serializers.CharField(),
        read_only=True,
        help_text="For each attribute: ok, no-signal or too-few.",
    )

    class Meta:
        model = Fit
        fields = (
            "id",
            "name",
            "created_at",
            "finished",
            "out_of_date",
            "simulated",
            "seed",
            "scale",
            "shares",
            "attributes",
            "statuses",
            "estimators",
            "code_version",
            "sources",
            "job",
        )
        read_only_fields = fields

    def get_out_of_date(self, fit: Fit) -> bool:
        known = self.context.get("outdated")
        return fit.out_of_date if known is None else fit.pk in known


class NewFitSerializer(serializers.Serializer[Any]):
    studies = serializers.ListField(
        child=serializers.UUIDField(), allow_empty=False, max_length=MOST_STUDIES
    )
    seed = serializers.IntegerField(default=0, min_value=0, max_value=LARGEST_SEED)
    shares = serializers.DictField(
        child=serializers.DictField(child=serializers.FloatField()),
        required=False,
        help_text='Adds weights reweighted to these shares: {"role": {"patient": 0.5, ...}}.',
    )


class FitFilterSerializer(serializers.Serializer[Any]):
    study = serializers.UUIDField(required=False, help_text="Only the fits of this study.")


class PlanSerializer(serializers.ModelSerializer[Plan]):
    job = JobSerializer(read_only=True, allow_null=True)
    per_participant = serializers.IntegerField(default=10)
    target_width = serializers.FloatField(default=0.2)
    result = serializers.JSONField(read_only=True, allow_null=True)

    class Meta:
        model = Plan
        fields = ("id", "study", "created_at", "per_participant", "target_width", "result", "job")
        read_only_fields = ("study", "created_at")
