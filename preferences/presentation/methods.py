"""A methods paragraph for a paper, with the fit's own numbers."""

from preferences.presentation.findings import AttributeFindings, Findings
from preferences.presentation.sentences import listed, named, p_value

REMEDIES = {
    "wrong-predictions": "adjusted for each tuple's error rate and share of positive predictions",
    "other-attributes": "adjusted for the other attributes' gaps in the same tuple",
    "undefined-rates": "included an indicator for each undefined rate",
    "net": "let gaps of opposite sign cancel",
    "one-sided": "weighed positive and negative gaps separately",
    "dissenters": "counted people whose answers fit other weights as attentive, not random",
}


def methods_paragraph(findings: Findings) -> str:
    """The methods, then a paragraph of results for each attribute, and one for the rest."""
    simulated = "This analysis is of simulated data." if findings.fit.simulated else ""
    paragraphs = [
        [simulated, _sample(findings), _model(findings)],
        *([_attribute(attribute)] for attribute in findings.attributes),
        [_importance(findings), _groups(findings), _reweighting(findings)],
    ]
    return "\n\n".join(" ".join(filter(None, parts)) for parts in paragraphs if any(parts))


def _sample(findings: Findings) -> str:
    counts, studies = findings.counts, len(findings.sources)
    pooled = f", pooled from {studies} studies," if studies > 1 else ""
    text = (
        f"We analysed {counts['ratings']:,} ratings{pooled} of {counts['tuples']:,} tuples (sets "
        f"of {findings.fit.wording['people']} shown with their predictions and outcomes) by "
        f"{counts['participants']:,} participants, on a {findings.fit.scale}-point scale of "
        "fairness."
    )
    if counts["blanks"]:
        text += f" Blank answers ({counts['blanks']:,}) were skipped."
    if not counts["left_out"]:
        return f"{text} No participant was left out."
    reasons = "; ".join(
        f"{reason[0].lower()}{reason[1:]}: {count:,}" for reason, count in findings.left_out.items()
    )
    return f"{text} We left out a further {counts['left_out']:,} ({reasons})."


def _model(findings: Findings) -> str:
    return (
        "For each attribute we fitted an ordered logit model in which a rating falls with a "
        "weighted sum of the tuple's between-group gaps in six fairness notions, with a normally "
        "distributed leniency for each participant and a share of participants who answer at "
        "random. The weights are non-negative and sum to 1, and their 95% intervals allow for the "
        "sampling of both participants and tuples. Weights were reported only where the tuples' "
        "mean ratings fell with their gaps, tested at the 5% level. For comparison we also fitted "
        "SAFF (Telukunta et al., 2024, PMLR 248:683-695). The software was Fairsay "
        f"{findings.fit.code_version}, with seed {findings.fit.seed}."
    )


def _attribute(attribute: AttributeFindings) -> str:
    entry = attribute.mixed
    opening = f"For {attribute.label} ({'; '.join(attribute.groups)})"
    if entry["signal"] is None:
        return (
            f"{opening} there were too few data for weights (participants: "
            f"{entry['participants']:,}; tuples: {entry['tuples']:,})."
        )
    signal = p_value(entry["signal"]["p_value"])
    if not attribute.ok:
        return (
            f"{opening} the ratings did not fall with the gaps ({signal}), so we report no weights."
        )
    weights = "; ".join(
        f"{named(e['notions'])}{' (not separable)' if len(e['notions']) > 1 else ''} "
        f"{e['weight']:.2f} [{e['low']:.2f}, {e['high']:.2f}]"
        for e in entry["estimates"]
    )
    text = (
        f"{opening}, {entry['ratings']:,} ratings fell with the gaps ({signal}), and the weights "
        f"were: {weights}."
    )
    if entry["unmeasured"]:
        text += f" The tuples could not measure {named(entry['unmeasured'])}."
    if entry["remedies"]:
        text += f" The model {listed(REMEDIES[remedy] for remedy in entry['remedies'])}."
    if entry["converged"] is False:
        text += " The optimiser did not converge."
    if held_out := attribute.analysis.get("held_out"):
        text += (
            f" In {held_out['folds']}-fold cross-validation over participants, the log-likelihood "
            f"per rating was {held_out['mixed']:.3f}, against {held_out['saff']:.3f} for SAFF and "
            f"{held_out['ignore_tuple']:.3f} for a model that ignores the tuple."
        )
    return text


def _importance(findings: Findings) -> str:
    if not findings.importance:
        return ""
    shares = "; ".join(
        f"{bar.label} {bar.value:.2f} [{bar.low:.2f}, {bar.high:.2f}]"
        for bar in findings.importance
    )
    return f"In the overall question the attributes' shares were: {shares}."


def _groups(findings: Findings) -> str:
    tested = [c for attribute in findings.weighted for c in attribute.comparisons if c.p_value]
    if not tested:
        return ""
    questions = listed(dict.fromkeys(comparison.question for comparison in tested))
    differing = [
        f"by {c.question} for {c.attribute.label} ({c.p_value})"
        for c in tested
        if c.found["differ"]
    ]
    result = f"they differed {listed(differing)}" if differing else "no difference was significant"
    return (
        f"We compared the weights by participants' {questions}, among groups of at least 10 people "
        f"and with Holm's correction (tests: {len(tested)}); {result}."
    )


def _reweighting(findings: Findings) -> str:
    if not findings.stated_shares:
        return ""
    question, shares = findings.stated_shares
    stated = "; ".join(f"{group} {share:.0%}" for group, share in shares.items())
    return f"We also reweighted the sample to stated shares by {question} ({stated})."
