"""The commands, run in this process."""

import csv
import gzip
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import dacl

pytest.importorskip("typer")
pytest.importorskip("pyarrow")


@pytest.fixture
def points(sh):
    """A saved library whose class follows x alone."""
    x, noise = np.random.default_rng(0).random((2, 400))
    library = dacl.CaseLibrary({"x": x, "noise": noise, "high": x > 0.5}, target="high")
    library.save("points.dacl")
    return library


def test_demo_differs_only_in_its_times(sh):
    def untimed():
        lines = sh("demo --cases 2000").splitlines()
        return [line for line in lines if not {"µs", "ms", "s"} & set(line.split())]

    first = untimed()
    assert first == untimed()
    assert all(word in "".join(first) for word in ("Why", "should cost", "accuracy"))


def test_info_shows_what_each_column_was_taken_for(sh):
    info = sh.json("info cars.dacl")
    assert info == sh.json("info cars.csv -t Price")
    make, year, code, sold, used, price = info["columns"]
    assert [c["kind"] for c in (year, code, sold, used)] == ["numeric", "nominal"] * 2
    assert (make["distinct"], make["commonest"][0]) == (3, "ford")
    assert sold["range"] == ["2024-01-31", "2024-04-02"]
    assert (price["role"], info["task"]) == ("target", "regression")


def test_a_query_gives_gower_distances_and_their_reasons(sh):
    matches = sh.json("query cars.dacl model_year=2013 MAKE=Ford -w make=3 --explain")
    expected = (abs(np.array([2012, 2016, 2011, 2018]) - 2013) / 7 + 3 * np.array([1, 0, 0, 1])) / 4
    assert [match["id"] for match in matches] == expected.argsort().tolist()
    for match in matches:
        assert match["distance"] == pytest.approx(expected[match["id"]])
        assert sum(r["contribution"] for r in match["reasons"]) == pytest.approx(match["distance"])
    assert "took 'Ford' for 'ford'" in sh.err


@pytest.mark.parametrize(
    ("asked", "ids"),
    [
        ("zip=10001 --radius 0", [1, 2]),
        ("zip=02134 --radius 0", [0]),
        ("used=FALSE --radius 0", [1]),
        ("sold=1/2/2024 --dayfirst --radius 0", [1]),
        ("make=kia zip= --radius 0", [3]),
        ("used=true --where make=kia,audi", [0, 3]),
        ("used=true --where make=kia --where make=audi", [0, 3]),
        ("used=true --where price=9500..", [0, 3, 1]),
        ("used=true --where sold=..2024-02-01 --where zip=10001", [1]),
        ("used=true --where price=1..2", []),
    ],
)
def test_typed_values_follow_their_columns(sh, asked, ids):
    assert sh.ids(f"cars.dacl {asked}") == sh.ids(f"cars.csv {asked}") == ids


def test_an_unseen_category_gets_a_note(sh):
    assert sh.ids("cars.dacl make=frod -k 1") == [0]
    assert "did you mean 'ford'?" in sh.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query nowhere.csv a=1", "nowhere.csv: No such file"),
        ("query . a=1", ".: "),
        ("query cars.dacl", "NAME=VALUE"),
        ("query cars.dacl make = ford", "no spaces around ="),
        ("query cars.dacl maek=ford", "did you mean 'make'?"),
        ("query cars.dacl make=ford make=kia", "given twice"),
        ("query cars.dacl model_year=new", "'new' is not a number"),
        ("query cars.dacl model_year=2,012", "--decimal ','"),
        ("query cars.dacl sold=1/2/2024", "--monthfirst for the second"),
        ("query cars.dacl make=kia --where price", "'price>=10'"),
        ("query cars.dacl make=kia -w make=heavy", "must be a number"),
        ("info cars.dacl --ignore zip", "--ignore needs a table"),
        ("info cars.csv --kind flat --max-cases 3", "--max-cases is for --kind dacl"),
        ("info cars.csv --text text=", "'text='"),
        ("predict cars.csv make=kia", "--target"),
        ("build cars.csv", "--force"),
        ("build cars.csv -o cars.csv --force", "being read"),
        ("build cars.csv -o no/cars.dacl", "no folder"),
        ("build cars.dacl", "is a library"),
        ("learn cars.csv", "dacl build cars.csv"),
        ("learn other.dacl", "--create"),
        ("learn other.dacl cars.csv --create -t prize", "did you mean 'price'"),
        ("export cars.dacl cars.csv", "--force"),
        ("export cars.dacl cars.txt", ".parquet"),
        ("prune cars.dacl", "--tolerance"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(sh, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert sh(line, status=1) == ""
    assert message in sh.err
    assert sh.err.count("\n") == 1
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_wrong_flag_gets_one_line(sh):
    sh("query cars.dacl --explian", status=2)
    assert "--explain" in sh.err
    assert sh.err.count("\n") == 1


def test_reading_flags(sh):
    Path("odd.csv").write_text("1,234 01/02/2024 -999 0\n2,345 03/04/2024 5 -999\n")
    flags = "--header 0 --decimal , --monthfirst --missing -999 --missing column_4=0"
    first, second = sh.json(f"export odd.csv {flags} --separator", " ")
    assert list(first.values()) == [1.234, "2024-01-02", None, None]
    assert list(second.values()) == [2.345, "2024-03-04", 5, None]


def test_a_model(sh):
    Path("model.toml").write_text("""
        target = "price"
        ignore = ["zip"]
        k = 2
        [attributes]
        model_year = 3
        used = "nominal"
        sold = { kind = "numeric", span = { days = 30 } }
        make = { kind = "ordinal", levels = ["kia", "ford", "audi"], weight = 2 }
    """)
    sh("build cars.csv --model model.toml --force --max-cases 3")
    library = dacl.load("cars.dacl")
    assert (type(library), len(library), library.k) == (dacl.DACL, 3, 2)
    assert library.attributes == {
        "make": dacl.Ordinal(["kia", "ford", "audi"], weight=2),
        "Model year": dacl.Numeric(weight=3),
        "sold": dacl.Numeric(span=timedelta(days=30)),
        "used": dacl.Nominal(),
    }


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("traget = 'price'", "did you mean 'target'?"),
        ("target = ", "model.toml: Invalid value"),
        ("attributes.make = 'ordnal'", "did you mean 'ordinal'?"),
        ("attributes.make = 'ordinal'", "ordinal needs levels"),
        ("attributes.sold = { kind = 'numeric', spam = 1 }", "did you mean 'span'?"),
        ("attributes.make = { kind = 'ordinal', levels = ['audi'] }", "data row 2"),
    ],
)
def test_a_bad_model(sh, model, message):
    Path("model.toml").write_text(model)
    sh("info cars.csv --model model.toml", status=1)
    assert message in sh.err


def test_predict(sh, points):
    found = sh.json("predict points.dacl x=0.5 noise=0.5 -k 9")
    assert found["prediction"] == points.predict({"x": 0.5, "noise": 0.5}, 9)
    assert len(found["matches"]) == 9
    Path("new.csv").write_text("ZIP,remark\n94105,a\n10001,b\n")
    rows = csv.DictReader(sh("predict cars.dacl new.csv -k 1").splitlines())
    assert [(row["remark"], float(row["prediction"])) for row in rows] == [
        ("a", 12800),
        ("b", 16900),
    ]


def test_learn_takes_a_table_whole_or_not_at_all(sh):
    Path("new.csv").write_text("Make,zip,price\nFORD,10001,1\nkia,10002,inf\n")
    sh("learn cars.dacl new.csv", status=1)
    assert "data row 2" in sh.err
    assert sh.json("learn cars.dacl new.csv --footer 1")["ids"] == [4]
    assert "'FORD' and 'ford' are kept apart" in sh.err
    assert dacl.load("cars.dacl")[4] == {"make": "FORD", "zip": "10001", "price": 1}


@pytest.mark.parametrize("bad", ["{", "[1]", "a,b", '{"sold": "soon"}', '{"colour": "red"}'])
def test_learn_names_a_bad_line_and_keeps_those_before(sh, bad):
    good = '{"zip": 10001, "sold": "2024-05-06", "model_year": "n/a"}'
    out = sh("learn cars.dacl --json", stdin=f"{good}\r\n\n{bad}\n{good}\n", status=1)
    assert json.loads(out) == {"line": 1, "id": 4}
    assert "line 3: " in sh.err
    cases = dict(dacl.load("cars.dacl").items())
    assert list(cases) == [0, 1, 2, 3, 4]
    assert cases[4] == {"zip": "10001", "sold": date(2024, 5, 6), "Model year": None}


def test_learn_creates_a_library_that_grows_its_columns(sh):
    lines = '{"at": "2024-05-06", "y": "a"}\n{"at": "2024-05-07", "engine": {"size": 2}, "y": "b"}'
    for _ in range(2):
        sh("learn new.dacl --create -t y --max-cases 3", stdin=lines)
    library = dacl.load("new.dacl")
    assert library.ids.tolist() == [1, 2, 3]
    assert library[3] == {"at": date(2024, 5, 7), "engine.size": 2, "y": "b"}


def test_learn_creates_a_library_from_a_table(sh):
    sh("learn new.dacl cars.csv --create -t price")
    assert dacl.load("new.dacl").predict({"Model year": 2016}, k=1) == 16900


def test_learn_notes_a_target_that_no_line_gives(sh):
    sh("learn new.dacl --create -t class", stdin='{"x": 1, "label": "a"}')
    assert "no case has a value for the target 'class'" in sh.err


def test_evaluate_and_tune_agree_with_python(sh, points):
    assert sh.json("evaluate points.dacl --folds 3") == points.evaluate(3).as_dict()
    sh("tune points.dacl -o tuned.dacl")
    assert dacl.load("points.dacl").weights == points.weights
    assert "held-out" in sh("tune points.dacl")
    points.tune()
    assert points.weights["x"] > points.weights["noise"]
    assert dacl.load("points.dacl").weights == dacl.load("tuned.dacl").weights == points.weights


def test_prune_changes_a_library_only_when_forced(sh, points):
    removed = points.prune().ids.tolist()
    assert sh.json("prune points.dacl")["ids"] == removed
    assert len(dacl.load("points.dacl")) == 400 > len(points)
    sh("prune points.dacl --force")
    assert dacl.load("points.dacl").ids.tolist() == points.ids.tolist()


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_an_export_reads_back_the_same(sh, suffix):
    sh("learn cars.dacl", stdin='{"make": "Škoda, \\"new\\"", "price": 0.125}')
    sh(f"export cars.dacl out.{suffix}")
    assert sh.json(f"export out.{suffix}") == sh.json("export cars.dacl")


def test_cells_stay_text(sh):
    openpyxl = pytest.importorskip("openpyxl")
    cells = ["=1+1", "[red]a[/b]", "\x1b[2J", "@a", ":smile:"]
    dacl.CaseLibrary({"=name": cells, "x": [-1] * 5}).save("text.dacl")
    shown = sh("query text.dacl x=1 --explain")
    assert all(text in shown for text in ("[red]a[/b]", r"\x1b[2J", ":smile:"))
    assert "\x1b" not in shown + sh("info text.dacl")
    assert sh("export text.dacl").splitlines()[:2] == ["'=name,x", "'=1+1,-1"]
    sh("export text.dacl text.xlsx")
    column = openpyxl.load_workbook("text.xlsx").active["A"]
    assert (column[1].value, {cell.data_type for cell in column}) == ("=1+1", {"s"})


@pytest.mark.parametrize(
    ("line", "drawn"),
    [
        ("cars.dacl make=ford used=true --by ZIP", "94105"),
        ("cars.dacl --by make", "kia"),
        ("cars.csv --stream -t used --max-cases 3", "ccuracy"),
    ],
)
def test_plot(sh, line, drawn):
    pytest.importorskip("matplotlib")
    sh(f"plot {line} -o picture.svg")
    assert drawn in Path("picture.svg").read_text("utf-8")
    sh(f"plot {line} -o picture.svg", status=1)


def test_public_tables_need_no_option_but_the_target(sh, data):
    for path in sorted(data.rglob("*.csv*")):
        raw = path.parent.name == "raw"
        opening = gzip.open if path.suffix == ".gz" else open
        with opening(path, "rt", encoding="cp1252" if raw else "utf-8") as file:
            *given, (target, _) = next(csv.DictReader(file)).items()
        sh("build --force -o public.dacl --target", target, path)
        pairs = [f"{name}={value}" for name, value in given[raw:]]
        best = sh.json("query public.dacl", *pairs)[0]
        assert (best["id"], best["distance"]) == (0, 0), path.name
        assert sh.json("evaluate public.dacl --sample 200")["score"] >= 0
