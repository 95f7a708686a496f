import pytest

from fairmodel.findings import direction, harms
from fairmodel.templatetags.figures import by_notion, points, rate_verdict, with_interval


def change(value, low, high):
    return {"change": {"value": value, "low": low, "high": high}}


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        ((-0.1, -0.2, -0.01), "down"),
        ((-0.1, -0.2, 0.0), "unclear"),
        ((0.1, 0.01, 0.2), "up"),
        ((0.1, None, None), "unclear"),
        ((0, 0, 0), "same"),
        ((None, None, None), "undefined"),
    ],
)
def test_a_change_counts_only_when_its_interval_leaves_out_zero(estimate, expected):
    assert direction(change(*estimate)) == expected


def test_a_fall_is_worse_or_better_according_to_the_notion():
    rates = dict.fromkeys(("SP", "C", "AE", "EO", "PE", "OMR"), change(-0.1, -0.2, -0.01))
    verdicts = [rate_verdict(notion) for notion in by_notion(rates)]
    assert verdicts == ["", "worse", "worse", "worse", "better", "better"]
    group = {"name": "under 50", "rates": rates | {"AE": change(-0.1, -0.2, 0.1)}}
    found = harms({"attributes": [{"name": "age", "groups": [group]}]})
    assert [harm[:3] for harm in found] == [
        ("age", "under 50", "fewer of its true positives are found")
    ]


def test_undefined_is_never_written_as_zero():
    assert with_interval({"value": None, "low": None, "high": None}) == "undefined"
    assert [points(share) for share in (None, -0.0001, -0.123)] == ["undefined", "0.0", "−12.3"]
