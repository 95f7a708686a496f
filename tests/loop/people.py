"""The three kinds of user, each doing in a real browser only what the pages offer."""

import io
import json
from pathlib import Path

import pandas as pd

from benchmarks.participant import Page, ScriptedParticipant

PASSWORD = "a long and unusual password"
JOB_MILLISECONDS = 60_000


class Person:
    def __init__(self, browser, width=1200):
        self.page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
        self.page.set_default_timeout(JOB_MILLISECONDS)
        self.faults = []
        self.page.on("pageerror", self.faults.append)
        self.page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))

    def control(self, name):
        options = {"name": name, "exact": True}
        main = self.page.locator("main")
        return main.get_by_role("button", **options).or_(main.get_by_role("link", **options)).first

    def press(self, name):
        """Waits for the button or link, so it also waits for the job that leads to it."""
        self.control(name).click()
        self.page.wait_for_load_state()

    def go_to(self, section):
        self.page.locator("header").get_by_role("link", name=section).click()

    def download(self, name):
        with self.page.expect_download() as download:
            self.control(name).click()
        return Path(download.value.path()).read_bytes()

    def join(self, invitation, username):
        self.page.goto(invitation)
        for box in self.page.locator("[type=password]").all():
            box.fill(PASSWORD)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url(lambda url: "/join/" not in url)
        self.log_in(invitation.split("/join/")[0], username, PASSWORD)

    def log_in(self, site, username, password):
        self.page.context.clear_cookies()
        self.page.goto(site)
        self.page.fill("[name=username]", username)
        self.page.fill("[name=password]", password)
        self.press("Log in")


class Researcher(Person):
    def upload(self, table, schema=None):
        self.go_to("Fairsay")
        self.press("New cohort")
        self.page.set_input_files("[name=table]", table)
        if schema:
            self.page.set_input_files("[name=schema]", schema)
        self.press("Upload")

    def train_baseline(self):
        self.press("Train a baseline")
        self.press("Train baseline")

    def launch(self, name):
        """From the form for a new study to its participant link."""
        self.page.fill("[name=name]", name)
        self.press("Create study")
        self.press("Launch")
        return self.page.locator("[data-participant-link]").inner_text()

    def open_study(self, name):
        self.go_to("Studies")
        self.press(name)

    def tuples(self, study):
        self.open_study(study)
        self.press("Downloads")
        return pd.read_csv(io.BytesIO(self.page.request.get(f"{self.page.url}tuples/").body()))

    def import_ratings(self, study, ratings):
        self.open_study(study)
        self.press("Import ratings")
        content = ratings.to_csv(index=False).encode()
        file = {"name": "simulated.csv", "mimeType": "text/csv", "buffer": content}
        self.page.set_input_files("[name=file]", file)
        self.press("Upload")
        self.page.locator(".notice.success").wait_for()

    def fit(self, study):
        self.open_study(study)
        self.press("Fit weights")
        self.press("Fit the weights")
        self.page.locator(".chart img").first.wait_for()

    def weights(self):
        self.press("Downloads")
        return json.loads(self.download("JSON"))

    def make_token(self):
        self.go_to("Account")
        self.page.fill("[name=name]", "Analysis")
        self.press("Make token")
        return self.page.locator("#new-token").inner_text()


class Admin(Researcher):
    def invite(self, username):
        self.go_to("People")
        self.page.fill("[name=username]", username)
        self.page.keyboard.press("Enter")
        return self.page.locator(".copy").inner_text()

    def retrain(self):
        self.go_to("Rounds")
        self.press("Retrain")
        self.page.get_by_label("Estimator").select_option("mixed")
        self.page.get_by_role("button", name="Retrain").click()
        self.page.locator("progress").wait_for()
        self.page.get_by_role("heading", name="Gaps between groups").wait_for()

    def score(self, table):
        self.press("Score new rows")
        self.page.set_input_files("[name=table]", table)
        self.press("Score rows")
        return pd.read_csv(io.BytesIO(self.download("Download the scores")))


class Participant(Person):
    def take_part(self, link):
        """Consent and answer every page. Returns the ratings given, in order."""
        careful = ScriptedParticipant(link)
        self.page.goto(link)
        given = []
        while not self.page.locator("#private-link").count():
            shown = Page(self.page.url, 200, self.page.request.get(self.page.url).text())
            for name, value in careful.answers(shown).items():
                if name in shown.fields[1]:
                    self.page.check(f'[name="{name}"][value="{value}"]')
                    if name.startswith("rating_"):
                        given.append(int(value))
            with self.page.expect_navigation():
                self.page.locator("button.primary").click()
        return given
