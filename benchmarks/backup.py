"""Time to back up and to restore a study's ratings, beside Django's dumpdata and loaddata."""

import argparse
import resource
import time

from benchmarks.drills.installation import throwaway_installation
from tests.processes import environment, fairsay


def timed(*command: object, env: dict[str, str]) -> str:
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    result = fairsay(*command, env=env, timeout=None)
    assert result.returncode == 0, result.stderr
    cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    return f"{time.perf_counter() - started:.1f} s ({cpu:.1f} s CPU)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=2000)
    participants = parser.parse_args().participants
    with throwaway_installation() as site:
        # These need Django to have been set up.
        from survey.models import Rating
        from tests.survey.factories import add_ratings, make_study

        add_ratings(make_study(), participants, each=10)
        ours, theirs = site.folder / "backup.zip", site.folder / "dump.jsonl.gz"
        left_out = [f"--exclude={app}" for app in ("auth", "contenttypes")]
        print(f"| {Rating.objects.count():,} ratings, PostgreSQL | Back up | Restore |")
        print("|---|--:|--:|")
        for name, out, back in [
            ("fairsay", ["backup", ours], ["restore", ours]),
            (
                "django",
                ["dumpdata", "--format=jsonl", "-o", theirs, *left_out],
                ["loaddata", theirs],
            ),
        ]:
            source = environment(site.folder / "source", **site.settings)
            url = site.postgres.create_database(f"{name}_copy")
            target = environment(site.folder / name, DATABASE_URL=url)
            timed("migrate", env=target)
            cells = [f"{out[0]}, {back[0]}", timed(*out, env=source), timed(*back, env=target)]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
