from importlib import import_module
from importlib.util import find_spec

from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

APPS = ("accounts", "jobs", "cohorts", "survey", "survey.participation", "preferences", "fairmodel")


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
    path("", TemplateView.as_view(template_name="base.html"), name="dashboard"),
    path("rounds/", TemplateView.as_view(template_name="base.html"), name="rounds"),
    *(path("", include(f"{app}.urls")) for app in APPS if _present(f"{app}.urls")),
    path("api/v1/", include((api, "api"))),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
]
if _present("fairsay.health"):
    urlpatterns.append(path("healthz", import_module("fairsay.health").healthz, name="healthz"))
