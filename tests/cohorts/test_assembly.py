import io
from contextlib import ExitStack

import pandas as pd
import pytest

from cohorts.errors import InputError
from cohorts.importing.assembly import assemble
from cohorts.importing.plan import parse_plan
from cohorts.reading import delimited, open_table

OFFERS = "donor,pt,day,answer\n" + "".join(
    f"D{n // 5},{n % 7},{n % 28 + 1}/03/2020,{'YNNBN'[n % 5]}\n" for n in range(200)
)
DONORS = "DONOR_ID;age;kdpi\n" + "".join(f"d{n};{n + 20};0,{n + 10}\n" for n in range(30))
CANDIDATES = "pt,age\n" + "".join(f"{n}.0,{n + 60}\n" for n in range(7))
JOINS = [
    {"file": "donors.csv", "key": "donor id", "on": {"name": "donor"}},
    {"file": "candidates.csv", "key": "pt", "on": {"name": "pt"}},
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)


def run(offers=OFFERS, donors=None, candidates=None, **plan):
    texts = {"offers.csv": offers, "donors.csv": donors, "candidates.csv": candidates}
    with ExitStack() as stack:
        tables = {
            name: stack.enter_context(open_table(io.BytesIO(text.encode()), name=name))
            for name, text in texts.items()
            if text
        }
        return assemble(tables, parse_plan(plan))


def where(name, test, *values, file=None):
    return {"column": {"name": name, "file": file}, "test": test, "values": values}


def test_joins_and_filters_count_the_rows_at_each_step():
    filters = [where("answer", "is not", "b"), where("kdpi", "at most", "0.19", file="donors.csv")]
    columns = {"offers.csv": ["donor", "answer"], "donors.csv": ["age"]}
    result = run(OFFERS, DONORS, CANDIDATES, joins=JOINS, filters=filters, columns=columns)
    assert [step["rows"] for step in result.steps] == [200, 150, 150, 120, 40]
    assert list(result.frame) == ["donor", "answer", "age", "pt", "age (candidates)"]
    assert result.frame.iloc[-1].tolist() == ["D9", "N", 29, 0, 60]


def test_unmatched_rows_can_be_kept():
    frame = run(OFFERS, DONORS, joins=[JOINS[0] | {"keep_unmatched": True}]).frame
    assert frame["kdpi"].isna().tolist() == [False] * 150 + [True] * 50


def test_a_sample_keeps_whole_donors_whatever_the_order_of_the_rows():
    sample = {"size": 12, "by": {"name": "donor"}}
    header, *lines = OFFERS.splitlines(keepends=True)
    sizes = run(sample=sample).frame["donor"].value_counts()
    assert sizes.tolist() == [5] * 12
    assert set(run(header + "".join(lines[::-1]), sample=sample).frame["donor"]) == set(sizes.index)
    assert set(run(sample=sample | {"seed": 1}).frame["donor"]) != set(sizes.index)
    assert len(run(sample={"size": 33}).frame) == 33


def test_dates_are_filtered_however_they_are_written():
    filters = [where("day", "at least", "2020-03-10"), where("day", "at most", "2020-03-11")]
    assert set(run(filters=filters).frame["day"]) == {"10/03/2020", "11/03/2020"}
    unclear = "n,day\n1,01/04/2020\n2,04/01/2020\n"
    with pytest.raises(InputError, match="day or the month first"):
        run(unclear, filters=filters[:1])
    assert run(unclear, filters=filters[:1], dates="day first").frame["n"].tolist() == [1]
    assert run(unclear, filters=filters[:1], dates="month first").frame["n"].tolist() == [2]
    sas = run("n,day\n1,31JAN2020\n2,30APR2020\n", filters=filters[:1]).frame
    pd.testing.assert_frame_equal(sas, pd.DataFrame({"n": [2], "day": ["30APR2020"]}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"donors": DONORS}, "each other must be joined"),
        ({"donors": DONORS + "D3;1;0,5\n", "joins": JOINS[:1]}, '"D3" twice .* row 31'),
        ({"donors": DONORS.replace("d", "x"), "joins": JOINS[:1]}, "left after this step: Join"),
        ({"filters": [where("answer", "is", "maybe")]}, "left after this step: Keep rows"),
        ({"filters": [where("day", "at least", "March")]}, "a date like 2020-12-31"),
        ({"filters": [where("answer", "at least", "2020-01-01")]}, "does not hold dates"),
        ({"filters": [where("answer", "is")]}, "needs a value"),
        ({"filters": [where("anwser", "is", "Y")]}, 'Did you mean "answer"'),
        ({"sample": {"donors": 3}}, "unknown field `donors`"),
    ],
)
def test_a_plan_that_cannot_work_says_why(arguments, message):
    with pytest.raises(InputError, match=message):
        run(**arguments)
