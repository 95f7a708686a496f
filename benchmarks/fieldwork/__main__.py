"""The survey beside oTree 6: submissions a second, page weight, a crash under load, and axe.

    python -m venv ../otree && ../otree/bin/pip install "otree>=6,<7" psycopg2-binary
    python -m benchmarks.fieldwork --otree ../otree [--only speed|weight|crash|axe]

A submission is the POST of four ratings and the GET of the next page. Servers, PostgreSQL (with
fsync on) and the scripted participants all share this machine.
"""

import argparse
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import django
import numpy as np

from benchmarks.fieldwork import servers
from benchmarks.fieldwork.browser import inspect_pages, measure_weight
from benchmarks.participant import ScriptedParticipant
from tests.postgres import Postgres

PARTS = ("speed", "weight", "crash", "axe")
AT_ONCE = 50
ROUNDS = 10
CRASH_PARTICIPANTS = 500


def launch_default_study():
    """The default kidney study, 150 tuples. Returns its channel."""
    # These need Django, which is set up once the database exists.
    from django.core.management import call_command

    from accounts.models import User
    from cohorts.domain import create_cohort, store_scores
    from cohorts.synthetic import kidney_offers
    from survey.studies.domain import create_study, launch_study

    call_command("migrate", verbosity=0)
    owner = User.objects.create_user("benchmark", role="admin")
    frame, schema = kidney_offers(donors=600)
    cohort = create_cohort(
        owner=owner, name="Offers", frame=frame, schema=schema, synthetic="kidney"
    )
    y = cohort.load_dataset().y
    values = 0.3 * y + 0.6 * np.random.default_rng(0).random(len(y))
    scores = store_scores(cohort=cohort, name="Noisy", values=values, threshold=0.5, held_out=None)
    study = create_study(owner=owner, name="Benchmark", scores=scores)
    launch_study(study=study, user=owner)
    channel = study.channels.get()
    channel.starts_per_address = 10_000  # all the runs together come from one address
    channel.save()
    return channel


def in_threads(action, items, threads):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(action, items))


def measure_speed(server, link, postgres):
    """One batch: the rate, then per submission the CPU and the waits, in milliseconds."""

    def arrive(seed):
        person = ScriptedParticipant(link, seed=seed)
        person.walk_to_tuples()
        person.transport.close()
        return person

    def rate(person):
        for _ in range(ROUNDS):
            person.submit()
        person.transport.close()
        assert len(person.acknowledged) == 4 * ROUNDS, person.page.html

    people = in_threads(arrive, range(AT_ONCE), 8)
    roots = [
        server.process.pid,
        int((postgres.folder / "data/postmaster.pid").read_text().split()[0]),
    ]
    before, started = np.array([*map(servers.cpu_seconds, roots)]), time.perf_counter()
    in_threads(rate, people, AT_ONCE)
    seconds = time.perf_counter() - started
    submissions = AT_ONCE * ROUNDS
    web, database = (np.array([*map(servers.cpu_seconds, roots)]) - before) * 1000 / submissions
    waits = [wait for person in people for wait in person.latencies]
    slow = statistics.quantiles(waits, n=20)[-1]
    return submissions / seconds, web, database, statistics.median(waits) * 1000, slow * 1000


def crash(server, channel):
    """Kill the server with SIGKILL when half the tuples are rated, restart it, and compare."""
    from survey.models import Rating

    link, people = server.site + channel.get_absolute_url(), []
    before = channel.participants.count()

    def take_part(seed):
        people.append(person := ScriptedParticipant(link, seed=seed, patience=120))
        person.finish()

    with ThreadPoolExecutor(CRASH_PARTICIPANTS) as pool:
        walks = [pool.submit(take_part, seed) for seed in range(CRASH_PARTICIPANTS)]
        while sum(len(person.latencies) for person in people) < CRASH_PARTICIPANTS * ROUNDS / 2:
            if all(walk.done() for walk in walks):
                break
            time.sleep(0.05)
        server.kill()
        under_way = sum(not person.finished for person in people)
        server.start()
        for walk in walks:
            walk.result()

    told = {(one.token, *key, value) for one in people for key, value in one.acknowledged.items()}
    ratings = Rating.objects.filter(participant__token__in=[person.token for person in people])
    stored = list(ratings.values_list("participant__token", "position", "attribute", "value"))
    return {
        "participants": channel.participants.count() - before,
        "under way at the kill": under_way,
        "finished": sum(person.finished for person in people),
        "requests retried": sum(person.retries for person in people),
        "ratings acknowledged": len(told),
        "stored": len(stored),
        "lost": len(told - set(stored)),
        "doubled or changed": len(stored) - len(told & set(stored)),
    }


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)


def compare(options, parts, folder, postgres, channel):
    contenders = {"Fairsay, gunicorn": servers.gunicorn, "Fairsay, `serve`": servers.built_in}
    if options.otree:
        url = postgres.create_database("otree")
        contenders["oTree"] = lambda folder: servers.OTree(options.otree.resolve(), folder, url)
    speeds, weights = {}, {}
    with ExitStack() as stack:
        sites = {}
        for name, make in contenders.items():
            server = stack.enter_context(make(folder))
            if isinstance(server, servers.OTree):
                sites[name] = server, server.new_link((options.batches + 1) * AT_ONCE + 2)
            else:
                sites[name] = server, server.site + channel.get_absolute_url()
        if "speed" in parts:
            # Taking turns spreads any other load evenly. The first batch only warms up.
            batches = [
                [measure_speed(*site, postgres) for site in sites.values()]
                for _ in range(options.batches + 1)
            ]
            speeds = dict(zip(sites, np.median(batches[1:], axis=0).tolist(), strict=True))
        if "weight" in parts:
            weights = {name: measure_weight(link) for name, (_, link) in sites.items()}
    if speeds:
        peer = speeds.get("oTree")
        print_table(
            [f"{AT_ONCE} at once", "submissions/s", "server CPU ms", "PostgreSQL CPU ms"]
            + ["median ms", "95th percentile ms", "x oTree's rate", "x oTree's server CPU"],
            [
                [name, f"{rate:.0f}", f"{web:.1f}", f"{db:.1f}", f"{mid:.0f}", f"{slow:.0f}"]
                + ([f"{rate / peer[0]:.1f}", f"{web / peer[1]:.2f}"] if peer else ["", ""])
                for name, (rate, web, db, mid, slow) in speeds.items()
            ],
        )
    if weights:
        rows = [[name, *(f"{size:.1f}" for size in sizes)] for name, sizes in weights.items()]
        print_table(["kB on the wire, with assets", "first page", "tuple page"], rows)


def check_accessibility(folder, channel):
    from survey.participation.channels import add_channel

    clinic = add_channel(study=channel.study, kind="clinic", contact="the study nurse")
    with servers.gunicorn(folder) as server:
        found = {
            each.name: inspect_pages(server.site + each.get_absolute_url())
            for each in (channel, clinic)
        }
    rows = [[name, pages, faults or "none"] for name, (pages, faults) in found.items()]
    print_table(["axe, WCAG 2.2 AA, 360 and 1200 px", "pages", "faults"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--otree", type=Path, help="a virtual environment with oTree 6")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--batches", type=int, default=3, help="timed; their median is shown")
    options = parser.parse_args()
    parts = set(options.only)
    with Postgres(durable=True) as postgres, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="fairsay.settings",
            DATABASE_URL=postgres.create_database("fairsay"),
            FAIRSAY_DATA_DIR=scratch,
            PYTHONPATH=str(Path(__file__).parents[2]),
        )
        django.setup()
        channel = launch_default_study()
        if parts & {"speed", "weight"}:
            compare(options, parts, Path(scratch), postgres, channel)
        if "axe" in parts:
            check_accessibility(Path(scratch), channel)
        if "crash" in parts:
            with servers.gunicorn(Path(scratch)) as server:
                result = crash(server, channel)
            print_table(list(result), [result.values()])
            if result["lost"] or result["doubled or changed"]:
                raise SystemExit("Some acknowledged ratings were not stored exactly once.")


if __name__ == "__main__":
    main()
