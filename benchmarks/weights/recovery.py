"""How well planted weights come back, from simulated studies of 75 people and 10 ratings each.

python -m benchmarks.weights.recovery [PART ...] [--studies 100] [--data DIR]
"""

import argparse
from pathlib import Path

from benchmarks.weights.habits import FOLLOW_THE_GAPS, IGNORE_THE_GAPS, simulate_habit
from benchmarks.weights.studies import TALLY_HEADER, Tally, planted_for, pool_for, print_table
from preferences.estimation import SaffSettings, fit_weights, simulate_ratings
from preferences.estimation.simulation import KINDS

ORDINARY = ("typical", "lenient", "heavy-tailed", "careless")
REMEDY_FOR = {
    "saff": "net",
    "one-sided": "one-sided",
    "one-answer": "other-attributes",
    "net": "net",
    "undefined-unfair": "undefined-rates",
}
REAL_TABLES = ("adult", "compas", "nhanes_diabetes", "support2")


def run_studies(
    kinds, studies, *, vary_weights=False, one_attribute=False, fit=fit_weights, **pool_settings
):
    """Simulate and fit studies, whose raters are of each of `kinds` in turn."""
    tally = Tally()
    for study in range(studies):
        pool, kind = pool_for(study, **pool_settings), kinds[study % len(kinds)]
        planted = planted_for(pool, study if vary_weights else None)
        if one_attribute:
            planted = dict([list(planted.items())[study % len(planted)]])
        if kind in KINDS:
            ratings = simulate_ratings(pool, planted, kind=kind, overall=False, seed=study)
        else:
            ratings = simulate_habit(pool, planted, kind, study)
        tally.add(fit(ratings, seed=study), planted)
    return tally


def accuracy(args):
    def rows():
        for kind in ORDINARY:
            yield kind, *run_studies([kind], args.studies).cells()
        varied = run_studies(ORDINARY, args.studies, vary_weights=True)
        yield "all four, with weights drawn at random", *varied.cells()
        for name in REAL_TABLES if args.data else ():
            tally = run_studies(ORDINARY, args.studies, table=args.data / f"{name}.csv")
            yield f"all four, on tuples from `{name}`", *tally.cells()

    print_table("`mixed` on 150 designed tuples", ["Raters", *TALLY_HEADER], rows())


def recipes(args):
    def saff(settings):
        return lambda ratings, seed: fit_weights(
            ratings, estimator="saff", saff=settings, seed=seed
        )

    estimators = {
        "`mixed`": fit_weights,
        "`saff`": saff(SaffSettings()),
        "`saff --as-published`": saff(SaffSettings(as_published=True)),
    }
    rows = (
        (
            f"{count} {method}",
            name,
            *run_studies(ORDINARY, args.studies, fit=fit, count=count, method=method).cells(),
        )
        for count, method in ((150, "designed"), (10, "random"))
        for name, fit in estimators.items()
    )
    print_table("Pools and estimators", ["Tuples", "Estimator", *TALLY_HEADER], rows)


def false_alarms(args):
    def alarms(kind, studies, count, method):
        return run_studies([kind], studies, one_attribute=True, count=count, method=method).cells()[
            0
        ]

    pools = ((12, "random"), (12, "designed"), (150, "designed"))
    rows = (
        (kind, f"{studies:,}", *(alarms(kind, studies, *pool) for pool in pools))
        for kinds, studies in (
            (("ignore-gaps", "errors-only"), 10 * args.studies),
            (IGNORE_THE_GAPS, 2 * args.studies),
        )
        for kind in kinds
    )
    header = ["Raters", "Studies", *(f"{count} {method}" for count, method in pools)]
    print_table("Weights reported for raters who ignore the gaps", header, rows)


def remedies(args):
    def rows():
        for kind, remedy in REMEDY_FOR.items():
            tally = run_studies([kind], args.studies)
            yield kind, remedy, tally.adopted(remedy), *tally.cells()

    print_table("Remedies", ["Raters", "Remedy", "Adopted", *TALLY_HEADER], rows())


def habits(args):
    rows = ((habit, *run_studies([habit], args.studies // 2).cells()) for habit in FOLLOW_THE_GAPS)
    print_table(f"Other habits, {args.studies // 2} studies each", ["Raters", *TALLY_HEADER], rows)


def main():
    parts = {part.__name__: part for part in (accuracy, recipes, false_alarms, remedies, habits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--data", type=Path, help="a folder of public tables, with schemas/")
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
