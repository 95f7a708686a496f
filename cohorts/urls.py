from django.urls import path

from cohorts.views import cohorts, drafts

app_name = "cohorts"
urlpatterns = [
    path("cohorts/", cohorts.cohort_list, name="list"),
    path("cohorts/new/", cohorts.new, name="new"),
    path("cohorts/<uuid:pk>/", cohorts.detail, name="detail"),
    path("cohorts/<uuid:pk>/schema/", cohorts.schema, name="schema"),
    path("cohorts/<uuid:pk>/rows/", cohorts.synthetic_rows, name="synthetic_rows"),
    path("cohorts/<uuid:pk>/manage/", cohorts.manage, name="manage"),
    path("cohorts/<uuid:pk>/revise/", cohorts.revise, name="revise"),
    path("cohorts/<uuid:pk>/purge/", cohorts.purge, name="purge"),
    path("cohorts/<uuid:pk>/delete/", cohorts.delete, name="delete"),
    path("uploads/<uuid:pk>/", drafts.present_step, name="draft"),
    path("uploads/<uuid:pk>/rows/", drafts.rows, name="rows"),
    path("uploads/<uuid:pk>/columns/", drafts.columns, name="columns"),
    path("uploads/<uuid:pk>/groups/", drafts.groups, name="groups"),
    path("uploads/<uuid:pk>/check/", drafts.check, name="check"),
    path("uploads/<uuid:pk>/discard/", drafts.discard, name="discard"),
]
