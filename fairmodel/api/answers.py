"""What the API returns. Reports have the shapes of `fairmodel.learning.results`."""

from typing import Any

from rest_framework import serializers

from fairmodel.lineage import predictor_lineage
from fairmodel.models import CohortCheck, Evaluation, Fold, Prediction, Predictor, Run
from fairmodel.stored import open_predictor
from jobs.serializers import JobSerializer

EXPERIMENT_FIELDS = (
    "id",
    "name",
    "created_at",
    "cohort",
    "settings",
    "weights_source",
    "fit",
    "estimator",
    "code_version",
    "simulated",
)


class RunSerializer(serializers.ModelSerializer[Run]):
    name = serializers.CharField(source="__str__")
    job = JobSerializer()
    predictor = serializers.SerializerMethodField(help_text="Null until the job is done.")

    class Meta:
        model = Run
        fields: tuple[str, ...] = (*EXPERIMENT_FIELDS, "job", "point", "predictor")

    def get_predictor(self, run: Run) -> str | None:
        return next((str(p.pk) for p in run.predictors.all() if p.point == run.point), None)


class RunDetailSerializer(RunSerializer):
    out_of_date = serializers.BooleanField()
    report = serializers.SerializerMethodField(
        help_text="Losses and the frontier. Results on test rows are a predictor's `comparison`."
    )

    class Meta(RunSerializer.Meta):
        fields = (*RunSerializer.Meta.fields, "out_of_date", "report")

    def get_report(self, run: Run) -> dict[str, Any] | None:
        if run.report is None:
            return None
        # Picking a point by its test results would flatter them.
        frontier = [
            {key: value for key, value in point.items() if key != "test"}
            for point in run.report["frontier"]
        ]
        return run.report | {"frontier": frontier}


class PickSerializer(serializers.Serializer[Any]):
    job = JobSerializer(allow_null=True, help_text="Null where the point is ready at once.")


class PredictorSerializer(serializers.ModelSerializer[Predictor]):
    cohort = serializers.UUIDField(source="run.cohort_id")
    simulated = serializers.BooleanField(source="run.simulated")
    promoted = serializers.BooleanField()

    class Meta:
        model = Predictor
        fields: tuple[str, ...] = (
            "id",
            "name",
            "cohort",
            "run",
            "point",
            "scores",
            "promoted",
            "simulated",
            "headline",
        )


class PredictorDetailSerializer(PredictorSerializer):
    out_of_date = serializers.BooleanField(source="run.out_of_date")
    columns = serializers.SerializerMethodField(help_text="Those that a row must have.")
    threshold = serializers.SerializerMethodField()
    lineage = serializers.SerializerMethodField()
    comparison = serializers.JSONField(help_text="Before and after, on the test rows.")

    class Meta(PredictorSerializer.Meta):
        fields = (
            *PredictorSerializer.Meta.fields,
            *("out_of_date", "columns", "threshold", "lineage", "comparison"),
        )

    def get_columns(self, predictor: Predictor) -> list[str]:
        return list(open_predictor(predictor).columns)

    def get_threshold(self, predictor: Predictor) -> float:
        return open_predictor(predictor).threshold

    def get_lineage(self, predictor: Predictor) -> dict[str, str]:
        sources = predictor_lineage(predictor, self.context["request"].user)
        return {source.label: str(source) for source in sources}


class ScoredRowsSerializer(serializers.Serializer[Any]):
    predictor = serializers.UUIDField()
    simulated = serializers.BooleanField()
    predictions = serializers.ListField(
        child=serializers.DictField(),
        help_text="For each row, in order: the kept columns, `score`, and `decision` (0 or 1).",
    )
    notes = serializers.ListField(
        child=serializers.CharField(), help_text="The columns with values unseen in training."
    )


class PredictionSerializer(serializers.ModelSerializer[Prediction]):
    job = JobSerializer(
        allow_null=True, help_text="Null for a small file, which is scored at once."
    )
    simulated = serializers.BooleanField(source="predictor.run.simulated")

    class Meta:
        model = Prediction
        fields = (
            "id",
            "name",
            "created_at",
            "predictor",
            "job",
            "rows",
            "yes",
            "notes",
            "simulated",
        )


class CohortCheckSerializer(serializers.ModelSerializer[CohortCheck]):
    job = JobSerializer()
    simulated = serializers.BooleanField()

    class Meta:
        model = CohortCheck
        fields = ("id", "created_at", "predictor", "cohort", "job", "simulated", "result")


class FoldSerializer(serializers.ModelSerializer[Fold]):
    job = JobSerializer()

    class Meta:
        model = Fold
        fields = ("number", "job")


class EvaluationSerializer(serializers.ModelSerializer[Evaluation]):
    name = serializers.CharField(source="__str__")
    folds = FoldSerializer(many=True)

    class Meta:
        model = Evaluation
        fields: tuple[str, ...] = (*EXPERIMENT_FIELDS, "per_attribute", "search", "folds")


class EvaluationDetailSerializer(EvaluationSerializer):
    out_of_date = serializers.BooleanField()
    summary = serializers.JSONField(allow_null=True, help_text="Null until every fold is done.")

    class Meta(EvaluationSerializer.Meta):
        fields = (*EvaluationSerializer.Meta.fields, "out_of_date", "summary")
