"""Delimited files: what columns mean, and where the table lies."""

import csv
import gzip
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pytest

from dacl.reading import TableWarning, arrow, parse_value, read_table, source

pytest.importorskip("pyarrow")
pytest.importorskip("charset_normalizer")
pytestmark = pytest.mark.filterwarnings("ignore::dacl.reading.TableWarning")

CLEAN = "make,price,year\nCitroën,1234.5,2012\nford,-3.25,2009\nvw,0.5,2015\n"
CARS = {
    "make": ["Citroën", "ford", "vw"],
    "price": [1234.5, -3.25, 0.5],
    "year": [2012, 2009, 2015],
}
JAN31, FEB1 = date(2024, 1, 31), date(2024, 2, 1)


def as_lists(table):
    return {name: c if isinstance(c, list) else c.tolist() for name, c in table.items()}


@pytest.fixture(params=["short", "long"])
def read(request, tmp_path, monkeypatch):
    """Read some text, also by the route that long files take."""
    if request.param == "long":
        monkeypatch.setattr(arrow, "SAMPLE_ROWS", 2)

    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def column_file(cells):
    return "key;x\n" + "".join(f"r{row};{cell}\n" for row, cell in enumerate(cells.split("|")))


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        ("1|-2|3", "int64", [1, -2, 3]),
        ("1|2||?| N/A |#DIV/0!", "int64", [1, 2, None, None, None, None]),
        ("1.0|2.0|3e2", "int64", [1, 2, 300]),
        ("1|2|2.5", "float64", [1, 2, 2.5]),
        ("9007199254740993|1|", "int64", [9007199254740993, 1, None]),
        ("1,5|2,25|1,234", "float64", [1.5, 2.25, 1.234]),
        ("1,234|2,345|0,5", "float64", [1.234, 2.345, 0.5]),
        ("1.234|2.345|1.234,5", "float64", [1234, 2345, 1234.5]),
        ("1,234.5|12,34,567|1'000", "float64", [1234.5, 1234567, 1000]),
        ("1\N{NO-BREAK SPACE}234,5|2", "float64", [1234.5, 2]),
        ("\N{MINUS SIGN}7|+8|\N{FULLWIDTH DIGIT NINE}", "int64", [-7, 8, 9]),
        ("$1,200.50|-$3|($4)", "float64", [1200.5, -3, -4]),
        ("12 kg|3.5kg|4", "float64", [12, 3.5, 4]),
        ("1.5|2|-inf|NaN", "float64", [1.5, 2, -np.inf, None]),
        ("TRUE|false|", "bool", [True, False, None]),
        ("2024-01-31|2024-02-01|n/a", "datetime64[D]", [JAN31, FEB1, None]),
        ("31/01/2024|01/02/2024", "datetime64[D]", [JAN31, FEB1]),
        ("2/1/2024|1/31/2024", "datetime64[D]", [FEB1, JAN31]),
        ("01.02.2024|31-Jan-2024|February 1st, 2024", "datetime64[D]", [FEB1, JAN31, FEB1]),
        (
            "2024-01-31T10:30:00.5|2024-02-01|1/31/2024 12:05 AM",
            "datetime64[us]",
            [
                datetime(2024, 1, 31, 10, 30, 0, 500_000),
                datetime(2024, 2, 1),
                datetime(2024, 1, 31, 0, 5),
            ],
        ),
        ("2024-01-31T12:00+02:00|", None, [datetime(2024, 1, 31, 10, tzinfo=UTC), None]),
        ("9:30|1:05:10 pm", None, [time(9, 30), time(13, 5, 10)]),
        ("NA| DE ||?", None, ["NA", "DE", None, "?"]),
        ("10001|94103|02134", None, ["10001", "94103", "02134"]),
        ("1|2|9223372036854775808", None, ["1", "2", "9223372036854775808"]),
        ("+4915112345678|+15550100123", None, ["+4915112345678", "+15550100123"]),
        ("01|1|12", None, ["01", "1", "12"]),
        ("01|09|12|00", "int64", [1, 9, 12, 0]),
        ("2023-12|2024-02|Feb 2024|02/2024", "datetime64[D]", [date(2023, 12, 1), *[FEB1] * 3]),
        ("2009-10|2010-11|2011-12", None, ["2009-10", "2010-11", "2011-12"]),
        ("30E2|3E3|417|9E999", None, ["30E2", "3E3", "417", "9E999"]),
        ("1E+3|2.5E3|1e-2", "float64", [1000, 2500, 0.01]),
        ("9007199254740993|0.5", None, [9007199254740993, 0.5]),
        ("2024-02-01T00:00|2024-02-01 00:00", "datetime64[us]", [datetime(2024, 2, 1)] * 2),
        ("1970-01-01T00:00:00.000000001|1970-01-01T00:00:01|", "datetime64[ns]", [1, 10**9, None]),
        ("PT90S|P1DT1H|PT-0.5S", None, [timedelta(seconds=s) for s in (90, 90_000, -0.5)]),
        ('["a", "b"]|[]|', None, [["a", "b"], [], None]),
        ("'-foo|'=1+1|'12|' a '|''", None, ["-foo", "=1+1", "12", " a ", ""]),
        ("'t Zandt|'90s|'a'|'", None, ["'t Zandt", "'90s", "'a'", "'"]),
        ("'-a|-a", None, ["'-a", "-a"]),
        ("192.168.100.200|172.168.100.201", None, ["192.168.100.200", "172.168.100.201"]),
        ("1.2.10|1.10.0", None, ["1.2.10", "1.10.0"]),
        ("e\N{COMBINING ACUTE ACCENT}|慧沧钾堵|€5 off", None, ["é", "慧沧钾堵", "€5 off"]),
    ],
)
def test_what_a_column_means(read, cells, dtype, expected):
    table = read(column_file(cells))
    assert as_lists(table)["x"] == expected
    assert getattr(table["x"], "dtype", None) == dtype
    assert np.ma.isMaskedArray(table["x"]) == (dtype is not None and None in expected)


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        ("1.234|5", "'1.234'.*decimal=", {"decimal": ","}, [1234, 5]),
        ("1,234|5", "'1,234'.*decimal=", {"decimal": ","}, [1.234, 5]),
        (
            "28/02/61|28/02/09",
            "first_year=",
            {"first_year": 1920},
            [date(y, 2, 28) for y in (1961, 2009)],
        ),
        ("31-Jan-24", "1924 or 2024", {"first_year": 1950}, [JAN31]),
        ("2-|2|3", "negative only if kinds=", {"text": "x"}, ["2-", "2", "3"]),
        ("(5)|6-|7", "negative only if kinds=", {"kinds": {"x": "numeric"}}, [-5, -6, 7]),
        (
            "1.5|<0.5|<0.2|>9.5",
            "'<0.5' in data row 2",
            {"text": "x"},
            ["1.5", "<0.5", "<0.2", ">9.5"],
        ),
        ("1.5|2.0e999", "too large", {"missing": "2.0e999"}, [1.5, None]),
        ("01/02/2024", "dayfirst=", {"dayfirst": True}, [FEB1]),
        ("1|2|3|lost", "'lost' in data row 4.*missing=", {"missing": "lost"}, [1, 2, 3, None]),
        ("1.5|2.5|3,5", "'3,5' in data row 3.*text=", {"text": "x"}, ["1.5", "2.5", "3,5"]),
        ("31/01/2024|01/31/2024", "data row 2", {"missing": ["01/31/2024"]}, [JAN31, None]),
        ("1 kg|500 g", "different units", {"text": ["x"]}, ["1 kg", "500 g"]),
        (
            "2024-01-31|" * 3 + "2024-02-30",
            "row 4",
            {"missing": "2024-02-30"},
            [JAN31] * 3 + [None],
        ),
        ("2024-01-31|2024-01-31 10:00Z", "zone", {"missing": "2024-01-31 10:00Z"}, [JAN31, None]),
    ],
)
def test_a_doubt_names_the_column_and_what_settles_it(read, cells, message, options, expected):
    with pytest.raises(ValueError, match=f"table.csv: column 'x': .*{message}"):
        read(column_file(cells))
    assert as_lists(read(column_file(cells), **options))["x"] == expected


def test_columns_settle_each_other(read):
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n2.500;1,5;01/02/2024;31/01/2024\n")
    assert as_lists(table) == {
        "a": [1234, 2500],
        "b": [0.5, 1.5],
        "c": [FEB1] * 2,
        "d": [JAN31] * 2,
    }


def test_separator_as_evidence_of_the_decimal_mark(read):
    assert as_lists(read('a,b\n1.234,"1,234"\n')) == {"a": [1.234], "b": [1234]}
    assert as_lists(read("a\tb\n1.234\t1\n"))["a"] == [1.234]
    for content in ("a\tb\n1,234\t1\n", 'a,b\n1.234,"1,5"\n'):
        with pytest.raises(ValueError, match=r"column 'a'.*decimal="):
            read(content)


def test_missing_codes(read):
    content = "a,b,c\n-999.0,0,none\n1.5,-999,x\n0,2,y\n"
    everywhere = {"a": [None, 1.5, 0], "b": [0, None, 2], "c": [None, "x", "y"]}
    assert as_lists(read(content, missing=[-999, "none"])) == everywhere
    table = as_lists(read(content, missing={"b": 0}))
    assert (table["a"], table["b"]) == ([-999, 1.5, 0], [None, -999, 2])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", ",\n", 1),
        CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
        CLEAN.replace(",", ",,"),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        "Cars\n\n" + CLEAN,
        "Cars,,\nExported,2024-01-31,\n,,\n" + CLEAN,
        "Exported,2024-01-31\nBy,Ann\nRows,3\nFilter,none\nSite,Oslo\n" + CLEAN,
        "sep=,\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "".join(f"{i},{row}\n" for i, row in zip(["", 0, 1, 2], CLEAN.split(), strict=True)),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_resaved_file_gives_the_same_table(read, content):
    assert as_lists(read(content)) == CARS


@pytest.mark.parametrize(
    ("content", "options", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", {}, "column_1 column_2 column_3", 2),
        ("a,?,1.5\nb,2,2.5\nc,3,1\n", {}, "column_1 column_2 column_3", 3),
        ("low,big\nlow,small\nhigh,big\n", {}, "column_1 column_2", 3),
        ("size,colour\nbig,red\nsmall,red\n", {}, "size colour", 2),
        ("country,2019,2020\nNO,5,9\nSE,4,1\n", {}, "country 2019 2020", 2),
        ("0,1\n0.5,7\n1.5,2\n", {}, "0 1", 2),
        ("a,b\n", {}, "a b", 0),
        ("land,2019,2020\nNO,5,1\nSE,4,1\n\nDK,?,?\n", {}, "land 2019 2020", 3),
        (",a\n0,5\n1,6\n", {}, "a", 2),
        ("Cities\n\ncity,country\nOslo,NO\nRome,IT\n", {}, "city country", 2),
        ("a,b\n1,\n", {}, "a b", 1),
        ("name\nAnn\nBo\n", {}, "name", 2),
        ("name\nAnn;Cy\nBo\nDi\n", {}, "name", 3),
        ('"a\nb",c\n"x\n\ny",1\n', {}, "a_b c", 1),
        ("a,b\nc,d\n", {"header": False}, "column_1 column_2", 2),
        ("5,7\n1,2\n", {"header": True}, "5 7", 1),
        ("x,y\n\na,b\n1,2\n", {"header": 3}, "a b", 1),
        ("a b\n1 2\n", {"separator": " "}, "a b", 1),
        (CLEAN + "Total,1231.75,\n\n", {"footer": 1}, "make price year", 3),
        (CLEAN + "Total,1231.75,\n", {"footer": 0}, "make price year", 4),
        ("город,n\nМосква,1\n".encode("cp1251"), {"encoding": "cp1251"}, "город n", 1),  # noqa: RUF001
    ],
)
def test_header(read, content, options, names, rows):
    table = read(content, **options)
    assert [name.replace(" ", "_") for name in table] == names.split()
    assert {len(column) for column in table.values()} == {rows}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "holds no table"),
        ("Cars\n\n" + CLEAN + "kia,1\n", {}, "line 7 has 2 cells.*'kia,1'"),
        (CLEAN + "kia,1,5,2011\n", {}, "line 5 has 4 cells"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9,1\n", {"header": 1}, "line 4 has 3 cells"),
        ("a,b\nx,y,z\nu,v,w\nr,s,t\n", {"header": 1}, "line 2 has 3 cells"),
        (CLEAN + '"kia,1,2011\nbmw,2,2012\n', {}, "line 5 has a quote"),
        (CLEAN + "Total,1231.75,\n", {}, "footer=1"),
        (CLEAN + CLEAN, {}, "column 'price'.*data row 4"),
        ("name\nSmith, J\nDoe, K\n", {}, "header="),
        ("Readings\n1,5,3\n4,2,6\n", {}, "header="),
        ("id,400,410,420,430\na,0.5,0.1,0.2,0.9\n", {}, "header="),
        (CLEAN, {"text": ["yaer"]}, "did you mean 'year'"),
        (CLEAN, {"missing": {"prize": 0}}, "did you mean 'price'"),
        (CLEAN, {"decimal": ";"}, "decimal must be"),
        (CLEAN, {"separator": "ab"}, "separator must be"),
        (CLEAN, {"header": 99}, "line 99: check header="),
        (CLEAN, {"separator": '"'}, "separator must be"),
        (CLEAN, {"skip": -1}, "skip must be"),
        (CLEAN, {"skip": 10**9}, "holds no table"),
        (CLEAN, {"quote": "<>"}, "quote must be"),
        (CLEAN, {"names": ["a", "b", "c", "d"]}, "names="),
        (CLEAN, {"names": "abc"}, "names="),
        (CLEAN, {"kinds": {"year": "numberic"}}, "did you mean 'numeric'"),
        (CLEAN, {"kinds": {"make": "numeric"}}, "'Citroën' in data row 1"),
        (CLEAN, {"first_year": 50}, "first_year must be"),
        (CLEAN, {"orient": "index"}, "unknown orient"),
        (CLEAN, {"footer": 10**9}, "holds no table"),
        (CLEAN, {"encoding": "ascii"}, "encoding='ascii'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "gzip file is damaged"),
        (random.Random(0).randbytes(999), {}, "encoding="),
        pytest.param("a," * 30_000, {}, "limit is 20,000", id="wide"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_size_limit_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 500)
    with pytest.raises(ValueError, match="limit of 500 bytes"):
        read(gzip.compress(b"1,2\n" * 200))


def test_floats_keep_every_digit(read):
    rng = random.Random(0)
    values = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 12) for _ in range(500)]
    assert read(column_file("|".join(map(repr, values))))["x"].tolist() == values


def test_a_path_is_never_a_pattern(tmp_path):
    (tmp_path / "it's a1.csv").write_text("other\n1\n")
    (tmp_path / "it's a[1].csv").write_text(CLEAN, encoding="utf-8")
    assert as_lists(read_table(tmp_path / "it's a[1].csv")) == CARS
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "[i]t's a1.csv")


def test_no_data_frame_library_is_loaded(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("a,b,c,d\n" + "1.5,x,2024-01-31 10:00,1\n" * 6000)
    script = (
        "import sys; from dacl.reading import read_table; assert 'pyarrow' not in sys.modules;"
        "read_table(sys.argv[1]); assert not {'pandas', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2012", 2012),
        (" 1.234 ", 1.234),
        ("1,5", 1.5),
        ("007", "007"),
        ("NA", "NA"),
        ("True", True),
        ("", None),
        ("2024-01-31", JAN31),
        ("31/1/2024 9:00", datetime(2024, 1, 31, 9)),
    ],
)
def test_parse_value(text, expected):
    assert parse_value(text) == expected
    assert type(parse_value(text)) is type(expected)


def test_parse_value_asks_when_in_doubt():
    with pytest.raises(ValueError, match="decimal="):
        parse_value("15,000")
    assert parse_value("15,000", decimal=".") == 15_000
    assert parse_value("1/2/2024", dayfirst=True) == FEB1
    assert parse_value("-999.0", missing=-999) is None


def test_public_tables_agree_with_the_csv_module(data):
    for path in sorted(data.glob("*.csv*")):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            names, *rows = csv.reader(file)
        table = as_lists(read_table(path))
        assert list(table) == names
        for name, cells in zip(names, zip(*rows, strict=True), strict=True):
            convert = datetime.fromisoformat if name == "timestamp" else float
            try:
                expected = [convert(cell) if cell else None for cell in cells]
            except ValueError:
                expected = [cell.strip() or None for cell in cells]
            assert table[name] == expected, (path.name, name)


def test_latin_1_file_with_day_first_dates(data):
    with pytest.warns(TableWarning, match="°C"):
        table = read_table(data / "raw" / "SeoulBikeData.csv")
    assert table["Temperature(°C)"][0] == -5.2
    assert table["Date"][[0, -1]].tolist() == [date(2017, 12, 1), date(2018, 5, 16)]
