"""Matching a survey tool's columns to a study's tuples and questions, and its answers to points.

Everything here is a proposal, which the researcher confirms before anything is stored.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from cohorts.errors import InputError
from survey.studies.survey_tools import squeeze

BLANK = 0  # what an answer such as "I can't tell" is mapped to
NAMED_TUPLE = re.compile(r"(?<![^\W\d_])(?:tuple|case|t)[\s_.#-]*(\d{1,4})(?!\d)", re.IGNORECASE)
LOOPED_TUPLE = re.compile(r"(\d{1,4})_\D")  # Qualtrics' Loop & Merge: 12_Q3
NO_ANSWER = {"idontknow", "dontknow", "na", "nan", "noanswer", "notsure", "prefernottosay"}


@dataclass(frozen=True)
class Questionnaire:
    """What a study asks, in each of its languages."""

    tuples: int
    questions: dict[str, list[str]]  # name -> its wordings
    points: dict[str, int]  # a label of the scale -> its point, or BLANK
    scale: int
    demographics: dict[str, list[str]]  # name -> its wordings


# A column holds ratings of (tuple number, question), or answers (None, demographic question).
Target = tuple[int | None, str]


def propose_columns(
    answers: pd.DataFrame, wording: Mapping[str, str], asked: Questionnaire
) -> tuple[dict[str, Target], bool]:
    """Each column's likely meaning, and whether the tuples had to be taken from their order."""
    rated = [name for name in answers if _on_scale(answers[name], asked)]
    texts = {name: f"{name} {wording.get(name, '')}" for name in answers}
    questions = {name: _named(name, texts[name], asked.questions) for name in rated}
    numbers = {name: _tuple_number(name, texts[name]) for name in rated}
    proposal: dict[str, Target] = {
        name: (number, question)
        for name in rated
        if (number := numbers[name]) and (question := questions[name])
    }
    by_order = not proposal
    if by_order:
        known = [name for name in rated if questions[name]]
        order = list(asked.questions)
        if not known and len(rated) % len(order) == 0:
            known = rated
            questions = {name: order[place % len(order)] for place, name in enumerate(rated)}
        seen: dict[str, int] = {}
        for name in known:
            question = str(questions[name])
            seen[question] = seen.get(question, 0) + 1
            proposal[name] = (numbers[name] or seen[question], question)
    for name in answers:
        about = None if name in rated else _named(name, texts[name], asked.demographics)
        if about and (None, about) not in proposal.values():
            proposal[name] = (None, about)
    return proposal, by_order and any(number for number, _ in proposal.values())


def propose_point(answer: str, asked: Questionnaire) -> int | None:
    """An answer's point on the scale, BLANK, or None if only the researcher can say."""
    labelled = {squeeze(label): point for label, point in asked.points.items()}
    number, words = re.fullmatch(r"(-?\d+(?:[.,]0+)?(?![.,]?\d))?(.*)", answer, re.S).groups()  # type: ignore[union-attr]
    for text in (words, answer):
        if squeeze(text) in labelled and not squeeze(text).isdecimal():
            return labelled[squeeze(text)]
    if number and 1 <= (point := int(re.split("[.,]", number)[0])) <= asked.scale:
        return point
    return BLANK if squeeze(answer) in NO_ANSWER or answer == "-99" else None


def propose_points(answers: Iterable[str], asked: Questionnaire) -> dict[str, int | None]:
    """Numeric codes are taken at face value only if all of them are on the scale."""
    proposal = {answer: propose_point(answer, asked) for answer in answers}
    numeric = [answer for answer in proposal if re.fullmatch(r"\d+([.,]\d+)?", answer)]
    if any(proposal[answer] is None for answer in numeric):
        proposal |= dict.fromkeys(numeric)
    return proposal


def check_columns(columns: Mapping[str, Target], asked: Questionnaire) -> None:
    if not any(number for number, _ in columns.values()):
        raise InputError("Say which tuple and question at least one column holds.")
    demographics: dict[str, str] = {}
    for name, (number, question) in columns.items():
        if number is None:
            if question not in asked.demographics:
                raise InputError(f'Say which tuple the column "{name}" is about.')
            if demographics.setdefault(question, name) != name:
                raise InputError(f'"{demographics[question]}" and "{name}" both give {question}.')
        elif question not in asked.questions:
            raise InputError(f'"{name}": this study asks no question called "{question}".')
        elif not 1 <= number <= asked.tuples:
            raise InputError(f'"{name}": this study has tuples 1 to {asked.tuples}, not {number}.')


def count_answers(answers: pd.DataFrame, columns: Mapping[str, Target]) -> dict[str, int]:
    """How often each answer occurs in the columns of ratings."""
    cells = answers[_rating_columns(columns)].stack().dropna()
    return {str(answer): int(n) for answer, n in cells.value_counts().sort_index().items()}


def to_ratings(
    answers: pd.DataFrame, columns: Mapping[str, Target], points: Mapping[str, int]
) -> pd.DataFrame:
    """The Ratings format, with a column for each demographic question."""
    cells = answers[_rating_columns(columns)].stack().dropna()
    if unmapped := [answer for answer in cells.unique() if answer not in points]:
        raise InputError(f'Say which point of the scale the answer "{unmapped[0]}" is.')
    who, column = (cells.index.get_level_values(level) for level in (0, 1))
    rating = cells.map(points).to_numpy(dtype=float)
    frame = pd.DataFrame(
        {
            "participant": who,
            "tuple": column.map(lambda name: columns[name][0]),
            "attribute": column.map(lambda name: columns[name][1]),
            "rating": pd.Series(rating).mask(rating == BLANK),
        }
    )
    for name, (number, question) in columns.items():
        if number is None:
            frame[question] = answers[name].reindex(who).to_numpy()
    return frame


def _rating_columns(columns: Mapping[str, Target]) -> list[str]:
    return [name for name, (number, _) in columns.items() if number is not None]


def _on_scale(column: "pd.Series[str]", asked: Questionnaire) -> bool:
    def fits(answer: str) -> bool:
        short_number = re.fullmatch(r"-?\d{1,2}([.,]0+)?", answer)
        worded = not answer[0].isdigit() and bool(propose_point(answer, asked))
        return bool(short_number or worded or "fair" in answer.casefold())

    return any(map(fits, column.dropna().unique())) or bool(NAMED_TUPLE.search(str(column.name)))


def _tuple_number(name: str, text: str) -> int | None:
    match = NAMED_TUPLE.search(name) or LOOPED_TUPLE.match(name) or NAMED_TUPLE.search(text)
    return int(match[1]) if match else None


def _named(name: str, text: str, questions: Mapping[str, Sequence[str]]) -> str | None:
    """The one question that a column's name, or else its text, gives by name or by wording."""

    def mentioned(where: str) -> list[str]:
        words = " ".join(re.findall(r"[^\W\d_]+|\d+", where.casefold()))
        spaced = {key: " ".join(re.findall(r"[^\W\d_]+|\d+", key.casefold())) for key in questions}
        return [key for key in questions if f" {spaced[key]} " in f" {words} "]

    worded = [
        key for key, ways in questions.items() if any(squeeze(w) in squeeze(text) for w in ways)
    ]
    for found in (worded, mentioned(name), mentioned(text)):
        if found:
            longest = max(found, key=len)  # "donor age" also mentions "age"
            if all(squeeze(key) in squeeze(longest) for key in found):
                return longest
    return None
