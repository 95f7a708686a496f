"""Text files as people really save them."""

import csv
import gzip
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohorts.errors import InputError
from cohorts.reading import columns, delimited, read_table, stray_text, tables

CLEAN = pd.DataFrame(
    {
        "id": np.arange(1, 41),
        "city": ["Zürich", "São Paulo, SP", "Leeds", "Malmö"] * 10,
        "income": [1234.5, 20000.25, np.nan, 999.0] * 10,
        "score": [0.515, 0.25, 0.125, 1.0] * 10,
        "label": ["Y", "N"] * 20,
    }
)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(data), name="t.csv", **options)


def saved(**options):
    return CLEAN.to_csv(**{"index": False} | options)


def spelt(income, **options):
    cells = CLEAN["income"].map(income, na_action="ignore")
    return CLEAN.assign(income=cells).to_csv(index=False, **options)


def continental(thousands):
    marks = str.maketrans({",": thousands, ".": ","})
    return spelt(lambda n: f"{n:,.2f}".translate(marks), sep=";", decimal=",")


SAME = {
    "clean": TEXT,
    "semicolons": saved(sep=";"),
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "decimal commas": saved(sep=";", decimal=","),
    "decimal commas in quotes": saved(decimal=","),
    "thousands commas": spelt("{:,.2f}".format),
    "thousands points": continental("."),
    "thousands spaces": continental("\u202f"),
    "currency": spelt("${:,.2f}".format),
    "percentages": CLEAN.assign(score=CLEAN["score"].map("{:.1%}".format)).to_csv(index=False),
    "exponents": spelt("{:.8E}".format),
    "full-width digits": TEXT.replace("999", "９９９"),
    "n/a for a number": saved(na_rep="n/a"),
    "spreadsheet errors": saved(na_rep="#DIV/0!"),
    "all in quotes": saved(quoting=csv.QUOTE_ALL),
    "spaces after separators": saved(sep=";", quoting=csv.QUOTE_NONNUMERIC).replace(";", "; "),
    "spaces around values": saved(sep=";").replace(";", " ;\xa0"),
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "byte order mark": TEXT.encode("utf-8-sig"),
    "windows-1252": TEXT.encode("cp1252"),
    "utf-16": saved(sep="\t").encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-le"),
    "separate accents": unicodedata.normalize("NFD", TEXT),
    "control characters": TEXT.replace("Leeds", "\x1b[31mLeeds\x1b[0m\0", 1),
    "gzip": gzip.compress(TEXT.encode()),
    "title": "Offers, 2024\n\n" + TEXT,
    "padded title": "Offers,,,,\n,,,,\n" + TEXT,
    "export details": "# Exported: 2024-01-01\nRows,40\n" + TEXT,
    "sep line": "sep=;\n" + saved(sep=";"),
    "group headings": "Person,,Money,Model,\n" + TEXT,
    "units": f"{HEADER}\n,,EUR,probability,\n{BODY}",
    "empty rows": TEXT.replace("\n5,", "\n\n  \n,,,,\n5,") + "\n,,,,\n",
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators under the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals": TEXT + "Total,,222337.5,18.9,\n",
    "footnote": TEXT + "\nSource: our registry\n",
    "code fence": f"```csv\n{TEXT}```\n",
    "spaces": saved(sep=" ", quoting=csv.QUOTE_NONNUMERIC),
    "two files joined": TEXT.replace("\n21,", f"\n\ufeff{HEADER}\n21,"),
    "comment between rows": TEXT.replace("\n21,", "\n# second batch\n21,"),
    "ruler under the header": f"{HEADER}\n--,----,------,-----,-----\n{BODY}",
    "row of means": TEXT + "Mean,,7411.25,0.4725,\n",
    "r row names between commas": CLEAN.rename(index=str).to_csv(
        index_label=False, quoting=csv.QUOTE_NONNUMERIC
    ),
    "pandas index": saved(index=True),
    "r row names": saved(index=True, index_label=False, sep="\t"),
}
REFUSED = {
    "": "t.csv is empty",
    "\n \n": "t.csv is empty",
    HEADER: "t.csv has no rows of data",
    BODY: "no row of column names",
    TEXT.replace("3,Leeds", "3,Leeds,UK", 1): "line 4 has 6 values, but there are 5",
    TEXT.replace("3,Leeds,", "3,Leeds", 1): "line 4 has 4 values",
    TEXT[:-10]: "line 41 has 3 values",
    TEXT.replace("3,Leeds", '3,"Leeds', 1): "line 4 has a quotation mark",
    'a,b\n1,"x\n2,y\n': "line 2 has a quotation mark",
    "id,score\n1,0,5\n2,0,25\n": "line 2 has 3 values, .* decimal commas too",
    '"a,b"\n"1,2"\n"3,4"\n': "each whole row in a single cell",
    "<html><table><tr><td>1</td></tr></table>": "holds HTML, XML or JSON",
    '[\n  {"a": 1, "b": 2},\n  {"a": 3, "b": 4}]': "HTML, XML or JSON, not a table",
    TEXT.replace("score", "income"): 'two columns named "income"',
    "a;b\n1;1.234\n2;12.500\n": '"b" has "1.234", which could be 1.234 or 1234',
    "a\tb\n1\t1,234\n2\t7\n": '"b" has "1,234", which could be 1.234 or 1234',
    gzip.compress(TEXT.encode(), mtime=0)[:-30]: "t.csv is damaged",
    b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4: "t.csv is not a text file",
    b"PK\x03\x04 half a workbook": "t.csv is damaged",
}


@pytest.mark.parametrize("kind", SAME)
def test_a_file_gives_the_same_table_however_it_was_saved(kind):
    pd.testing.assert_frame_equal(read(SAME[kind]), CLEAN, check_exact=True)


@pytest.mark.parametrize("content", REFUSED, ids=REFUSED.values())
def test_a_doubtful_file_is_refused_with_its_cause(content):
    with pytest.raises(InputError, match=REFUSED[content]):
        read(content)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01234", "99501"], ["01234", "99501"]),
        (["7"] * 30 + ["007"], ["7"] * 30 + ["007"]),
        (["7.5"] * 30 + ["007"], ["7.5"] * 30 + ["007"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["NA", "None", "EU"], ["NA", "None", "EU"]),
        (["None", "1", "2"], ["None", "1", "2"]),
        (["1"] * 30 + ["0x10"], ["1"] * 30 + ["0x10"]),
        (["1"] * 30 + ["2.5"], [1.0] * 30 + [2.5]),
        (["1.5"] * 30 + ["inf"], ["1.5"] * 30 + ["inf"]),
        (["NA"] + ["7"] * 30 + ["007"], ["NA"] + ["7"] * 30 + ["007"]),
        (["45%", "45"], ["45%", "45"]),
        (["5'11\"", "6'0\""], ["5'11\"", "6'0\""]),
        (['"two\nlines"', '"a ""b"""'], ["two\nlines", 'a "b"']),
        (['"12,500"', "950"], [12500, 950]),
        (["+3", "−2"], [3, -2]),
    ],
)
def test_values_keep_their_meaning(cells, expected):
    rows = "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))
    assert read("row,value\n" + rows)["value"].tolist() == expected


def test_other_columns_settle_a_number_that_could_go_either_way():
    assert read("a;b\n0,5;1.234\n1,25;12.500\n")["b"].tolist() == [1234, 12500]
    assert read("a;b\n0.5;1.234\n1.25;12.500\n")["b"].tolist() == [1.234, 12.5]
    assert read("a;b\n0,5;1,234\n1,25;12,500\n")["b"].tolist() == [1.234, 12.5]


def test_na_is_missing_among_words_when_the_file_spells_missing_that_way():
    assert read("n,race\nNA,NA\n2,White\n")["race"].isna().tolist() == [True, False]
    assert read('"n","race"\n1,NA\n2,"White"\n')["race"].isna().tolist() == [True, False]
    assert read("n,region\n,NA\n2,EU\n")["region"].tolist() == ["NA", "EU"]


def test_rows_that_only_resemble_totals_or_units_are_kept():
    assert len(read("health,age,sex\nGood,30,F\nPoor,40,M\nAverage,50,\n")) == 3
    assert len(read("age,city\nunknown,Leeds\n1,York\n2,Hull\n3,Bath\n4,Ely\n")) == 5
    assert len(read("age,city\n>89,Leeds\n1,York\n2,Hull\n3,Bath\n4,Ely\n")) == 5
    assert len(read("id,age,sex\nP-1,30,F\nP-2,40,M\nP-3,,\n")) == 3


def test_a_survey_export_keeps_its_question_rows_as_text():
    export = 'Id,Q,Q\nResponse,"How\nfair?",How fair?\n007,3,4\n008,5,6\n009,1,2\n'
    assert read(export, as_text=True, repeated_names=True).to_dict("list") == {
        "Id": ["Response", "007", "008", "009"],
        "Q": ["How\nfair?", "3", "5", "1"],
        "Q (2)": ["How fair?", "4", "6", "2"],
    }


def test_types_overrule_what_the_values_suggest():
    frame = read("Zip Code,n\n1.50,007\n2,8\n", types={"zip_code": "category", "N": "number"})
    assert frame.to_dict("list") == {"Zip Code": ["1.50", "2"], "n": [7, 8]}
    with pytest.raises(InputError, match='t.csv: The column "n" needs numbers, but row 2 has "x"'):
        read("a,n\n1,1\n2,x\n", types={"n": "number"})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_file_read_in_pieces_is_read_the_same(monkeypatch, encoding):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 150)
    notes = ["plain"] * 90 + ['a, "b"\nc\nd'] * 60 + ["Zürich"] * 50
    frame = pd.DataFrame({"id": range(200), "note": notes, "n": [1] * 199 + [0.5]})
    content = (frame.to_csv(index=False) + "Total,,199.5\n").encode(encoding)
    pd.testing.assert_frame_equal(read(content), frame)
    with pytest.raises(InputError, match="line 82 has 4 values"):
        read(content.decode(encoding).replace("\n80,", "\n80,x,"))


def test_files_past_the_limits_are_refused(monkeypatch):
    with pytest.raises(InputError, match="1,001 columns, and the limit is 1,000"):
        read(",".join(f"c{n}" for n in range(1001)) + "\n" + "1," * 1000 + "1\n")
    monkeypatch.setattr(columns, "MAX_ROWS", 39)
    with pytest.raises(InputError, match="over 39 rows"):
        read(TEXT)
    monkeypatch.setattr(delimited, "MAX_FILE_BYTES", 500)
    with pytest.raises(InputError, match="GB, the limit"):
        read(SAME["gzip"])
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 5)
    with pytest.raises(InputError, match="GB, the limit"):
        read(b"PAR1 unread")


WORDS = st.text('abé ,;"\n', max_size=8).map(lambda text: f"x{text}x")
NUMBERS = st.floats(-1e12, 1e12).filter(lambda n: len(repr(n).partition(".")[2]) != 3)


@given(
    st.lists(st.tuples(st.integers(-(10**12), 10**12), WORDS, NUMBERS), min_size=1, max_size=20),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
)
def test_any_table_survives_being_saved_and_read(rows, marks):
    frame = pd.DataFrame(rows, columns=["count", "word", "amount"])
    text = frame.to_csv(index=False, sep=marks[0], decimal=marks[1])
    pd.testing.assert_frame_equal(read(text), frame, check_exact=True)


@given(st.binary(max_size=200) | st.text('ab01.,;-%e\t"\n\r\0 é', max_size=60), st.booleans())
def test_any_bytes_give_a_table_or_a_message(content, as_text):
    try:
        frame = read(content, as_text=as_text)
    except InputError as error:
        assert str(error).startswith("t.csv")
        assert "is damaged" not in str(error) or content[:2] in (b"PK", b"PA", b"\x1f\x8b")
    else:
        assert len(frame) and set(map(str, frame.dtypes)) <= {"int64", "float64", "str"}


@pytest.mark.parametrize("spelling", ["({})", "{}-", "<{}"])
def test_measurements_with_many_marked_numbers_are_not_taken_for_categories(spelling):
    cells = [*map(str, range(20)), *map(spelling.format, range(20))]
    fault = stray_text(read("n\n" + "\n".join(cells))["n"])
    assert fault.startswith(f'holds numbers, but row 21 has "{spelling.format(0)}"')


def test_a_doubtful_number_matters_only_in_a_column_that_is_needed():
    content = "Age;weight\n1;77.516\n2;12.500\n"
    assert read(content, needed=["age"]).to_dict("list") == {
        "Age": [1, 2],
        "weight": ["77.516", "12.500"],
    }
    with pytest.raises(InputError, match="could be 77.516 or 77516"):
        read(content, needed=["Weight"])


def test_a_table_large_enough_for_threads_keeps_its_order_and_its_faults():
    rows = range(60_000)
    frame = pd.DataFrame({"id": rows, "note": [f'line {n}\nand "more", too' for n in rows]})
    frame["dose"] = frame["id"] / 8

    pd.testing.assert_frame_equal(read(frame.to_csv(index=False)), frame)
    with pytest.raises(InputError, match='the column "dose" has "1,234"'):
        read(frame.assign(dose="1,234").to_csv(index=False, sep=";"))


@pytest.mark.parametrize("block_bytes", [2**20, 16])
@pytest.mark.parametrize("ending", ["", ",,\n" * 30, ",,\nSource: our registry\n,,\n"])
def test_empty_rows_among_the_data_can_be_kept(ending, block_bytes, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    skipped = []
    text = "a,b,c\n" + "1,2,3\n,,\n\n4,5,6\n" * 30 + ending
    frame = read(text, empty_rows=True, on_skip=skipped.append)
    assert frame["a"].fillna(0).tolist() == [1, 0, 4] * 30
    assert any("empty cells at the end" in note for note in skipped) == bool(ending)
    assert read(text)["a"].tolist() == [1, 4] * 30
