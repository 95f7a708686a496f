"""Studies, the ways into them, and what participants answered."""

from survey.models.channels import Channel, Invitation, StartCount
from survey.models.participants import Consent, Participant, Rating, RatingImport
from survey.models.studies import Study, StudyTuple, TextVersion

__all__ = [
    "Channel",
    "Consent",
    "Invitation",
    "Participant",
    "Rating",
    "RatingImport",
    "StartCount",
    "Study",
    "StudyTuple",
    "TextVersion",
]
