from django.urls import path

from preferences.views import fits, plans, results

SECTIONS = {"detail": "", "checks": "checks/", "downloads": "downloads/", "report": "report/"}

app_name = "preferences"
urlpatterns = [
    path("fits/", fits.fit_list, name="list"),
    path("studies/<uuid:pk>/weights/", fits.study_fits, name="study"),
    path("studies/<uuid:pk>/plan/", plans.study_plan, name="plan"),
    path("plans/<uuid:pk>/charts/<slug:name>/", plans.chart, name="plan_chart"),
    *(
        path(f"fits/<uuid:pk>/{ending}", results.fit_page, {"section": name}, name=name)
        for name, ending in SECTIONS.items()
    ),
    path("fits/<uuid:pk>/people/", results.people, name="people"),
    path("fits/<uuid:pk>/again/", results.fit_again, name="again"),
    path("fits/<uuid:pk>/charts/<slug:name>/", results.chart, name="chart"),
    path("fits/<uuid:pk>/exports/<str:name>", results.export, name="export"),
]
