"""Vectors and places are read as numbers in their order, however a program printed them."""

import csv
import json
import tracemalloc

import numpy as np
import pytest

from dacl.reading import TableWarning, parse_value, read_table

pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
pytest.importorskip("charset_normalizer")
pytestmark = pytest.mark.filterwarnings("error")


def lists(column):
    return [None if cell is None else cell.tolist() for cell in column]


@pytest.fixture(params=["csv", "tsv", "xlsx"])
def read(request, tmp_path):
    def read(cells, **options):
        path, rows = tmp_path / f"t.{request.param}", [("n", "v"), *enumerate(cells)]
        if request.param == "xlsx":
            pytest.importorskip("python_calamine")
            book = pytest.importorskip("openpyxl").Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, "excel" if request.param == "csv" else "excel-tab").writerows(rows)
        return read_table(path, **options)["v"]

    return read


@pytest.mark.parametrize(
    "cell",
    [
        "[0.5, -2.0, 300.0]",
        "[0.5,-2,300]",
        "[  0.5  -2.  300. ]",
        "[ 5e-01 -2e+00\n  3e+02]",
        "(0.5, -2.0, 300.0)",
        "[np.float32(0.5), np.float32(-2.0), np.float32(300.0)]",
    ],
)
def test_the_spellings_of_a_vector(read, cell):
    assert lists(read([cell, None, "nan", cell])) == [[0.5, -2, 300], None, None, [0.5, -2, 300]]


def test_vectors_that_numpy_printed_on_many_lines(read):
    vectors = np.random.default_rng(0).integers(1, 999, (40, 1000)) / 1024
    cells = [np.array2string(vector, max_line_width=40, precision=10) for vector in vectors]
    assert lists(read(cells)) == vectors.tolist()


@pytest.mark.parametrize(
    "cell", ["[0.1 ... 0.3]", "[0.1, 0.2, ..., 0.3]", "[0.1, 0.2, … 0.3]", "[0.1, 0.2, 0.0..."]
)
def test_a_vector_that_was_printed_short_is_refused(read, cell):
    with pytest.raises(ValueError, match=r"column 'v'.* data row 1 was cut short"):
        read([cell, cell])
    with pytest.raises(ValueError, match=r"column 'v'.* data row 3 was cut short"):
        read(["[0.1 0.2 0.3]", "[0.1 0.2 0.3]", cell])


@pytest.mark.parametrize("cell", ["[0.1, x, 0.3]", "[0.1,, 0.3]", "[[0.1, 0.2]]", "[0.1, 0.2"])
def test_a_broken_vector_is_refused(read, cell):
    with pytest.raises(ValueError, match=r"column 'v'.* data row 2 is not a list of numbers"):
        read(["[0.1 0.2 0.3]", cell, "[0.1 0.2 0.4]"])


@pytest.mark.parametrize(
    "cell", ["3.9, 3.10, 3.11", "[0.5, 1.5)", "[1.2.3]", "[1.5, 2.5] notes", "(1, 2)", "[...]"]
)
def test_text_that_resembles_a_vector(read, cell):
    assert read([cell]) == [cell]


def test_whole_numbers_are_a_vector_only_when_that_is_said(read):
    assert lists(read(["[1 0 1]", "1,2,3"], kinds={"v": "vector"})) == [[1, 0, 1], [1, 2, 3]]
    assert parse_value("[1 0 1]") == parse_value("[1, 0, 1]") == [1, 0, 1]
    assert parse_value("[1.5 2.5]", kind="nominal") == "[1.5 2.5]"
    assert parse_value("[1.5, 2.5]", kind="tags") == [1.5, 2.5]
    with pytest.raises(ValueError, match="holds numbers"):
        parse_value("1.5, 2.5", kind="numeric")


def test_places(read):
    cells = ["52.5, -13", "(52.5, -13.0)", "[52.5,-13]", "52.5 -13", "52,5; -13"]
    assert read([*cells, "n/a"], kinds={"v": "location"}) == [(52.5, -13)] * 5 + [None]
    with pytest.raises(ValueError, match=r"column 'v'.* data row 2 is not a place"):
        read(["52.5, 13.4", "52,5, 13,4"], kinds={"v": "location"})


def test_json_keeps_a_null_in_its_place(tmp_path):
    path, vectors = tmp_path / "t.json", [[1, 0.5, 2], None, [0.5, None, 1]]
    path.write_text(json.dumps([{"v": vector, "at": [52, 13]} for vector in vectors]))
    table = read_table(path, kinds={"at": "location"})
    np.testing.assert_equal(lists(table["v"]), [[1, 0.5, 2], None, [0.5, np.nan, 1]])
    assert table["at"] == [(52, 13)] * 3


def test_numbers_that_json_has_as_text_are_tags_only_with_a_warning(tmp_path):
    (path := tmp_path / "t.json").write_text('[{"v": ["0.5", "1.5", "2"]}]')
    with pytest.warns(TableWarning, match="typed as text"):
        read_table(path)
    assert lists(read_table(path, kinds={"v": "vector"})["v"]) == [[0.5, 1.5, 2]]


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda item: pa.list_(item, 3)])
def test_parquet_keeps_float32(tmp_path, kind):
    cells = pa.array([[1, 2, 3], [4, None, 6], [7, 8, 9]], kind(pa.float32()))
    parquet.write_table(pa.table({"v": cells}), tmp_path / "t", row_group_size=2)
    column = read_table(tmp_path / "t")["v"]
    assert {vector.dtype for vector in column} == {np.dtype("float32")}
    np.testing.assert_equal(lists(column), [[1, 2, 3], [4, np.nan, 6], [7, 8, 9]])


def test_other_columns_of_parquet(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2))
    written = {"v": [None, [0.5, 1.5]], "bits": [[0, 1], None], "tensor": tensors}
    parquet.write_table(pa.table(written | {"text": ["[0.5, 1.5]", None]}), tmp_path / "t")
    with pytest.warns(TableWarning, match="'text': its vectors are typed as text"):
        read_table(tmp_path / "t")
    table = read_table(tmp_path / "t", kinds={"bits": "vector", "text": "location"})
    assert table["text"] == [(0.5, 1.5), None]
    assert [lists(table[name]) for name in written] == [
        [None, [0.5, 1.5]],
        [[0, 1], None],
        [[1, 0], [0, 1]],
    ]


def test_parquet_takes_no_object_for_each_number(tmp_path):
    numbers = np.arange(1000 * 384, dtype=np.float32)
    cells = pa.FixedSizeListArray.from_arrays(numbers, 384)
    parquet.write_table(pa.table({"v": cells}), tmp_path / "t")
    read_table(tmp_path / "t")  # Imports must not count.
    tracemalloc.start()
    try:
        read_table(tmp_path / "t")
        assert tracemalloc.get_traced_memory()[1] < 3 * numbers.nbytes
    finally:
        tracemalloc.stop()
