"""How often the comparison study's 95% interval holds the true difference, beside a t test.

Simulated raters differ in leniency and in how much they prefer the new predictor, and so do the
sets of rows. The true difference is the mean over a very large study of the same kind.
"""

import argparse

import numpy as np
from scipy import stats

from survey.studies.verdict import estimate_difference

# Participants, pairs, tuples each, planted shift, its SD between pairs, and between people.
STUDIES = [
    (75, 75, 10, 0.0, 0.0, 0.0),
    (75, 75, 10, 0.0, 0.7, 0.0),
    (75, 75, 10, 0.0, 0.0, 0.7),
    (75, 75, 10, 0.4, 0.7, 0.5),
    (12, 75, 10, 0.0, 0.7, 0.5),
    (30, 75, 3, 0.0, 0.7, 0.5),
    (75, 10, 10, 0.0, 0.7, 0.5),
    (1000, 75, 10, 0.0, 0.7, 0.5),
]


def simulate(rng, people, pairs, each, shift, pair_sd, person_sd):
    place = np.arange(people * each)
    participant, pair = place // each, place % pairs
    is_new = (pair + place // pairs) % 2
    preference = (
        shift + rng.normal(0, pair_sd, pairs)[pair] + rng.normal(0, person_sd, people)[participant]
    )
    felt = (
        4.3
        + rng.normal(0, 0.9, people)[participant]
        + rng.normal(0, 0.5, pairs)[pair]
        + preference * (is_new - 0.5)
        + rng.normal(0, 0.8, len(place))
    )
    rating = np.clip(np.round(felt), 1, 7)
    return {"participant": participant, "pair": pair, "is_new": is_new, "rating": rating}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    rng = np.random.default_rng(0)
    print("| people | pairs | each | shift | pair SD | person SD | Fairsay | t test | width |")
    print("|---|---|---|---|---|---|---|---|---|")
    for study in STUDIES:
        shift, truth = study[3], 0.0
        if shift:
            large = simulate(rng, 200_000, 100_000, 10, *study[3:])
            truth = estimate_difference("overall", **large).estimate
        ours, plain, widths = [], [], []
        for _ in range(repeats):
            data = simulate(rng, *study)
            found = estimate_difference("overall", **data)
            new = data["is_new"] == 1
            low, high = stats.ttest_ind(
                data["rating"][new], data["rating"][~new]
            ).confidence_interval()
            ours.append(found.low <= truth <= found.high)
            plain.append(low <= truth <= high)
            widths.append(found.high - found.low)
        cells = [*study, f"{np.mean(ours):.1%}", f"{np.mean(plain):.1%}", f"{np.mean(widths):.2f}"]
        print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
