"""Files whose cells have types: JSON Lines, workbooks and Parquet."""

import json
import random
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pytest
from test_reading import as_lists

import dacl
from dacl.reading import TableWarning, read_table

pytestmark = pytest.mark.filterwarnings("ignore::dacl.reading.TableWarning")


def read_json(folder, content, name="table.jsonl", **options):
    path = folder / name
    path.write_text(content)
    return as_lists(read_table(path, **options))


def test_json_lines(tmp_path):
    content = """
        {"n": 1, "x": 1.234, "on": "2024-01-31", "tags": ["a", "b"], "engine": {"hp": 90}}

        {"n": "n/a", "x": "2.5", "tags": "c", "engine": null, "id": 123456789012345678901}
        {"n": -999, "x": NaN, "on": null, "id": 1}
    """
    assert read_json(tmp_path, content, missing=-999) == {
        "n": [1, None, None],
        "x": [1.234, 2.5, None],
        "on": [date(2024, 1, 31), None, None],
        "tags": [["a", "b"], ["c"], None],
        "engine.hp": [90, None, None],
        "id": [None, 123456789012345678901, 1],
    }


def test_json_array_with_mixed_cells(tmp_path):
    content = '[{"a": 2, "zip": 10001}, {"a": "more", "zip": "02134"}, {"a": "NA"}]'
    expected = {"a": ["2", "more", "NA"], "zip": ["10001", "02134", None]}
    assert read_json(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": }\n', "line 2"),
        ('{"a": 1}\n5\n', "record 2"),
        ('{"a": [[1]]}', "column 'a': data row 1"),
        ('{"a": 1}{"a": 2}{"a": 3}{"a": "lost"}', "'lost' in data row 4"),
        ("[]", "no table"),
    ],
)
def test_bad_json(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_json(tmp_path, content)


PETS = {"pet": ["cat", "dog", "eel"], "kg": [4, 30, 1]}
ROWS = [{"pet": pet, "kg": kg} for pet, kg in zip(*PETS.values(), strict=True)]


@pytest.mark.parametrize(
    ("document", "options"),
    [
        (PETS, {}),
        ({name: dict(enumerate(cells)) for name, cells in PETS.items()}, {}),
        (dict(enumerate(ROWS)), {}),
        ({"columns": ["pet", "kg"], "index": [0, 1, 2], "data": [[*r.values()] for r in ROWS]}, {}),
        ({"total": 3, "errors": [], "items": ROWS}, {}),
        ({"reply": {"ok": True, "items": ROWS}}, {}),
        ({"links": [{"next": 2}], "reply": {"items": ROWS}}, {"records": "reply.items"}),
        ({"total": 3, "table": PETS}, {"records": "table"}),
    ],
)
def test_the_shapes_of_json(tmp_path, document, options):
    assert read_json(tmp_path, json.dumps(document), "t.json", **options) == PETS
    if options:
        with pytest.raises(ValueError, match="records="):
            read_json(tmp_path, json.dumps(document), "t.json")


def test_keys_that_may_name_rows_or_columns(tmp_path):
    content = '{"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}'
    with pytest.raises(ValueError, match="orient="):
        read_json(tmp_path, content, "t.json")
    rows, columns = (read_json(tmp_path, content, "t.json", orient=o) for o in ("rows", "columns"))
    assert rows == {"key": ["a", "b"], "x": [1, 3], "y": [2, 4]}
    assert columns == {"key": ["x", "y"], "a": [1, 2], "b": [3, 4]}


def test_each_line_is_a_row_even_if_it_is_empty_or_alone(tmp_path):
    assert read_json(tmp_path, '{"a": 1}\n{}\n') == {"a": [1, None]}
    assert read_json(tmp_path, '{"tags": ["a", "b"]}') == {"tags": [["a", "b"]]}


def test_geojson(tmp_path):
    shapes = [
        {"type": "Point", "coordinates": [10.7, 59.9]},
        {"type": "LineString", "coordinates": [[0, 0], [1, 1]]},
    ]
    features = [
        {"type": "Feature", "properties": {"n": n}, "geometry": shape}
        for n, shape in enumerate(shapes)
    ]
    assert read_json(
        tmp_path, json.dumps({"type": "FeatureCollection", "features": features}), "t.geojson"
    ) == {
        "type": ["Feature"] * 2,
        "properties.n": [0, 1],
        "longitude": [10.7, None],
        "latitude": [59.9, None],
        "geometry": [None, json.dumps(shapes[1])],
    }


@pytest.mark.parametrize(
    "cells", [["2.50", "2.5"], ["12", "13"], ["true", "false"], ["1/2/2024", "3/4/2024"]]
)
def test_text_that_was_typed_as_text_stays_text(tmp_path, cells):
    (tmp_path / "t.json").write_text(json.dumps([{"v": cell} for cell in cells]))
    for path in (tmp_path / "t.json", save_workbook(tmp_path, one=[["v"], *zip(cells)])):
        with pytest.warns(TableWarning, match="typed as text: kinds="):
            assert read_table(path) == {"v": cells}
        assert isinstance(read_table(path, kinds={"v": "numeric"}, dayfirst=True)["v"], np.ndarray)


def save_workbook(folder, **sheets):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_workbook(tmp_path):
    rows = [
        ["Sales"],
        [],
        ["zip", "price", None, "sold", "at"],
        ["02134", 1.234, None, date(2024, 1, 31), time(9, 30)],
        [10001, "2.5", None, "01.02.2024"],
        [],
        [94103, "#N/A"],
    ]
    assert as_lists(read_table(save_workbook(tmp_path, notes=[["Read me"]], sales=rows))) == {
        "zip": ["02134", "10001", "94103"],
        "price": [1.234, 2.5, None],
        "sold": [date(2024, 1, 31), date(2024, 2, 1), None],
        "at": [time(9, 30), None, None],
    }


def test_text_among_typed_numbers_is_not_guessed_at(tmp_path):
    path = save_workbook(tmp_path, one=[["kg"], [950], ["1.311"]])
    with pytest.raises(ValueError, match="decimal="):
        read_table(path)
    with pytest.warns(TableWarning, match="'1.311' is converted"):
        assert read_table(path, decimal=",")["kg"].tolist() == [950, 1311]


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


def rewritten(path, *changes):
    """The workbook with some of its XML replaced, as another program would have saved it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in changes:
        assert old in "".join(parts.values())
        parts = {name: xml.replace(old, new) for name, xml in parts.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return path


def test_formulas_with_the_zeros_of_xlsxwriter(tmp_path):
    book = pytest.importorskip("xlsxwriter").Workbook(tmp_path / "book.xlsx")
    for name, result in (("stale", 0), ("computed", 2)):
        sheet = book.add_worksheet(name)
        sheet.write_column(0, 0, ["a", 0, 1])
        sheet.write_column(0, 1, ["b", "=A2*2"])
        sheet.write_formula(2, 1, "=A3*2", None, result)
    book.close()
    with pytest.raises(ValueError, match="B2 holds a formula without a result"):
        read_table(book.filename, sheet="stale")
    assert read_table(book.filename, sheet="computed")["b"].tolist() == [0, 2]
    saved_again = rewritten(book.filename, (' fullCalcOnLoad="1"', ""))
    assert read_table(saved_again, sheet="stale")["b"].tolist() == [0, 0]


def test_escapes_errors_durations_and_a_style_that_is_not_there(tmp_path):
    rows = [["note", "n", "took"], ["a_x000D_b", 7, timedelta(hours=30)], ["#REF!", "#DIV/0!"]]
    path = rewritten(save_workbook(tmp_path, one=rows), ('r="B2"', 'r="B2" s="99"'))
    expected = {"note": ["a\rb", "#REF!"], "n": [7, None], "took": [timedelta(hours=30), None]}
    assert as_lists(read_table(path)) == expected


def test_merged_cells_are_filled_below_the_header(tmp_path):
    rows = [["Sales"], ["shop", "q1", "q2"], ["Elm", 1, 2], [None, 3], ["Oak", 5, 6]]
    merges = "".join(
        f'<mergeCell ref="{cells}"/>' for cells in ("A1:C1", "A3:A4", "B4:C4", "A5:A9")
    )
    change = "</sheetData>", f"</sheetData><mergeCells>{merges}</mergeCells>"
    table = as_lists(read_table(rewritten(save_workbook(tmp_path, one=rows), change)))
    assert table == {"shop": ["Elm", "Elm", "Oak"], "q1": [1, 3, 5], "q2": [2, 3, 6]}


def test_a_workbook_takes_the_options_for_lines(tmp_path):
    rows = [["a", "b"], ["kg", "m"], [1, 2], ["// moved"], [3, 4], [5, 6], [], ["Source: us"]]
    path = save_workbook(tmp_path, one=rows)
    with pytest.raises(ValueError, match="footer=1"):
        read_table(path)
    table = read_table(path, header=1, skip=2, footer=1, comment="//", names=["x", "y"])
    assert as_lists(table) == {"x": [1, 3, 5], "y": [2, 4, 6]}


def test_parquet_as_written(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    stamp = 1_700_000_000_123_456_789
    written = {
        "a": pa.array([stamp], pa.timestamp("ns", "Asia/Tokyo")),
        "A": pa.array([stamp], pa.timestamp("ns")),
        "took": pa.array([90], pa.duration("s")),
        "wide": pa.array([Decimal("1e60") + 0], pa.decimal256(70, 2)),
        "coded": pa.array([" x "]).dictionary_encode(),
    }
    parquet.write_table(pa.table(written), tmp_path / "t.parquet")
    (zoned,), (naive,), (took,), (wide,), (coded,) = (
        table := read_table(tmp_path / "t.parquet")
    ).values()
    assert list(table) == list(written)
    assert (zoned.value, zoned.utcoffset()) == (stamp, timedelta(hours=9))
    assert (naive, took) == (np.datetime64(stamp, "ns"), np.timedelta64(90, "s"))
    assert (wide, coded) == (10**60, " x ")


def test_codes_for_missing_find_float32_cells_and_times(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    times = [datetime(1900, 1, 1), datetime(2024, 1, 31, 9)]
    parquet.write_table(pa.table({"x": np.float32([-999.9, 4.2]), "at": times}), tmp_path / "t")
    table = read_table(tmp_path / "t", missing=[-999.9, 1e300, "1900-01-01"])
    assert table["x"].dtype == np.float32
    assert as_lists(table) == {"x": [None, np.float32(4.2)], "at": [None, times[1]]}


def test_damaged_files_give_a_table_or_a_value_error(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pa.table(PETS), tmp_path / "t.parquet")
    stored = rewritten(save_workbook(tmp_path, one=[["a", "b"], [1, "x"]]))
    wholes = [stored.read_bytes(), (tmp_path / "t.parquet").read_bytes()]
    wholes += [
        json.dumps(
            {
                "type": "FeatureCollection",
                "features": [{"geometry": {"type": "Point", "coordinates": [1, 2]}}],
            }
        ).encode()
    ]
    rng, refused = random.Random(0), 0
    for _ in range(600):
        data = bytearray(rng.choice(wholes))
        data[rng.randrange(len(data))] = rng.randrange(256)
        (tmp_path / "damaged").write_bytes(data)
        try:
            assert len(set(map(len, read_table(tmp_path / "damaged").values()))) == 1
        except ValueError:
            refused += 1
    assert 100 < refused < 600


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
    expected = {"cost": [Decimal("1.5"), None], "id": [2**64 - 1, 1], "engine.hp": [90, None]}
    assert as_lists(table) == kept | expected
    assert table["x"].dtype == "float64"


@pytest.mark.parametrize("content", [b"PAR1\0\0\0", b"PK\x03\x04\0\0"])
def test_a_truncated_binary_file(tmp_path, content):
    pytest.importorskip("openpyxl")
    (tmp_path / "cut").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "cut")


def test_precedents_carry_over_from_file_to_file(tmp_path):
    path, precedents = tmp_path / "table.tsv", {}
    path.write_text("price\tsold\tcode\n1,5 €\t31/01/2024\t5 kg\n")
    read_table(path, precedents=precedents, kinds={"code": "nominal"})
    expected = {"price": {"decimal": ",", "unit": "€"}, "sold": {"dayfirst": True}}
    assert precedents == expected
    path.write_text("Price\tother\n1.500\t\n")
    with pytest.warns(TableWarning, match='read with decimal=","'):
        assert read_table(path, precedents=precedents)["Price"].tolist() == [1500]
    path.write_text("new\tprice\n1\t$2\n")
    with pytest.raises(ValueError, match=r"'price'.*'\$'.*'€'"):
        read_table(path, precedents=precedents)
    assert precedents == expected


def test_a_period_is_read_as_its_start(tmp_path):
    pd, path = pytest.importorskip("pandas"), tmp_path / "t.parquet"
    pytest.importorskip("pyarrow")
    starts = {"M": date(2024, 5, 1), "Q-JAN": date(2024, 5, 1), "Y": date(2024, 1, 1)}
    starts |= {"W": date(2024, 5, 13), "D": date(2024, 5, 15), "h": datetime(2024, 5, 15, 9)}
    periods = {each: pd.PeriodIndex(["2024-05-15 09:30", None], freq=each) for each in starts}
    pd.DataFrame(periods).to_parquet(path)
    assert as_lists(read_table(path)) == {each: [start, None] for each, start in starts.items()}
    # In a new process, pandas has not yet told Arrow of its types.
    script = "import sys, dacl; assert str(dacl.read_table(sys.argv[1])['M'][0]) == '2024-05-01'"
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_ordered_categories_keep_their_order(tmp_path):
    pd, path = pytest.importorskip("pandas"), tmp_path / "t.parquet"
    pytest.importorskip("pyarrow")
    levels, states = ["?", "poor", "fair", "good"], ["good", None, "poor", "?"]
    columns = {"state": pd.Categorical(states, levels, True), "plain": pd.Categorical(states)}
    pd.DataFrame(columns).to_parquet(path, row_group_size=2)
    library = dacl.CaseLibrary(read_table(path))
    assert library.attributes == {"state": dacl.Ordinal(levels), "plain": dacl.Nominal()}
    assert as_lists(read_table(path)) == {"state": states, "plain": states}
    table = read_table(path, missing="?")
    assert table["state"].tolist() == ["good", None, "poor", None]
    assert dacl.CaseLibrary(table).attributes["state"] == dacl.Ordinal(levels[1:])
    assert read_table(path, text=["state"])["state"] == states
