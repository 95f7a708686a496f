import numpy as np
import pandas as pd
import pytest

from cohorts.errors import InputError
from fairmodel.learning.encoding import MISSING_SLOT, UNSEEN_SLOT, fit_encoder


def fit(values, y=None, binned=True):
    frame = pd.DataFrame({"x": values})
    y = np.arange(len(frame)) % 2 if y is None else y
    return fit_encoder(frame, y, ["x"], np.arange(len(frame)), binned=binned)


def test_categories_match_despite_case_and_spacing_and_rare_ones_are_not_stored():
    (column,) = fit(["Left"] * 8 + ["Right"] * 6 + ["Jane Doe"]).categories
    assert column.values == ["Left", "Right"]
    slots = column.slots(pd.Series([" left", "RIGHT", "Jane Doe", "new", None, ""]))
    assert slots.tolist() == [2, 3, UNSEEN_SLOT, UNSEEN_SLOT, MISSING_SLOT, MISSING_SLOT]


@pytest.mark.parametrize(
    "values", [["a"] * 40, [f"id{n}" for n in range(40)], [7] * 40, [np.nan] * 40]
)
def test_a_column_that_tells_no_rows_apart_is_left_out(values):
    assert fit(values).columns == []


def test_ramps_rise_between_knots_and_stop_at_the_ends():
    (column,) = fit([0.0, 10.0, 20.0] * 10 + [np.nan] * 6).numbers
    inputs = column.inputs(np.array([-99, 5, 15, 1e300, np.nan])).T
    expected = [[0, 0, 0], [0.5, 0, 0], [1, 0.5, 0], [1, 1, 0], [2 / 3, 1 / 3, 1]]
    assert inputs + column.centres == pytest.approx(np.array(expected), abs=1e-6)


def test_a_code_stored_as_a_number_gets_flags_only_where_labels_call_for_them():
    rng = np.random.default_rng(0)
    codes = rng.integers(100, size=8000)
    y = rng.random(8000) < np.where(np.isin(codes, [11, 64]), 0.7, 0.3)
    assert fit(codes, y.astype(int)).numbers[0].exact == [11, 64]


def test_a_mostly_zero_column_keeps_bins_for_its_other_values():
    (column,) = fit(np.r_[np.zeros(3800), np.arange(1, 201)]).numbers
    assert len(column.knots) >= 8


def test_dates_become_days_and_a_bad_one_is_named():
    (column,) = fit(pd.date_range("2020-01-01", periods=40).strftime("%d/%m/%Y")).numbers
    assert column.read(pd.Series(["02/01/1970", "1970-01-05", None])) == pytest.approx(
        [1, 4, np.nan], nan_ok=True
    )
    with pytest.raises(InputError, match='"x" holds dates, but row 2 has "soon"'):
        column.read(pd.Series(["02/01/1970", "soon"], name="x"))


def test_unbinned_numbers_are_standard_scores():
    values = np.random.default_rng(0).normal(50, 7, 200)
    inputs = fit(values, binned=False).numbers[0].inputs(values)[0]
    assert inputs == pytest.approx((values - values.mean()) / values.std(), abs=1e-4)


def test_rows_with_the_same_categories_share_a_pattern_however_many_columns():
    distinct = np.random.default_rng(0).choice(list("abc"), (30, 70))
    frame = pd.DataFrame(np.tile(distinct, (4, 1))).add_prefix("c")
    encoder = fit_encoder(frame, np.arange(120) % 2, frame.columns, np.arange(120), binned=True)
    encoded = encoder.encode(frame)
    slots = np.column_stack([column.slots(frame[column.name]) for column in encoder.categories])
    assert len(encoded.patterns) == 30
    assert (encoded.patterns[encoded.pattern_of_row] == slots + encoder.slot_offsets[:-1]).all()
