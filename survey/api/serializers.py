"""What the API shows and takes. The domain functions check the values."""

from typing import Any

from rest_framework import serializers

from jobs.serializers import JobSerializer
from survey.models import Channel, Participant, Rating, RatingImport, Study
from survey.quality import FLAGS, STANDINGS
from survey.studies.channels import CHANNEL_SETTINGS, participant_link
from survey.studies.settings import SETTINGS


class StudySerializer(serializers.ModelSerializer[Study]):
    owner = serializers.CharField(source="owner.username")
    kind = serializers.CharField(help_text="weights or comparison")
    status = serializers.CharField(help_text="draft, open, paused or closed")
    job = JobSerializer(allow_null=True, help_text="The latest job that prepared its tuples.")

    class Meta:
        model = Study
        fields = (
            *("id", "kind", "status", "simulated", "owner", "cohort", "scores", "previous_scores"),
            *SETTINGS,
            *("short_cases", "job", "created_at", "launched_at", "closed_at", "locked_at"),
        )


class SettingsSerializer(serializers.ModelSerializer[Study]):
    attributes = serializers.ListField(child=serializers.CharField(), required=False)

    class Meta:
        model = Study
        fields = tuple(SETTINGS)

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        """A misspelt setting must not leave its default in force unnoticed."""
        if unknown := set(self.initial_data) - set(self.fields):
            raise serializers.ValidationError(f"A study has no setting {min(unknown)!r}.")
        return values


class NewStudySerializer(SettingsSerializer):
    scores = serializers.UUIDField()
    previous_scores = serializers.UUIDField(
        required=False, help_text="An older predictor's scores, to compare `scores` with."
    )
    definition = serializers.JSONField(required=False, help_text="Another study's, to start from.")

    class Meta(SettingsSerializer.Meta):
        fields = ("scores", "previous_scores", "definition", *SETTINGS)


class TextsSerializer(serializers.Serializer[Any]):
    language = serializers.CharField(default="", help_text="The main language by default.")
    version = serializers.IntegerField(read_only=True)
    texts = serializers.DictField(child=serializers.CharField(allow_blank=True))


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    link = serializers.SerializerMethodField()

    class Meta:
        model = Channel
        fields = ("id", "kind", "slug", "link", *CHANNEL_SETTINGS)
        read_only_fields = ("slug",)
        extra_kwargs = {"name": {"required": False}}

    def get_link(self, channel: Channel) -> str:
        return participant_link(self.context["request"], channel)


class InviteSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(write_only=True)
    links = serializers.ListField(child=serializers.URLField(), read_only=True)


class ParticipantSerializer(serializers.ModelSerializer[Participant]):
    participant = serializers.CharField(source="__str__")
    standing = serializers.ChoiceField(list(STANDINGS))
    demographics = serializers.SerializerMethodField()

    class Meta:
        model = Participant
        fields = (
            *("id", "participant", "standing", "channel", "language", "tuples_rated", "seconds"),
            *("demographics", *FLAGS),
        )

    def get_demographics(self, person: Participant) -> dict[str, str]:
        return {} if person.returned else person.demographics


class ReviewSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=500)


class RatingSerializer(serializers.ModelSerializer[Rating]):
    participant = serializers.SerializerMethodField()
    tuple = serializers.IntegerField(source="number")
    rating = serializers.IntegerField(
        source="value", allow_null=True, help_text="Null: can't tell."
    )

    class Meta:
        model = Rating
        fields = ("participant", "tuple", "attribute", "rating", "position", "seconds")

    def get_participant(self, rating: Rating) -> str:
        return str(Participant(pk=rating.participant_id))


class ImportSerializer(serializers.ModelSerializer[RatingImport]):
    file = serializers.FileField(write_only=True)
    job = JobSerializer(read_only=True, allow_null=True)

    class Meta:
        model = RatingImport
        fields = ("id", "name", "file", "source", "summary", "job", "created_at", "finished_at")
        read_only_fields = ("name", "summary", "finished_at")


class TargetSerializer(serializers.Serializer[Any]):
    tuple = serializers.IntegerField(default=None, help_text="None for a demographic question.")
    question = serializers.CharField()


class ConfirmImportSerializer(serializers.Serializer[Any]):
    columns = serializers.DictField(child=TargetSerializer())
    points = serializers.DictField(
        child=serializers.IntegerField(), help_text="Each answer's point, or 0 for no rating."
    )


class DifferenceSerializer(serializers.Serializer[Any]):
    question = serializers.CharField()
    outcome = serializers.CharField(help_text="fairer, less-fair, unclear or too-few")
    participants = serializers.IntegerField()
    pairs = serializers.IntegerField()
    ratings = serializers.IntegerField()
    old_mean = serializers.FloatField(allow_null=True)
    new_mean = serializers.FloatField(allow_null=True)
    estimate = serializers.FloatField(allow_null=True, help_text="New minus old, in points.")
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)


class VerdictSerializer(serializers.Serializer[Any]):
    sentence = serializers.CharField()
    provisional = serializers.BooleanField()
    simulated = serializers.BooleanField()
    overall = DifferenceSerializer()
    attributes = DifferenceSerializer(many=True)


class ExportOptionsSerializer(serializers.Serializer[Any]):
    left_out = serializers.BooleanField(default=False, help_text="Add those who do not count.")
    recruiter_ids = serializers.BooleanField(default=False, help_text="Editors only.")
    comments = serializers.BooleanField(default=False, help_text="Editors only.")
