"""The loop as its users meet it: `fairsay serve`, its worker, and a browser."""

import io
import json
import re
import subprocess
import urllib.request

import pandas as pd
import pytest

from cohorts.synthetic import kidney_offers
from preferences.estimation import simulate_ratings
from survey.models import Rating
from tests.loop.people import Admin, Participant, Researcher
from tests.processes import FAIRSAY, environment, url_of_test_database

PLANTED = {name: {"SP": 0.6, "PE": 0.4} for name in ("age", "gender", "race")}


@pytest.fixture
def admin_invitation(transactional_db, tmp_path):
    """Starts a new installation, and gives the link with which its first admin joins."""
    env = environment(tmp_path / "data", DATABASE_URL=url_of_test_database())
    command = [*FAIRSAY, "serve", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stdout if "/join/" in line).split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def staff(browser, admin_invitation):
    admin, researcher = Admin(browser), Researcher(browser)
    admin.join(admin_invitation, "admin")
    researcher.join(admin.invite("researcher"), "researcher")
    yield researcher, admin
    for person in (researcher, admin):
        person.page.context.close()
        assert person.faults == []


def test_three_users_take_a_table_round_the_loop(browser, staff, tmp_path):
    researcher, admin = staff
    offers, schema = kidney_offers(donors=600)
    offers.to_csv(tmp_path / "offers.csv", index=False)
    (tmp_path / "offers.toml").write_text(schema.to_toml())

    researcher.upload(tmp_path / "offers.csv", tmp_path / "offers.toml")
    researcher.train_baseline()
    researcher.press("Start a study with its scores")
    link = researcher.launch("First round")

    participant = Participant(browser, width=360)
    given = participant.take_part(link)
    participant.page.context.close()
    assert len(given) == 10 * 4
    assert sorted(Rating.objects.values_list("value", flat=True)) == sorted(given)
    assert participant.faults == []

    ratings = simulate_ratings(researcher.tuples("First round"), PLANTED, participants=75)
    researcher.import_ratings("First round", ratings)
    researcher.fit("First round")
    weights = researcher.weights()
    for learned in weights["attributes"].values():
        assert learned["weights"]["SP"] + learned["weights"]["PE"] > 0.8
    table = pd.read_csv(io.BytesIO(researcher.download("CSV")))
    assert set(table["attribute"]) >= set(PLANTED)

    site = link.split("/s/")[0]
    headers = {"Authorization": f"Bearer {researcher.make_token()}"}
    request = urllib.request.Request(f"{site}/api/v1/fits/{weights['fit']}/weights/", None, headers)
    with urllib.request.urlopen(request) as response:
        assert json.load(response) == weights

    admin.retrain()
    gaps = admin.page.locator("main").inner_text().lower()
    assert all(word in gaps for word in ("before", "after", "statistical parity", "calibration"))
    later, _ = kidney_offers(donors=20, seed=1)
    later.drop(columns="accepted").to_csv(tmp_path / "later.csv", index=False)
    scored = admin.score(tmp_path / "later.csv")
    assert len(scored) == len(later)
    accepted = later["accepted"] == "Y"
    assert scored["score"][accepted].mean() > scored["score"][~accepted].mean()

    admin.go_to("Rounds")
    admin.page.get_by_role("link", name=re.compile("Retrained")).click()
    admin.press("Start a study with its scores")
    assert admin.launch("Second round") != link


def test_a_semicolon_file_with_no_schema_reaches_the_second_rounds_verdict(staff, tmp_path):
    researcher, admin = staff
    offers, _ = kidney_offers(donors=600)
    columns = ["donor_id", "kdpi", "age", "gender", "distance", "hla_mismatches", "dialysis_years"]
    table = tmp_path / "offers.csv"
    offers[[*columns, "accepted"]].to_csv(table, index=False, sep=";", decimal=",")

    researcher.upload(table)
    researcher.page.select_option("[name=label]", "accepted")
    researcher.page.select_option("[name=case]", "donor_id")
    researcher.press("Continue to the groups")
    researcher.press("Check the table")
    researcher.press("Create the cohort")
    researcher.train_baseline()
    researcher.press("Start a study with its scores")
    researcher.launch("First round")
    ratings = simulate_ratings(researcher.tuples("First round"), PLANTED, participants=75)
    researcher.import_ratings("First round", ratings)
    researcher.fit("First round")
    admin.retrain()

    researcher.go_to("Rounds")
    researcher.press("Ask people to compare")
    researcher.launch("Old against new")
    tuples = researcher.tuples("Old against new")
    # These raters give the new predictor two points more, whatever it does.
    ratings = simulate_ratings(tuples, PLANTED, participants=40)
    is_new = ratings["tuple"].isin(tuples["tuple"][tuples["predictor"] == "new"])
    ratings["rating"] = (ratings["rating"] - 2 * ~is_new).clip(lower=1)
    researcher.import_ratings("Old against new", ratings)

    researcher.go_to("Rounds")
    researcher.press("People find the new predictor fairer.")
    assert "People find the new predictor fairer." in researcher.page.locator("main").inner_text()
