"""Results in plain words, for a reader who is no statistician."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from django.utils.text import get_text_list

from cohorts.notions import NAMES
from survey.texts.catalogue import capitalised

if TYPE_CHECKING:
    from preferences.estimation.documents import (
        AttributeWeights,
        Comparison,
        Disagreement,
        HeldOut,
    )

# The gist, then the full sentence. Placeholders are the study's own words.
MEANINGS = {
    "SP": (
        "the same chance of a yes",
        "{People} in every group are equally likely to get a yes from the {predictor}, whatever "
        "really happened.",
    ),
    "C": (
        "a yes that is equally reliable",
        "When the {predictor} {predicted_yes}, it is right equally often for {people} in every "
        "group.",
    ),
    "AE": (
        "being right equally often",
        "{People} in every group are equally likely to get the right answer from the {predictor}, "
        "be it yes or no.",
    ),
    "EO": (
        "the same chance of a correct yes",
        "{People} whose case did end in {outcome} are equally likely to get a yes, whichever "
        "group they are in.",
    ),
    "PE": (
        "the same chance of a mistaken yes",
        "{People} whose case did not end in {outcome} are equally likely to get a yes by mistake, "
        "whichever group they are in.",
    ),
    "OMR": (
        "the same chance of a mistaken no",
        "{People} whose case did end in {outcome} are equally likely to get a no by mistake, "
        "whichever group they are in. It mirrors equal opportunity.",
    ),
}
# Log-likelihoods per rating that are closer than this predict equally well for any purpose.
TIE = 0.005


def listed(items: Iterable[str], last_word: str = "and") -> str:
    return str(get_text_list(list(items), last_word))


def named(notions: Iterable[str]) -> str:
    return listed(NAMES[notion] for notion in notions)


def p_value(p: float) -> str:
    """Near 0.05 it keeps a third place, so that it does not read as 0.05."""
    if not 0.001 <= p <= 0.99:
        return "p < 0.001" if p < 0.001 else "p > 0.99"
    return f"p = {p:.3f}" if p < 0.06 else f"p = {p:.2f}"


def meaning(notion: str, wording: Mapping[str, str]) -> str:
    return MEANINGS[notion][1].format(People=capitalised(wording["people"]), **wording)


def gist(notions: Iterable[str]) -> str:
    return listed((MEANINGS[notion][0] for notion in notions), "or")


def headline(entry: AttributeWeights) -> str:
    if entry["status"] == "too-few":
        return "No weights: there are too few ratings so far."
    if entry["status"] == "no-signal":
        return "No weights: the ratings do not follow the gaps between these groups."
    first, *others = sorted(entry["estimates"], key=lambda estimate: -estimate["weight"])
    leading = f"{named(first['notions'])} ({first['weight']:.0%})"
    if not others:
        return f"People do mind these gaps, but the tuples can only measure {leading}."
    rivals = [other for other in others if other["high"] >= first["low"]]
    if not rivals:
        return f"People care most about {leading}: {gist(first['notions'])}."
    if len(rivals) > 2:
        return "No notion is clearly ahead yet. The intervals are too wide to rank them."
    close = listed(f"{named(rival['notions'])} ({rival['weight']:.0%})" for rival in rivals)
    return f"People put most weight on {leading}, though it is not clearly ahead of {close}."


def protection(entry: AttributeWeights, groups: Sequence[str]) -> str:
    side = dict(entry["model"] or {}).get("protects")
    if side is None or len(groups) != 2:
        return ""
    protected = groups[0] if side == "reference" else groups[1]
    return (
        f"The reference group is “{groups[0]}”, so the group that people protect is “{protected}”."
    )


def mixed_fitting(entry: AttributeWeights) -> list[str]:
    """The signal test, and what else the mixed model found."""
    found = []
    if signal := entry["signal"]:
        found.append(f"Ratings fell as the gaps grew ({p_value(signal['p_value'])}).")
    if (share := dict(entry["model"] or {}).get("random_share")) is not None:
        found.append(f"The mixed model puts those who answer at random at {share:.0%}.")
    if entry["converged"]:
        found.append("It converged.")
    return [" ".join(found)]


def held_out_verdict(held_out: HeldOut) -> str:
    lead = held_out["mixed"] - held_out["saff"]
    if abs(lead) < TIE:
        verdict = "The two estimators predict new participants' ratings about equally well."
    else:
        better, worse = ("The mixed model", "SAFF") if lead > 0 else ("SAFF", "the mixed model")
        verdict = f"{better} predicts new participants' ratings better than {worse} does."
    useless = held_out["ignore_tuple"] + TIE
    if max(held_out["mixed"], held_out["saff"]) < useless:
        verdict += " Neither does better than ignoring the tuple, so treat these weights with care."
    elif held_out["saff"] < useless:
        verdict += " SAFF does no better than ignoring the tuple, so its weights mean little here."
    return verdict


def disagreement_verdict(found: Disagreement) -> str:
    index = (
        f"On a scale from 0 (all share the same weights) to 1 (each minds a single notion), "
        f"disagreement is {found['index']:.2f} (95% interval {found['low']:.2f} to "
        f"{found['high']:.2f}; {p_value(found['p_value'])})."
    )
    if found["p_value"] < 0.05:
        return f"People differ in their weights by more than chance would explain. {index}"
    return f"These ratings do not show that people differ in their weights. {index}"


def comparison_verdict(comparison: Comparison) -> str:
    adjusted = comparison["adjusted_p_value"]
    if adjusted is None:
        return "Too few groups have weights of their own for a comparison."
    test = f"{p_value(adjusted)}, allowing for the number of comparisons made"
    if comparison["differ"]:
        return f"These groups differ in their weights ({test})."
    return (
        f"The differences between these groups could be chance ({test}). With small groups, "
        "that is no proof that they agree."
    )
