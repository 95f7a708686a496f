"""Exports of Qualtrics, LimeSurvey and Google Forms: one row per respondent, as text.

Reading keeps only the columns that could hold ratings, so that addresses, names and free text
never reach the file store.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from cohorts.errors import InputError

QUALTRICS, LIMESURVEY, GOOGLE_FORMS = "Qualtrics", "LimeSurvey", "Google Forms"
OTHER = "spreadsheet"

# What the tools record about a response, by their short and long names, as `squeeze` spells them.
BOOKKEEPING = re.compile(
    r"(start|end|recorded|submit)date|date(stamp|submitted|started|lastaction)|timestamp|status"
    r"|response(id|type|set)|ipaddr(ess)?|progress|duration(inseconds)?|finished|recipient.*"
    r"|external(data)?reference|location.*|distributionchannel|(user|start)language|lastpage"
    r"|(first|last|user)?name|email(address)?|id|seed|token|accesscode|ref(errer)?url|v([1-9]|10)"
    r"|(interview|group|total|question)time.*|participant(id)?|respondent(id)?"
)
PERSONAL = re.compile(r"\b(e-?mail|name|address|phone|ip|post ?code|zip)\b", re.IGNORECASE)
QUALTRICS_TESTS = {"1", "2", "17", "surveypreview", "surveytest", "offlinesurveypreview"}
QUALTRICS_SPAM = {"8", "9", "12", "spam", "surveypreviewspam", "importedspam"}

# A rating question has a handful of short answers.
MOST_ANSWERS = 30
LONGEST_ANSWER = 60
WHOLE_NUMBER = r"^(-?\d{1,2})(?:[.,]0*)?(?:[eE][+-]?0+)?$"  # such as 3.0 or 3E+00
WITHHELD = "(other text)"


@dataclass(frozen=True)
class SurveyExport:
    """`answers` has a row for each respondent, indexed by a key that a later export repeats."""

    tool: str
    answers: pd.DataFrame
    wording: dict[str, str]
    tests: int = 0
    unfinished: int = 0


def squeeze(text: object) -> str:
    """Letters and digits only, in lower case: how names and answers are compared."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def read_export(table: pd.DataFrame, source: str, *, labels: Iterable[str] = ()) -> SurveyExport:
    """Understand a table read as text. `labels` are answers known to be points of the scale."""
    table = table.astype("str").apply(lambda column: column.str.strip()).replace("", None)
    table = table.replace(WHOLE_NUMBER, r"\1", regex=True)
    wording: dict[str, str] = {}
    tests = 0
    unfinished = pd.Series(False, index=table.index)
    if _is_qualtrics(table):
        tool = QUALTRICS
        table, wording = _without_extra_headers(table)
        status = _squeezed(_column(table, wording, "status", "responsetype"), table)
        is_test = status.isin(QUALTRICS_TESTS | QUALTRICS_SPAM)
        table, tests = table[~is_test], int(is_test.sum())
        unfinished = _squeezed(_column(table, wording, "finished"), table).isin(["0", "false"])
        ids = _column(table, wording, "responseid")
    elif (submitted := _column(table, {}, "submitdate", "datesubmitted")) is not None:
        tool, unfinished = LIMESURVEY, submitted.isna()
        ids = _column(table, {}, "id", "responseid")
    else:
        ids = _column(table, {}, "participant", "participantid", "respondent", "respondentid", "id")
        tool = GOOGLE_FORMS if ids is None and _times(table) is not None else OTHER

    known = {squeeze(label) for label in labels}
    kept = [name for name in table if _could_be_ratings(table[name], wording.get(name, ""), known)]
    if table.empty:
        previews = f", apart from {tests} previews or tests" if tests else ""
        raise InputError(f"{source} holds no responses{previews}.")
    if not kept:
        raise InputError(
            f"{source} has no column of ratings. Expected our ratings format (participant, tuple, "
            "attribute, rating), or one row per respondent with a column for each question."
        )
    private = {a for name in kept for a in table[name].dropna().unique() if _is_private(a, known)}
    answers = table[kept].mask(table[kept].isin(private), WITHHELD)
    keys = _fingerprints(table, known) if ids is None else _checked(ids, source)
    return SurveyExport(
        tool=tool,
        answers=answers.set_axis(keys)[~unfinished.to_numpy()],
        wording={name: wording[name] for name in kept if name in wording},
        tests=tests,
        unfinished=int(unfinished.sum()),
    )


def _is_qualtrics(table: pd.DataFrame) -> bool:
    names = {squeeze(name) for name in table}
    top = table.head(2).fillna("").to_numpy().ravel()
    return (
        {"responseid", "finished"} <= names
        or {"responseid", "status"} <= names
        or any("ImportId" in cell or squeeze(cell) == "responseid" for cell in top)
    )


def _without_extra_headers(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Split off the rows of question texts and of ImportIds, where the file still has them."""
    top = table.head(2).fillna("")
    import_ids = [i for i, row in top.iterrows() if row.str.contains("ImportId").any()]
    texts = [
        i
        for i, row in top.drop(import_ids).iterrows()
        if row.map(squeeze).isin(["responseid", "startdate", "finished"]).any()
    ]
    if import_ids == list(top.index[1:]):  # the question texts come first, in whatever language
        texts = list(top.index[:1]) if import_ids else texts
    wording = {str(name): text for name, text in top.loc[texts[0]].items()} if texts else {}
    return table.drop([*import_ids, *texts]), wording


def _column(table: pd.DataFrame, wording: dict[str, str], *names: str) -> "pd.Series[str] | None":
    """The first column with one of these names. Qualtrics' legacy form has them in the 2nd row."""
    for name in table:
        if squeeze(name) in names or squeeze(wording.get(name, "")) in names:
            return table[name]
    return None


def _squeezed(column: "pd.Series[str] | None", table: pd.DataFrame) -> "pd.Series[str]":
    return pd.Series("", index=table.index) if column is None else column.map(squeeze)


def _times(table: pd.DataFrame) -> "pd.Series[str] | None":
    """Google Forms names its timestamps in the form's language, so the values decide."""
    for name, column in table.items():
        timed = column.dropna().str.contains(r"\d:\d\d")
        if squeeze(name) == "timestamp" or (len(timed) and timed.all()):
            return column
    return None


def _could_be_ratings(column: "pd.Series[str]", wording: str, labels: set[str]) -> bool:
    counts = column.value_counts()
    if not 0 < len(counts) <= MOST_ANSWERS or BOOKKEEPING.fullmatch(squeeze(column.name)):
        return False
    on_scale = counts[[_is_point(answer, labels) for answer in counts.index]].sum()
    if on_scale >= counts.sum() / 2:
        return True
    if not on_scale and PERSONAL.search(f"{column.name} {wording}".replace("_", " ")):
        return False
    return not any(_is_private(answer, labels) for answer in counts.index)


def _is_point(answer: str, labels: set[str]) -> bool:
    numbered = re.fullmatch(r"-?\d{1,2}(?![\d/:-])[^@]*", answer)
    return squeeze(answer) in labels or (bool(numbered) and len(answer) <= LONGEST_ANSWER)


def _is_private(answer: str, labels: set[str]) -> bool:
    """Whether it may be an address, a number that reaches someone, or their own words."""
    telling = len(answer) > LONGEST_ANSWER or re.search(r"@|\d:\d\d|\d{5}", answer)
    return bool(telling) and squeeze(answer) not in labels


def _checked(ids: "pd.Series[str]", source: str) -> list[str]:
    if ids.isna().any():
        raise InputError(
            f"{source}: row {ids.index[ids.isna()][0] + 1} has no value in {ids.name!r}. "
            "Fill it in, or remove the row."
        )
    if ids.duplicated().any():
        raise InputError(
            f"{source}: {ids.name!r} has {ids[ids.duplicated()].iloc[0]!r} twice. "
            "Each respondent needs one row."
        )
    return list(ids)


def _fingerprints(table: pd.DataFrame, labels: set[str]) -> list[str]:
    """Keys for respondents who have no id: their ratings, and the minute at which they sent them.

    The minute is the one part of a timestamp that survives a spreadsheet and a change of zone. A
    key comes from its own row alone, since the columns that we keep change as an export grows.
    """
    times = _times(table)
    minutes = [""] * len(table) if times is None else times.str.extract(r"\d:(\d\d)")[0]
    asked = table[[name for name in table if not BOOKKEEPING.fullmatch(squeeze(name))]]
    distinct = {answer for name in asked for answer in asked[name].dropna().unique()}
    spelt = {answer: squeeze(answer) for answer in distinct if not _is_private(answer, labels)}
    points = {answer for answer in spelt if _is_point(answer, labels)}

    def digest(minute: str, row: Iterable[str]) -> str:
        given = [answer for answer in row if answer in spelt]
        # Where the scale has words that the study does not know, all answers stand in.
        ratings = [answer for answer in given if answer in points] or given
        return hashlib.sha256(f"{minute} {[spelt[a] for a in ratings]}".encode()).hexdigest()[:24]

    digests = pd.Series(list(map(digest, minutes, asked.to_numpy())))
    return list(digests + "-" + digests.groupby(digests).cumcount().astype("str"))
