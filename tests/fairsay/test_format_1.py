"""Files of format 1, which every later release must open. They hold synthetic data.

Never make them again: a later format gets a folder of its own.
"""

from pathlib import Path

import pytest

from accounts.models import User
from cohorts.weights import load_weights
from fairmodel.domain import predict_rows, promoted_predictor
from fairsay.backup.archive import restore
from jobs.models import Job
from jobs.running import run_pending
from preferences.models import Fit
from survey.models import Participant
from tests.safety.crawling import crawl
from tests.safety.visits import Visitors
from tests.survey.participation.fieldwork import visit

FOLDER = Path(__file__).parent / "format-1"
WEIGHTS = [0.628, 0.0, 0.3311, 0.0, 0.0408, 0.0]


def test_a_weights_file_opens():
    weights = load_weights(FOLDER / "weights.json").usable
    assert list(weights["age"]) == pytest.approx(WEIGHTS, abs=1e-4)


@pytest.mark.django_db(transaction=True)
def test_a_backup_opens_and_its_work_carries_on(monkeypatch):
    rows = restore(path=FOLDER / "backup.zip").rows
    unused = {"accounts.user_groups", "accounts.user_user_permissions"}
    assert {table for table, count in rows.items() if not count} == unused

    fit = Fit.objects.get()
    stored = fit.weights_document()["attributes"]["age"]["weights"]
    assert list(stored.values()) == pytest.approx(WEIGHTS, abs=1e-4)
    assert not fit.out_of_date

    study = fit.studies.get()
    predictor = promoted_predictor(study.cohort)
    first = study.cohort.load_dataset().frame[:3].to_dict("records")
    scores = [row["score"] for row in predict_rows(predictor=predictor, rows=first)]
    assert scores == pytest.approx(predictor.scores.load().values[:3], abs=1e-5)

    monkeypatch.setattr("cohorts.charts.image_bytes", lambda *_: b"")
    visitors = Visitors({"admin": User.objects.get(username="admin")})
    statuses = {path: seen.status for path, seen in crawl(visitors, "admin", ["/"])}
    assert len(statuses) > 100
    assert {path for path, status in statuses.items() if status >= 400} == set()

    person = visit(f"/s/my/{Participant.objects.get(status='active').private_key}/")
    person.finish()
    assert person.finished
    # Folds that were queued when the backup was made. One of them is enough.
    Job.objects.unfinished().exclude(pk=(job := Job.objects.unfinished().last()).pk).update(
        status="cancelled"
    )
    assert run_pending() == 1
    job.refresh_from_db()
    assert job.status == "done", job.error
