"""The shapes of what a fit and a plan return. All are strict JSON, with nothing per person."""

from typing import Literal, NotRequired, TypedDict

FORMAT = 1
FEWEST_PARTICIPANTS = 5  # fewer give the status "too-few"
SMALLEST_GROUP = 10  # results for fewer people are withheld

Estimator = Literal["mixed", "saff"]
Status = Literal["ok", "no-signal", "too-few"]
# How gaps add up in a rater's mind: by size, letting them cancel, or with a weight for each sign.
Form = Literal["absolute", "net", "one-sided"]
Remedy = Literal[
    "wrong-predictions", "other-attributes", "undefined-rates", "net", "one-sided", "dissenters"
]


class Estimate(TypedDict):
    """One weight with its 95% interval. Notions that cannot be told apart share one."""

    notions: list[str]
    weight: float
    low: float
    high: float
    # One-sided form only: the part of the weight on gaps where the reference group's rate is the
    # higher (for the first of `notions`). The rest is on gaps where it is the lower.
    reference_higher: NotRequired[float]


class Signal(TypedDict):
    p_value: float  # under 0.05 is a signal
    tuples: int


class MixedModel(TypedDict):
    form: Form
    # One-sided form only: the group whose disadvantage people mind, if it is clearly one of them.
    protects: Literal["reference", "other"] | None
    sensitivity: float  # kappa
    thresholds: list[float]
    leniency_sd: float  # tau
    tuple_sd: float  # what tuples do to ratings beyond their gaps, in logits
    random_share: float
    covariates: dict[str, float]  # free coefficients; positive lowers the rating
    log_likelihood: float


class SaffModel(TypedDict):
    sigma: float
    temperature: float  # the paper's lambda
    regret: float
    regret_curve: list[float]  # by epoch, from the start that won


class AttributeWeights(TypedDict):
    status: Status
    weights: dict[str, float | None] | None  # all six notions; None unless the status is ok
    estimates: list[Estimate]  # empty unless the status is ok
    unmeasured: list[str]
    participants: int
    ratings: int
    tuples: int
    blanks: int
    signal: Signal | None  # None when too few
    remedies: list[Remedy]
    notes: list[str]  # sentences for the reader: why there are no weights, each remedy adopted
    converged: bool | None  # None when nothing was fitted
    model: MixedModel | SaffModel | None
    groups: NotRequired[list[str]]  # added by a study's export


class WeightsDocument(TypedDict):
    format: int
    estimator: Estimator
    scale: int
    seed: int
    attributes: dict[str, AttributeWeights]
    # Only when the overall question was asked and its answers follow the attributes' gaps.
    # Keys are the attributes whose status is ok, and the values sum to 1.
    importance: NotRequired[dict[str, float]]
    overall: NotRequired["Overall"]  # whenever the overall question was asked
    shares: NotRequired[dict[str, dict[str, float]]]  # reweighted documents: column -> shares


class Importance(TypedDict):
    attribute: str
    weight: float
    low: float
    high: float


class Overall(TypedDict):
    status: Status
    estimates: list[Importance]
    participants: int
    ratings: int
    notes: list[str]


class HeldOut(TypedDict):
    """Log-likelihood per rating of participants left out of the fit. Higher is better."""

    mixed: float
    saff: float
    ignore_tuple: float
    folds: int
    participants: int  # a very large study is cross-validated on a sample


class TupleFit(TypedDict):
    """Mean ratings of one tuple or, past 300 tuples, of a band of tuples predicted alike."""

    ratings: int
    observed: float
    mixed: float
    saff: float


class RatingShares(TypedDict):
    """The share of answers at each point of the scale, from 1 up."""

    observed: list[float]
    mixed: list[float]
    saff: list[float]


class Spread(TypedDict):
    """Eight people in ten are estimated to hold a personal weight between `low` and `high`."""

    notions: list[str]
    weight: float
    sd: float
    low: float
    high: float


class Disagreement(TypedDict):
    # 0: all share one set of weights. 1: each person minds a single notion. With its 95% interval.
    index: float
    low: float
    high: float
    p_value: float  # under 0.05: people differ by more than chance
    spreads: list[Spread]


class Subgroup(TypedDict):
    group: str
    participants: int
    status: Status
    estimates: list[Estimate]


class Comparison(TypedDict):
    """The `mixed` weights by one column of the people table, such as role."""

    column: str
    groups: list[Subgroup]  # only those of SMALLEST_GROUP people or more
    withheld_groups: int
    p_value: float | None  # that the groups shown have the same weights; None under two groups
    adjusted_p_value: float | None  # Holm, over every comparison of the analysis
    differ: bool  # by the adjusted p-value


class AttributeAnalysis(TypedDict):
    held_out: HeldOut | None
    tuples: list[TupleFit]
    rating_shares: RatingShares
    disagreement: Disagreement | None  # None for under SMALLEST_GROUP people, or a single weight
    comparisons: list[Comparison]


class Analysis(TypedDict):
    format: int
    scale: int
    seed: int
    participants: int
    ratings: int
    weights: dict[Estimator, WeightsDocument]  # each exactly what `fit_weights` returns
    attributes: dict[str, AttributeAnalysis]  # only those whose status is ok
    reweighted: dict[str, WeightsDocument]  # by column of `shares`; `mixed`, ready to train on


class PoolAttribute(TypedDict):
    separable: list[list[str]]  # each inner list gets one weight
    unmeasured: list[str]
    defined_share: dict[str, float]  # notion -> share of the tuples in which its gap is defined
    enough_tuples: bool
    notes: list[str]  # the same, in sentences


class WidthPoint(TypedDict):
    participants: int
    # Attribute -> mean width of its 95% intervals; None where no weights would be reported.
    widths: dict[str, float | None]


class PlanPoint(WidthPoint):
    power: dict[str, float]  # attribute -> share of the simulated studies that reported weights


class Plan(TypedDict):
    tuples: int
    per_participant: int
    target_width: float
    studies: int  # simulated at each size
    attributes: dict[str, PoolAttribute]
    curve: list[PlanPoint]
    # Participants for the target, or None where no number would do and the pool must grow.
    needed: dict[str, int | None]
    needed_for_all: int | None
