import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from rest_framework.test import APIClient

from accounts.tokens import issue_token
from fairmodel.models import Run
from fairmodel.stored import open_predictor, predictor_files
from tests.accounts.factories import make_user
from tests.fairmodel.conftest import WEIGHTS
from tests.fairmodel.test_predicting import ROW, upload


def api(user):
    return APIClient(headers={"Authorization": f"Bearer {issue_token(user=user, name='test')}"})


def post(client, path, **body):
    return client.post(f"/api/v1/{path}/", json.dumps(body), content_type="application/json")


def test_an_admin_retrains_promotes_and_scores(cohort, admin, run_jobs):
    client, request = api(admin), {"cohort": str(cohort.pk), "weights": WEIGHTS, "epochs": 2}
    assert post(api(cohort.owner), "retraining", **request).status_code == 403
    started = post(client, "retraining", **request)
    assert (started.status_code, started.json()["predictor"]) == (202, None)
    run_jobs()

    run = client.get(f"/api/v1/runs/{started.json()['id']}/").json()
    assert run["job"]["status"] == "done"
    assert all("test" not in point for point in run["report"]["frontier"])
    assert "must promote one" in post(client, f"cohorts/{cohort.pk}/predict", rows=[ROW]).text
    promoted = post(client, f"predictors/{run['predictor']}/promote").json()
    assert (promoted["promoted"], set(promoted["columns"])) == (True, set(ROW))
    assert client.get(f"/api/v1/predictors/?promoted=true&cohort={cohort.pk}").json()["count"] == 1

    answer = post(api(cohort.owner), f"cohorts/{cohort.pk}/predict", rows=[ROW]).json()
    own = open_predictor(Run.objects.get().predictor).predict(pd.DataFrame([ROW]))
    assert (answer["predictions"], answer["notes"]) == (own.to_dict("records"), [])
    strange = post(client, f"cohorts/{cohort.pk}/predict", rows=[ROW | {"gender": "F"}]).json()
    assert '"gender" has a value that training saw rarely or never' in strange["notes"][0]
    assert post(client, f"predictors/{run['predictor']}/roll-back").json()["promoted"] is False


def test_a_misspelt_option_or_anothers_cohort_starts_nothing(cohort):
    misspelt = post(api(cohort.owner), "runs", cohort=str(cohort.pk), blnd=True)
    assert misspelt.json() == {"non_field_errors": ["Unknown fields: 'blnd'."]}
    stranger = post(api(make_user()), "runs", cohort=str(cohort.pk))
    assert stranger.json() == {"cohort": ["There is no such cohort."]}
    assert not Run.objects.exists()


def test_bad_cells_are_refused(baseline, researcher):
    client = api(researcher)
    for cell in ("soon", [1], {"a": 1}, 10**400, "\0"):
        answer = post(client, f"predictors/{baseline.pk}/predict", rows=[ROW | {"wait": cell}])
        assert (answer.status_code, "wait" in answer.text) == (400, True), cell


@pytest.mark.parametrize(("name", "status"), [("rows.csv", 201), ("rows.csv.gz", 202)])
def test_a_file_is_uploaded_downloaded_and_deleted(baseline, researcher, run_jobs, name, status):
    client = api(researcher)
    table = upload(pd.DataFrame([ROW | {"patient": "007"}]), name)
    fields = {"predictor": baseline.pk, "table": table, "keep": ["patient"]}
    answer = client.post("/api/v1/predictions/", fields)
    assert answer.status_code == status
    run_jobs()

    address = f"/api/v1/predictions/{answer.json()['id']}/"
    assert client.get(f"{address}download/").getvalue().startswith(b"patient,score,decision\n007,")
    assert client.delete(address).status_code == 204
    assert client.get(address).status_code == 404


def test_the_web_process_scores_without_torch(baseline, tmp_path):
    for name, content in predictor_files(baseline).items():
        (tmp_path / name).write_bytes(content)
    script = f"""
import sys, django, pandas
django.setup()
import fairsay.urls
from fairmodel.stored import Scorer
Scorer.load(sys.argv[1]).predict(pandas.DataFrame([{ROW}]))
print(sorted({{"torch", "matplotlib"}} & set(sys.modules)))
"""
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    command = [sys.executable, "-c", script, tmp_path]
    assert subprocess.check_output(command, env=environment, text=True) == "[]\n"
