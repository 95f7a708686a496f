"""From a table of ratings to the Weights document."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from cohorts.progress import Progress, silent
from preferences.estimation import notes
from preferences.estimation.documents import (
    FORMAT,
    AttributeWeights,
    Estimate,
    Estimator,
    Importance,
    MixedModel,
    Overall,
    SaffModel,
    Status,
    WeightsDocument,
)
from preferences.estimation.intervals import Shares
from preferences.estimation.mixed import MixedFit, Screening, fit_mixed, screen
from preferences.estimation.ratings import Question, fill_unknown, split_questions
from preferences.estimation.saff import SaffFit, SaffSettings, fit_saff, saff_shares
from survey.design.formats import OVERALL
from survey.design.separability import Separability

MOSTLY = 0.75  # the share of one-sided weight at which people are said to protect one group


@dataclass(frozen=True)
class FittedAttribute:
    screening: Screening
    mixed: MixedFit | None  # None unless the status is ok

    @property
    def status(self) -> Status:
        status = self.screening.status
        return "no-signal" if status == "ok" and self.mixed is None else status


@dataclass(frozen=True)
class FittedStudy:
    scale: int
    attributes: dict[str, FittedAttribute]
    overall: Overall | None
    questions: list[Question]  # the overall question too

    @property
    def participants(self) -> int:
        return len({name for question in self.questions for name in question.participants.tolist()})

    @property
    def ratings(self) -> int:
        return sum(len(question.rating) for question in self.questions)


def fit_weights(
    ratings: pd.DataFrame,
    *,
    estimator: Estimator = "mixed",
    scale: int = 7,
    seed: int = 0,
    random_raters: bool = True,
    saff: SaffSettings | None = None,
    progress: Progress = silent,
) -> WeightsDocument:
    """Learn each attribute's social weights from a table in the Ratings format.

    The order of the lines and the names of participants and tuples make no difference. Only `saff`
    uses the seed, for its starts.
    """
    if estimator not in ("mixed", "saff"):
        raise InputError(f"The estimator must be 'mixed' or 'saff', not {estimator!r}.")
    study = fit_study(ratings, scale=scale, random_raters=random_raters, progress=progress)
    if estimator == "mixed":
        return mixed_document(study, seed)
    settings = saff or SaffSettings()
    return saff_document(study, fit_saff_attributes(study, settings, seed), settings, seed)


def fit_study(
    ratings: pd.DataFrame, *, scale: int, random_raters: bool = True, progress: Progress = silent
) -> FittedStudy:
    questions = split_questions(ratings, scale)
    asked = list(questions.values())
    overall = questions.pop(OVERALL, None)
    attributes = {}
    for done, (name, question) in enumerate(questions.items()):
        progress(done / (len(questions) + 1), f"Fitting the weights for {name}")
        attributes[name] = fit_attribute(question, random_raters=random_raters)
    if overall is None:
        return FittedStudy(scale, attributes, None, asked)
    progress(len(questions) / (len(questions) + 1), "Fitting the overall question")
    return FittedStudy(scale, attributes, _importance(overall, attributes, random_raters), asked)


def fit_attribute(question: Question, *, random_raters: bool = True) -> FittedAttribute:
    screening = screen(question, random_raters=random_raters)
    return FittedAttribute(screening, fit_mixed(screening) if screening.status == "ok" else None)


def fit_saff_attributes(
    study: FittedStudy, settings: SaffSettings, seed: int
) -> dict[str, SaffFit]:
    return {
        name: fit_saff(
            fitted.screening.question, fitted.screening.separability, settings, seed=seed
        )
        for name, fitted in study.attributes.items()
        if fitted.mixed
    }


def mixed_document(study: FittedStudy, seed: int) -> WeightsDocument:
    document = _document(study, "mixed", seed)
    for name, fitted in study.attributes.items():
        if fit := fitted.mixed:
            entry, separability = document["attributes"][name], fitted.screening.separability
            set_weights(entry, separability, fit.shares)
            entry["model"] = model = _mixed_model(fit, entry["estimates"])
            entry["remedies"] = fit.remedies
            entry["notes"] += notes.on_the_remedies(entry["remedies"], model)
            _set_convergence(entry, fit.ordinal.optimum.converged)
    return document


def saff_document(
    study: FittedStudy, fits: dict[str, SaffFit], settings: SaffSettings, seed: int
) -> WeightsDocument:
    document = _document(study, "saff", seed)
    for name, fit in fits.items():
        entry, screening = document["attributes"][name], study.attributes[name].screening
        shares = saff_shares(fit, screening.question, screening.separability, settings)
        set_weights(entry, screening.separability, shares)
        entry["model"] = SaffModel(
            sigma=tidy(fit.sigma),
            temperature=tidy(fit.temperature),
            regret=tidy(fit.regret_curve[-1]),
            regret_curve=[tidy(value) for value in fit.regret_curve],
        )
        _set_convergence(entry, fit.converged)
    return document


def estimates(separability: Separability, shares: Shares) -> list[Estimate]:
    return [
        Estimate(
            notions=[NOTIONS[notion] for notion in members],
            weight=tidy(weight, 10),
            low=tidy(low, 10),
            high=tidy(high, 10),
        )
        for members, weight, low, high in zip(
            separability.sets, shares.weight, shares.low, shares.high, strict=True
        )
    ]


def set_weights(entry: AttributeWeights, separability: Separability, shares: Shares) -> None:
    entry["estimates"] = estimates(separability, shares)
    entry["weights"] = dict.fromkeys(NOTIONS) | {
        notion: estimate["weight"] / len(estimate["notions"])
        for estimate in entry["estimates"]
        for notion in estimate["notions"]
    }


def tidy(value: float | np.floating, digits: int = 6) -> float:
    return round(float(value), digits) + 0.0  # adding zero turns -0.0 into 0.0


def tidy_p_value(value: float) -> float:
    return float(f"{value:.4g}")


def _document(study: FittedStudy, estimator: Estimator, seed: int) -> WeightsDocument:
    document = WeightsDocument(
        format=FORMAT,
        estimator=estimator,
        scale=study.scale,
        seed=seed,
        attributes={name: _entry(fitted) for name, fitted in study.attributes.items()},
    )
    if study.overall:
        if shares := study.overall["estimates"]:
            document["importance"] = {share["attribute"]: share["weight"] for share in shares}
        document["overall"] = study.overall
    return document


def _entry(fitted: FittedAttribute) -> AttributeWeights:
    """Return all that does not depend on the estimator."""
    screening, question = fitted.screening, fitted.screening.question
    p_value, tuples = screening.p_value, len(question.tuples)
    return AttributeWeights(
        status=fitted.status,
        weights=None,
        estimates=[],
        unmeasured=[NOTIONS[notion] for notion in screening.separability.unmeasured],
        participants=len(question.participants),
        ratings=len(question.rating),
        tuples=tuples,
        blanks=question.blanks,
        signal=None if p_value is None else {"p_value": tidy_p_value(p_value), "tuples": tuples},
        remedies=[],
        notes=notes.on_the_data(screening) if fitted.mixed else [notes.why_no_weights(screening)],
        converged=None,
        model=None,
    )


def _set_convergence(entry: AttributeWeights, converged: bool) -> None:
    entry["converged"] = converged
    if not converged:
        entry["notes"].append(notes.NOT_CONVERGED)


def _mixed_model(fit: MixedFit, shown: list[Estimate]) -> MixedModel:
    """Describe the fitted model, and add each direction's part to one-sided estimates."""
    gaps, ordinal, likelihood = fit.specification.gaps, fit.ordinal, fit.ordinal.likelihood
    names = [each.name for block in fit.specification.covariates for each in block.members]
    model = MixedModel(
        form=gaps.form,
        protects=None,
        sensitivity=tidy(fit.gap_slopes.sum()),
        thresholds=[tidy(threshold) for threshold in ordinal.thresholds],
        leniency_sd=tidy(likelihood.leniency_sd(ordinal.parameters)),
        tuple_sd=tidy(fit.uncertainty.tuple_sd),
        random_share=tidy(likelihood.random_share(ordinal.parameters)),
        covariates=dict(zip(names, map(tidy, ordinal.slopes[len(gaps.owner) :]), strict=True)),
        log_likelihood=tidy(ordinal.log_likelihood(), 4),
    )
    if gaps.form == "one-sided":
        parts = fit.gap_slopes / fit.gap_slopes.sum()
        for owner in np.unique(gaps.owner[gaps.direction != 0]):
            higher = parts[(gaps.owner == owner) & (gaps.direction > 0)].sum()
            shown[owner]["reference_higher"] = tidy(higher)
        # OMR counts misses, so there the higher rate is the worse one.
        better = np.array([-1 if shown[owner]["notions"] == ["OMR"] else 1 for owner in gaps.owner])
        if parts[gaps.direction * better > 0].sum() >= MOSTLY:
            model["protects"] = "other"
        elif parts[gaps.direction * better < 0].sum() >= MOSTLY:
            model["protects"] = "reference"
    return model


def _importance(
    overall: Question, attributes: dict[str, FittedAttribute], random_raters: bool
) -> Overall:
    """Weigh the attributes as notions are weighed: their unfairness stands in for the gaps."""
    unfairness = {
        name: overall.align(fitted.screening.question, fitted.mixed.unfairness)
        for name, fitted in attributes.items()
        if fitted.mixed
    }
    result = Overall(
        status="no-signal",
        estimates=[],
        participants=len(overall.participants),
        ratings=len(overall.rating),
        notes=["No attribute has weights, so the overall answers cannot rank the attributes."],
    )
    if not unfairness:
        return result
    covariates = {
        name: fill_unknown(overall.align(fitted.screening.question, values))
        for fitted in attributes.values()
        for name, values in fitted.screening.question.covariates.items()
    }
    question = replace(
        overall,
        gaps=np.abs(fill_unknown(np.column_stack(list(unfairness.values())))),
        covariates=covariates | overall.covariates,
    )
    fitted = fit_attribute(question, random_raters=random_raters)
    result["status"] = fitted.status
    result["notes"] = [] if fitted.mixed else [notes.why_no_weights(fitted.screening)]
    if fitted.mixed:
        shares, names = fitted.mixed.shares, list(unfairness)
        result["estimates"] = [
            Importance(
                attribute=names[member],
                weight=tidy(shares.weight[position] / len(members), 10),
                low=tidy(shares.low[position] if len(members) == 1 else 0, 10),
                high=tidy(shares.high[position], 10),
            )
            for position, members in enumerate(fitted.screening.separability.sets)
            for member in members
        ]
    return result
