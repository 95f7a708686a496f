"""The sentences in which a fit says what it did, and why it gives no weights."""

import numpy as np

from cohorts.notions import NAMES, NOTIONS
from preferences.estimation.documents import FEWEST_PARTICIPANTS, MixedModel, Remedy
from preferences.estimation.mixed import Screening
from survey.design.separability import Separability

NOT_CONVERGED = "The search for the weights stopped before it converged, so they may be inexact."
REMEDIES: dict[Remedy, str] = {
    "wrong-predictions": (
        "The fit allows for people who mind wrong predictions in themselves, whichever group "
        "they fall on."
    ),
    "other-attributes": (
        "Answers also followed the gaps of the other attributes, as when people give every "
        "question the same answer. The fit allows for those gaps."
    ),
    "undefined-rates": (
        "People rated a tuple lower when a rate was undefined in it. The fit allows for that, "
        "apart from the weights."
    ),
    "net": (
        "People let gaps in opposite directions cancel, so the weights are those of the net gap."
    ),
    "one-sided": "People minded gaps more in one direction, so each direction has its own weight.",
    "dissenters": (
        "Some people's answers fit other weights better than the shared ones. They count in the "
        "result, and were not taken to be answering at random."
    ),
}
PROTECTED = {
    "other": "They mostly minded gaps in which the reference group has the higher rate.",
    "reference": "They mostly minded gaps in which the reference group has the lower rate.",
}


def why_no_weights(screening: Screening) -> str:
    question, separability = screening.question, screening.separability
    if len(question.participants) < FEWEST_PARTICIPANTS:
        return (
            f"Weights need answers from {FEWEST_PARTICIPANTS} participants or more, and there are "
            f"{len(question.participants)}."
        )
    if screening.status == "too-few":
        return (
            f"Only {len(question.tuples)} different tuples were rated. Weights need more tuples "
            "than there are separable notions plus two."
        )
    if not separability.sets:
        return "No gap varied between the tuples, so the ratings cannot show which of them matter."
    if screening.reversed_scale:
        return (
            "Ratings clearly rose as the gaps grew, so there are no weights. Is the scale "
            "reversed? The lowest rating must mean completely unfair."
        )
    allowing = ", beyond what wrong predictions explain" if question.covariates else ""
    return (
        f"Ratings did not clearly fall as the gaps grew{allowing}, so there are no weights. Either "
        "there are too few people or tuples so far, or people mind something else."
    )


def on_the_tuples(separability: Separability) -> list[str]:
    notes = [
        f"These tuples cannot tell {_listed(members)} apart, so they share one weight."
        for members in separability.sets
        if len(members) > 1
    ]
    if separability.unmeasured:
        notes.append(
            f"The weight of {_listed(separability.unmeasured)} is unknown, not zero: no such gap "
            "was given, or it never varied."
        )
    return notes


def on_the_data(screening: Screening) -> list[str]:
    """Say what the ratings could not show, and anything odd about them."""
    question, notes = screening.question, on_the_tuples(screening.separability)
    if "error_rate" not in question.covariates:
        notes.append(
            "The tuples' error rates were not given, so people who mind only wrong predictions "
            "would seem to mind the gaps that go with them."
        )
    repeats = np.count_nonzero((np.diff(question.person) == 0) & (np.diff(question.shown) == 0))
    if repeats:
        notes.append(f"{repeats:,} ratings repeat a participant and a tuple. All were used.")
    return notes


def on_the_remedies(remedies: list[Remedy], model: MixedModel) -> list[str]:
    notes = [REMEDIES[remedy] for remedy in remedies]
    return [*notes, PROTECTED[model["protects"]]] if model["protects"] else notes


def _listed(notions: tuple[int, ...]) -> str:
    *first, last = (NAMES[NOTIONS[notion]] for notion in notions)
    return f"{', '.join(first)} and {last}" if first else last
