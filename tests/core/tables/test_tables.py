import math

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathotyper.core.tables import read_table, write_csv, write_xlsx
from pathotyper.errors import InputRejected


def read(folder, text, expected=()):
    (folder / "t.csv").write_text(text, newline="")
    return read_table(folder / "t.csv", expected)


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


@pytest.mark.parametrize("expected", [(), ("id", "score")])
@pytest.mark.parametrize(
    "text",
    [
        "id,score\n007,1234.5\n7,\n",
        "\ufeffID;Score\r\n007;1234,5\r\n;\r\n7;NA\r\n",
        "Scores of 2024;\n\nid;score (mm)\n007;1.234,5\n7;n/a\n",
        'id\tscore\n007\t"1,234.5"\nid\tscore\n7\n',
        ",id,score\n1,007,1 234.5 %\n2,7,-\n",
    ],
)
def test_table_reads_alike_however_it_was_saved(tmp_path, text, expected):
    table = read(tmp_path, text, expected)
    assert table.texts(table.column("id")) == ["007", "7"]
    assert table.numbers(table.column("score")) == pytest.approx([1234.5, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [("a,b\n1.234,1", 1.234), ("a;b\n1.234;0,5", 1234), ("a;b\n1,234;0,5", 1.234)],
)
def test_the_rest_of_the_table_settles_an_ambiguous_mark(tmp_path, text, value):
    assert read(tmp_path, text).numbers(0)[0] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\n1;1\n1.234;1", "Line 3 gives a as '1.234', where the mark may be"),
        ('a,b\n"1,234",1', "Line 2 gives a as '1,234', where the mark may be"),
        ("a;b\n0,5;1\n0.5;1", "Line 3 gives a as '0.5', which is not a number"),
        ("a,b\n0.5,1\n<5,1", "Line 3 gives a as '<5', which is not a number"),
        ("a;visit;b\n1,234;2.1;0,5", "Line 2 gives a as '1,234', where the mark may be"),
        ("id,a\nx,1\nAverage,1\nSD,0\nSEM,0", r"Line 3 \(Average\) sums up"),
        ("id,a\nx,1\nMean,1" + "\ny,2" * 9, r"Line 3 \(Mean\) sums up"),
        ("a\n" + "\n".join([*"123456", "Total", *"7890", "Total"]), r"Line 8 \(Total\) sums up"),
        ("id,a\nx,1\nTotal:,1", r"Line 3 \(Total:\) sums up"),
        ("a,b\n0.5,1\n1_2,1", "Line 3 gives a as '1_2', which is not a number"),
        ("a,b\n0.5,1\n1e999,1", "Line 3 gives a as '1e999', which is not a number"),
    ],
)
def test_doubtful_number_is_refused_by_its_line(tmp_path, text, cause):
    with pytest.raises(InputRejected, match=cause):
        read(tmp_path, text, ["a"]).numbers(0)


def test_columns_that_differ_only_in_punctuation_can_each_be_named(tmp_path):
    table = read(tmp_path, "CD4+,CD4-\n1,2")
    assert (table.column("cd4+"), table.column("CD4-")) == (0, 1)
    with pytest.raises(InputRejected, match="two columns for cd4"):
        table.column("cd4")
    with pytest.raises(InputRejected, match=r"no column 'age'. It has 'CD4\+', 'CD4-'"):
        table.column("age")


def test_workbook_gives_what_its_cells_show(tmp_path):
    path = workbook(
        tmp_path, notes=[["Read me"]], data=[["Title"], [], ["ID", "share"], [7, 0.125]]
    )
    book = openpyxl.load_workbook(path)
    book["data"]["A4"].number_format, book["data"]["B4"].number_format = "000", "0.0%"
    book.save(path)
    table = read_table(path, ["id"])
    assert (table.texts(0), table.numbers(1)[0], table.lines) == (["007"], 12.5, [4])


def test_workbook_with_two_fitting_sheets_or_damage_is_refused(tmp_path):
    path = workbook(tmp_path, old=[["id"], [1]], new=[["id"], [2]])
    with pytest.raises(InputRejected, match="Sheets 'old' and 'new'"):
        read_table(path, ["id"])
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputRejected, match="damaged"):
        read_table(path)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text('0é,;|" \n=+-@', min_size=1).map(str.strip).filter(bool), st.floats(-1e9, 1e9))
@pytest.mark.parametrize(("name", "write"), [("t.csv", write_csv), ("t.xlsx", write_xlsx)])
def test_what_is_written_is_read_back(tmp_path_factory, name, write, text, number):
    path = tmp_path_factory.getbasetemp() / name
    write(path, ["id", "x"], [{"id": text, "x": number}])
    table = read_table(path, ["id", "x"])
    assert (table.texts(0), table.numbers(1)[0]) == ([text], pytest.approx(number))


def test_no_written_cell_or_header_is_a_formula(tmp_path):
    write_csv(tmp_path / "t.csv", ["=A1", "n"], [{"=A1": "@SUM(1)", "n": -1.5}])
    assert (tmp_path / "t.csv").read_text("utf-8-sig").split() == ["'=A1,n", "'@SUM(1),-1.5"]
    write_xlsx(tmp_path / "t.xlsx", ["=A1"], [{"=A1": "=1+1"}, {"=A1": "a\x01"}])
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [cell.data_type for cell in cells] == ["s"] * 3


def test_a_column_for_each_of_60_000_genes_is_read(tmp_path):
    genes = [f"ENSG{number:011}" for number in range(60_000)]
    table = read(tmp_path, f"id,{','.join(genes)}\nP1{',2.5' * len(genes)}\n", ["id"])
    assert table.numbers(table.column(genes[-1])).tolist() == [2.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a\n" * 2_000_001, "2,000,000 rows"), ("a," * 100_001, "100,000 columns")],
    ids=["long", "wide"],
)
def test_table_past_a_limit_is_refused(tmp_path, text, cause):
    with pytest.raises(InputRejected, match=cause):
        read(tmp_path, text)


def test_category_called_total_is_no_row_of_totals(tmp_path):
    assert len(read(tmp_path, "implant,a\ntotal,1\npartial,2\ntotal,3").rows) == 3


def test_typed_decimal_comma_does_not_make_thousands_of_a_workbooks_numbers(tmp_path):
    table = read_table(workbook(tmp_path, data=[["a", "b"], [1.234, 2.125], ["0,5", 3]]))
    assert [list(table.numbers(i)) for i in range(2)] == [[1.234, 0.5], [2.125, 3]]
