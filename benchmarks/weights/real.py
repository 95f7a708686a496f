"""The estimators on real ratings: a hiring model's fairness, and the bitterness of wine.

python -m benchmarks.weights.real --data DIR
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.weights.studies import print_table
from preferences.estimation import MixedLogit, Saff, analyse, fit_weights, read_ratings
from preferences.estimation.likelihood import OrdinalLikelihood
from preferences.estimation.ordinal import fit_ordinal
from preferences.estimation.ratings import split_questions

# Warm, contact, four thresholds, the judges' SD and the log-likelihood (R package ordinal).
WINE_POOLED = (2.5031, 1.5278, -1.3444, 1.2508, 3.4669, 5.0064, 0, -86.49)
WINE_BY_JUDGE = (3.0619, 1.8334, -1.6235, 1.5128, 4.2271, 6.0862, 1.1348, -81.5325)


def ordered_model_score(train, test):
    def gaps(lines):
        return lines.filter(like="gap_").abs().to_numpy()

    fit = OrderedModel(train["rating"].to_numpy(), gaps(train), distr="logit").fit(
        method="bfgs", disp=False
    )
    return np.log(fit.predict(gaps(test))[np.arange(len(test)), test["rating"] - 1]).mean()


def hiring(path):
    ratings = read_ratings(path)
    analysis = analyse(ratings)
    (attribute,) = analysis["attributes"]
    jointly = analysis["attributes"][attribute]["held_out"]
    folds = GroupKFold(5, shuffle=True, random_state=0).split(
        ratings, groups=ratings["participant"]
    )
    splits = [(ratings.iloc[train], ratings.iloc[test]) for train, test in folds]
    pooled = np.mean([ordered_model_score(*split) for split in splits])
    # Ten tuples leave the signal test little to spare, and a fold without weights predicts nothing.
    splits = [split for split in splits if MixedLogit().fit(split[0]).status_[attribute] == "ok"]
    rows = []
    for name, estimator in (("mixed", MixedLogit()), ("saff", Saff())):
        entry = analysis["weights"][name]["attributes"][attribute]
        shown = [
            f"{e['weight']:.3f} ({e['low']:.2f} to {e['high']:.2f})" for e in entry["estimates"]
        ]
        singly = np.mean([estimator.fit(train).score(test) for train, test in splits])
        rows.append([f"`{name}`", entry["status"], *shown, f"{jointly[name]:.4f}", f"{singly:.4f}"])
    singly = np.mean([ordered_model_score(*split) for split in splits])
    rows.append(["`OrderedModel`", "", "", "", f"{pooled:.4f}", f"{singly:.4f}"])
    header = ["Estimator", "Status", "SP", "OMR", "By person", f"By rating, {len(splits)} folds"]
    print_table("Hiring: log-likelihood per rating of held-out participants", header, rows)


def wine(path):
    table = pd.read_csv(path)
    # A gap lowers a rating, so the scale is turned round, and the thresholds are turned back.
    ratings = pd.DataFrame(
        {
            "participant": table["judge"],
            "tuple": table["bottle"],
            "attribute": "wine",
            "rating": 6 - table["rating"],
            "gap_SP": (table["temp"] == "warm").astype(float),
            "gap_C": (table["contact"] == "yes").astype(float),
        }
    )
    entry = fit_weights(ratings, scale=5, random_raters=False)["attributes"]["wine"]
    model = entry["model"]
    by_judge = [
        *(model["sensitivity"] * entry["weights"][notion] for notion in ("SP", "C")),
        *-np.flip(model["thresholds"]),
        model["leniency_sd"],
        model["log_likelihood"],
    ]
    # With one rating from each person there is no leniency, which is the pooled model.
    question = split_questions(ratings.assign(participant=ratings.index), 5)["wine"]
    fit = fit_ordinal(OrdinalLikelihood(question), question.gaps[:, :2])
    pooled = [*fit.slopes, *-np.flip(fit.thresholds), 0, fit.log_likelihood()]
    rows = {
        "pooled, published": WINE_POOLED,
        "pooled, Fairsay": pooled,
        "by judge, published": WINE_BY_JUDGE,
        "by judge, Fairsay": by_judge,
    }
    header = ["Model", "Warm", "Contact", "1:2", "2:3", "3:4", "4:5", "Judge SD", "Log-likelihood"]
    print_table("Wine", header, ([name, *(f"{v:.3f}" for v in row)] for name, row in rows.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    hiring(data / "hiring_fairness_ratings.csv")
    wine(data / "wine.csv")


if __name__ == "__main__":
    main()
