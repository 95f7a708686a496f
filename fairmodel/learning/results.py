"""The shape of every result that training and evaluation return.

All of it is plain JSON: an undefined number is None, never NaN or 0. Intervals are 95% bootstrap
intervals over test cases, and `before` and `after` are resampled together, so `change` is paired.
Anything whose order matters is a list, because PostgreSQL reorders the keys of a JSON object.
"""

from typing import Any, Literal, TypedDict

from fairmodel.learning.settings import Method

REPORT_FORMAT = 1


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Change(TypedDict):
    """One quantity under the baseline and under the new predictor; change = after - before."""

    before: Estimate
    after: Estimate
    change: Estimate


class GroupComparison(TypedDict):
    name: str
    rows: int
    positives: int  # rows whose label is positive
    rates: dict[str, Change]  # by notion code
    gained: int  # rows that had a no and now have a yes
    lost: int  # rows that had a yes and now have a no
    gained_positives: int  # those of `gained` whose label is positive
    lost_positives: int


class AttributeComparison(TypedDict):
    name: str
    weights: dict[str, float] | None  # by notion code; None when the attribute is not in U
    gaps: dict[str, Change]  # absolute gaps by notion code
    unfairness: Change | None  # this attribute's weighted sum of gaps
    groups: list[GroupComparison]
    ungrouped_rows: int  # test rows with no group, or in one too small to measure


class CalibrationBin(TypedDict):
    score: float  # mean score
    observed: float  # share of positive labels
    rows: int


class Calibration(TypedDict):
    attribute: str | None  # None for all rows together
    group: str | None
    before: list[CalibrationBin]
    after: list[CalibrationBin]


class Ranking(TypedDict):
    auroc: float | None
    auprc: float | None
    brier: float | None


class Comparison(TypedDict):
    """A predictor against the baseline, on the same rows."""

    rows: int
    positives: int
    unfairness: Change | None  # social unfairness U; None without weights
    accuracy: Change
    yes_share: Change
    true_positives: Change  # counts
    found: Estimate  # true positives per yes, as a share of the baseline's
    gained: int
    lost: int
    ranking_before: Ranking
    ranking_after: Ranking
    attributes: list[AttributeComparison]
    # Every combination of groups with enough rows to measure, as one more attribute whose groups
    # are named like "under 50, Female, Black". None with a single attribute.
    intersections: AttributeComparison | None
    calibration: list[Calibration]  # all rows first, then each group


class FrontierPoint(TypedDict):
    """One predictor of the sweep. Choose by the validation figures, to keep `test` untouched."""

    strength: float  # 0 is the model without the penalty
    unfairness: float | None  # U on validation rows
    found: float  # true positives per yes as a share of the baseline's, from rows not in `test`
    within_budget: bool
    clear_gain: bool  # its gain over strength 0 is more than noise
    threshold: float
    test: Comparison


class EpochRecord(TypedDict):
    """What `on_epoch` receives. The three lists follow `tasks`."""

    model: Literal["baseline", "feri"]
    epoch: int  # from 1
    tasks: list[str]  # "attribute: group"
    train_loss: list[float | None]
    validation_loss: list[float | None]
    task_weights: list[float]


class SplitSummary(TypedDict):
    description: str  # a sentence
    train: int
    validation: int
    test: int


# chosen: a penalised point was taken. no-gain: the weights changed nothing, since validation could
# not tell any gain within the budget from noise. not-social: the method has no penalty.
Outcome = Literal["chosen", "no-gain", "not-social"]


class Report(TypedDict):
    """One run. `frontier[chosen]["test"]` is its before and after.

    The methods `baseline` and `feri` have a frontier of one point; a baseline run is compared
    with itself, so only its `after` figures are worth showing.
    """

    format: int
    settings: dict[str, Any]  # TrainingSettings.to_dict()
    split: SplitSummary
    selection_rate: float
    weighted_attributes: list[str]  # those in U
    left_out_attributes: dict[str, str]  # attribute -> why its weights are not used
    losses: list[EpochRecord]
    baseline_unfairness: float | None  # the baseline's U on validation rows, where found = 1
    frontier: list[FrontierPoint]  # by rising strength, as TrainingResult.frontier
    chosen: int
    outcome: Outcome
    notes: list[str]  # sentences for the reader
    device: str
    seconds: float


class GroupAudit(TypedDict):
    name: str
    rows: int
    positives: int
    rates: dict[str, Estimate]
    ranking: Ranking
    calibration: list[CalibrationBin]


class AttributeAudit(TypedDict):
    name: str
    gaps: dict[str, Estimate]  # absolute
    groups: list[GroupAudit]
    ungrouped_rows: int


class CohortEvaluation(TypedDict):
    """An existing predictor, at its stored threshold, on every row of a later cohort."""

    format: int
    rows: int
    positives: int
    unfairness: Estimate | None
    accuracy: Estimate
    yes_share: Estimate
    ranking: Ranking
    calibration: list[CalibrationBin]
    attributes: list[AttributeAudit]
    notes: list[str]


class GroupRanking(TypedDict):
    name: str
    auroc: float | None
    auprc: float | None


class MethodResult(TypedDict):
    """One method, on one attribute's groups, on one fold's test rows."""

    attribute: str
    method: Method
    demographic_parity: float | None  # the SP gap
    equalized_odds: float | None  # the EO gap plus the PE gap
    accuracy: float
    groups: list[GroupRanking]
    losses: list[list[float | None]]  # training loss [group][epoch]; social has FERI's, so []


class SearchResult(TypedDict):
    """One trial of the search over FERI's constants, judged on validation rows."""

    attributes: list[str]
    rate: float
    gamma: float
    disparity: float  # demographic parity plus equalized odds, mean over `attributes`
    chosen: bool


class FoldResult(TypedDict):
    fold: int  # from 0
    results: list[MethodResult]
    search: list[SearchResult]  # empty without the search
    notes: list[str]


class Spread(TypedDict):
    folds: list[float | None]
    mean: float | None
    sd: float | None


class GroupSummary(TypedDict):
    name: str
    auroc: Spread
    auprc: Spread
    losses: list[float | None]  # mean over folds, for the epochs that every fold ran


class MethodSummary(TypedDict):
    method: Method
    demographic_parity: Spread
    equalized_odds: Spread
    accuracy: Spread
    groups: list[GroupSummary]


class AttributeSummary(TypedDict):
    name: str
    methods: list[MethodSummary]  # baseline, feri, social


class FoldSummary(TypedDict):
    """FERI's Table 2 and the data of its three figures."""

    format: int
    folds: int
    attributes: list[AttributeSummary]
    search: list[list[SearchResult]]  # per fold
    notes: list[str]  # says also where FERI alone gained nothing
