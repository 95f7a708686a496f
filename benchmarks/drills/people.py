"""Those who are waiting when something breaks: participants, and a researcher in a browser."""

import itertools
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from django.test import Client
from playwright.sync_api import Page, sync_playwright

from accounts.models import User
from benchmarks.drills.installation import Installation, Machine
from benchmarks.participant import HttpTransport, ScriptedParticipant
from cohorts.domain import create_cohort
from cohorts.models import Cohort
from cohorts.synthetic import kidney_offers
from fairmodel.domain import start_baseline
from fairmodel.models import Run
from jobs.models import Job
from jobs.running import run_pending
from survey.models import Rating, Study
from survey.studies.domain import create_study, launch_study
from tests.processes import wait_until

PATIENCE = 600
_seeds = itertools.count(1)
Ratings = Counter[tuple[str, int, str, int | None]]  # token, position, question, value


def prepare_study(admin: User) -> Study:
    """An open study, on the scores of a quickly trained baseline."""
    run = start_baseline(cohort=make_cohort(admin, 400), user=admin, epochs=2)
    run_pending()
    run.refresh_from_db()
    study = create_study(
        owner=admin,
        name="Drills",
        scores=run.predictor.scores,
        tuples=40,
        tuple_method="random",
        quality_rule={"fastest_seconds": 0},
    )
    study.channels.update(starts_per_address=100_000)  # everyone here comes from one address
    launch_study(study=study, user=admin)
    return study


def make_cohort(admin: User, donors: int) -> Cohort:
    frame, schema = kidney_offers(donors=donors)
    return create_cohort(owner=admin, name="Offers", frame=frame, schema=schema, synthetic="kidney")


def fresh(job: Job) -> Job:
    return Job.objects.get(pk=job.pk)


def wait_for_an_epoch(job: Job) -> None:
    wait_until(lambda: fresh(job).details.get("losses") or fresh(job).finished, PATIENCE)
    job = fresh(job)
    assert job.status == "running", job.error or "Training ended too soon: use more donors."


class Crowd:
    """Participants who keep arriving, and who send a page again when it fails."""

    def __init__(self, link: str, *, size: int = 8, pause: float = 0.5) -> None:
        self.link, self.size, self.pause = link, size, pause
        self.people: list[ScriptedParticipant] = []
        self.error_pages: set[str] = set()
        self._closing, self._seeds = threading.Event(), itertools.count()

    def __enter__(self) -> "Crowd":
        self._pool = ThreadPoolExecutor(self.size)
        self._seats = [self._pool.submit(self._take_turns) for _ in range(self.size)]
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._pool.shutdown()
        for seat in self._seats:
            seat.result()

    def _take_turns(self) -> None:
        crowd = self

        class Noting(HttpTransport):
            def send(self, url, form):
                page = super().send(url, form)
                if page.status >= 500:
                    crowd.error_pages.add(page.html)
                return page

        while not self._closing.is_set():
            person = ScriptedParticipant(
                self.link, seed=next(self._seeds), patience=90, transport=Noting(self.link)
            )
            self.people.append(person)
            person.walk_until(lambda page: self._closing.is_set(), self.pause)
            person.finish()
            person.transport.close()
            assert person.finished, f"A participant was stopped at {person.page.title!r}"

    def acknowledged(self) -> Ratings:
        return Counter(
            (person.token, *question, value)
            for person in list(self.people)
            for question, value in person.acknowledged.copy().items()
        )

    def stored(self) -> Ratings:
        ratings = Rating.objects.filter(participant__token__in=[p.token for p in self.people])
        return Counter(ratings.values_list("participant__token", "position", "attribute", "value"))


@dataclass
class Scene:
    site: Installation
    web: Machine
    worker: Machine
    admin: User
    page: Page
    study: Study
    cohort: Cohort  # large enough for training to be caught in the act

    def watch(self, job: Job) -> None:
        self.page.goto(self.web.url + job.get_absolute_url())

    def told(self, words: str) -> str:
        """Wait until the researcher's open page shows these words."""
        self.page.get_by_text(words).first.wait_for()
        return f'researcher: "{words}…"'

    def start_training(self) -> Run:
        run = start_baseline(cohort=self.cohort, user=self.admin, seed=next(_seeds))
        self.watch(run.job)
        wait_for_an_epoch(run.job)
        return run

    def finish(self, job: Job, status: str = "done") -> Job:
        wait_until(lambda: fresh(job).finished, PATIENCE, pause=0.2)
        job = fresh(job)
        assert job.status == status, f"{job} is {job.status}: {job.error}"
        return job


@contextmanager
def browser_of(user: User) -> Iterator[Page]:
    client = Client()
    client.force_login(user)
    session = {"name": "sessionid", "value": client.cookies["sessionid"].value}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.context.add_cookies([session | {"domain": "127.0.0.1", "path": "/"}])
        yield page
