from fairmodel import domain
from jobs.running import run_pending
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort


def make_predictor(cohort=None, *, owner=None, fit=None, weights=None, **options):
    """A predictor that is really trained, if briefly: a baseline, unless given a fit or weights.

    Any other job that is queued runs too.
    """
    cohort = cohort or (fit.studies.first().cohort if fit else make_cohort(owner))
    options = {"cohort": cohort, "epochs": 2} | options
    if fit or weights:
        run = domain.start_retraining(user=make_user("admin"), fit=fit, weights=weights, **options)
    else:
        run = domain.start_baseline(user=cohort.owner, **options)
    run_pending()
    run.refresh_from_db()
    assert run.predictor, run.job.error
    return run.predictor
