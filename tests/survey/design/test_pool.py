import numpy as np
import pandas as pd
import pytest

from cohorts.errors import InputError
from survey.design import describe_tuples, design_tuples
from survey.design.formats import TUPLE_COLUMNS
from survey.design.separability import find_separability, gap_sizes
from tests.survey.design.tables import make_dataset, make_frame


def design(dataset, **options):
    return design_tuples(dataset, dataset.scores, 0.5, **{"count": 20} | options)


def test_the_papers_example_tuple_has_its_gaps():
    example = pd.DataFrame(
        {
            "age": [19, 48, 73, 73, 63, 67, 67, 71, 73, 38],
            "gender": list("MFMMMFMMMF"),
            "race": list("OBBOOOOOOO"),
            "score": [0.59, 0.81, 0.49, 0.97, 0.54, 0.78, 0.78, 0.78, 0.78, 0.59],
            "accepted": [0] * 9 + [1],
        }
    )
    attributes = {
        "age": {"column": "age", "cuts": [50]},
        "gender": {"column": "gender", "reference": "M"},
        "race": {"column": "race", "reference": "O"},
    }
    dataset = make_dataset(pd.concat([example] * 20), attributes=attributes)

    lines = describe_tuples(dataset, dataset.scores, 0.5, [np.arange(10)]).to_frame(dataset)

    assert tuple(lines.columns) == TUPLE_COLUMNS
    assert set(lines["rows"]) == {"1 2 3 4 5 6 7 8 9 10"}
    np.testing.assert_allclose(
        lines[["gap_SP", "gap_C", "gap_AE", "gap_PE"]],
        [
            [1 / 7, 1 / 3, 4 / 21, 1 / 7],
            [-1 / 7, -1 / 3, -4 / 21, -1 / 7],
            [1 / 2, 1 / 8, -3 / 8, 1 / 2],
        ],
    )
    assert lines[["gap_EO", "gap_OMR"]].isna().all(axis=None)
    assert lines[["error_rate", "yes_share"]].drop_duplicates().values.tolist() == [[0.8, 0.9]]


@pytest.mark.parametrize("method", ["designed", "random"])
def test_tuples_are_different_eligible_rows_of_one_case_with_a_positive(method):
    dataset = make_dataset(case="donor")
    eligible = dataset.cases % 2 == 0

    pool = design(dataset, count=60, method=method, eligible=eligible)

    assert len({tuple(rows) for rows in pool.rows}) == 60
    for rows in pool.rows:
        assert (len(set(rows)), len(set(dataset.cases[rows]))) == (10, 1)
        assert eligible[rows].all() and dataset.y[rows].any()
    assert np.bincount([dataset.cases[rows[0]] for rows in pool.rows]).max() == 2


def test_a_short_case_is_shown_whole_and_unusable_ones_are_counted():
    frame = make_frame(200).assign(donor=np.repeat([1, 2, 3], [7, 5, 188]), accepted=0)
    frame.loc[[0, 8], "accepted"] = 1

    pool = design(make_dataset(frame, case="donor"), allow_fewer=True)

    assert [rows.tolist() for rows in pool.rows] == [list(range(7))]
    assert (pool.short_cases, pool.cases_without_positive) == (1, 1)


def test_a_gap_between_three_groups_is_the_highest_rate_less_the_lowest():
    dataset = make_dataset()
    pool = design(dataset, method="random")
    for rows, gaps in zip(pool.rows, pool.gaps["region"], strict=True):
        shown = dataset.frame.iloc[rows]
        rates = (shown["score"] >= 0.5).groupby(shown["region"]).mean()
        assert gaps[0] == pytest.approx(rates.max() - rates.min())


def test_designed_tuples_pin_every_attributes_weights_better_than_random_ones():
    dataset = make_dataset()

    def variances(method):
        pool = design(dataset, count=40, method=method)
        for gaps in pool.gaps.values():
            sizes = find_separability(gaps).merge(gap_sizes(gaps))
            columns = np.column_stack([sizes, pool.error_rate, pool.yes_share, np.ones(40)])
            yield np.linalg.inv(columns.T @ columns).diagonal()[:5].sum()

    ratios = np.divide([*variances("designed")], [*variances("random")])
    assert ratios.max() < 1 and ratios.mean() < 0.5


def test_the_seed_decides_the_pool():
    dataset = make_dataset()
    first, again, other = (design(dataset, count=5, seed=seed).rows for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_predictor_that_says_no_to_everyone_still_gets_a_pool():
    pool = design(make_dataset(make_frame().assign(score=0.1)), count=12)
    assert find_separability(pool.gaps["age"]).sets == ((2,),)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "from 1 to 5000, not 0"),
        ({"size": 1}, "from 2 to 50 rows, not 1"),
        ({"method": "best"}, "'designed' or 'random'"),
        ({"eligible": np.arange(1500) < 5}, "No tuple can be made"),
        ({"eligible": np.arange(1500) < 10}, "only 1 different tuples, and 20 were asked for"),
    ],
)
def test_a_pool_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        design(make_dataset(), **options)
