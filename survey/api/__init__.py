"""Studies, their participants and their ratings, under /api/v1/."""

from rest_framework.routers import SimpleRouter

from survey.api.fieldwork import ChannelViewSet, ImportViewSet, ParticipantViewSet, RatingViewSet
from survey.api.studies import StudyViewSet

router = SimpleRouter(use_regex_path=False)
router.register("studies", StudyViewSet, basename="study")
router.register("studies/<uuid:study>/channels", ChannelViewSet, basename="channel")
router.register("studies/<uuid:study>/participants", ParticipantViewSet, basename="participant")
router.register("studies/<uuid:study>/ratings", RatingViewSet, basename="rating")
router.register("studies/<uuid:study>/imports", ImportViewSet, basename="import")
urlpatterns = router.urls
