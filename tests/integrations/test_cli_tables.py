"""What the commands make of tables, and that `export` and then `build` give the same cases."""

import csv
import json
import random
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import dacl

pd = pytest.importorskip("pandas")
openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("python_calamine")

FORMATS = ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"]
TEXTS = ["-foo", "=1+1", "+", "@a", "'", "'-a", "''", "a'", "007", "12", "1.10", "1.1", "1,234"]
TEXTS += [
    "NA",
    "true",
    "2024-01-31",
    "1/2/24",
    "PT1S",
    '["a"]',
    "# a",
    "#a",
    '"',
    "a,b",
    "a;b",
    "kg",
]
TEXTS += [
    "a\tb",
    "a\nb",
    " a",
    "\t=a",
    "a\xa0",
    "e\u0301",
    "\uffff",
    "\x1b",
    "_x000D_",
    "_x005F_x0041_",
]
TEXTS += ["mW", "MW", "😀", "(1)", "1-", "{", "\\", "a b", "<0.1", "12E3", "x", "none"]
ZONES = [UTC, ZoneInfo("Asia/Tokyo"), timezone(-timedelta(hours=3, minutes=30))]


def moment(rng):
    step = rng.choice([1, 1000, 10**6])
    since = timedelta(microseconds=rng.randrange(10**16 // step) * step)
    return datetime(1850, 1, 1, 0, 0, 1) + since


def text(rng):
    return "".join(rng.choices(TEXTS, k=rng.choice([1, 1, 1, 2])))


VALUES = {
    "text": text,
    "digits": lambda rng: str(rng.randrange(200)),
    "int": lambda rng: rng.choice([0, -7, 2024, 2**53 + 1, -(2**63), rng.randrange(10**6)]),
    "huge": lambda rng: rng.randrange(-(2**70), 2**70),
    "numpy int": lambda rng: rng.choice([np.int8, np.int64, np.uint32])(rng.randrange(100)),
    "float": lambda rng: rng.choice([1.234, 0.1 + 0.2, -5.0, 1e22, 5e-324, rng.gauss(0, 1e3)]),
    "float32": lambda rng: np.float32(rng.random()),
    "decimal": lambda rng: Decimal(
        rng.randrange(-(10**24), 10**24) // 10 ** rng.randrange(24)
    ).scaleb(-3),
    "bool": lambda rng: rng.random() < 0.5,
    "date": lambda rng: moment(rng).date(),
    "datetime": moment,
    "zoned": lambda rng: (moment(rng) + timedelta(days=20_000)).replace(tzinfo=rng.choice(ZONES)),
    "nanoseconds": lambda rng: np.datetime64(rng.randrange(10**18), "ns"),
    "zoned nanoseconds": lambda rng: pd.Timestamp(rng.randrange(10**18), tz="Asia/Tokyo"),
    "time": lambda rng: moment(rng).time(),
    "duration": lambda rng: moment(rng) - datetime(1900, 1, 1),
    "fine duration": lambda rng: np.timedelta64(rng.randrange(-(10**12), 10**12), "ns"),
    "tags": lambda rng: rng.choice([set, list])(rng.sample(TEXTS, rng.randrange(3))),
    "numbered tags": lambda rng: set(rng.sample(range(9), rng.randrange(3))),
}


def comparable(value):
    if isinstance(value, set | list):
        return frozenset(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return pd.Timestamp(value) if isinstance(value, np.datetime64) else pd.Timedelta(value)
    return value.item() if isinstance(value, np.generic) else value


def cases(path):
    columns = dacl.load(path).to_columns()
    return {name: list(map(comparable, cells)) for name, cells in columns.items()}


@pytest.mark.parametrize("suffix", FORMATS)
def test_export_and_then_build_give_the_same_cases(sh, suffix):
    rng = random.Random(suffix)
    for _ in range(60):
        size, table, flags = rng.choice([1, 2, 5, 12]), {}, []
        for sort in rng.sample(list(VALUES), rng.choice([1, 1, 2, 6])):
            name = rng.choice([sort, sort, "0", "2020", "=a", "# b", "NA", "x", "a,b", "column_1"])
            # Only the first column is full, since a row with no value is skipped.
            share = rng.choice([1, 0.7]) if table else 1
            if name in table:
                continue
            table[name] = [VALUES[sort](rng) if rng.random() < share else None for _ in range(size)]
            # These are the rules of the manual for what a format has no type for.
            if sort in ("decimal", "huge") and suffix in ("csv", "tsv.gz"):
                flags += ["--as", f"{name}=decimal"]
            if sort == "decimal" and "json" in suffix:
                flags += ["--as", f"{name}=decimal"]
            if sort == "numbered tags":
                flags += ["--as", f"{name}=tags"]
            if sort == "text" and "json" in suffix:
                flags += ["--text", name]
        dacl.CaseLibrary(table).save("before.dacl")
        sh(f"export before.dacl out.{suffix} --force")
        sh(f"build out.{suffix} --output after.dacl --force", *flags)
        assert cases("after.dacl") == cases("before.dacl"), table
        assert dacl.load("after.dacl").schema == dacl.load("before.dacl").schema, table


@pytest.mark.parametrize(
    ("suffix", "values", "told", "after"),
    [
        ("csv", [Decimal("1.10")], "x=decimal", [1.1]),
        ("csv", [2**64], "x=decimal", [str(2**64)]),
        ("csv", ["a\r\nb"], "carriage return", ["a\nb"]),
        ("csv", ["a", None], "wrote", ["a", None]),
        ("xlsx", ["a\r\nb", None], "skip 1 row", ["a\r\nb"]),
        ("xlsx", [datetime(2024, 1, 31)], "wrote", [date(2024, 1, 31)]),
        ("json", ["2024-01-31"], "--text", [date(2024, 1, 31)]),
        ("json", ["a", ""], "wrote", ["a", None]),
        ("parquet", ["a", "", None], "wrote", ["a", "", None]),
        ("parquet", ["a", 1], "mixes types", ["a", "1"]),
    ],
)
def test_the_rules_for_what_a_format_cannot_hold(sh, suffix, values, told, after):
    dacl.CaseLibrary({"x": values}, attributes={"x": dacl.Nominal()}).save("before.dacl")
    sh(f"export before.dacl out.{suffix}")
    assert told in sh.err
    sh(f"build out.{suffix}")
    assert cases("out.dacl") == {"x": after}


@pytest.mark.parametrize(
    ("suffix", "table", "message"),
    [
        ("parquet", {"x": [time(9, tzinfo=UTC)]}, "cannot hold column 'x'"),
        ("parquet", {"x": [{1, "a"}]}, "cannot hold column 'x'"),
        ("xlsx", {"x": ["a" * 40_000]}, "column 'x'.*too long"),
        ("csv", {1: [1], "1": [2]}, "both be named '1'"),
    ],
)
def test_what_no_rule_covers_is_an_error(sh, suffix, table, message):
    dacl.CaseLibrary(table).save("before.dacl")
    sh(f"export before.dacl out.{suffix}", status=1)
    assert re.search(message, sh.err)
    assert not Path(f"out.{suffix}").exists()


def test_no_text_reaches_a_spreadsheet_as_a_formula(sh):
    texts = [*TEXTS, "\r=1", " =1", "\n@a", "=a'", "-1"]
    dacl.CaseLibrary({"=x": texts, "+tags": [{text} for text in texts]}).save("text.dacl")
    sh("export text.dacl text.csv")
    with open("text.csv", encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert len(cells) == 2 * len(texts) + 2
    assert not [cell for cell in cells if cell.lstrip()[0] in "=+-@"]
    sh("export text.dacl text.xlsx")
    sheet = openpyxl.load_workbook("text.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("x,y\n-999,a\n5,b\n", "--missing -999"),
        ("x,y\n0,0\n5,1\n", "--missing x=0"),
        ("x\ty\n1.234\t01/02/03\n2.500\t04/05/06\n", "--decimal , --dayfirst --first-year 1950"),
        ("x,y\n1,2\n3,4\nAverage,3\n", "--footer 1"),
        ("x,y\nkg,m\n1,2\n", "--header 1 --skip 2"),
        ("% a\n'a b' 2\nc 4\n", "--separator space --quote ' --comment % --names x,y"),
        ("x,y\nŁódź,1\n", "--encoding cp1250"),
        ("x,y\nab,1\nAB,2\nab,3\n", "--merge-spellings"),
        ('{"a": [{"x": "1"}], "b": [{"x": 2}]}', "--records a --as x=numeric"),
    ],
)
def test_a_library_remembers_how_its_table_was_read(sh, content, flags):
    Path("odd.txt").write_text(content, "cp1250")
    sh(f"build odd.txt {flags}")
    built = cases("odd.dacl")
    sh("learn odd.dacl odd.txt")
    assert flags.split()[0] in sh.err
    assert cases("odd.dacl") == {name: values * 2 for name, values in built.items()}


def test_another_file_is_not_cut_like_the_first(sh):
    Path("first.csv").write_text("x:y\nkg:m\n1,5:-9\n3:4\n9:9\n")
    sh("build first.csv --separator : --header 1 --skip 2 --footer 1 --missing -9 --decimal ,")
    Path("clean.csv").write_text("x,y\n5.5,-9\n7,8\n")
    Path("alike.csv").write_text("x:y\nkg:m\n0,5:1\n")
    for name in ("clean.csv", "alike.csv"):
        sh(f"learn first.dacl {name}")
        assert f"--footer 1, but all of {name} is read" in sh.err
    sh("learn first.dacl clean.csv --afresh")
    sh("learn first.dacl", stdin='{"x": 2, "y": -9.0}')
    assert cases("first.dacl") == {
        "x": [1.5, 3, 5.5, 7, 0.5, 5.5, 7, 2],
        "y": [None, 4, None, 8, 1, -9, 8, None],
    }
    assert sh.ids("first.dacl x=0.5 -k 1") == sh.ids("first.dacl x=0,5 y=-9 -k 1") == [4]
    assert sh.ids("first.dacl x=0 --where y=-9..1") == [4, 5]


def test_another_file_is_quoted_like_the_first(sh):
    Path("first.csv").write_text("x,y\n'a',1\n")
    Path("second.csv").write_text("x,y\n'b',2\n")
    sh("build first.csv --quote '")
    sh("learn first.dacl second.csv")
    assert cases("first.dacl")["x"] == ["a", "b"]


def test_remembered_columns_need_not_be_in_a_table_of_queries(sh):
    sh("build cars.csv -t price --missing price=0 --missing model_year=0 --text zip --force")
    Path("wanted.csv").write_text("make,Model year\nkia,0\n")
    assert sh.json("predict cars.dacl wanted.csv -k 1") == [
        {"make": "kia", "Model year": None, "prediction": 12800}
    ]
    sh("predict cars.dacl wanted.csv --missing maek=0", status=1)
    assert "did you mean 'make'" in sh.err


@pytest.mark.parametrize(
    "ids", [["1.10", "1.1"], ["abc", "ABC"], ["7", "07"], [7, 8], ["1e3", "1000"]]
)
def test_ids_stay_as_written(sh, ids):
    Path("parts.csv").write_text("SKU,x\n" + "".join(f"{each},1\n" for each in ids))
    Path("more.csv").write_text("sku,x\n2.50,1\nAbc,1\n")
    for made in (
        "build parts.csv --id sku -o made.dacl",
        "learn made.dacl parts.csv --create --id SKU",
    ):
        sh(made)
        sh("learn made.dacl more.csv")
        assert dacl.load("made.dacl").ids.tolist() == [*ids, "2.50", "Abc"]
        assert sh.ids(f"made.dacl x=1 --where sku={ids[1]}") == [ids[1]]
        Path("made.dacl").unlink()


def test_the_kinds_of_a_model_win(sh):
    Path("t.csv").write_text(
        'day,grade,version,stars,uses,name\n001,1-,1.10,1.0,"a, b",12\n366,2,1.1,2.0,c,13\n'
    )
    Path("model.toml").write_text("""[attributes]
        day = { kind = "cyclic", period = 366 }
        grade = { kind = "ordinal", levels = ["1-", "2"] }
        version = "nominal"
        stars = { kind = "ordinal", levels = [1, 2] }
        uses = "tags"
        name = "text"
    """)
    pytest.importorskip("rapidfuzz")
    sh("build t.csv --model model.toml")
    sh("learn t.dacl t.csv")
    first = {
        "day": 1,
        "grade": "1-",
        "version": "1.10",
        "stars": 1,
        "uses": ["a", "b"],
        "name": "12",
    }
    assert dacl.load("t.dacl")[0] == dacl.load("t.dacl")[2] == first


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (Decimal("0.10000000000000000001"), "0.10000000000000000001"),
        (Decimal("4.2"), "4,2"),
        (2**70 + 1, str(2**70 + 1)),
        (2**60 + 1, f"{2**60 + 1}.0"),
        (4.2, "4.2"),
        (np.datetime64("2024-01-31T09:00:00.000000020"), "2024-01-31T09:00:00.00000002"),
        (pd.Timestamp("2024-01-31T09:00:00.000000020Z"), "2024-01-31T09:00:00.000000020Z"),
        (datetime(2024, 1, 31), "2024-01-31 00:00"),
        (timedelta(seconds=90), "90"),
        (timedelta(seconds=90), "PT1M30S"),
    ],
)
def test_a_typed_value_is_as_exact_as_its_column(stored, typed):
    from dacl.cli.filters import short_form
    from dacl.cli.options import Reading
    from dacl.cli.values import Interpreter

    interpreter = Interpreter(dacl.CaseLibrary({"x": [stored]}), Reading())
    for value, *_ in (short_form(interpreter, "x", typed + end) for end in ("", "..")):
        assert (type(value), value) == (type(stored), stored)


@pytest.mark.parametrize(
    ("values", "typed", "ids"),
    [
        (np.float32([4.1, 4.2, 4.3]), "4.2", [1]),
        (np.float32([4.1, 4.2, 4.3]), "4.1..4.3", [0, 1, 2]),
        ([Decimal("4.1"), Decimal("4.2"), Decimal("4.3")], "4.2..4.3", [1, 2]),
        ([2**62, 2**62 + 1, 2**62 + 2], str(2**62 + 1), [1]),
        (np.array([0, 20, 40], "M8[ns]"), "1970-01-01T00:00:00.00000002", [1]),
        ([datetime(2024, 3, day, 9) for day in (29, 30, 31)], "2024-03-30..2024-03-31", [1, 2]),
        ([True, False, True], "false", [1]),
    ],
)
def test_a_filter_finds_what_was_typed(sh, values, typed, ids):
    dacl.CaseLibrary({"x": values, "y": [0, 0, 0]}).save("exact.dacl")
    sh("export exact.dacl exact.parquet")
    for source in ("exact.dacl", "exact.parquet"):
        assert sh.ids(f"{source} y=0 --where x={typed}") == ids


def test_a_number_for_a_column_of_text_is_learned_as_text(sh):
    sh("learn cars.dacl", stdin='{"make": 1.5}')
    assert dacl.load("cars.dacl")[4] == {"make": "1.5"}


def test_a_row_that_nothing_matches_has_a_blank_prediction(sh):
    Path("wanted.csv").write_text("make\nkia\n")
    assert sh("predict cars.dacl wanted.csv --where price=..1") == "make,prediction\nkia,\n"
    assert "no case matches 1 row" in sh.err


def test_a_blank_row_has_no_matches(sh):
    Path("wanted.csv").write_text("remark,make\na,\nb,kia\n")
    rows = json.loads(sh("predict cars.dacl wanted.csv -k 1 --json"))
    assert [row["prediction"] for row in rows] == [None, 12800]
    assert "no case matches 1 row" in sh.err


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("x\n31/01/55\n", "--first-year"),
        ("x\n(1)\n2\n", "--as NAME=KIND"),
        ('x,y\n"a,1\nb",2\n', '--quote ""'),
        ("x y\n1 2\n", '--separator " "'),
        ('{"a": [{"x": 1}], "b": [{"x": 2}]}', "--records"),
    ],
)
def test_an_error_names_flags_and_not_keywords(sh, content, flag):
    Path("odd.txt").write_text(content)
    sh("info odd.txt", status=1)
    assert flag in sh.err


def learn_after(sh, first, second, *flags, status=0):
    """Build from one table and learn another. This gives the first column."""
    Path("first.csv").write_text(first)
    Path("second.csv").write_text(second)
    sh("build first.csv --force")
    sh("learn first.dacl second.csv", *flags, status=status)
    return next(iter(cases("first.dacl").values()))


@pytest.mark.parametrize(
    ("first", "second", "last"),
    [
        ("p\tn\n1.234,5\t1\n", "P\tn\n1.500\t3\n", 1500),
        ("p;n\n1.234,5;1\n", "p;n\n1,500;3\n", 1.5),
        ("p\tn\n7\t0,5\n", "p\tn\n1.500\t3\n", 1500),  # Another column showed the mark.
        ("p\tn\n1.234,5\t1\n", "p\tn\n" + "1.500\t3\n" * 1_001, 1500),
        ("d,n\n31/01/2024,1\n", "d,n\n01/02/2024,3\n", date(2024, 2, 1)),
        ("d,e\n01/31/2024,31/01/2024\n", "d,e\n01/02/2024,01/02/2024\n", date(2024, 1, 2)),
    ],
    ids=range(6),
)
def test_an_ambiguous_cell_is_read_as_the_first_table_showed(sh, first, second, last):
    assert learn_after(sh, first, second)[-1] == last
    assert "earlier values were read with --" in sh.err


@pytest.mark.parametrize(
    ("first", "second", "last"),
    [
        ("p;n\n1.234,5;1\n", "p,n\n1.5,3\n", 1.5),
        ("p,n\n1.5,1\n", "p\tn\n1.500\t3\n", 1.5),
        ("d,n\n31/01/2024,1\n", "d,n\n01/02/2024,3\n01/31/2024,3\n", date(2024, 1, 31)),
        ("w,n\n5 kg,1\n", "w,n\n6,3\n7kg,3\n", 7),
        ("r,n\n5%,1\n", "r,n\n,3\n", None),
    ],
)
def test_a_table_that_leaves_no_doubt_is_read_without_a_word(sh, first, second, last):
    assert learn_after(sh, first, second)[-1] == last
    assert not sh.err


@pytest.mark.parametrize(
    ("first", "second", "cause", "flags"),
    [
        ("p;n\n1.234,5;1\n", "p,n\n1.500,3\n", "read with --decimal ','", ["--decimal", "."]),
        ("d,e\n31/01/2024,\n", "d,e\n01/02/2024,01/31/2024\n", "with --dayfirst", ["--monthfirst"]),
        ("w,n\n5 kg,1\n", "w,n\n500 g,3\n", "'g', but earlier ones are in 'kg'", ["--afresh"]),
        ("w,n\n$5,1\n", "w,n\n€5,3\n", "'€', but earlier ones are in '$'", ["--afresh"]),
        ("r,n\n7.5%,1\n", '{"r": 0.075}', "have no unit, but", ["--afresh"]),
        ("r,n\n0.075,1\n", "r,n\n7.5%,3\n", "earlier ones have no unit", ["--afresh"]),
    ],
)
def test_a_table_at_odds_with_the_first_is_refused(sh, first, second, cause, flags):
    assert len(learn_after(sh, first, second, status=1)) == 1
    assert cause in sh.err
    assert flags[0] in sh.err
    assert len(learn_after(sh, first, second, *flags)) == 2


def test_a_unit_is_remembered_from_whichever_cases_first_have_one(sh):
    Path("grams.csv").write_text("w\n500 g\n")
    learn_after(sh, "w,n\n5,1\n", "w,n\n6 kg,2\n")
    sh("learn created.dacl second.csv --create")
    sh("learn lines.dacl --create", stdin='{"w": 5}\n{"w": "6 kg"}\n{"w": "7 g"}', status=1)
    assert "line 3" in sh.err
    for library in ("first", "created", "lines"):
        sh(f"learn {library}.dacl grams.csv", status=1)
        assert "'kg'" in sh.err


def test_a_unit_is_never_dropped_without_a_word(sh):
    Path("grams.csv").write_text("w,n\n5,1\n5000,2\n")
    Path("kilos.csv").write_text("w,n\n5 kg,1\n")
    sh("build grams.csv --target n")
    for command in ("query grams.dacl w=5kg", "query grams.dacl w=1 --where w=..5kg"):
        sh(command)
        assert "no known unit" in sh.err
    for command in ("predict grams.dacl --from kilos.csv", "learn grams.dacl kilos.csv"):
        sh(command)
        assert "no known unit" in sh.err
    for command in ("learn new.dacl kilos.csv --create", "query new.dacl w=5kg"):
        sh(command)
        assert "unit" not in sh.err


def test_a_table_that_is_refused_sets_no_precedent(sh):
    learn_after(sh, "w,n\n5,1\n", "w,other\n6 kg,2\n", status=1)
    sh("learn first.dacl", stdin='{"w": "500 g"}')


@pytest.mark.parametrize("source", ["sales.csv", "sales.dacl"])
def test_queries_are_read_as_the_table_was(sh, source):
    Path("sales.csv").write_text(
        "p;d;w;r;t;y\n1,5;02/01/2024;5 kg;5%;PT5S;1\n1.500,0;01/02/2024;500 kg;9%;PT5M;2\n"
        "9;31/12/2024;7 kg;1%;PT1S;3\n"
    )
    sh("build sales.csv")
    for pair in ("p=1.500", "d=01/02/2024", "w=500", "w=500kg", "r=9", "r=9%", "t=300"):
        assert sh.ids(f"{source} {pair} -k 1") == sh.ids(f"{source} y=0 --where {pair}") == [1]
    for asked in (["w=500 g"], ["y=1", "--where", "w=..500 g"], ["t=5 min"]):
        sh(f"query {source}", *asked, status=1)
        assert "earlier ones are in" in sh.err
    weighed = (sh.json(f"query {source} p=9 y=1 -w p={weight}") for weight in ("1.500", "1.5"))
    assert next(weighed) == next(weighed)


DAYS = ["2023-12-31", "2024-01-01", "2024-03-01", "2024-03-31", "2024-04-01", "2024-12-31"]


@pytest.mark.parametrize("clock", ["", "T23:59:59.5"])
@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        ("2024-01..2024-03", [1, 2, 3]),
        ("..Mar 2024", [0, 1, 2, 3]),
        ("03/2024..", [2, 3, 4, 5]),
        ("2024-03", [2, 3]),
        ("2024", [1, 2, 3, 4, 5]),
        ("2023..2024-03-01", [0, 1, 2]),
        ("..1Mar2024", [0, 1, 2]),
    ],
)
def test_a_month_or_a_year_in_a_filter_stands_for_all_of_it(sh, clock, typed, ids):
    Path("days.csv").write_text("t,x\n" + "".join(f"{day}{clock},0\n" for day in DAYS))
    assert sh.ids("days.csv x=0 -k 9 --where", f"t={typed}") == ids


def test_a_range_of_months_over_dates_that_are_classes(sh):
    Path("days.csv").write_text("t,x\n" + "".join(f"{day},0\n" for day in DAYS))
    assert sh.ids("days.csv -t t x=0 --where t=2024-01..2024-03") == [1, 2, 3]


@pytest.mark.parametrize(
    ("typed", "count"), [("2024-03-31", 4), ("2024-03", 4), ("2023", 1), ("2024-03-31 12:00", 3)]
)
def test_a_date_for_a_column_with_zones_is_shown_a_spelling_that_works(sh, typed, count):
    rows = "".join(f"{day}T23:59:59.5+01:00,0\n" for day in DAYS)
    Path("zoned.csv").write_text(f"t,x\n{rows}")
    sh("query zoned.csv x=0 --where", f"t=..{typed}", status=1)
    *_, end = re.findall(r"\S+\+01:00", sh.err)
    assert sh.ids(f"zoned.csv x=0 --where t=..{end}") == list(range(count))
