"""Files whose cells have types: JSON Lines, workbooks and Parquet."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from test_reading import as_lists

from dacl.reading import read_table


def read_json(folder, content, **options):
    path = folder / "table.jsonl"
    path.write_text(content)
    return as_lists(read_table(path, **options))


def test_json_lines(tmp_path):
    content = """
        {"n": 1, "x": 1.234, "on": "2024-01-31", "tags": ["a", "b"], "engine": {"hp": 90}}

        {"n": "n/a", "x": "2,5", "tags": "c", "engine": null, "id": 123456789012345678901}
        {"n": -999, "x": NaN, "on": null, "id": 1}
    """
    assert read_json(tmp_path, content, missing=-999) == {
        "n": [1, None, None],
        "x": [1.234, 2.5, None],
        "on": [date(2024, 1, 31), None, None],
        "tags": [["a", "b"], ["c"], None],
        "engine.hp": [90, None, None],
        "id": [None, "123456789012345678901", "1"],
    }


def test_json_array_with_mixed_cells(tmp_path):
    content = '[{"a": 2, "zip": 10001}, {"a": "more", "zip": "02134"}, {"a": "NA"}]'
    expected = {"a": ["2", "more", "NA"], "zip": ["10001", "02134", None]}
    assert read_json(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": }\n', "line 2"),
        ('{"a": 1}\n5\n', "line 2"),
        ('{"a": [[1]]}', "column 'a': data row 1"),
        ('{"a": 1}{"a": 2}{"a": 3}{"a": "lost"}', "'lost' in data row 4"),
        ("[]", "no table"),
    ],
)
def test_bad_json(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_json(tmp_path, content)


def save_workbook(folder, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "00000"
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_workbook(tmp_path):
    rows = [
        ["Sales"],
        [],
        ["zip", "price", None, "sold", "at"],
        [2134, 1.234, None, date(2024, 1, 31), time(9, 30)],
        [10001, "2,5", None, "01.02.2024"],
        [],
        [94103, "#N/A"],
    ]
    assert as_lists(read_table(save_workbook(tmp_path, notes=[["Read me"]], sales=rows))) == {
        "zip": ["02134", "10001", "94103"],
        "price": [1.234, 2.5, None],
        "sold": [date(2024, 1, 31), date(2024, 2, 1), None],
        "at": [time(9, 30), None, None],
    }


def test_several_sheets_need_a_choice(tmp_path):
    path = save_workbook(tmp_path, old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]])
    with pytest.raises(ValueError, match="sheet= with one of 'old', 'new'"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet is named 'newer'"):
        read_table(path, sheet="newer")
    assert as_lists(read_table(path, sheet="new")) == {"a": [3], "b": [4]}


def test_formulas_without_results_are_not_taken_for_blanks(tmp_path):
    path = save_workbook(tmp_path, sums=[["a", "b"], [1, "=A2*2"], [2, "=A3*2"]])
    with pytest.raises(ValueError, match="B2 holds a formula"):
        read_table(path)


def test_parquet(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    kept = {
        'a "n"': [1, None],
        "x": [1.0, 2.0],
        "code": ["12", "NA"],
        "ok": [True, None],
        "on": [date(2024, 1, 31), None],
        "at": [datetime(2024, 1, 31, 9), None],
        "zoned": [datetime(2024, 1, 31, 9, tzinfo=UTC), None],
        "clock": [time(9, 30), None],
        "tags": [["a"], None],
        "void": [None, None],
    }
    changed = {
        "cost": [Decimal("1.50"), Decimal(-999)],
        "id": pa.array([2**64 - 1, 1], pa.uint64()),
        "engine": [{"hp": 90}, None],
    }
    parquet.write_table(pa.table(kept | changed), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", missing=-999)
    expected = {"cost": [1.5, None], "id": [str(2**64 - 1), "1"], "engine.hp": [90, None]}
    assert as_lists(table) == kept | expected
    assert table["x"].dtype == "float64"


@pytest.mark.parametrize("content", [b"PAR1\0\0\0", b"PK\x03\x04\0\0"])
def test_a_truncated_binary_file(tmp_path, content):
    pytest.importorskip("openpyxl")
    (tmp_path / "cut").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "cut")
