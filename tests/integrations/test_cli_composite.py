"""Vectors, places and words through each command."""

import json
from pathlib import Path

import numpy as np
import pytest

import dacl

CAFES = """about,lat,lon,photo,price
strong coffee and cake,52.52,13.40,[0.9 0.1 0.  0.2 0.1],4
tea in a garden,52.39,13.06,[0.1 0.8 0.3 0.  0.2],3
coffee by the river,48.14,11.58,[0.7 0.2 0.1 0.4 0. ],5
1984,,,,2
"""
MODEL = """target = "price"
[attributes]
about = { kind = "words", k1 = 1.5, b = 0.5 }
photo = { kind = "vector", metric = "euclidean", span = 2 }
at = { kind = "location", columns = ["lat", "lon"], curve = { kind = "exponential", scale = 30 } }
"""


@pytest.fixture
def cafes(sh):
    Path("cafes.csv").write_text(CAFES)
    Path("cafes.toml").write_text(MODEL)
    sh("build cafes.csv --model cafes.toml")
    return sh


def cases(path):
    columns = dacl.load(path).to_columns()
    return {name: [np.asarray(cell).tolist() for cell in cells] for name, cells in columns.items()}


@pytest.mark.parametrize(
    "measure",
    [
        dacl.Vector(),
        dacl.Vector("euclidean", 2.5),
        dacl.Location(),
        dacl.Location(50, 2),
        dacl.Location(curve=dacl.Exponential(30, 1)),
        dacl.Words(k1=2, b=0),
    ],
)
def test_what_info_gives_is_the_model(sh, measure):
    def toml(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"

    cell = "a b" if isinstance(measure, dacl.Words) else (1.5, 2.5)
    dacl.CaseLibrary({"x": [cell]}, attributes={"x": measure}).save("before.dacl")
    (facts,) = sh.json("info before.dacl")["columns"]
    entry = {"kind": facts["kind"], **facts["parameters"]}
    Path("model.toml").write_text(f"attributes.x = {toml(entry)}")
    sh("export before.dacl out.csv")
    sh("build out.csv --model model.toml")
    assert dacl.load("out.dacl").attributes == {"x": measure}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('kind = "location", columns = ["lat"]', "columns must be two"),
        ('kind = "location", columns = ["lat", "long"]', "unknown column 'long'"),
        ('kind = "location", column = ["lat", "lon"]', "columns"),
        ('kind = "vector", columns = ["lat", "lon"]', "key of vector"),
        ('kind = "location", curve = { kind = "exponential" }', "exponential needs scale"),
    ],
)
def test_a_wrong_model(cafes, entry, message):
    Path("wrong.toml").write_text(f"attributes.at = {{ {entry} }}")
    cafes("info cafes.csv --model wrong.toml", status=1)
    assert message in cafes.err


@pytest.mark.parametrize(
    ("pairs", "query"),
    [
        (["at=52.4, 13"], {"at": (52.4, 13)}),
        (["lat=48", "Lon=11.5"], {"at": (48, 11.5)}),
        (["photo=[0, 1, 0, 0, 0]"], {"photo": [0, 1, 0, 0, 0]}),
        (["photo=.5,0,0,0,1", "about=coffee"], {"photo": [0.5, 0, 0, 0, 1], "about": "coffee"}),
        (["about=1984"], {"about": "1984"}),
        (["about=none"], {"about": "none"}),
    ],
)
def test_a_query_equals_that_in_python(cafes, pairs, query):
    expected = dacl.load("cafes.dacl").retrieve(query, 5)
    found = cafes.json("query cafes.dacl --explain", *pairs)
    assert [match["distance"] for match in found] == expected.distances.tolist()
    assert [match["id"] for match in found] == expected.ids.tolist()


def test_only_json_shows_a_whole_vector(cafes):
    assert "5 numbers" in cafes("info cafes.dacl")
    assert "(48.14, 11.58) to (52.52, 13.4)" in cafes("info cafes.dacl")
    assert "(0.9, 0.1, ... 5 numbers)" in cafes("predict cafes.dacl about=cake -k 1 --explain")
    (match,) = cafes.json("query cafes.dacl about=cake -k 1")
    assert match["case"]["photo"] == [0.9, 0.1, 0, 0.2, 0.1]


def test_where_takes_a_whole_text(cafes):
    assert len(cafes.json("query cafes.dacl at=0,0 --where about=1984")) == 1
    cafes("query cafes.dacl about=tea --where at=52.52,13.4", status=1)
    assert "cannot filter on 'at'" in cafes.err


def test_a_table_of_queries_keeps_its_columns(cafes):
    Path("asked.csv").write_text("lat,lon\n48,11\n52.4,13\n")
    printed = cafes("predict cafes.dacl --from asked.csv -k 1")
    assert printed.split() == ["lat,lon,prediction", "48.0,11,5.0", "52.4,13,3.0"]
    Path("asked.csv").write_text('at,photo\n"48, 11","[1,0,0,0,0]"\n')
    (row,) = cafes.json("predict cafes.dacl --from asked.csv -k 1")
    assert row == {"at": [48, 11], "photo": [1, 0, 0, 0, 0], "prediction": 5}


@pytest.mark.parametrize("command", ["cafes.dacl", "new.dacl --create --model cafes.toml"])
def test_learning(cafes, command):
    cafes(f"learn {command} cafes.csv")
    lines = [{"lat": 1, "lon": "2.5", "about": 7}, {"at": "3, 4", "photo": "[1 2 3 4 5]"}]
    lines += [{"at": [5, 6], "photo": [1, 0, 0, 0, 0.5], "about": "n/a"}]
    cafes(f"learn {command}", stdin="\n".join(map(json.dumps, lines)))
    learned = cases(command.split()[0])
    assert learned["at"][-5:] == [[48.14, 11.58], None, [1, 2.5], [3, 4], [5, 6]]
    assert learned["photo"][-3:] == [None, [1, 2, 3, 4, 5], [1, 0, 0, 0, 0.5]]
    assert learned["about"][-3:] == ["7", None, "n/a"]


@pytest.mark.parametrize(
    ("old", "new", "column"),
    [
        ("52.39,", ",", "lat"),
        ("52.39,", "152.39,", "lat"),
        ("13.06", "east", "lon"),
        ("0.8 0.3", "0.8", "photo"),
        ("0.8 0.3", "0.8 nan", "photo"),
        ("0.8 0.3", "...", "photo"),
    ],
)
def test_errors_name_the_row_and_the_column(cafes, old, new, column):
    Path("bad.csv").write_text(CAFES.replace(old, new))
    for command in ("info bad.csv --model cafes.toml", "learn cafes.dacl bad.csv"):
        cafes(command, status=1)
        assert "data row 2" in cafes.err
        assert f"column {column!r}" in cafes.err


def test_a_line_with_nan_for_both_parts_has_no_place(cafes):
    cafes("learn cafes.dacl", stdin='{"lat": NaN, "lon": NaN, "about": "tea"}')
    assert cases("cafes.dacl")["at"][-1] is None


def test_a_pair_must_be_named(sh):
    Path("pairs.csv").write_text('n,at\n1,"52.52, 13.40"\n2,"48.14, 11.58"\n')
    sh("build pairs.csv", status=1)
    assert "--as NAME=vector, location" in sh.err
    Path("weight.toml").write_text("attributes.at = 3")
    sh("build pairs.csv --as AT=location --model weight.toml")
    assert dacl.load("pairs.dacl").attributes["at"] == dacl.Location(weight=3)
    assert sh.json("info pairs.csv --as at=vector")["columns"][1]["dimensions"] == 2
    sh("info pairs.csv --as at=location --ignore at")


def test_an_ignored_vector_is_carried(cafes):
    assert "5 numbers" in cafes("build cafes.csv --ignore photo --force")
    cafes("learn cafes.dacl cafes.csv")
    assert cafes.json("export cafes.dacl")[4]["photo"] == [0.9, 0.1, 0, 0.2, 0.1]


def test_tuning_and_plots(cafes):
    pytest.importorskip("matplotlib")
    Path("more.csv").write_text(CAFES + CAFES.split("\n", 1)[1] * 15)
    cafes("tune more.csv --model cafes.toml")
    for more in ("", "--stream", "lat=52 lon=13 about=tea photo=1,0,0,0,0"):
        cafes(f"plot more.csv --model cafes.toml --output out.svg --force {more}")


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"])
@pytest.mark.parametrize("form", [np.float32, np.float64, list, tuple])
def test_export_and_then_build_give_the_same_cases(sh, suffix, form):
    for module in ("openpyxl", "python_calamine") * (suffix == "xlsx"):
        pytest.importorskip(module)
    rng = np.random.default_rng(0)
    table = {
        "v": [None, *map(form, rng.normal(size=(3, 20)) * [[1], [1e-9], [1e20]])],
        "whole": [form([1, 0, n]) for n in range(4)],
        "at": [*map(form, rng.uniform(-90, 90, (2, 2))), form([0, 180]), None],
        "about": ["1.5, 2.5", "[0.1 ... 0.3]", "[1.5 2.5]", None],
    }
    measures = {"v": dacl.Vector, "whole": dacl.Vector, "at": dacl.Location, "about": dacl.Nominal}
    dacl.CaseLibrary(table, attributes=measures).save("before.dacl")
    sh(f"export before.dacl out.{suffix}")
    assert "--as 'at=location'" in sh.err
    sh(f"build out.{suffix} --as at=location --output after.dacl")
    assert cases("after.dacl") == cases("before.dacl")
    assert dacl.load("after.dacl").schema == dacl.load("before.dacl").schema
    if suffix == "parquet" and form is np.float32:
        assert dacl.load("after.dacl")[1]["v"].dtype == np.float32


def test_one_model_builds_from_a_table_and_from_its_export(cafes):
    cafes("export cafes.dacl out.csv")
    cafes("build out.csv --model cafes.toml")
    assert cases("out.dacl") == cases("cafes.dacl")


def test_ordered_categories_of_parquet_are_ordinal(sh):
    pd = pytest.importorskip("pandas")
    states = pd.Categorical(["good", "poor"], ["poor", "fair", "good"], ordered=True)
    pd.DataFrame({"state": states, "price": [9, 1]}).to_parquet("t.parquet")
    sh("build t.parquet --target price")
    sh("learn t.dacl t.parquet")
    assert {match["similarity"] for match in sh.json("query t.dacl state=fair")} == {0.5}
    assert sh.json("predict t.dacl --from t.parquet -k 1")[1]["prediction"] == 1
