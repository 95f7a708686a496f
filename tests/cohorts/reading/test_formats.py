import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from cohorts.errors import InputError
from cohorts.reading import formats, read_table

CLEAN = pd.DataFrame(
    {
        "age": [19, 48, 73, 63, 67],
        "score": [0.59, 0.81, np.nan, 1.234, 0.5],
        "race": ["Black", "White", None, "NA", "White"],
        "zip": ["01234", "99501", "10001", "00501", "60601"],
        "listed": ["2020-01-31", "2020-02-01", "2021-12-24", "2019-06-05", "2018-03-04"],
    }
)
NATIVE = CLEAN.assign(listed=pd.to_datetime(CLEAN["listed"]))
NARROW = NATIVE.astype({"score": "float32", "age": "int8"})
WRITERS = {
    "xlsx": lambda path: NATIVE.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda path: NARROW.astype({"race": "category"}).to_parquet(path, index=True),
    "dta": lambda path: NARROW.fillna({"race": ""}).to_stata(path, write_index=False),
    "sav": lambda path: pyreadstat.write_sav(NATIVE, path),
    "xpt": lambda path: pyreadstat.write_xport(NATIVE, path),
}
HTM = """<html><table><tr><th>Obs</th><th>LABEL</th><th>FORMAT</th></tr>
<tr><th>1</th><td> DONOR_ID </td><td>&nbsp;</td></tr><tr><th>2</th><td>GENDER</td><td></td></tr>
<tr><th>3</th><td>KDPI</td><td></td></tr></table><table><tr><td>a</td><td>b</td></tr></table>"""


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_table_from_a_path_or_an_upload(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(formats, "PIECE_CELLS", 10)
    WRITERS[suffix](path := tmp_path / f"table.{suffix}")
    pd.testing.assert_frame_equal(read_table(path), CLEAN, check_exact=True)
    upload = read_table(io.BytesIO(path.read_bytes()), name=path.name.upper())
    pd.testing.assert_frame_equal(upload, CLEAN, check_exact=True)


@pytest.mark.parametrize("suffix", [*WRITERS, "sas7bdat"])
def test_a_damaged_file_gets_a_message(tmp_path, suffix):
    WRITERS.get(suffix, WRITERS["sav"])(path := tmp_path / f"table.{suffix}")
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match=f"table.{suffix} is damaged"):
        read_table(path)


def test_value_labels_are_read_when_every_value_has_one(tmp_path):
    labels = {"sex": {1: "Male", 2: "Female"}, "age": {999: "Refused"}}
    frame = pd.DataFrame({"sex": [1, 2], "age": [30, 999]})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels)
    assert read_table(tmp_path / "t.sav").to_dict("list") == {
        "sex": ["Male", "Female"],
        "age": [30, 999],
    }


def test_a_workbook_is_read_from_its_largest_sheet_unless_the_table_is_split(tmp_path):
    def workbook(first):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
            first.to_excel(writer, sheet_name="First", index=False)
            CLEAN.to_excel(writer, sheet_name="Second", index=False)
        return read_table(tmp_path / "t.xlsx")

    assert workbook(pd.DataFrame({"About": ["Our registry"]})).equals(CLEAN)
    with pytest.raises(InputError, match='same columns on the sheets "Second" and "First"'):
        workbook(CLEAN[:2])


def test_an_optn_file_takes_its_names_from_the_htm_beside_it(tmp_path):
    (path := tmp_path / "KIDNEY.DAT").write_text('1\t"M\t0.35\n2\t.\t.\n3\tF\t0.9\n4\tF\t0.1\n')
    with pytest.raises(InputError, match="needs its .htm file"):
        read_table(path)
    (tmp_path / "kidney.htm").write_text(HTM)
    expected = {
        "DONOR_ID": [1, 2, 3, 4],
        "GENDER": ['"M', None, "F", "F"],
        "KDPI": [0.35, None, 0.9, 0.1],
    }
    pd.testing.assert_frame_equal(read_table(path), pd.DataFrame(expected))


def test_a_value_merged_over_several_rows_belongs_to_each(tmp_path):
    frame = pd.DataFrame({"kdpi": [20, 20, 20, 85, 85], "rank": [1, 2, 3, 1, 2], "age": range(5)})
    frame.set_index(["kdpi", "rank"]).to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), frame)


def test_an_open_document_spreadsheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in [("age", "sex"), (30, "F"), (41, "M")]
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="One">{rows}</table:table>')
    assert read_table(tmp_path / "t.ods").to_dict("list") == {"age": [30, 41], "sex": ["F", "M"]}


def test_numbers_stored_as_text_are_read_only_if_their_decimal_mark_is_clear(tmp_path):
    def workbook(**columns):
        pd.DataFrame({"true": [1.234, 45.781], **columns}).to_excel(
            tmp_path / "t.xlsx", index=False
        )
        return read_table(tmp_path / "t.xlsx").to_dict("list")

    assert workbook(pay=["1.234", "45.781"], dose=["0,5", "2,25"]) == {
        "true": [1.234, 45.781],
        "pay": [1234, 45781],
        "dose": [0.5, 2.25],
    }
    with pytest.raises(InputError, match='"pay" has "1.234", which could be 1.234 or 1234'):
        workbook(pay=["1.234", "45.781"])
