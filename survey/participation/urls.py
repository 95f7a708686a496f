"""Participants' addresses. Each holds a secret, which is all that lets its bearer in."""

from django.urls import path

from survey.participation import arrival, preview, views

app_name = "participation"
urlpatterns = [
    path("s/p/<slug:token>/<int:number>/", views.step, name="step"),
    path("s/p/<slug:token>/leave/", views.leave, name="leave"),
    path("s/i/<slug:key>/", arrival.invited, name="invited"),
    path("s/my/<slug:key>/", views.private, name="private"),
    path("s/preview/<slug:key>/", preview.preview, name="preview"),
    path("s/<slug:key>/", arrival.arrive, name="arrive"),
    path("s/<slug:key>/withdraw/", views.withdraw, name="withdraw"),
]
