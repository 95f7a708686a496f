"""Each drill breaks something while participants answer, and returns what people were told."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.db import connection

from benchmarks.drills.installation import Machine
from benchmarks.drills.machines import complete_the_loop
from benchmarks.drills.people import Crowd, Scene, fresh
from fairsay.management.commands.strays import stored_names
from jobs.models import Job
from preferences.domain import start_fit
from tests.processes import environment, fairsay, wait_until


@contextmanager
def killed(machine: Machine) -> Iterator[None]:
    machine.kill()
    yield
    machine.start()


@contextmanager
def web_away(scene: Scene, crowd: Crowd) -> Iterator[str]:
    with killed(scene.web):
        yield "The server is not answering"


@contextmanager
def worker_away(scene: Scene, crowd: Crowd) -> Iterator[str]:
    with killed(scene.worker):
        yield "No worker is alive"


@contextmanager
def postgresql_away(scene: Scene, crowd: Crowd) -> Iterator[str]:
    scene.site.postgres.crash()
    yield "The server is not answering"
    wait_until(lambda: crowd.error_pages)
    scene.site.postgres.start()
    connection.close()


def kill_in_fieldwork(away: Callable, scene: Scene, crowd: Crowd) -> list[str]:
    if away is not worker_away:
        with away(scene, crowd):
            time.sleep(1)
        return []
    with away(scene, crowd) as words:
        job = start_fit(studies=[scene.study], user=scene.admin).job
        scene.watch(job)
        told = scene.told(words)
    scene.finish(job)
    return [told, "the fit then ran"]


def kill_in_training(away: Callable, scene: Scene, crowd: Crowd) -> list[str]:
    scores = scene.cohort.scores.count()
    run = scene.start_training()
    with away(scene, crowd) as words:
        told = scene.told(words)
    job = scene.finish(run.job)
    assert scene.cohort.scores.count() == scores + 1, "Not exactly one predictor was published"
    scene.page.wait_for_url(f"**{run.get_absolute_url()}")
    return [told, f"trained on attempt {job.attempts}"]


def cancel_training(scene: Scene, crowd: Crowd) -> list[str]:
    run = scene.start_training()
    clicked = time.monotonic()
    scene.page.get_by_role("button", name="Cancel").click()
    wait_until(lambda: fresh(run.job).worker_id is None)
    seconds = time.monotonic() - clicked
    assert fresh(run.job).status == "cancelled"
    assert not run.predictors.exists()
    return [scene.told("was cancelled"), f"worker free in {seconds:.1f} s"]


def fill_file_store(scene: Scene, crowd: Crowd) -> list[str]:
    files = set(stored_names())
    run = scene.start_training()
    scene.site.store_is_full = True
    scene.finish(run.job, "failed")
    told = scene.told("The file store is full")
    scene.site.store_is_full = False
    assert not run.predictors.exists()
    assert set(stored_names()) == files
    scene.finish(scene.start_training().job)
    return [told, "nothing half stored; trained once there was room"]


READ_RESTORED = """
import json
from cohorts.models import Cohort
from survey.models import Rating
for cohort in Cohort.objects.all():
    assert len(cohort.load_dataset().y) == cohort.row_count
    assert all(len(scores.load().values) == cohort.row_count for scores in cohort.scores.all())
columns = "participant__token", "position", "attribute", "value"
print(json.dumps(list(Rating.objects.values_list(*columns))))
"""


def back_up_under_load(scene: Scene, crowd: Crowd) -> list[str]:
    site, path = scene.site, scene.site.folder / "backup.zip"
    run = scene.start_training()
    before = crowd.acknowledged()
    result = fairsay("backup", path, env=environment(site.folder / "backing-up", **site.settings))
    assert result.returncode == 0, result.stderr
    scene.finish(run.job)
    for name, url in {"sqlite": "", "postgresql": site.postgres.create_database("copy")}.items():
        env = environment(site.folder / name, DATABASE_URL=url)
        for command in (["restore", path], ["shell", "-v0", "-c", READ_RESTORED]):
            result = fairsay(*command, env=env)
            assert result.returncode == 0, result.stderr
        restored = Counter(map(tuple, json.loads(result.stdout)))
        assert before <= restored, "A rating acknowledged before the backup is not in it"
        assert max(restored.values()) == 1
        per_page = Counter(rating[:2] for rating in restored)
        assert len(set(per_page.values())) == 1, "The backup holds part of a page's ratings"
    return [f"{restored.total():,} ratings restored into SQLite and into PostgreSQL"]


VICTIMS = {"web server": web_away, "worker": worker_away, "PostgreSQL": postgresql_away}
DRILLS: dict[str, Callable[[Scene, Crowd], list[str]]] = {
    **{f"kill {name} in fieldwork": partial(kill_in_fieldwork, f) for name, f in VICTIMS.items()},
    **{f"kill {name} in training": partial(kill_in_training, f) for name, f in VICTIMS.items()},
    "cancel training": cancel_training,
    "fill the file store": fill_file_store,
    "back up under load, restore": back_up_under_load,
    "two web servers, two workers": complete_the_loop,
}


def perform(name: str, scene: Scene) -> str:
    """Run one drill and return its row of the table. A broken promise is an AssertionError."""
    link = scene.web.url + scene.study.channels.get().get_absolute_url()
    with Crowd(link) as crowd:
        wait_until(lambda: crowd.acknowledged().total() > 100)
        notes = DRILLS[name](scene, crowd)
    acknowledged, stored = crowd.acknowledged(), crowd.stored()
    lost, doubled = (acknowledged - stored).total(), (stored - acknowledged).total()
    stuck = Job.objects.unfinished().count()
    retries = sum(person.retries for person in crowd.people)
    if crowd.error_pages:
        assert all("Please try again shortly" in page for page in crowd.error_pages)
        notes.append('participants: "Please try again shortly…"')
    elif retries:
        notes.append("participants: no connection, then carried on")
    logs = "".join(machine.log.read_text() for machine in scene.site.machines)
    assert not any(person.token in logs for person in crowd.people), "A private link was logged"
    cells = [name, f"{acknowledged.total():,}", retries, lost, doubled, stuck, "; ".join(notes)]
    row = "| " + " | ".join(map(str, cells)) + " |"
    assert lost == doubled == stuck == 0, row
    return row
