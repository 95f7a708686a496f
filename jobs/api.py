from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ReadOnlyModelViewSet

from accounts.access import current_user
from jobs.models import Job
from jobs.queue import cancel_job
from jobs.serializers import JobSerializer


class JobViewSet(ReadOnlyModelViewSet[Job]):
    """Background work that you started. Ask again until `finished` is true."""

    serializer_class = JobSerializer
    lookup_value_converter = "uuid"

    def get_queryset(self) -> QuerySet[Job]:
        return Job.objects.visible_to(self.request.user)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, **path: Any) -> Response:
        """Cancel a job. One that has already finished is left as it is."""
        job = self.get_object()
        cancel_job(job=job, user=current_user(request))
        return Response(JobSerializer(job).data)


router = SimpleRouter(use_regex_path=False)
router.register("jobs", JobViewSet, basename="job")
urlpatterns = router.urls
