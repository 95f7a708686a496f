"""Who wants what: weights by group, a test of whether groups differ, and reweighting."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from cohorts.documents import is_number
from cohorts.errors import InputError
from cohorts.reading import match_columns
from cohorts.values import canonical_value, categorise, quoted
from preferences.estimation.documents import (
    SMALLEST_GROUP,
    AttributeWeights,
    Comparison,
    Subgroup,
    WeightsDocument,
)
from preferences.estimation.intervals import symmetric_shares
from preferences.estimation.mixed import MixedFit, Screening, fit_mixed, screen
from preferences.estimation.weights import FittedAttribute, estimates, set_weights, tidy_p_value
from survey.design.formats import identifiers

LEVEL = 0.05
MOST_GROUPS = 20  # of one column; the smallest are withheld beyond that


@dataclass(frozen=True)
class PeopleColumn:
    participants: pd.Index
    codes: np.ndarray  # -1 where a participant did not say
    labels: list[str]

    def codes_of(self, participants: pd.Index) -> np.ndarray:
        return np.append(self.codes, -1)[self.participants.get_indexer(participants)]


def people_columns(people: pd.DataFrame | None) -> dict[str, PeopleColumn]:
    """Read a table with a `participant` column and a column for each way of grouping people."""
    if people is None or people.empty:
        return {}
    people = match_columns(people, ["participant"], "The table of people")
    named = identifiers(people["participant"], np.ones(len(people), bool), "The table of people")
    participants = pd.Index(named.astype(str))
    if participants.has_duplicates:
        repeated = participants[participants.duplicated()][:1]
        raise InputError(f"The table of people lists participant {quoted(repeated)} twice.")
    columns = {}
    for name in people.columns.drop("participant"):
        codes, _, labels = categorise(people[name])
        columns[str(name)] = PeopleColumn(participants, codes, labels)
    return columns


def check_shares(
    shares: Mapping[str, Mapping[str, float]], columns: Mapping[str, PeopleColumn]
) -> dict[str, dict[str, float]]:
    """Return each column's stated shares, scaled to sum to 1, without those that are zero."""
    checked = {}
    for column, stated in shares.items():
        if column not in columns:
            raise InputError(
                f"Shares are stated for {quoted([column])}, which was not recorded about anyone."
            )
        values = stated.values()
        if not all(is_number(share) and share >= 0 for share in values) or not sum(values) > 0:
            raise InputError(
                f"The shares for {quoted([column])} must be numbers of 0 or more, not all zero."
            )
        checked[column] = {group: share / sum(values) for group, share in stated.items() if share}
    return checked


def fit_groups(
    screening: Screening, pooled: MixedFit, column: PeopleColumn
) -> dict[str, FittedAttribute]:
    """Fit each group that is large enough to show, in the form and with the remedies of all."""
    codes = column.codes_of(screening.question.participants)
    sizes = np.bincount(codes + 1, minlength=len(column.labels) + 1)[1:]
    order = sorted(range(len(sizes)), key=lambda code: (-sizes[code], column.labels[code]))
    groups = {}
    for code in order[:MOST_GROUPS]:
        if sizes[code] >= SMALLEST_GROUP:
            members = screening.question.of_participants(codes == code)
            own = screen(members, separability=screening.separability)
            fit = fit_mixed(own, pooled.specification) if own.status == "ok" else None
            groups[column.labels[code]] = FittedAttribute(own, fit)
    return groups


def compare_groups(
    name: str, column: PeopleColumn, pooled: MixedFit, groups: dict[str, FittedAttribute]
) -> Comparison:
    codes = column.codes_of(pooled.ordinal.likelihood.question.participants)
    members = codes[:, None] == np.array([column.labels.index(group) for group in groups], int)
    p_value = _difference_p_value(pooled, members)
    return Comparison(
        column=name,
        groups=[
            Subgroup(
                group=group,
                participants=len(fitted.screening.question.participants),
                status=fitted.status,
                estimates=(
                    estimates(fitted.screening.separability, fitted.mixed.shares)
                    if fitted.mixed
                    else []
                ),
            )
            for group, fitted in groups.items()
        ],
        withheld_groups=len(np.unique(codes[codes >= 0])) - len(groups),
        p_value=p_value,
        adjusted_p_value=p_value,
        differ=False,
    )


def adjust_for_multiplicity(comparisons: list[Comparison]) -> None:
    """Apply Holm's correction, in place."""
    tested = [(each["p_value"], each) for each in comparisons if each["p_value"] is not None]
    highest = 0.0
    for rank, (p_value, comparison) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        highest = max(highest, min(1.0, p_value * (len(tested) - rank)))
        comparison["adjusted_p_value"] = tidy_p_value(highest)
        comparison["differ"] = highest < LEVEL


def reweight(
    document: WeightsDocument,
    column: str,
    shares: dict[str, float],
    groups: dict[str, dict[str, FittedAttribute]],
) -> WeightsDocument:
    """Return `document` with each attribute's weights the mean of its groups', by `shares`."""
    reweighted = copy.deepcopy(document)
    reweighted["shares"] = {column: shares}
    for attribute, fitted_groups in groups.items():
        by_key = {canonical_value(group): fitted for group, fitted in fitted_groups.items()}
        found = {group: by_key.get(canonical_value(group)) for group in shares}
        _mix_groups(reweighted["attributes"][attribute], column, shares, found)
    return reweighted


def _mix_groups(
    entry: AttributeWeights,
    column: str,
    shares: dict[str, float],
    groups: dict[str, FittedAttribute | None],
) -> None:
    entry["model"] = None
    present = [fitted for fitted in groups.values() if fitted]
    fits = [fitted.mixed for fitted in present if fitted.mixed]
    if len(fits) < len(groups):
        # Leaving a group out would drown it, which is what reweighting is meant to prevent.
        lacking = [group for group, fitted in groups.items() if not (fitted and fitted.mixed)]
        silent = any(fitted.status == "no-signal" for fitted in present)
        entry["status"] = "no-signal" if silent and len(present) == len(groups) else "too-few"
        entry["weights"], entry["estimates"] = None, []
        entry["notes"] = [
            f"There are no weights for {quoted(lacking)}: a group needs {SMALLEST_GROUP} people or "
            "more, whose ratings follow the gaps. Recruit more of them, or set their share to 0."
        ]
        return
    share = np.array(list(shares.values()))
    errors = [fit.uncertainty for fit in fits]
    # Groups are different people, but they rated the same tuples, whose errors therefore add up.
    variance = share**2 @ np.array([error.participant_variance for error in errors])
    variance += (share @ np.sqrt(np.abs([error.tuple_variance for error in errors]))) ** 2
    weight = share @ np.array([fit.shares.weight for fit in fits])
    mixed = symmetric_shares(weight, variance, min(error.df for error in errors))
    set_weights(entry, present[0].screening.separability, mixed)
    questions = [fitted.screening.question for fitted in present]
    entry["participants"] = sum(len(question.participants) for question in questions)
    entry["ratings"] = sum(len(question.rating) for question in questions)
    entry["converged"] = all(fit.ordinal.optimum.converged for fit in fits)
    entry["notes"].append(f"These are the groups' own weights, averaged by stated {column} shares.")


def _difference_p_value(pooled: MixedFit, members: np.ndarray) -> float | None:
    """Test whether the groups, a mask (participants, groups), pull the weights different ways.

    This is Pillai's test on each person's influence on the pooled weights. Groups that differ only
    in leniency or sensitivity pull the same way, and the tuples' own effects touch all alike.
    """
    shown = members.any(axis=1)
    # An influence has a mean in proportion to the person's ratings, and a variance likewise.
    root = np.sqrt(np.bincount(pooled.ordinal.likelihood.question.person))[shown, None]
    pulls, dummies = pooled.uncertainty.influence[shown, :-1] / root, members[shown] * root
    weights, contrasts = pulls.shape[1], members.shape[1] - 1
    if weights < 1 or contrasts < 1:
        return None
    pulls -= root * (root.T @ pulls) / (root**2).sum()
    between = (dummies.T @ pulls) / np.sqrt((dummies**2).sum(axis=0))[:, None]
    trace = np.trace(between @ np.linalg.pinv(pulls.T @ pulls) @ between.T)
    smaller, df = min(weights, contrasts), weights * contrasts
    error_df = smaller * (len(pulls) - 1 - contrasts - weights + smaller)
    return tidy_p_value(fdtrc(df, error_df, trace / max(smaller - trace, 1e-12) * error_df / df))
