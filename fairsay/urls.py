from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from fairsay import health, views

api = [
    path("", include("jobs.api")),
    path("", include("cohorts.api")),
    path("", include("survey.api")),
    path("", include("preferences.api")),
    path("", include("fairmodel.api")),
]

urlpatterns = [
    # Patterns are tried in order, and participants make nearly all of the requests.
    path("", include("survey.participation.urls")),
    path("", views.dashboard, name="dashboard"),
    path("rounds/", views.rounds, name="rounds"),
    path("healthz", health.healthz, name="healthz"),
    path("", include("accounts.urls")),
    path("", include("jobs.urls")),
    path("", include("cohorts.urls")),
    path("", include("survey.urls")),
    path("", include("preferences.urls")),
    path("", include("fairmodel.urls")),
    path("api/v1/", include((api, "api"))),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
]
handler500 = health.server_error
