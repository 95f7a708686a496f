import gzip
import io
import zipfile

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cohorts.errors import InputError
from fairmodel import domain
from fairmodel.learning.predictor import Predictor as Scorer
from fairmodel.models import Prediction
from fairmodel.stored import open_predictor
from jobs.queue import cancel_job
from tests.accounts.factories import make_user
from tests.cohorts.samples import make_frame

ROW = {"age": 61, "gender": "Female", "race": "Black", "wait": 2.5}


def upload(frame, name="rows.csv"):
    content = frame.to_csv(index=False).encode()
    return SimpleUploadedFile(name, gzip.compress(content) if name.endswith(".gz") else content)


def result_of(prediction):
    with Prediction.objects.get(pk=prediction.pk).result.open("rb") as file:
        return pd.read_csv(file, dtype=str).astype({"score": float, "decision": int})


def test_a_row_scores_the_same_alone_in_a_batch_in_a_file_and_in_a_job(
    baseline, researcher, run_jobs
):
    rows = [
        ROW | {"patient": "007"},
        ROW | {"patient": "008", "wait": None, "race": "Unheard of"},
        ROW | {"patient": "009", "age": "34", "gender": " male"},
    ]
    asking = {"predictor": baseline, "keep": ["patient"]}
    batch = domain.predict_rows(rows=rows, **asking)
    assert [list(answer) for answer in batch] == [["patient", "score", "decision"]] * 3
    assert [domain.predict_rows(rows=[row], **asking)[0] for row in rows] == batch

    small = domain.start_prediction(table=upload(pd.DataFrame(rows)), user=researcher, **asking)
    packed = upload(pd.DataFrame(rows), "rows.csv.gz")
    queued = domain.start_prediction(table=packed, user=researcher, **asking)
    assert (small.job, queued.job.status) == (None, "queued")
    run_jobs()
    assert result_of(small).to_dict("records") == result_of(queued).to_dict("records") == batch
    queued.refresh_from_db()
    assert queued.notes == small.notes and '"race" has a value' in small.notes[0]


def test_a_missing_column_is_named_and_nothing_is_stored(baseline, researcher, stored_files):
    before, short = stored_files(), {key: ROW[key] for key in ("age", "gender", "race")}
    for rows in ([short], [ROW, short]):
        with pytest.raises(InputError, match='"wait"'):
            domain.predict_rows(predictor=baseline, rows=rows)
    with pytest.raises(InputError, match='rows.csv has no column "wait"'):
        table = upload(pd.DataFrame([short]))
        domain.start_prediction(predictor=baseline, user=researcher, table=table)
    assert not Prediction.objects.exists()
    assert stored_files() == before


@pytest.mark.parametrize("ending", ["done", "failed", "cancelled"])
def test_an_uploaded_table_is_not_kept_after_its_job(
    baseline, researcher, client, run_jobs, stored_files, django_capture_on_commit_callbacks, ending
):
    before = stored_files()
    table = upload(make_frame(20).drop(columns=["wait"] * (ending == "failed")), "rows.csv.gz")
    first, second = (
        domain.start_prediction(predictor=baseline, user=researcher, table=table) for _ in "12"
    )
    assert first == second
    assert len(stored_files() - before) == 1

    client.force_login(researcher)
    with django_capture_on_commit_callbacks(execute=True):
        if ending == "cancelled":
            cancel_job(job=first.job, user=researcher)
            client.get(first.get_absolute_url())
        run_jobs()

    prediction = Prediction.objects.get()
    assert (prediction.job.status, bool(prediction.table)) == (ending, False)
    assert len(stored_files() - before) == (ending == "done")


def test_uploaded_rows_are_scored_on_the_page_and_stay_their_uploaders(baseline, cohort, client):
    cohort.viewers.add(viewer := make_user())
    client.force_login(viewer)
    rows = pd.DataFrame([ROW | {"patient": "=1+1"}, ROW | {"patient": "<b>2</b>", "gender": "F"}])
    fields = {"table": upload(rows), "keep": "Patient, "}
    page = client.post(reverse("fairmodel:predict", args=[baseline.pk]), fields, follow=True)
    assert "scored 2 rows" in page.text
    assert "In 1 of 2 rows, first in row 2, &quot;gender&quot;" in page.text
    assert "&lt;b&gt;2" in page.text

    address = reverse("fairmodel:prediction_download", args=[Prediction.objects.get().pk])
    assert client.get(address).getvalue().splitlines()[1].startswith(b"'=1+1,")
    client.force_login(cohort.owner)
    assert client.get(address).status_code == 404


def test_a_downloaded_predictor_scores_with_no_server(retrained, researcher, client, tmp_path):
    client.force_login(researcher)
    content = client.get(reverse("fairmodel:download", args=[retrained.pk])).content
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "unzipped")
    rows = make_frame(30, seed=5)
    downloaded = Scorer.load(tmp_path / "unzipped")
    assert downloaded.predict(rows).equals(open_predictor(retrained).predict(rows))
    assert str(retrained.run_id) in (tmp_path / "unzipped/model-card.md").read_text()
