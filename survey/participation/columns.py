"""Which of a cohort's columns participants may see, and which they see by default."""

import numpy as np
import pandas as pd

from cohorts.dataset import Dataset
from cohorts.hints import identifier_hint
from cohorts.synthetic import KIDNEY_FIELDS
from survey.models import Study
from survey.texts.versions import is_about_kidneys

MOST_CATEGORIES = 100
DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}"
DEFAULT_CASE_COLUMNS = 4
DEFAULT_PERSON_COLUMNS = 5
ROWS_TO_RANK_BY = 20_000
BANDS = 10


def showable_columns(dataset: Dataset) -> tuple[list[str], list[str]]:
    """Columns that may be ticked: those that describe a whole case, and those of each person."""
    columns = [name for name in dataset.feature_columns if not identifying(dataset, name)]
    if dataset.cases is None:
        return [], columns
    _, first_rows, case_of_row = np.unique(dataset.cases, return_index=True, return_inverse=True)

    def shared(name: str) -> bool:
        codes = pd.factorize(dataset.frame[name])[0]
        return bool((codes == codes[first_rows][case_of_row]).all())

    case_columns = [name for name in columns if shared(name)]
    return case_columns, [name for name in columns if name not in case_columns]


def default_columns(
    study: Study, dataset: Dataset, scores: np.ndarray, of_case: list[str], of_person: list[str]
) -> tuple[list[str], list[str]]:
    """The published survey's columns for kidney offers. For any other table, the attributes' own,
    then those that best explain the scores, since they are what a reader needs to judge them.
    """
    own = [dataset.groupings[attribute["name"]].column for attribute in study.attributes]
    doubtful = {hint["column"] for hint in study.cohort.summary["hints"]}
    step = -(-len(dataset) // ROWS_TO_RANK_BY)
    sample, sampled_scores = dataset.frame[::step], scores[::step]

    def best(offered: list[str], count: int) -> list[str]:
        if is_about_kidneys(study.cohort):
            return [name for name in KIDNEY_FIELDS if name in offered]
        others = [n for n in offered if n not in doubtful and sample[n].notna().mean() >= 0.9]
        others.sort(key=lambda name: -_explained(sample[name], sampled_scores))
        return list(dict.fromkeys([*(name for name in own if name in offered), *others]))[:count]

    return best(of_case, DEFAULT_CASE_COLUMNS), best(of_person, DEFAULT_PERSON_COLUMNS)


def _explained(column: pd.Series, scores: np.ndarray) -> float:
    """The scores' variance between the column's values, less what that many would get by chance."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > BANDS:
        column = np.ceil(column.rank(pct=True) * BANDS)
    kinds = pd.factorize(column, use_na_sentinel=False)[0]
    means = np.bincount(kinds, scores) / np.bincount(kinds)
    return float(means[kinds].var() - scores.var() * (len(means) - 1) / len(scores))


def identifying(dataset: Dataset, column: str) -> bool:
    """Likely identifiers, and text with so many values that it may hold dates, names or notes."""
    values = dataset.frame[column]
    if identifier_hint(values):
        return True
    if pd.api.types.is_numeric_dtype(values):
        return False
    distinct = pd.Series(values.dropna().unique()).astype(str)
    return len(distinct) > MOST_CATEGORIES or bool(distinct.str.match(DATE).any())
