"""Simulated raters of many kinds, for planning, the demo, tests and benchmarks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from cohorts.notions import NOTIONS
from cohorts.reading import match_columns
from survey.design.formats import GAP_COLUMNS, OVERALL, check_scale, check_tuples

PlantedWeights = Mapping[str, Mapping[str, float | None]]

# Telukunta et al., CHIL 2024, as printed.
PUBLISHED_WEIGHTS: dict[str, dict[str, float]] = {
    "age": {"SP": 0.15, "C": 0, "AE": 0.45, "EO": 0.007, "PE": 0.37, "OMR": 0.01},
    "gender": {"SP": 0.19, "C": 0.02, "AE": 0.48, "EO": 0, "PE": 0.24, "OMR": 0.06},
    "race": {"SP": 0.28, "C": 0.1, "AE": 0.38, "EO": 0, "PE": 0.19, "OMR": 0.03},
}


@dataclass(frozen=True)
class Raters:
    """How simulated people answer. Sizes are in points of a seven-point scale.

    rating = round(level + leniency - slope * sensitivity * unfairness + tuple effect + noise)
    """

    minds: Literal["gaps", "nothing", "errors", "undefined", "net", "one-side", "saff"] = "gaps"
    one_answer: bool = False  # every question gets the overall answer
    level: float = 6.3
    slope: float = 6.0
    concentration: float = 10.0  # personal weights ~ Dirichlet(concentration * weights)
    leniency_sd: float = 0.9
    log_sensitivity_sd: float = 0.3
    tuple_sd: float = 0.3
    noise_sd: float = 0.8
    heavy_tails: bool = False  # Student's t with three degrees of freedom in place of the normal
    random_share: float = 0.1
    straight_share: float = 0.0  # people who always give the same answer
    sigma: float = 0.25  # SAFF's model alone uses these two
    temperature: float = 10.0


KINDS = {
    "typical": Raters(),
    "lenient": Raters(level=7.0, leniency_sd=1.2),
    "heavy-tailed": Raters(heavy_tails=True),
    "careless": Raters(random_share=0.2, straight_share=0.05),
    "ignore-gaps": Raters(minds="nothing", level=4.8),
    "errors-only": Raters(minds="errors"),
    "undefined-unfair": Raters(minds="undefined"),
    "one-answer": Raters(one_answer=True),
    "net": Raters(minds="net"),
    "one-sided": Raters(minds="one-side"),
    "saff": Raters(minds="saff", concentration=np.inf, random_share=0),
}


def simulate_ratings(
    tuples: pd.DataFrame,
    weights: PlantedWeights,
    *,
    participants: int = 75,
    per_participant: int = 10,
    kind: str | Raters = "typical",
    scale: int = 7,
    importance: Mapping[str, float] | None = None,
    overall: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """Return simulated answers to `tuples` (the Tuples format), in the Ratings format.

    `weights` maps each attribute to its notions' weights; attributes that it lacks are not asked
    about. `importance` is how much each counts in the `overall` question, equally by default.
    Participants are numbered from 1, and are dealt the least rated tuples first.
    """
    check_scale(scale)
    if isinstance(kind, str) and kind not in KINDS:
        raise InputError(f"There are no {kind!r} raters. Choose from: {', '.join(KINDS)}.")
    raters = KINDS[kind] if isinstance(kind, str) else kind
    lines = check_tuples(tuples)
    attributes = [name for name in lines["attribute"].cat.categories if name in weights]
    if not attributes:
        raise InputError("The weights name none of the tuples' attributes.")
    measures = [name for name in lines if name not in ("tuple", "attribute")]
    codes = lines["tuple"].cat.codes.to_numpy()
    pool = np.full((len(attributes), codes.max() + 1, len(measures)), np.nan)
    for table, name in zip(pool, attributes, strict=True):
        own = (lines["attribute"] == name).to_numpy()
        table[codes[own]] = lines[measures].to_numpy()[own]
    column = dict(zip(measures, np.moveaxis(pool, 2, 0), strict=True))
    absent = np.zeros(pool.shape[:2])
    gaps = np.stack([column.get(name, absent) for name in GAP_COLUMNS], axis=2)

    rng = np.random.default_rng(seed)
    dealt = _deal(pool.shape[1], participants, per_participant, rng)
    unfairness = np.stack(
        [
            _unfairness(raters, own_gaps[dealt], _personal(weights[name], raters, len(dealt), rng))
            for name, own_gaps in zip(attributes, gaps, strict=True)
        ]
    )
    if raters.minds == "errors":
        if "error_rate" not in column:
            raise InputError("Raters who mind wrong predictions need the column 'error_rate'.")
        unfairness = column["error_rate"][:, dealt]
    counts = [1.0 if importance is None else importance.get(name, 0) for name in attributes]
    unfairness = np.concatenate([unfairness, [np.average(unfairness, axis=0, weights=counts)]])
    answers = _answer(raters, unfairness, dealt, scale, rng)
    if raters.one_answer:
        answers[:] = answers[-1]

    questions = [*attributes, OVERALL] if overall else attributes
    person, turn, question = np.indices((*dealt.shape, len(questions))).reshape(3, -1)
    shown = dealt[person, turn]
    overall_line = np.where(np.isin(measures, GAP_COLUMNS), np.nan, pool[0])
    described = np.concatenate([pool, [overall_line]])[question, shown]
    names = match_columns(tuples, ["tuple"])["tuple"].array[np.unique(codes, return_index=True)[1]]
    return pd.DataFrame(
        {
            "participant": person + 1,
            "tuple": names[shown],
            "attribute": pd.array(questions, dtype="str")[question],
            "rating": answers[question, person, turn],
            **dict(zip(measures, described.T, strict=True)),
        }
    )


def _deal(tuples: int, participants: int, each: int, rng: np.random.Generator) -> np.ndarray:
    """Return (participants, each) tuple numbers, cut from one shuffled deck after another."""
    if participants < 1 or each < 1:
        raise InputError("A simulation needs at least one participant and one tuple for each.")
    each = min(each, tuples)
    hands = tuples // each
    decks = rng.permuted(np.tile(np.arange(tuples), (-(-participants // hands), 1)), axis=1)
    return decks[:, : hands * each].reshape(-1, each)[:participants]


def _personal(
    weights: Mapping[str, float | None], raters: Raters, people: int, rng: np.random.Generator
) -> np.ndarray:
    social = np.array([weights.get(notion) or 0.0 for notion in NOTIONS])
    if social.min() < 0 or social.sum() <= 0:
        raise InputError("Planted weights must not be negative, and one must be above zero.")
    social /= social.sum()
    if np.isinf(raters.concentration):
        return np.tile(social, (people, 1))
    return rng.dirichlet(raters.concentration * social, people)


def _unfairness(raters: Raters, gaps: np.ndarray, personal: np.ndarray) -> np.ndarray:
    """Weigh gaps (people, tuples, notions) by personal weights (people, notions)."""
    felt = np.nan_to_num(gaps, nan=0.5 if raters.minds == "undefined" else 0.0)
    if raters.minds == "nothing":
        return np.zeros(gaps.shape[:2])
    if raters.minds == "one-side":
        felt = np.maximum(felt, 0)
    elif raters.minds not in ("net", "saff"):
        felt = np.abs(felt)
    return np.abs(np.einsum("ptn,pn->pt", felt, personal))


def _answer(
    raters: Raters, unfairness: np.ndarray, dealt: np.ndarray, scale: int, rng: np.random.Generator
) -> np.ndarray:
    """Turn unfairness (questions, people, tuples) into ratings."""
    questions, people, _ = unfairness.shape

    def noise(sd: float, *shape: int) -> np.ndarray:
        return sd * (rng.standard_t(3, shape) if raters.heavy_tails else rng.normal(size=shape))

    if raters.minds == "saff":
        # Deferred: it loads scipy, which the other kinds do without.
        from preferences.estimation.saff import rating_probabilities

        chances = rating_probabilities(unfairness, raters.sigma, raters.temperature, scale)
        answers = 1 + (rng.random((*unfairness.shape, 1)) > chances.cumsum(-1)[..., :-1]).sum(-1)
    else:
        sensitivity = rng.lognormal(0, raters.log_sensitivity_sd, (people, 1))
        feeling = (
            raters.level
            + noise(raters.leniency_sd, people, 1)
            - raters.slope * sensitivity * unfairness
            + rng.normal(0, raters.tuple_sd, (questions, dealt.max() + 1))[:, dealt]
            + noise(raters.noise_sd, *unfairness.shape)
        )
        answers = np.clip(np.round(1 + (feeling - 1) * (scale - 1) / 6), 1, scale).astype(int)
    habit = rng.random((people, 1))
    answers = np.where(
        habit < raters.random_share, rng.integers(1, scale + 1, answers.shape), answers
    )
    return np.where(
        habit > 1 - raters.straight_share, rng.integers(1, scale + 1, (people, 1)), answers
    )
