"""The weights as JSON, as a table, as a workbook and as LaTeX."""

import json
from typing import Any

import pandas as pd

from cohorts.writing import excel_bytes
from preferences.presentation.findings import ESTIMATOR_NAMES, AttributeFindings, Findings, as_bars
from preferences.presentation.methods import methods_paragraph
from preferences.presentation.sentences import named
from survey.texts.catalogue import capitalised

WITHHELD = {"too-few": "too few ratings", "no-signal": "ratings did not follow the gaps"}
LATEX_TEXT = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def sourced_document(findings: Findings, estimator: str) -> dict[str, Any]:
    """The Weights JSON, with each study's counts and exclusions."""
    return findings.fit.weights_document(estimator) | {"studies": described_studies(findings)}


def described_studies(findings: Findings) -> list[dict[str, Any]]:
    return [
        {"id": str(s.study_id), "name": s.study.name, "checksum": s.checksum, **s.counts}
        for s in findings.sources
    ]


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def weights_frame(findings: Findings, estimator: str) -> pd.DataFrame:
    """A line for each weight. Notions that share one share a line; an unknown weight is blank."""
    lines = []
    for attribute in findings.attributes:
        entry = attribute.entry(estimator)
        own: list[Any] = [{"status": entry["status"], **e} for e in entry["estimates"]]
        if own:
            own += [{"status": "unmeasured", "notions": [n]} for n in entry["unmeasured"]]
        lines += [
            {
                "attribute": attribute.name,
                "notion": "+".join(line["notions"]),
                "name": named(line["notions"]),
                **{name: line.get(name) for name in ("weight", "low", "high", "status")},
                "estimator": estimator,
                "groups": "; ".join(attribute.groups),
                **{name: entry[name] for name in ("participants", "ratings", "blanks")},
                "participants_left_out": findings.counts["left_out"],
                "simulated": findings.fit.simulated,
            }
            for line in own or [{"status": entry["status"], "notions": []}]
        ]
    return pd.DataFrame(lines).astype(dict.fromkeys(["weight", "low", "high"], float))


def workbook(findings: Findings) -> bytes:
    fit = findings.fit
    sheets = {ESTIMATOR_NAMES[name]: weights_frame(findings, name) for name in fit.estimators}
    numbers = ["weight", "low", "high"]
    by_group = [
        (attribute.name, comparison.question, group["group"], group["participants"], *bar)
        + (comparison.found["adjusted_p_value"],)
        for attribute in findings.weighted
        for comparison in attribute.comparisons
        for group in comparison.found["groups"]
        for bar in as_bars(group["estimates"])
    ]
    sheets["Importance"] = pd.DataFrame(findings.importance, columns=["attribute", *numbers])
    sheets["By group"] = pd.DataFrame(
        by_group,
        columns=["attribute", "question", "group", "participants", "name", *numbers, "adjusted_p"],
    )
    sheets["Held-out fit"] = pd.DataFrame(
        [(a.name, *row[:2]) for a in findings.weighted for row in a.held_out_rows],
        columns=["attribute", "model", "log_likelihood_per_rating"],
    )
    about = {
        "Fit": str(fit.pk),
        "Studies": fit.name,
        "Simulated data": "yes" if fit.simulated else "no",
        "Participants": findings.counts["participants"],
        "Ratings": findings.counts["ratings"],
        "Blank answers": findings.counts["blanks"],
        "Participants left out": findings.counts["left_out"],
        **{f"Left out: {reason}": count for reason, count in findings.left_out.items()},
        "low, high": "The ends of the 95% interval.",
        **dict(findings.meanings),
        "Methods": methods_paragraph(findings),
    }
    sheets["About"] = pd.DataFrame(about.items(), columns=["item", "value"])
    return excel_bytes({name: sheet for name, sheet in sheets.items() if len(sheet)})


def latex_table(findings: Findings, estimator: str) -> str:
    counts = findings.counts
    caption = (
        f"{'Simulated data. ' if findings.fit.simulated else ''}Social fairness weights "
        f"({ESTIMATOR_NAMES[estimator]}) from {counts['ratings']:,} ratings by "
        f"{counts['participants']:,} participants (left out: {counts['left_out']:,}). "
        "Notions that the ratings cannot tell apart share one weight."
    )
    body = "\n\\midrule\n".join(_latex_rows(a, estimator) for a in findings.attributes)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_latex(caption)}}}",
            rf"\label{{tab:weights-{estimator}}}",
            r"\begin{tabular}{p{0.6\linewidth}rr}",
            r"\toprule",
            r"Attribute and notion & Weight & 95\% interval \\",
            r"\midrule",
            body,
            r"\bottomrule",
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def _latex_rows(attribute: AttributeFindings, estimator: str) -> str:
    entry = attribute.entry(estimator)
    rows = [rf"\multicolumn{{3}}{{l}}{{\textit{{{_latex(attribute.title)}}}}}"]
    if entry["status"] != "ok":
        rows.append(rf"\multicolumn{{3}}{{l}}{{No weights: {WITHHELD[entry['status']]}}}")
    else:
        rows += [
            f"{bar.label} & {bar.value:.2f} & {bar.low:.2f}--{bar.high:.2f}"
            for bar in as_bars(entry["estimates"])
        ] + [
            rf"{capitalised(named([notion]))} & \multicolumn{{2}}{{r}}{{not measured}}"
            for notion in entry["unmeasured"]
        ]
    return "\n".join(rf"{row} \\" for row in rows)


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_TEXT)
