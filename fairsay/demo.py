"""The demo's two rounds, through the same functions that the pages call."""

import secrets
import threading
import time

from accounts.models import User
from cohorts.domain import create_cohort
from cohorts.errors import InputError
from cohorts.models import Scores
from cohorts.notions import NOTIONS
from cohorts.progress import Progress, stage
from cohorts.synthetic import kidney_offers
from cohorts.weights import Weights
from fairmodel.domain import start_baseline, start_retraining
from fairmodel.models import Predictor, Run
from fairsay.commands.progress import show
from jobs.models import Job, Status
from jobs.running import run_pending
from preferences.domain import start_fit
from preferences.estimation import PUBLISHED_WEIGHTS, simulate_ratings
from preferences.models import Fit
from survey.models import Study
from survey.studies.comparison import create_comparison
from survey.studies.domain import close_study, create_study, launch_study
from survey.studies.importing import import_ratings
from survey.studies.ratings import tuples_frame

DONORS = 2_000
PARTICIPANTS = 150


def run_demo(site: str) -> None:
    """Run the loop and print what came of it. An earlier demo's data stays beside the new."""
    password = secrets.token_urlsafe(12)
    admin, _ = User.objects.update_or_create(
        username="admin", defaults={"role": User.Role.ADMIN, "is_active": True}
    )
    admin.set_password(password)
    admin.save()

    show(0, "Generating synthetic kidney offers")
    frame, schema = kidney_offers(donors=DONORS)
    cohort = create_cohort(
        owner=admin, name="Synthetic kidney offers", frame=frame, schema=schema, synthetic="kidney"
    )
    baseline = finish_run(start_baseline(cohort=cohort, user=admin), stage(show, 0.05, 0.3))

    old = scores_of(baseline)
    study = create_study(owner=admin, name="Which fairness do people want?", scores=old)
    simulate_fieldwork(study)
    fit = start_fit(studies=[study], user=admin)
    finish(fit.job, stage(show, 0.35, 0.5))
    fit.refresh_from_db()

    run = start_retraining(cohort=cohort, user=admin, fit=fit)
    retrained = finish_run(run, stage(show, 0.5, 0.95))
    new = scores_of(retrained)
    question = "Is the new predictor fairer?"
    simulate_fieldwork(create_comparison(owner=admin, name=question, old=old, new=new))

    # Someone trying the demo clicks through quickly, and should still see their ratings count.
    next_study = create_study(
        owner=admin, name="Try it yourself", scores=new, quality_rule={"fastest_seconds": 0}
    )
    launch_study(study=next_study, user=admin)

    print(f"\nSimulated data: {len(frame):,} kidney offers and {PARTICIPANTS} participants.\n")
    print_weights(fit)
    print_unfairness(retrained)
    print(f"Participant link: {site}{next_study.channels.get().get_absolute_url()}")
    print(f"Dashboard: {site}/")
    print(f"Admin username: {admin.username}")
    print(f"Admin password: {password}", flush=True)


def simulate_fieldwork(study: Study) -> None:
    """Launch a study, have simulated people with the published weights rate it, and close it."""
    launch_study(study=study, user=study.owner)
    ratings = simulate_ratings(tuples_frame(study), PUBLISHED_WEIGHTS, participants=PARTICIPANTS)
    import_ratings(study=study, frame=ratings, user=study.owner, name="Simulated participants")
    close_study(study=study, user=study.owner)


def finish(job: Job | None, progress: Progress) -> None:
    """Run the queue in a thread, and pass on the job's progress until it ends."""
    assert job is not None
    threading.Thread(target=run_pending, daemon=True).start()
    while not job.finished:
        time.sleep(0.2)
        job.refresh_from_db()
        progress(job.fraction, job.message or job.title)
    if job.status != Status.DONE:
        raise InputError(f"{job.title} did not finish. {job.error}")


def finish_run(run: Run, progress: Progress) -> Predictor:
    finish(run.job, progress)
    run.refresh_from_db()
    assert run.predictor is not None
    return run.predictor


def scores_of(predictor: Predictor) -> Scores:
    assert predictor.scores is not None
    return predictor.scores


def print_weights(fit: Fit) -> None:
    planted = {name: {"weights": weights} for name, weights in PUBLISHED_WEIGHTS.items()}
    sources = {
        "planted": Weights.from_dict({"attributes": planted}).usable,
        "learned": Weights.from_dict(fit.weights_document()).usable,
    }
    print(f"{'Social weights':18}", *(f"{notion:>5}" for notion in NOTIONS))
    for attribute in PUBLISHED_WEIGHTS:
        for source, weights in sources.items():
            cells = [f"{weight:5.2f}" for weight in weights.get(attribute, [])] or ["withheld"]
            print(f"  {attribute:8}{source:8}", *cells)


def print_unfairness(predictor: Predictor) -> None:
    figures = predictor.headline
    before, after = figures["unfairness_before"], figures["unfairness_after"]
    print(
        f"\nSocial unfairness on held-out rows: {before:.3f} before, {after:.3f} after "
        f"({after / before - 1:+.0%}), with {figures['found']:.0%} of the true positives per yes.\n"
    )
