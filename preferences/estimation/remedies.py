"""Recognising raters who do something other than add up the sizes of the gaps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cohorts.notions import NOTIONS
from preferences.estimation.documents import Remedy
from preferences.estimation.forms import FEWEST_OF_A_SIGN, GapDesign, GapForms
from preferences.estimation.ratings import Question, fill_unknown
from preferences.estimation.regression import Regression, TupleResponse, independent_columns
from survey.design.separability import Separability, find_separability

LEVEL = 0.02  # for adopting covariates: a needless one costs precision
SPARE_TUPLES = 3  # degrees of freedom that a remedy must leave
# In twice the tuples' log-likelihood: how much better another form must fit, and what each further
# weight adds to that.
CLEARLY_BETTER = 6.0
PER_WEIGHT = 2.5
# With very many ratings, any slight misfit is significant. A remedy must also add this share to
# what the gaps explain.
WORTHWHILE = 0.02


@dataclass(frozen=True)
class Covariate:
    """A column of the ratings (`source` alone), another attribute's mean absolute gap on some
    notions (both), or whether our own gap on them is undefined (`notions` alone)."""

    source: str | None
    notions: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        notions = "+".join(NOTIONS[notion] for notion in self.notions)
        if self.source is None:
            return f"{notions} undefined"
        return f"{self.source}: {notions}" if notions else self.source

    def values(self, question: Question) -> np.ndarray:
        """Return a value for each tuple, NaN where it is unknown."""
        if self.source is None:
            return np.isnan(question.gaps[:, self.notions]).mean(axis=1)
        if self.notions and self.source in question.other_gaps:
            return np.abs(question.other_gaps[self.source][:, self.notions]).mean(axis=1)
        return question.covariates.get(self.source, np.full(len(question.tuples), np.nan))


@dataclass(frozen=True)
class Covariates:
    """Columns that a remedy adds, with free slopes."""

    remedy: Remedy
    members: list[Covariate]
    columns: np.ndarray  # (tuples, members)


@dataclass(frozen=True)
class Specification:
    gaps: GapDesign
    covariates: list[Covariates]

    @property
    def design(self) -> np.ndarray:
        return stack(self.gaps.columns, self.covariates)

    @property
    def remedies(self) -> list[Remedy]:
        adopted = [block.remedy for block in self.covariates]
        return adopted if self.gaps.form == "absolute" else [*adopted, self.gaps.form]


def stack(columns: np.ndarray, blocks: list[Covariates]) -> np.ndarray:
    return np.column_stack([columns, *(block.columns for block in blocks)])


def known_covariates(question: Question) -> np.ndarray:
    """Return the error rate and share of yes, as far as they are known: (tuples, up to 2)."""
    return np.column_stack([question.gaps[:, :0], *question.covariates.values()])


def standing_covariates(question: Question, forms: GapForms) -> list[Covariates]:
    """Return the remedy that needs no test: the error rate and share of yes."""
    known = [Covariate(name) for name in question.covariates]
    return _independent("wrong-predictions", known, question, forms.sizes)


def optional_covariates(question: Question, forms: GapForms, own: Separability) -> list[Covariates]:
    """Return the remedies that are adopted when significant."""
    given = np.column_stack([forms.sizes, known_covariates(question)])
    detailed, averaged = [], []
    for attribute, gaps in question.other_gaps.items():
        sets = find_separability(gaps[~np.isnan(gaps[:, 0])]).sets
        detailed += [Covariate(attribute, members) for members in sets]
        if sets:
            averaged.append(Covariate(attribute, tuple(sorted(sum(sets, ())))))
    roomy = len(question.tuples) >= 2 * (given.shape[1] + len(detailed))
    undefined = [
        Covariate(None, members)
        for members, column in zip(own.sets, forms.undefined.T, strict=True)
        if FEWEST_OF_A_SIGN <= np.count_nonzero(column) <= len(column) - FEWEST_OF_A_SIGN
    ]
    return [
        *_independent("other-attributes", detailed if roomy else averaged, question, given),
        *_independent("undefined-rates", undefined, question, given),
    ]


def significant_covariates(
    response: TupleResponse, forms: GapForms, current: Specification, options: list[Covariates]
) -> list[Covariates]:
    """Return the options that lower ratings significantly, given the `current` columns."""
    adopted: list[Covariates] = []
    for option in options:
        base = stack(current.design, adopted)
        variance = response.tuple_variance(stack(base, [option]))
        regression = Regression(response, base, variance)
        if regression.df - len(option.members) < SPARE_TUPLES:
            continue
        without_gaps = Regression(response, base[:, len(current.gaps.owner) :], variance)
        likely = option.columns.mean(axis=1)
        if option.remedy == "undefined-rates":
            # If undefined reads as unfair, it costs what that notion weighs.
            slopes = without_gaps.fit(current.gaps.columns, current.gaps.owner >= 0)[0]
            likely = forms.undefined @ (current.gaps.totals @ slopes)
        if 2 * min(regression.f_test(option.columns), regression.t_test(likely)) < LEVEL:
            added = regression.fit(option.columns, np.zeros(len(option.members), bool))[1]
            if added > WORTHWHILE * (without_gaps.unexplained - regression.unexplained):
                adopted.append(option)
    return adopted


def best_form(response: TupleResponse, forms: GapForms, covariates: list[Covariates]) -> GapDesign:
    """Return the absolute form, unless the tuples' likelihood is clearly better under another."""
    absolute, base = forms.absolute(), stack(forms.sizes[:, :0], covariates)
    regression = Regression(response, base, response.tuple_variance(stack(forms.sizes, covariates)))

    def rivals() -> Iterator[GapDesign]:
        if forms.can_cancel:
            yield from (forms.net(regression, power) for power in (1, 2))
        if forms.two_sided.any():
            yield from (forms.one_sided(only) for only in (1, -1, 0))

    def explained(design: GapDesign) -> float:
        return regression.fit(design.columns, np.ones(len(design.owner), bool))[1]

    best, highest, standard = absolute, CLEARLY_BETTER, explained(absolute)
    for rival in rivals():
        df, share = regression.df - len(rival.owner), explained(rival)
        if df < SPARE_TUPLES or share <= (1 + WORTHWHILE) * standard:
            continue
        merit = df * np.log(regression.left_after(standard) / regression.left_after(share))
        merit -= PER_WEIGHT * (len(rival.owner) - len(absolute.owner))
        if merit > highest:
            best, highest = rival, merit
    return best


def choose_specification(
    response: TupleResponse, forms: GapForms, standing: list[Covariates], options: list[Covariates]
) -> Specification:
    form = best_form(response, forms, standing)
    if adopted := significant_covariates(response, forms, Specification(form, standing), options):
        form = best_form(response, forms, standing + adopted)
        adopted = significant_covariates(response, forms, Specification(form, standing), adopted)
    return Specification(form, standing + adopted)


def _independent(
    remedy: Remedy, candidates: list[Covariate], question: Question, given: np.ndarray
) -> list[Covariates]:
    matrix = np.column_stack([given[:, :0], *(each.values(question) for each in candidates)])
    matrix = fill_unknown(matrix)
    kept = independent_columns(matrix, given)
    return [Covariates(remedy, [candidates[k] for k in kept], matrix[:, kept])] if kept else []
