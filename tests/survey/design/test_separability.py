import numpy as np
import pytest

from survey.design.separability import find_separability


@pytest.fixture
def gaps():
    return np.random.default_rng(0).uniform(-0.5, 0.5, (40, 6))


def test_unrelated_gaps_each_get_a_weight(gaps):
    assert find_separability(gaps).sets == tuple((notion,) for notion in range(6))


def test_mirrored_gaps_share_a_weight_whichever_notions_they_are(gaps):
    gaps[:, 4] = -gaps[:, 1]
    assert find_separability(gaps).sets == ((0,), (1, 4), (2,), (3,), (5,))


def test_a_sum_of_two_gaps_ties_all_three(gaps):
    gaps[:, 2] = np.abs(gaps[:, :2]).sum(axis=1)
    found = find_separability(gaps)
    assert (found.sets, found.rank) == (((0, 1, 2), (3,), (4,), (5,)), 5)


def test_a_gap_whose_size_never_varies_is_unmeasured(gaps):
    gaps[:, 0], gaps[:, 1], gaps[:, 2] = np.nan, 0, np.resize([0.2, -0.2], 40)
    assert find_separability(gaps).unmeasured == (0, 1, 2)
