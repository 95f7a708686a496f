"""Kills the web server, the worker and PostgreSQL, fills the file store, backs up under load,
and completes the loop on several machines.

Everything runs on loopback, against servers that this script starts. It needs PostgreSQL's
programs and Chromium, and stops at the first drill that fails.
"""

import argparse
import os

from benchmarks.drills.installation import throwaway_installation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the drills whose name has this in it")
    parser.add_argument("--donors", type=int, default=2000, help="sets how long training lasts")
    args = parser.parse_args()
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # Playwright keeps an event loop running
    with throwaway_installation() as site:
        # These need Django to have been set up.
        from accounts.models import User
        from benchmarks.drills.faults import DRILLS, perform
        from benchmarks.drills.people import Scene, browser_of, make_cohort, prepare_study

        admin = User.objects.create_superuser("admin")
        study, cohort = prepare_study(admin), make_cohort(admin, args.donors)
        with browser_of(admin) as page:
            scene = Scene(site, site.add_web(), site.add_worker(), admin, page, study, cohort)
            print("| Drill | Ratings | Resent | Lost | Doubled | Jobs stuck | What happened |")
            print("|---|--:|--:|--:|--:|--:|---|")
            for name in DRILLS:
                if args.only in name:
                    print(perform(name, scene), flush=True)


main()
