"""The `mixed` estimator for one question: screen it, choose the remedies, fit the weights."""

from dataclasses import dataclass

import numpy as np

from preferences.estimation import remedies, signal
from preferences.estimation.dissent import admit_dissenters
from preferences.estimation.documents import FEWEST_PARTICIPANTS, Remedy, Status
from preferences.estimation.forms import GapForms
from preferences.estimation.intervals import Shares, Uncertainty, estimate_shares
from preferences.estimation.likelihood import OrdinalLikelihood
from preferences.estimation.ordinal import OrdinalFit, fit_ordinal
from preferences.estimation.ratings import Question
from preferences.estimation.remedies import Covariates, Specification
from survey.design.separability import Separability, find_separability

# To a fit that cannot see the gaps, people who use the whole scale look random. Past this share,
# the signal test listens to everyone.
MOST_RANDOM = 0.4


@dataclass(frozen=True)
class Screening:
    """Whether a question's ratings support any weights. Both estimators obey it."""

    question: Question
    separability: Separability
    forms: GapForms
    status: Status
    p_value: float | None = None
    without_gaps: OrdinalFit | None = None
    options: tuple[Covariates, ...] = ()
    reversed_scale: bool = False  # ratings clearly rose with the gaps


@dataclass(frozen=True)
class MixedFit:
    specification: Specification
    ordinal: OrdinalFit
    shares: Shares
    uncertainty: Uncertainty

    @property
    def gap_slopes(self) -> np.ndarray:
        return self.ordinal.slopes[: len(self.specification.gaps.owner)]

    @property
    def remedies(self) -> list[Remedy]:
        adopted = self.specification.remedies
        rescued = self.ordinal.likelihood.fixed_random_share is not None
        return [*adopted, "dissenters"] if rescued else adopted

    @property
    def unfairness(self) -> np.ndarray:
        """Each tuple's weighted gaps, in the form that was fitted."""
        return self.specification.gaps.columns @ self.gap_slopes / self.gap_slopes.sum()

    def rating_chances(self, question: Question, fitted_on: Screening) -> np.ndarray:
        """Predict a new participant's ratings of any tuples. An unknown covariate is average."""
        forms = GapForms(question.gaps, fitted_on.separability, like=fitted_on.forms)
        predictor = self.specification.gaps.unfairness(forms, self.gap_slopes)
        members = [each for block in self.specification.covariates for each in block.members]
        for position, covariate in enumerate(members, len(self.gap_slopes)):
            values = np.nan_to_num(covariate.values(question), nan=self.ordinal.centre[position])
            predictor += self.ordinal.slopes[position] * values
        return self.ordinal.rating_chances(predictor - self.ordinal.centre @ self.ordinal.slopes)


def too_few_tuples(tuples: int, separability: Separability) -> bool:
    return tuples <= max(len(separability.sets), separability.rank) + 2


def screen(
    question: Question, *, separability: Separability | None = None, random_raters: bool = True
) -> Screening:
    """Count the participants and tuples, and test for a signal."""
    separability = separability or find_separability(question.gaps)
    forms = GapForms(question.gaps, separability)
    rated = int(np.count_nonzero(np.bincount(question.shown)))
    if len(question.participants) < FEWEST_PARTICIPANTS or too_few_tuples(rated, separability):
        return Screening(question, separability, forms, "too-few")
    if not separability.sets or not _anyone_varies(question):
        return Screening(question, separability, forms, "no-signal", 1.0)

    # This fit has never seen the gaps, so it cannot pick out raters who agree with them by chance.
    covariates = remedies.known_covariates(question)
    likelihood = OrdinalLikelihood(question, random_raters=random_raters)
    without_gaps = fit_ordinal(likelihood, covariates, sample_only=True)
    blind = without_gaps
    if likelihood.random_share(blind.parameters) > MOST_RANDOM:
        attentive = OrdinalLikelihood(question, random_raters=False)
        blind = fit_ordinal(attentive, covariates, near=blind, sample_only=True)
    response = blind.response.sample()

    options = remedies.optional_covariates(question, forms, separability)
    standing = remedies.standing_covariates(question, forms)
    plain = Specification(forms.absolute(), standing)
    if adopted := remedies.significant_covariates(response, forms, plain, options):
        # They may only stand in for another form of the gaps, and would then hide its signal.
        chosen = remedies.choose_specification(response, forms, standing, adopted)
        adopted = chosen.covariates[len(standing) :]
    test = signal.find_signal(
        response, forms, covariates, remedies.stack(covariates[:, :0], adopted)
    )
    status: Status = "ok" if test.p_value < signal.LEVEL else "no-signal"
    return Screening(
        question,
        separability,
        forms,
        status,
        test.p_value,
        without_gaps,
        tuple(options),
        test.reversed_scale,
    )


def fit_mixed(screening: Screening, specification: Specification | None = None) -> MixedFit | None:
    """Fit a question that passed its screening, with the remedies that it needs or those given.

    Returns None if no gap turns out to lower the ratings, or if a doubtful signal leads to
    intervals that rule nothing out.
    """
    assert screening.without_gaps is not None
    fit, forms = screening.without_gaps, screening.forms
    if specification is None:
        standing = remedies.standing_covariates(screening.question, forms)
        specification = Specification(forms.absolute(), standing)
        # Each choice rests on a linearisation about the last fit, so a new fit may revise it.
        for _ in range(3):
            fit = _fit(specification, fit)
            choice = remedies.choose_specification(
                fit.response.sample(), forms, standing, list(screening.options)
            )
            if np.array_equal(choice.design, specification.design):
                break
            specification = choice
        else:
            fit = _fit(specification, fit)
    else:
        fit = _fit(specification, fit)
    fit = admit_dissenters(fit, len(specification.gaps.owner))
    if fit.slopes[: len(specification.gaps.owner)].sum() <= 0:
        return None
    shares, uncertainty = estimate_shares(fit, specification.gaps)
    if (shares.high - shares.low == 1).all() and (screening.p_value or 0) > signal.DOUBTFUL:
        return None
    return MixedFit(specification, fit, shares, uncertainty)


def _fit(specification: Specification, near: OrdinalFit) -> OrdinalFit:
    gap_columns = len(specification.gaps.owner)
    return fit_ordinal(near.likelihood, specification.design, nonnegative=gap_columns, near=near)


def _anyone_varies(question: Question) -> bool:
    """Whether ratings differ within a person or, where each gave just one, between people."""
    same_person = np.diff(question.person) == 0
    changed = np.diff(question.rating) != 0
    mostly_single = same_person.mean() < 0.5
    return bool(changed.any() if mostly_single else (changed & same_person).any())
