"""How long participants wait for their next page under `fairsay serve`, idle and while training."""

import argparse
import os
import time

import numpy as np

from benchmarks.drills.installation import throwaway_installation
from benchmarks.participant import ScriptedParticipant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    for limit in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.pop(limit, None)  # training is to take all that it would take on a server
    with throwaway_installation() as site:
        # These need Django to have been set up.
        from accounts.models import User
        from benchmarks.drills.people import (
            Crowd,
            fresh,
            make_cohort,
            prepare_study,
            wait_for_an_epoch,
        )
        from fairmodel.domain import start_baseline

        admin = User.objects.create_superuser("admin")
        study, cohort = prepare_study(admin), make_cohort(admin, 1000)
        link = site.add_built_in_server().url + study.channels.get().get_absolute_url()

        def measure(name: str) -> None:
            with Crowd(link, size=20, pause=0.5) as crowd:
                time.sleep(seconds)
                waits = [1000 * wait for person in crowd.people for wait in person.latencies]
            figures = " | ".join(f"{wait:.0f}" for wait in np.percentile(waits, [50, 95, 99]))
            print(f"| {name} | {len(waits)} | {figures} |", flush=True)

        print("| 20 people, a page every 0.5 s | Pages | Median ms | 95% | 99% |")
        print("|---|--:|--:|--:|--:|")
        ScriptedParticipant(link).finish()  # the first visit fills the server's caches
        measure("worker idle")
        # The paper's network, because it keeps every core busy for the whole measurement.
        job = start_baseline(cohort=cohort, user=admin, preset="published").job
        wait_for_an_epoch(job)
        measure("worker training")
        assert fresh(job).status == "running", "Training ended before the measurement did"


if __name__ == "__main__":
    main()
