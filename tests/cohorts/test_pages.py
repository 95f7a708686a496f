import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cohorts.importing import actions
from cohorts.models import Cohort, Draft
from cohorts.schema import Schema
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort, make_scores
from tests.cohorts.samples import make_frame, make_schema

NEW = "/cohorts/new/"


@pytest.fixture(autouse=True)
def logged_in(client, researcher):
    client.force_login(researcher)


@pytest.fixture
def in_jobs(monkeypatch):
    monkeypatch.setattr(actions, "SMALL_BYTES", 0)
    monkeypatch.setattr(actions, "SMALL_CELLS", 0)


def table_file(frame=None, name="offers.csv", **options):
    frame = make_frame() if frame is None else frame
    return SimpleUploadedFile(name, frame.to_csv(index=False, **options).encode())


def schema_file(**changes):
    return SimpleUploadedFile("offers.toml", make_schema(**changes).to_toml().encode())


def submit(client, page, **changes):
    """Send a step's form back with its defaults, as a browser would."""
    form = page.context["form"]
    data = {name: form[name].value() for name in form.fields} | changes
    data = {name: value for name, value in data.items() if value not in (None, False) or value == 0}
    return client.post(page.request["PATH_INFO"], data, follow=True)


def test_a_table_with_its_schema_becomes_a_cohort_in_one_step(client):
    page = client.post(NEW, {"table": table_file(), "schema": schema_file()}, follow=True)
    cohort = Cohort.objects.get()
    assert page.request["PATH_INFO"] == cohort.get_absolute_url()
    assert (cohort.name, cohort.row_count, Draft.objects.count()) == ("offers", 600, 0)
    gap = cohort.scores.get().audit["attributes"]["age"]["gaps"]["SP"]
    assert f"+{100 * gap:.1f}" in page.text
    assert f"/studies/new/?scores={cohort.scores.get().pk}" in page.text


@pytest.mark.parametrize(
    ("table", "schema", "message"),
    [
        (b"", b"", "offers.toml is empty"),
        (b"", None, "offers.csv is empty"),
        (b"a,b\n1,2\n", None, "offers.csv has no column &quot;accepted&quot;"),
        (b"a,b\n1,2\n", b"label = accepted", "offers.toml is not valid TOML"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(
    client, file_store, django_capture_on_commit_callbacks, table, schema, message
):
    files = {
        "table": SimpleUploadedFile("offers.csv", table),
        "schema": schema_file() if schema is None else SimpleUploadedFile("offers.toml", schema),
    }
    with django_capture_on_commit_callbacks(execute=True):
        assert message in client.post(NEW, files).text
    assert not Cohort.objects.exists() and not Draft.objects.exists()
    assert not [path for path in file_store.rglob("*") if path.is_file()]


def test_a_researcher_with_no_schema_picks_everything(client):
    frame = make_frame().assign(record=range(1000, 1600))
    frame["graft_days"] = frame["age"].where(frame["accepted"] == "Y")
    frame.loc[:9, "accepted"] = "B"
    page = client.post(NEW, {"table": table_file(frame, sep=";", decimal=",")}, follow=True)
    assert "separated by semicolons. Numbers have decimal commas." in page.text
    page = submit(client, page, label="accepted", case="donor_id", score="arp")
    page = submit(client, page)
    assert "Tick all but two values. This would keep 3." in page.text
    labels = {page.context["form"][f"a2_group{at}"].value(): f"a2_group{at}" for at in range(3)}
    merged = {labels["White"]: "Other", labels["Asian"]: "other"}
    page = submit(client, page, leave_out=["2"], a0_cuts="40; 60", **merged)
    assert "Whether it is filled in gives the label away" in page.text
    assert "Audit of the scores in arp" in page.text

    check = page.request["PATH_INFO"]
    schema = Schema.from_toml(client.post(check, {"ignore": "graft_days", "download": 1}).text)
    assert (schema.positive, schema.leave_out) == ("Y", ("B",))
    assert schema.ignore == ("record", "graft_days")
    client.post(check, {"ignore": "graft_days"})
    cohort = Cohort.objects.get()
    assert (cohort.schema, cohort.row_count) == (schema, 590)
    assert cohort.groups["age"] == ["under 40", "40 to under 60", "60 and over"]
    assert cohort.groups["race"] == ["Other", "Black"]
    assert cohort.feature_columns == ["age", "gender", "race", "wait"]


def test_several_files_are_joined_filtered_and_sampled(client):
    frame = make_frame()
    donors = frame[["donor_id"]].drop_duplicates().assign(kdpi=lambda d: 2 * d["donor_id"])
    files = [table_file(donors[5:], "donors.csv"), table_file(frame)]
    page = client.post(NEW, {"table": files, "schema": schema_file()}, follow=True)
    filters = {"filter_0": "0:1", "test_0": "at most", "values_0": "80"}
    page = submit(client, page, unmatched_0="", sample_size=30, sample_by="1:0", **filters)
    assert [step["rows"] for step in Draft.objects.get().preview["steps"]] == [600, 540, 420, 360]
    client.post(submit(client, submit(client, page)).request["PATH_INFO"])
    dataset = Cohort.objects.get().load_dataset()
    assert dataset.frame["kdpi"].equals(2 * dataset.frame["donor_id"])
    assert dataset.groupings["race"].groups == ("Other", "Black")
    assert dataset.groupings["gender"].groups == ("Male", "Female")


def test_a_large_import_runs_as_a_job(client, in_jobs, run_jobs):
    page = client.post(NEW, {"table": table_file(), "schema": schema_file()}, follow=True)
    assert "Importing offers" in page.text and not Cohort.objects.exists()
    run_jobs()
    assert client.get(page.request["PATH_INFO"]).url == Cohort.objects.get().get_absolute_url()


def test_a_large_upload_survives_a_wrong_schema(client, in_jobs, run_jobs):
    url = client.post(NEW, {"table": table_file(), "schema": schema_file(positive="1")}).url
    run_jobs()
    page = client.get(url, follow=True)
    assert "never has the positive value" in page.text
    submit(client, page)
    run_jobs()
    submit(client, submit(client, client.get(url, follow=True)), positive="1")
    run_jobs()
    client.post(client.get(url).url)
    run_jobs()
    assert Cohort.objects.get().row_count == 600


def test_kidney_offers_are_generated_at_the_chosen_rate(client):
    data = {"kind": "kidney", "kidney-donors": 60, "kidney-acceptance_rate": 1, "kidney-seed": 0}
    page = client.post(NEW, data, follow=True)
    cohort = Cohort.objects.get()
    assert cohort.summary["positives"] / cohort.row_count == pytest.approx(0.01, abs=0.002)
    assert "Simulated data" in page.text and "Train a baseline" in page.text


def test_a_double_click_generates_one_cohort(client, in_jobs, run_jobs):
    data = {"kind": "liver", "liver-rows": 3000, "liver-seed": 0}
    assert client.post(NEW, data).url == client.post(NEW, data).url
    run_jobs()
    assert Cohort.objects.get().row_count == 3000


def test_removal_needs_confirming(client, researcher):
    pk = make_cohort(researcher).pk
    client.post(reverse("cohorts:purge", args=[pk]))
    assert Cohort.objects.get().purged_at is None
    client.post(reverse("cohorts:purge", args=[pk]), {"confirm": "on"})
    assert "The rows were purged" in client.get(reverse("cohorts:detail", args=[pk])).text
    client.post(reverse("cohorts:delete", args=[pk]), {"confirm": "on"})
    assert not Cohort.objects.exists()


def test_real_rows_cannot_be_downloaded(client, researcher):
    real, invented = make_cohort(researcher), make_cohort(researcher, synthetic="kidney")
    assert client.get(reverse("cohorts:synthetic_rows", args=[real.pk])).status_code == 404
    rows = client.get(reverse("cohorts:synthetic_rows", args=[invented.pk])).getvalue()
    assert rows.count(b"\n") == 601


def test_another_researchers_cohorts_and_uploads_are_not_found(client):
    other = make_user()
    cohort = make_cohort(other, name="Theirs")
    draft = actions.start_import(owner=other, uploads=[table_file()], name="Theirs").id
    assert "Theirs" not in client.get("/cohorts/").text
    for name in ("detail", "schema", "manage", "draft"):
        assert client.get(reverse(f"cohorts:{name}", args=[cohort.pk])).status_code == 404
    for name in ("draft", "rows", "columns", "groups", "check", "discard"):
        assert client.post(reverse(f"cohorts:{name}", args=[draft])).status_code == 404


def test_users_text_stays_text(client):
    script = "<script>x</script>"
    frame = make_frame().replace({"Black": script}).rename(columns={"wait": script})
    pages = [client.post(NEW, {"table": table_file(frame), "name": script}, follow=True)]
    pages.append(submit(client, pages[0], label="accepted", score="arp"))
    pages.append(submit(client, pages[1], a2_name=script))
    pages.append(client.post(pages[2].request["PATH_INFO"], follow=True))
    for page in pages:
        assert "&lt;script&gt;x" in page.text and not re.search("<script>", page.text)


def test_queries_do_not_grow_with_the_data(client, researcher):
    cohort = make_cohort(researcher)

    def counts():
        found = []
        for url in ("/cohorts/", cohort.get_absolute_url(), "/api/v1/cohorts/", "/api/v1/scores/"):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            found.append(len(queries))
        return found

    before = counts()
    make_cohort(researcher), make_scores(cohort)
    assert counts() == before


def test_the_steps_work_in_a_browser(page, live_server, client, tmp_path, settings):
    make_frame().to_csv(tmp_path / "offers.csv", sep=";", decimal=",", index=False)
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": client.cookies[name].value, "url": live_server.url}
    page.context.add_cookies([cookie])
    page.goto(live_server.url + NEW)
    page.get_by_label("Table").set_input_files(tmp_path / "offers.csv")
    page.get_by_role("button", name="Upload").click()
    page.get_by_label("Label").select_option("accepted")
    page.get_by_label("Score (optional)").select_option("arp")
    for button in ("Continue to the groups", "Check the table", "Create the cohort"):
        page.get_by_role("button", name=button).click()
    page.get_by_role("link", name="Create a study").wait_for()
    assert list(Cohort.objects.get().groups) == ["age", "gender", "race"]


def test_strong_inputs_are_listed_and_can_be_left_out(client):
    frame = make_frame()
    frame["other_model"] = (frame["arp"] + 0.15 * (frame["accepted"] == "Y")).rank(pct=True) ** 0.5
    page = client.post(NEW, {"table": table_file(frame.drop(columns="arp"))}, follow=True)
    page = submit(client, submit(client, page, label="accepted"))
    strongest = page.context["summary"]["strongest"][0]
    assert strongest["column"] == "other_model" and "another model" in strongest["text"]
    client.post(page.request["PATH_INFO"], {"ignore": "other_model"})
    assert "other_model" not in Cohort.objects.get().feature_columns


def test_only_its_manager_revises_a_cohort_and_the_original_stays(client, researcher):
    cohort = make_cohort(researcher)
    revise = reverse("cohorts:revise", args=[cohort.pk])
    page = submit(client, submit(client, client.post(revise, follow=True)), a0_cuts="60")
    client.post(page.request["PATH_INFO"])
    revised = Cohort.objects.exclude(pk=cohort.pk).get()
    assert revised.groups == cohort.groups | {"age": ["under 60", "60 and over"]}
    assert revised.load_dataset().frame.equals(cohort.load_dataset().frame)

    client.force_login(editor := make_user())
    cohort.editors.add(editor)
    assert client.post(revise).status_code == 403


def test_optns_codes_for_race_come_named(client):
    frame = make_frame()
    frame["ETHCAT"] = frame.pop("race").map({"White": 998, "Black": 2, "Asian": 5})
    page = client.post(NEW, {"table": table_file(frame)}, follow=True)
    client.post(submit(client, submit(client, page, label="accepted")).request["PATH_INFO"])
    cohort = Cohort.objects.get()
    assert (cohort.groups["race"], cohort.columns["ETHCAT"]) == (["Black", "Asian"], "category")
