"""What each column of a study's exports means."""

import pandas as pd

from cohorts.notions import MEANINGS, NAMES, NOTIONS
from survey.models import Study
from survey.quality import FLAGS, STANDINGS
from survey.studies.ratings import answer_labels
from survey.texts import wording_of

RATINGS, WIDE, TUPLES = "ratings", "ratings-wide", "tuples"
PEOPLE = f"participants, {WIDE}"
BOTH = f"{RATINGS}, {TUPLES}"
FLAG = "True or False"

ABOUT_PEOPLE = {
    "channel": "The channel through which they came. Blank if imported.",
    "imported_from": "The file that their ratings were imported from.",
    "language": "The language in which they took part.",
    "text_version": "The version of the study's texts that they saw.",
    "tuples_rated": "How many tuples they rated.",
    "seconds": "Their total time on the study's pages.",
    "recruiter_id": "Their Prolific id. Only if asked for.",
    "recruiter_session": "Their Prolific submission id. Only if asked for.",
    "comment": "Their own words. Only if asked for.",
    "review_reason": "Why a researcher excluded or restored them. Only if comments are asked for.",
}


def codebook(study: Study) -> pd.DataFrame:
    """A line for each column: the files that have it, its meaning and its values."""
    words = wording_of(study)
    points = {
        str(point): words[f"scale.{study.scale}.{point}"] for point in range(1, study.scale + 1)
    }
    scale = _listed(points | {"blank": words["cannot_tell"]})
    questions = {name: words.question(name) for name in study.questions}
    signs = {
        attribute["name"]: " minus ".join(groups)
        if len(groups := attribute["groups"]) == 2
        else f"highest minus lowest of {', '.join(groups)}"
        for attribute in study.attributes
    }
    lines = [
        (f"{RATINGS}, {PEOPLE}", "participant", "A label that identifies nobody.", ""),
        (BOTH, "tuple", "The number of the set of rows that was shown.", ""),
        (BOTH, "attribute", "Which question was asked.", _listed(questions)),
        (RATINGS, "rating", "The answer.", scale),
        *(
            (
                BOTH,
                f"gap_{notion}",
                f"The gap in {NAMES[notion]} ({MEANINGS[notion]}) between the attribute's groups "
                "in the tuple. Blank where undefined, and for the overall question.",
                _listed(signs),
            )
            for notion in NOTIONS
        ),
        (BOTH, "error_rate", "The share of the tuple's rows predicted wrongly.", "0 to 1"),
        (BOTH, "yes_share", "The share of the tuple's rows predicted yes.", "0 to 1"),
        (TUPLES, "rows", "The data rows of the cohort's table, counted from 1.", ""),
        (RATINGS, "position", "Where the tuple came among the participant's.", "From 1"),
        (RATINGS, "seconds", "The time on the tuple's page.", ""),
        (f"{RATINGS}, {PEOPLE}", "standing", "Only 'included' counts.", _listed(STANDINGS)),
        *((PEOPLE, column, meaning, "") for column, meaning in ABOUT_PEOPLE.items()),
        *((PEOPLE, flag, f"The quality rule's flag: {STANDINGS[flag]}.", FLAG) for flag in FLAGS),
        *(
            (PEOPLE, name, words[f"ask.{name}"], "; ".join([*answers.values(), "blank = not said"]))
            for name, answers in answer_labels(study).items()
        ),
        (WIDE, "tuple_N", "The number of the Nth tuple that they rated.", "blank = none"),
        *((WIDE, f"{name}_N", f"Of tuple_N: {text}", scale) for name, text in questions.items()),
        ("all", "simulated", "Whether the rows or the ratings are simulated.", FLAG),
    ]
    if study.previous_scores:
        predictors = {"old": study.previous_scores.name, "new": study.scores.name}
        lines += [
            (BOTH, "pair", "Two tuples with one pair show the same rows.", ""),
            (BOTH, "predictor", "Whose scores the tuple showed.", _listed(predictors)),
        ]
    return pd.DataFrame(lines, columns=["files", "column", "meaning", "values"])


def _listed(meanings: dict[str, str]) -> str:
    return "; ".join(f"{value} = {meaning}" for value, meaning in meanings.items())
