"""Everything that a results page shows, from one table of ratings."""

from collections.abc import Mapping

import pandas as pd

from cohorts.progress import Progress, silent, stage
from preferences.estimation import subgroups
from preferences.estimation.disagreement import estimate_disagreement
from preferences.estimation.documents import FORMAT, Analysis, AttributeAnalysis
from preferences.estimation.saff import SaffSettings, fit_saff
from preferences.estimation.validation import cross_validate, observed_and_predicted
from preferences.estimation.weights import fit_study, mixed_document, saff_document


def analyse(
    ratings: pd.DataFrame,
    *,
    scale: int = 7,
    seed: int = 0,
    people: pd.DataFrame | None = None,
    shares: Mapping[str, Mapping[str, float]] | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Fit both estimators, check them on held-out participants, and say who wants what.

    `people` has a `participant` column, and one more for each way of grouping them, such as role.
    `shares` maps such a column to the share that each of its groups should have in the weights.
    """
    columns = subgroups.people_columns(people)
    stated = subgroups.check_shares(shares or {}, columns)
    study = fit_study(ratings, scale=scale, progress=stage(progress, 0, 0.2))
    mixed = mixed_document(study, seed)

    saff_fits, attributes = {}, {}
    groups: dict[str, dict] = {column: {} for column in columns}
    for done, (name, fitted) in enumerate(study.attributes.items()):
        if not fitted.mixed:
            continue
        count, screening = len(study.attributes), fitted.screening
        report = stage(progress, 0.2 + 0.8 * done / count, 0.2 + 0.8 * (done + 1) / count)
        report(0, f"Fitting the published estimator for {name}")
        saff = fit_saff(screening.question, screening.separability, SaffSettings(), seed=seed)
        saff_fits[name] = saff
        report(0.2, f"Checking the fits for {name} on held-out participants")
        points, rating_shares = observed_and_predicted(screening.question, fitted.mixed, saff)
        attributes[name] = AttributeAnalysis(
            held_out=cross_validate(screening, fitted.mixed, saff, seed),
            tuples=points,
            rating_shares=rating_shares,
            disagreement=estimate_disagreement(
                fitted.mixed, mixed["attributes"][name]["estimates"]
            ),
            comparisons=[],
        )
        for compared, (column, values) in enumerate(columns.items()):
            report(0.5 + 0.5 * compared / len(columns), f"Comparing groups' weights for {name}")
            groups[column][name] = subgroups.fit_groups(screening, fitted.mixed, values)
            attributes[name]["comparisons"].append(
                subgroups.compare_groups(column, values, fitted.mixed, groups[column][name])
            )
    subgroups.adjust_for_multiplicity(
        [comparison for entry in attributes.values() for comparison in entry["comparisons"]]
    )

    return Analysis(
        format=FORMAT,
        scale=scale,
        seed=seed,
        participants=study.participants,
        ratings=study.ratings,
        weights={"mixed": mixed, "saff": saff_document(study, saff_fits, SaffSettings(), seed)},
        attributes=attributes,
        reweighted={
            column: subgroups.reweight(mixed, column, column_shares, groups[column])
            for column, column_shares in stated.items()
        },
    )
