"""One researcher's whole project: an object of every kind, with hostile text in every field."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Token
from accounts.tokens import issue_token
from cohorts.forms.columns import ColumnsForm
from cohorts.importing import actions
from cohorts.models import Draft
from cohorts.schema import Schema
from fairmodel import domain as models
from jobs.queue import cancel_job
from jobs.running import run_pending
from preferences.domain import start_fit
from preferences.estimation import simulate_ratings
from preferences.planning import start_plan
from survey.participation.channels import invite
from survey.quality import exclude
from survey.studies import uploads
from survey.studies.channels import change_channel, open_channel
from survey.studies.comparison import create_comparison
from survey.studies.domain import close_study, launch_study
from survey.studies.importing import import_ratings
from survey.studies.preparing import amend_texts
from survey.studies.ratings import tuples_frame
from survey.texts import texts_in
from tests.cohorts.factories import make_cohort
from tests.cohorts.samples import make_frame
from tests.fairmodel.factories import make_predictor
from tests.survey.factories import make_ratings, make_study
from tests.survey.participation.fieldwork import row_of, visit

# A formula, a tag, a way out of an attribute, LaTeX and matplotlib's maths, and a Markdown link.
HOSTILE = "=A1<evil>\"' onx=1 $\\evil$[a](evil:x)"
PROLIFIC_IDS = ("participant", "study", "session")


def make_project(owner, admin, *, prefix=HOSTILE):
    """Each text ends in a mark, such as `ann0study`, that says whose it is and how private."""

    def text(privacy, detail=""):
        return f"{prefix} {owner.first_name}0{privacy}{detail}"

    project = SimpleNamespace(owner=owner, admin=admin, text=text)
    _add_cohorts(project)
    _add_studies(project)
    _add_participants(project)
    _add_imports(project)
    _add_models(project)
    _add_waiting_work(project)
    issue_token(user=owner, name=text("own"))
    project.token = Token.objects.get(user=owner)
    return project


def table_file(frame, name="rows.csv"):
    return SimpleUploadedFile(name, frame.to_csv(index=False).encode())


def _add_cohorts(project):
    owner, text = project.owner, project.text
    frame = make_frame(480)
    frame["gender"] = frame["gender"].map({"Male": text("cohort", "m"), "Female": "Female"})
    frame["accepted"] = frame["accepted"].map({"Y": text("cohort", "y"), "N": "N"})
    frame["notes"] = [f"{owner.first_name}0row{number}" for number in range(len(frame))]
    names = {name: text("cohort", name[:3]) for name in ("gender", "wait", "arp", "accepted")}
    project.frame, project.attribute = frame.rename(columns=names), text("cohort", "A")
    project.schema = schema = Schema.from_dict(
        {
            "label": names["accepted"],
            "positive": text("cohort", "y"),
            "case": "donor_id",
            "score": names["arp"],
            "ignore": ["notes"],
            "attributes": {
                "age": {"column": "age", "cuts": [50]},
                project.attribute: {"column": names["gender"]},
            },
        }
    )
    project.cohort, project.later = (
        make_cohort(owner, name=text("cohort", name), frame=project.frame, schema=schema)
        for name in ("", "later")
    )
    project.synthetic = make_cohort(owner, name=text("cohort", "made"), rows=96, synthetic="kidney")
    project.scores = project.cohort.scores.get()

    own_rows = project.frame.assign(notes=text("own"))[:96]
    started = actions.start_import(owner=owner, uploads=[table_file(own_rows, text("own", ".csv"))])
    project.upload = draft = Draft.objects.get(pk=started.id)
    form = ColumnsForm(draft, None)
    actions.choose_columns(draft=draft, choices=form._choices_of(schema))
    actions.apply_schema(draft=draft, user=owner, schema=schema)


def _add_studies(project):
    owner, text = project.owner, project.text
    settings = {
        "scores": project.scores,
        "launched": False,
        "approval_reference": text("study"),
        "demographics": [{"name": "role", "options": ["patient", text("study", "o")]}],
        "quality_rule": {"fastest_seconds": 0, "straight_line_ratings": 0},
    }
    project.study = study = make_study(name=text("study"), tuples=30, **settings)
    project.draft = make_study(name=text("study", "draft"), **settings)
    project.closed = make_study(name=text("study", "closed"), **settings)

    free = {"name": text("study"), "contact": text("study"), "tuples_each": 3}
    project.channel = study.channels.get()
    change_channel(channel=project.channel, user=owner, **free)
    project.clinic = open_channel(study=study, user=owner, kind="clinic", **free)
    project.invitation = invite(channel=project.clinic, count=2)[0]
    codes = ("completed", "no_consent", "failed_attention", "screened_out", "other")
    free |= {f"code_{name}": text("study")[:40] for name in codes} | {"audience": text("study")}
    project.prolific = open_channel(study=study, user=owner, kind="prolific", **free)

    free |= {f"{name}_parameter": text("study", name[1]) for name in PROLIFIC_IDS}
    open_channel(study=study, user=owner, kind="prolific", **free)

    launch_study(study=study, user=owner)
    worded = {key: text("study", f" {words}") for key, words in texts_in(study).items()}
    amend_texts(study=study, user=owner, texts=worded, language="en")
    amend_texts(study=study, user=owner, texts={"language_name": text("study")}, language="es")


def _add_participants(project):
    owner, text, study = project.owner, project.text, project.study
    finished = visit(f"{project.prolific.get_absolute_url()}?PROLIFIC_PID=someone")
    finished.walk_until(lambda page: 'name="comment"' in page.html)
    finished.submit(comment=text("study", "comment"))
    assert finished.finished, finished.page.html
    # More than a link may carry, which shows that nothing relies on that.
    ids = {f"recruiter_{name}": text("editor") for name in ("id", "study", "session")}
    study.participants.update(**ids)
    project.participant, project.under_way = row_of(finished), visit(project.channel)
    project.under_way.walk_to_tuples()
    project.under_way = row_of(project.under_way)

    weights = {name: {"SP": 0.7, "AE": 0.3} for name in ("age", project.attribute)}
    ratings = simulate_ratings(tuples_frame(study), weights, participants=41)
    roles = np.array(study.demographics[0]["options"])
    ratings["role"] = roles[ratings["participant"].factorize()[0] % 2]
    import_ratings(
        study=study, frame=ratings, user=owner, name=text("study"), source=text("study", "s")
    )
    project.excluded = study.participants.latest("pk")
    exclude(participant=project.excluded, reason=text("study"), user=owner)
    import_ratings(study=project.closed, frame=make_ratings(project.closed, 2), user=owner)
    close_study(study=project.closed, user=owner)


def _add_imports(project):
    """A survey tool's file that waits for its answers to be matched, and a file that fails."""
    owner, text = project.owner, project.text
    answers = pd.DataFrame({"ResponseId": ["R_1", "R_2"], "t1_age": ["2", "4"]})
    answers[text("editor")] = [text("editor"), "7"]
    project.waiting = uploads.receive_file(
        study=project.study, user=owner, file=table_file(answers), name=text("editor", ".csv")
    )
    columns = {"t1_age": (1, "age"), text("editor"): (1, "overall")}
    uploads.confirm_columns(upload=project.waiting, columns=columns)
    wrong = table_file(make_ratings(project.study, 1).assign(attribute=text("editor")))
    project.failed = uploads.receive_file(study=project.study, user=owner, file=wrong, name="a.csv")


def _add_models(project):
    owner, admin, text, cohort = project.owner, project.admin, project.text, project.cohort
    shares = {"role": dict.fromkeys(project.study.demographics[0]["options"], 0.5)}
    project.fit = start_fit(studies=[project.study], user=owner, shares=shares)
    project.baseline = make_predictor(cohort, epochs=1)
    project.fit.refresh_from_db()
    project.run = models.start_retraining(cohort=cohort, user=admin, fit=project.fit, epochs=1)
    project.evaluation = models.start_evaluation(
        cohort=cohort, user=owner, per_attribute=False, epochs=1
    )
    project.check = models.start_cohort_check(
        predictor=project.baseline, cohort=project.later, user=owner
    )
    run_pending()
    project.run.refresh_from_db()
    project.predictor = project.run.predictor
    models.promote(predictor=project.predictor, user=admin)
    project.prediction = models.start_prediction(
        predictor=project.predictor,
        table=table_file(project.frame[:3].assign(notes=text("own")), text("own", ".csv")),
        user=owner,
        keep=["notes"],
    )

    project.old_scores = project.baseline.scores
    project.comparison = comparison = create_comparison(
        owner=owner, name=text("study", "vs"), old=project.old_scores, new=project.scores, pairs=6
    )
    import_ratings(study=comparison, frame=make_ratings(comparison, 24, each=3), user=owner)


def _add_waiting_work(project):
    owner = project.owner
    project.plan = start_plan(study=project.study, user=owner, per_participant=3, target_width=0.5)
    project.unfinished = models.start_evaluation(cohort=project.later, user=owner, epochs=1)
    project.job = project.unfinished.folds.first().job
    cancel_job(job=project.unfinished.folds.last().job, user=owner)
