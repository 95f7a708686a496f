"""No page or API call makes more queries when there is more of everything."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.sharing import share
from accounts.tokens import issue_token
from cohorts.importing.actions import start_import
from fairmodel import domain as models
from survey.participation.channels import add_channel, invite
from survey.studies.comparison import create_comparison
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort, make_scores
from tests.fairmodel.factories import make_predictor
from tests.preferences.factories import make_fit
from tests.safety.cases import CASES
from tests.safety.projects import table_file
from tests.safety.requests import Request
from tests.survey.factories import add_ratings, make_study
from tests.survey.participation.fieldwork import visit

# These read what their page reads, and take long to draw.
DRAWN = ("chart", "report.html", "/api/v1/schema/")


def grow(project):
    owner, cohort, study = project.owner, project.cohort, project.study
    make_cohort(owner, rows=96)
    start_import(owner=owner, uploads=[table_file(project.frame[:24])])
    scores = make_scores(cohort)
    other = make_study(scores=scores, tuples=4)
    comparison = create_comparison(
        owner=owner, name="More", old=project.scores, new=scores, pairs=4
    )
    for rated in (study, other, comparison, project.comparison):
        add_ratings(rated, 3, each=2, prefix="more")
    channel = add_channel(study=study, kind="invitation", tuples_each=2)
    visit(invite(channel=channel, count=2)[0]).finish()
    invite(channel=project.clinic, count=3)
    make_fit(study)
    trained = make_predictor(cohort, fit=make_fit(other), epochs=1)
    models.promote(predictor=trained, user=project.admin)
    models.start_evaluation(cohort=cohort, user=owner, epochs=2)
    models.start_cohort_check(predictor=project.baseline, cohort=cohort, user=owner)
    for predictor in (project.predictor, project.baseline):
        models.start_prediction(
            predictor=predictor, table=table_file(project.frame[:3]), user=owner
        )
    issue_token(user=owner, name="Another")
    for target in (cohort, study):
        share(target=target, user=owner, person=make_user(), access="view")


def test_no_route_makes_more_queries_as_data_grows(site):
    requests = [
        Request(site.visitors, case, site.project)
        for case in CASES
        if case.method == "GET" and not any(word in case.path for word in DRAWN)
    ]

    def queries(request):
        with CaptureQueriesContext(connection) as made:
            answer = request.send("owner" if "owner" in request.case.allowed else "admin")
        assert answer.status < 400, request.case
        return len(made)

    before = [queries(request) for request in requests]
    grow(site.project)

    assert {
        str(request.case): (few, more)
        for request, few in zip(requests, before, strict=True)
        if (more := queries(request)) > few
    } == {}
