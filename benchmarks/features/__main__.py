"""Time, peak memory and query count of every feature, through each interface that offers it.

    python -m benchmarks.features [--size small usual large] [--feature monitor export ...]

Pages and the API are called in this process, through Django's test client, on a throwaway
PostgreSQL. Each entrance's figures go to standard error as they come; the table has the worst
of each interface. What is quick and changes nothing is the median of three.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import django

from benchmarks.features.measuring import Meter
from fairsay.environment import isolate
from tests.postgres import Postgres

SIZE_NAMES = ("small", "usual", "large")
# A running server or worker has these already, so no feature is charged for importing them.
WARM = ("fairsay.urls", "fairmodel.charts", "fairmodel.learning.training")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", nargs="+", choices=SIZE_NAMES, default=SIZE_NAMES[:2])
    parser.add_argument("--feature", nargs="+", default=[""], help="how their names begin")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--profile", action="store_true", help="print each call's profile")
    options = parser.parse_args()
    with Postgres(durable=True) as postgres, tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        os.environ.update(
            DATABASE_URL=postgres.create_database("fairsay"), FAIRSAY_HOSTS="testserver"
        )
        django.setup()
        run(options, Path(scratch), postgres)


def run(options, scratch, postgres):
    # These need Django, which is set up once the database exists.
    from django.core.management import call_command

    from benchmarks.features.catalogue import FEATURES
    from benchmarks.features.running import make, measure_feature, table
    from benchmarks.features.site import SIZES, Site

    chosen = [feature for feature in FEATURES if feature.name.startswith(tuple(options.feature))]
    if not chosen:
        raise SystemExit(f"The features are: {'; '.join(feature.name for feature in FEATURES)}.")
    for module in WARM:
        import_module(module)
    call_command("migrate", verbosity=0)
    meter = Meter(cpu=options.cpu, profile=options.profile)
    results = {feature.name: defaultdict(dict) for feature in chosen}
    for size in options.size:
        call_command("flush", interactive=False)
        (scratch / size).mkdir()
        site = Site(SIZES[size], scratch / size, postgres, make)
        for feature in chosen:
            if size in feature.sizes:
                for interface, measure in measure_feature(feature, site, meter).items():
                    results[feature.name][interface][size] = measure
    print(table(results, options.size))


if __name__ == "__main__":
    main()
