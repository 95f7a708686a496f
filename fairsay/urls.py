from importlib import import_module
from importlib.util import find_spec

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from fairsay import views

APPS = ("survey.participation", "accounts", "jobs", "cohorts", "survey", "preferences", "fairmodel")


def _present(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


api = [
    pattern
    for app in APPS
    if _present(f"{app}.api")
    for pattern in getattr(import_module(f"{app}.api"), "urlpatterns", [])
]

urlpatterns = [
    path("", views.dashboard, name="dashboard"),
    path("rounds/", views.rounds, name="rounds"),
    *(path("", include(f"{app}.urls")) for app in APPS if _present(f"{app}.urls")),
    path("api/v1/", include((api, "api"))),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
]
if _present("fairsay.health"):
    urlpatterns.append(path("healthz", import_module("fairsay.health").healthz, name="healthz"))
handler500 = "fairsay.health.server_error"
