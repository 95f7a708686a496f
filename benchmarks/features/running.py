"""Measuring features on a Site, and the table of the results."""

import sys
from collections import defaultdict

from benchmarks.features.catalogue import FEATURES
from benchmarks.features.measuring import Meter, worst
from jobs.models import Job, Status
from jobs.queue import claim_next, end
from jobs.running import run

REPEATS = 3


def measure_feature(feature, site, meter):
    """Each interface's worst figures over its entrances, and those of the job behind them."""
    measures = defaultdict(list)
    for entrance in feature.entrances:
        tries = [entrance.measure(site, meter)]
        while len(tries) < REPEATS and tries[0].seconds < entrance.repeat_under:
            tries.append(entrance.measure(site, meter))
        middle = sorted(tries, key=lambda measure: measure.seconds)[len(tries) // 2]
        measures[entrance.interface].append(middle)
        print(f"{feature.name}: {entrance}: {middle}", file=sys.stderr)
        if "job" not in measures and Job.objects.unfinished().exists():
            measures["job"].append(meter.call(run_job))
            print(f"{feature.name}: job: {measures['job'][0]}", file=sys.stderr)
        end(Job.objects.unfinished(), Status.CANCELLED)
    return {interface: worst(each) for interface, each in measures.items()}


def make(site, part):
    """Make a part that no chosen feature has made."""
    maker = next(feature for feature in FEATURES if feature.makes == part)
    maker.entrances[0].measure(site, Meter())
    run_job()


def run_job():
    if job := claim_next(None):
        run(job)
    if failed := Job.objects.filter(status=Status.FAILED).first():
        raise RuntimeError(f"{failed.title}: {failed.error}")


def table(results, sizes):
    """`results` maps a feature's name, then an interface, then a size, to a Measure."""
    rows = [["Feature", "Through", *sizes], ["---", "---", *["--:"] * len(sizes)]]
    for name, interfaces in results.items():
        for place, (interface, by_size) in enumerate(interfaces.items()):
            rows.append(["" if place else name, interface, *(by_size.get(s, "") for s in sizes)])
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
