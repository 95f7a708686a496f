"""Researchers' pages. Participants' are in `survey.participation.urls`."""

from django.urls import include, path

from survey.participation import printing
from survey.studies.views import fieldwork, files, lifecycle, recruiting, setup

app_name = "survey"

CHANNEL = "channels/<int:channel_id>/"
IMPORT = "imports/<int:upload_id>/"
one_study = [
    path("", lifecycle.detail, name="detail"),
    *(path(f"{name}/", lifecycle.move, {"action": name}, name=name) for name in lifecycle.MOVES),
    path("rename/", lifecycle.rename, name="rename"),
    path("copy/", lifecycle.copy, name="copy"),
    path("lock/", lifecycle.lock, name="lock"),
    path("delete/", lifecycle.delete, name="delete"),
    path("columns/", setup.columns, name="columns"),
    path("tuples/", setup.tuples, name="tuples"),
    path("questions/", setup.questions, name="questions"),
    path("wording/", setup.wording, name="wording"),
    path("wording/languages/", setup.languages, name="languages"),
    path("wording/languages/<slug:code>/remove/", setup.drop_language, name="drop_language"),
    path("wording/versions/<int:number>/", setup.version, name="version"),
    path("recruiting/", recruiting.recruiting, name="recruiting"),
    path("recruiting/limits/", recruiting.limits, name="limits"),
    path("recruiting/quality/", recruiting.quality, name="quality"),
    path("channels/new/<slug:kind>/", recruiting.new_channel, name="new_channel"),
    path(CHANNEL, recruiting.channel, name="channel"),
    path(CHANNEL + "remove/", recruiting.drop_channel, name="drop_channel"),
    path(CHANNEL + "invitations/", recruiting.invitations, name="invitations"),
    path(CHANNEL + "invitations/links/", recruiting.invitation_links, name="invitation_links"),
    path("monitor/", fieldwork.monitor, name="monitor"),
    path("participants/", fieldwork.participants, name="participants"),
    path("participants/<int:participant_id>/", fieldwork.participant, name="participant"),
    path("participants/reconcile/", fieldwork.reconcile, name="reconcile"),
    path("verdict/", fieldwork.verdict, name="verdict"),
    path("verdict/chart/", fieldwork.verdict_chart, name="verdict_chart"),
    path("imports/", files.imports, name="imports"),
    path(IMPORT, files.import_detail, name="import"),
    path(IMPORT + "columns/", files.import_columns, name="import_columns"),
    path(IMPORT + "answers/", files.import_answers, name="import_answers"),
    path(IMPORT + "remove/", files.drop_import, name="drop_import"),
    path("downloads/", files.downloads, name="downloads"),
    path("downloads/definition/", files.definition, name="definition"),
    path("downloads/<slug:table>/", files.export, name="export"),
]
urlpatterns = [
    path("studies/", lifecycle.study_list, name="list"),
    path("studies/new/", lifecycle.new, name="new"),
    path("studies/compare/", lifecycle.compare, name="compare"),
    path("studies/<uuid:pk>/", include(one_study)),
    *printing.urlpatterns,
]
