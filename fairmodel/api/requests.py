"""What the API accepts. The rules themselves are the domain's, as for the pages."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from cohorts.models import Cohort
from fairmodel.domain.predicting import MAX_ROWS_AT_ONCE
from fairmodel.learning.settings import MAX_EPOCHS, MAX_SEED, PRESET_NAMES, SPLIT_KINDS
from fairmodel.models import Predictor
from preferences.models import ESTIMATORS, Fit

# Refuses NUL, which the database cannot hold.
storable = serializers.CharField(allow_blank=True, trim_whitespace=False).run_validation


class Strict(serializers.Serializer[Any]):
    """Refuses unknown fields: a misspelt `blind` must not train on the sensitive columns."""

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := set(self.initial_data) - set(self.fields):
            names = ", ".join(map(ascii, sorted(unknown)))
            raise serializers.ValidationError(f"Unknown fields: {names}.")
        return attrs


@extend_schema_field({"type": "string", "format": "uuid"})
class VisibleField(serializers.UUIDField):
    """The id of a row that the caller can see, which becomes the row."""

    def __init__(self, model: Any, **options: Any) -> None:
        self.model = model
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> Any:
        visible = self.model.objects.visible_to(self.context["request"].user)
        if row := visible.filter(pk=super().to_internal_value(data)).first():
            return row
        raise serializers.ValidationError(f"There is no such {self.model._meta.verbose_name}.")


class TrainingRequest(Strict):
    cohort = VisibleField(Cohort)
    blind = serializers.BooleanField(
        required=False, help_text="Keep the sensitive columns out of the predictor's inputs."
    )
    attributes = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="By default, all of them."
    )
    preset = serializers.ChoiceField(PRESET_NAMES, required=False)
    split = serializers.ChoiceField(SPLIT_KINDS, required=False)
    split_column = serializers.CharField(required=False)
    selection_rate = serializers.FloatField(
        required=False, help_text="The share of rows that get a yes; by default the data's own."
    )
    seed = serializers.IntegerField(required=False, min_value=0, max_value=MAX_SEED)
    epochs = serializers.IntegerField(required=False, min_value=1, max_value=MAX_EPOCHS)


class WeightedRequest(TrainingRequest):
    fit = VisibleField(Fit, required=False, help_text="For admins only.")
    estimator = serializers.ChoiceField(ESTIMATORS, required=False)
    budget = serializers.FloatField(
        required=False,
        help_text="Share of the baseline's true positives to keep. 0.97 by default; 0 lifts it.",
    )
    use_importance = serializers.BooleanField(required=False)
    feri_rate = serializers.FloatField(required=False)
    feri_gamma = serializers.FloatField(required=False)


class RetrainingRequest(WeightedRequest):
    weights = serializers.DictField(
        child=serializers.DictField(child=serializers.FloatField()),
        required=False,
        help_text='Typed weights in place of a fit, such as {"age": {"SP": 0.6, "PE": 0.4}}.',
    )
    method = serializers.ChoiceField(("social", "feri"), required=False)

    def validate_weights(self, weights: dict[str, Any]) -> dict[str, Any]:
        for name in (*weights, *(code for notions in weights.values() for code in notions)):
            storable(name)
        return weights


class EvaluationRequest(WeightedRequest):
    per_attribute = serializers.BooleanField(
        required=False, help_text="One model for each attribute, as in the paper; the default."
    )
    search = serializers.BooleanField(required=False, help_text="Search FERI's rate and gamma.")


class PickRequest(Strict):
    point = serializers.IntegerField(
        min_value=0, max_value=1000, help_text="A position in the run's `frontier`, from 0."
    )


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]})
class CellField(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str):
            return storable(data)
        if isinstance(data, int | float) and abs(data) < 1e300:
            return data
        raise serializers.ValidationError("A cell is text, a finite number, true, false or null.")


class RowsRequest(Strict):
    rows = serializers.ListField(
        child=serializers.DictField(child=CellField(allow_null=True)),
        min_length=1,
        max_length=MAX_ROWS_AT_ONCE,
        help_text="Each row maps column names to values, with null for a missing one.",
    )
    keep = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Columns to copy into the answer."
    )

    def validate_rows(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for name in set().union(*rows):
            storable(name)
        return rows


class UploadRequest(Strict):
    predictor = VisibleField(Predictor)
    table = serializers.FileField(max_length=255)
    keep = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Columns to copy into the result."
    )


class CheckRequest(Strict):
    predictor = VisibleField(Predictor)
    cohort = VisibleField(Cohort)
