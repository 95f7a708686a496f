import hashlib
import io
import json
import re
import shlex
import zipfile
from typing import get_args

import pandas as pd
import pytest
from django.urls import reverse

from accounts.models import AuditEntry
from accounts.tokens import issue_token
from cohorts.weights import Weights
from fairsay.cli import main
from preferences.estimation.documents import Remedy
from preferences.exports.downloads import FILES
from preferences.exports.weights import latex_table, weights_frame, workbook
from preferences.presentation.findings import Findings
from preferences.presentation.methods import REMEDIES
from survey.models import Study
from survey.participation.privacy import withdraw
from survey.texts import save_texts
from tests.accounts.factories import make_user
from tests.preferences.conftest import PATIENTS
from tests.preferences.factories import make_fit
from tests.survey.factories import make_study

pytestmark = pytest.mark.django_db


def download(client, fit, name, **query):
    response = client.get(reverse("preferences:export", args=[fit.pk, name]), query)
    assert response.status_code == 200
    assert response["Content-Disposition"].startswith("attachment")
    return response.getvalue()


def bundle(client, fit, **query):
    with zipfile.ZipFile(io.BytesIO(download(client, fit, "bundle.zip", **query))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_json_is_ready_to_train_on_and_states_its_groups_and_counts(client, fitted):
    document = json.loads(download(client, fitted, "weights.json", estimator="saff"))
    weights = Weights.from_dict(document)
    assert (document["estimator"], document["simulated"]) == ("saff", False)
    assert list(weights.usable) == ["age", "gender"]
    assert weights.groups["gender"] == ["Male", "Female"]
    (study,) = document["studies"]
    assert (study["participants"], study["ratings"]) == (59, 59 * 30)
    assert study["left_out"] == {"excluded": 1}


def test_the_json_says_when_its_fit_is_out_of_date(client, fitted):
    assert json.loads(download(client, fitted, "weights.json"))["out_of_date"] is False
    withdraw(participant=fitted.studies.get().participants.first())
    assert json.loads(download(client, fitted, "weights.json"))["out_of_date"] is True


def test_the_csv_and_the_workbook_hold_the_fits_own_numbers(client, fitted):
    table = pd.read_csv(io.BytesIO(download(client, fitted, "weights.csv")))
    estimates = fitted.weights_document()["attributes"]["age"]["estimates"]
    age = table.query("attribute == 'age'")
    assert age["notion"].tolist() == ["SP", "C", "AE", "EO+OMR", "PE"]
    for column in ("weight", "low", "high"):
        assert age[column].tolist() == pytest.approx([estimate[column] for estimate in estimates])

    file = io.BytesIO(download(client, fitted, "weights.xlsx"))
    sheets = pd.read_excel(file, sheet_name=None, engine="calamine")
    assert sheets["Mixed model"]["weight"].tolist() == pytest.approx(table["weight"].tolist())
    assert {"SAFF", "Reweighted", "Importance", "Held-out fit", "About"} < set(sheets)
    assert set(sheets["By group"]["participants"]) == {30, 20}


def test_the_bundles_own_commands_give_the_same_numbers(client, fitted, tmp_path, monkeypatch):
    files = bundle(client, fitted)
    (tmp_path / "ratings.csv").write_bytes(files["ratings.csv"])
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"fairsay fit .*", files["README.md"].decode())
    for estimator, command in zip(["mixed", "saff"], commands, strict=True):
        monkeypatch.setattr("sys.argv", shlex.split(command))
        main()
        again = json.loads((tmp_path / f"again-{estimator}.json").read_text())
        stored = json.loads(files[f"weights-{estimator}.json"])
        for entry in stored["attributes"].values():
            assert entry["status"] == "ok"
            del entry["groups"]
        assert again == {key: stored[key] for key in again}
        assert set(stored) - set(again) == {"fit", "simulated", "studies"}


def test_a_bundle_holds_gaps_and_nothing_about_people_or_patients(client, fitted):
    files = bundle(client, fitted)
    assert files["ratings.csv"].splitlines()[0].decode().split(",") == [
        *("participant", "tuple", "attribute", "rating"),
        *("gap_SP", "gap_C", "gap_AE", "gap_EO", "gap_PE", "gap_OMR", "error_rate", "yes_share"),
    ]
    assert "participants.csv" not in files
    assert not re.search(rb"prolific-1|private remark|study-77", b"".join(files.values()))
    assert json.loads(files.pop("manifest.json"))["sha256"] == {
        name: hashlib.sha256(content).hexdigest() for name, content in files.items()
    }


def test_a_bundle_holds_what_is_asked_for(client, fitted):
    def people(*include):
        return pd.read_csv(io.BytesIO(bundle(client, fitted, include=include)["participants.csv"]))

    assert people("comments").iloc[0].to_dict() == {
        "participant": 1,
        "comment": "'=cmd|private remark",
    }
    both = people("demographics", "recruiter_ids")
    assert both.loc[0, ["role", "recruiter_id"]].tolist() == [PATIENTS, "prolific-1"]
    assert len(both) == 59


def test_a_viewer_cannot_take_comments_or_recruiter_ids(client, fitted):
    viewer = make_user()
    Study.objects.get().viewers.add(viewer)
    client.force_login(viewer)
    url = reverse("preferences:export", args=[fitted.pk, "bundle.zip"])
    answers = [client.get(url, {"include": name}) for name in ("comments", "recruiter_ids", "x")]
    assert [answer.status_code for answer in answers] == [403, 403, 400]
    assert not AuditEntry.objects.filter(action="export").exists()


def test_the_report_file_needs_no_server(client, fitted):
    report = download(client, fitted, "report.html").decode()
    assert set(re.findall(r'(?:src|href)="([^,"]*)', report)) == {"data:image/svg+xml;base64"}
    for heading in ("Who wants what", "How well it fits", "Methods", "What went in"):
        assert f">{heading}</h2>" in report


def test_the_methods_paragraph_has_the_fits_own_numbers(client, fitted):
    text = download(client, fitted, "methods.txt").decode()
    first = fitted.weights_document()["attributes"]["age"]["estimates"][0]
    held_out = fitted.analysis["attributes"]["age"]["held_out"]
    for expected in (
        "1,770 ratings of 60 tuples",
        "by 59 participants, on a 7-point scale",
        "excluded by a researcher: 1",
        "with seed 3",
        f"statistical parity {first['weight']:.2f} [{first['low']:.2f}, {first['high']:.2f}]",
        f"was {held_out['mixed']:.3f}, against {held_out['saff']:.3f} for SAFF",
        "they differed by role for age",
        f"{PATIENTS} 20%",
    ):
        assert expected in text


def test_the_methods_have_words_for_every_remedy():
    assert set(REMEDIES) == set(get_args(Remedy))


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith(("w", "m"))])
def test_the_api_gives_the_same_file_and_both_are_logged(client, fitted, name):
    from_page = download(client, fitted, name)
    client.logout()
    token = issue_token(user=fitted.created_by, name="R")
    response = client.get(
        f"/api/v1/fits/{fitted.pk}/exports/{name}/",
        headers={"Authorization": f"Bearer {token}", "Accept": "text/csv"},
    )
    # A workbook holds the time at which it was made.
    compared = slice(4) if name.endswith("xlsx") else slice(None)
    assert response.getvalue()[compared] == from_page[compared]
    logged = AuditEntry.objects.filter(action="export", target_id=str(fitted.pk))
    assert [entry.details["file"] for entry in logged] == [name, name]


def test_unknown_and_withheld_weights_are_blank_and_never_zero():
    weights = {"age": {"SP": 1.0, "C": None}, "gender": "no-signal", "race": "too-few"}
    findings = Findings(make_fit(weights=weights))
    blank = weights_frame(findings, "mixed").query("weight.isna()")
    assert blank[["attribute", "notion", "status"]].to_numpy().tolist() == [
        ["age", "C", "unmeasured"],
        ["gender", "", "no-signal"],
        ["race", "", "too-few"],
    ]
    table = latex_table(findings, "mixed")
    assert r"Statistical parity & 1.00 & 0.90--1.00 \\" in table
    assert r"Calibration & \multicolumn{2}{r}{not measured} \\" in table
    assert r"{Race}} \\" "\n" r"\multicolumn{3}{l}{No weights: too few ratings} \\" in table


def test_users_text_stays_text_in_latex_and_excel():
    study = make_study(name="=1+1", simulated=True)
    save_texts(study=study, texts={"attribute.age": "[a] 50% & \\input{x}_$~\n\nb"})
    findings = Findings(make_fit(study))
    table = latex_table(findings, "mixed")
    assert r"{[a] 50\% \& \textbackslash{}input\{x\}\_\$\textasciitilde{} b}}" in table
    assert r"\caption{Simulated data." in table
    about = pd.read_excel(io.BytesIO(workbook(findings)), "About", engine="calamine", index_col=0)
    assert about.loc[["Studies", "Simulated data"], "value"].tolist() == ["=1+1", "yes"]
