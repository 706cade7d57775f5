"""Filters, exclusions, preferences and selections on the command line."""

import json
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import dacl

SHOP = {
    "sku": ["A1", "A2", "007", "B,1", "B2", "B3"],
    "x": [0, 1, 2, 3, 4, 5],
    "brand": ["acme", "acme", "zed", None, "ace", "zed"],
    "price": [Decimal(text) for text in ("0.1", "9.99", "10", "10.000000000000000001", "50", "7")],
    "size": ["S", "M", "L", "S", "L", None],
    "sold": [date(2023, 12, 31), *(date(2024, month, 28) for month in range(1, 6))],
    "zip": ["10115", "10115", "02134", "80331", "80331", "80331"],
    "wait": [timedelta(minutes=n) for n in range(6)],
    "tags": [{"red", "wool"}, {"red"}, {"a,b", "7"}, set(), {"wool", "red", "7"}, None],
    "at": [(52.5, 13.4), (52.51, 13.4), (48.1, 11.6), None, (0, 0), (1, 1)],
    "x>2": [False, False, False, True, True, True],
    "[kg]": [1, 1, 2, 2, 3, 3],
}


@pytest.fixture
def shop(sh):
    attributes = {"size": dacl.Ordinal(["S", "M", "L"]), "at": dacl.Location()}
    library = dacl.CaseLibrary(SHOP, id="sku", target="[kg]", attributes=attributes)
    library.save("shop.dacl")
    return library


def flags(filters):
    texts = [each if isinstance(each, str) else json.dumps(each) for each in filters]
    return [part for text in texts for part in ("--where", text)]


@pytest.mark.parametrize(
    ("filters", "rows"),
    [
        (["price>=10"], [2, 3, 4]),
        (["price>10"], [3, 4]),
        (["Price < 10", "price>0.1"], [1, 5]),
        (["brand!=acme"], [2, 3, 4, 5]),
        (["brand!=acme,ZED"], [3, 4]),
        (["brand!=acme", "brand!=zed"], [3, 4]),
        (["x!=1..4"], [0, 5]),
        (["x=1..4", "x!=2", "x<4"], [1, 3]),
        (["x=1", "x=2", "x>1"], [2]),
        (["size>S"], [1, 2, 4]),
        (["sold>2024-03"], [4, 5]),
        (["sold<2024"], [0]),
        (["sold!=2024"], [0]),
        (["sold<=28/01/2024"], [0, 1]),
        (["tags!=red"], [2, 3, 5]),
        (["x>2=false"], [0, 1, 2]),
        (["x>2!=false"], [3, 4, 5]),
        (["[kg]=2"], [2, 3]),
        (["[kg]>2"], [4, 5]),
        ([{"tags": {"all": ["red", "wool"]}}], [0, 4]),
        ([{"tags": {"all": ["red"]}}, {"tags": {"all": [7]}}], [4]),
        ([{"tags": "a,b"}], [2]),
        ([{"BRAND": {"in": ["Acme", "ace"]}, "x": {"not": {"<": 1}}}], [1, 4]),
        ([{"brand": {"missing": True}}], [3]),
        ([{"price": 0.1}], [0]),
        (['{"price": 10.000000000000000001}'], [3]),
        ([{"price": {">": "9.99", "<=": 10}}], [2]),
        ([{"sold": {">=": "28/04/2024"}}], [4, 5]),
        ([{"sold": ["2024-02", 2023]}], [0, 2]),
        ([{"zip": [10115, "02134"]}], [0, 1, 2]),
        ([{"wait": {">": 60, "<": "PT4M"}}], [2, 3]),
        ([{"at": {"within": [[52.5, 13.4], 2.5]}}], [0, 1]),
        ([{"at": {"within": ["52.5,13.4", 0.5]}}], [0]),
        ([{"at": {"missing": True}}], [3]),
        ([[{"brand": "ace"}, {"x": {"<": 2}}]], [0, 1, 4]),
        ([[{"brand": "ace"}, {"x": {"<": 2}}], "x>0", [{"size": "M"}, {"size": "S"}]], [1]),
        ([[]], []),
        ([{}], [0, 1, 2, 3, 4, 5]),
    ],
)
def test_filters(sh, shop, filters, rows):
    assert sh.ids("shop.dacl x=0 -k 9", *flags(filters)) == [SHOP["sku"][row] for row in rows]


def test_a_number_in_json_has_no_decimal_comma(sh):
    Path("comma.csv").write_text("x;y\n0;1,5\n1;1.500,0\n")
    for condition, ids in [(1.500, [0]), ("1.500", [1]), ("1,5", [0])]:
        assert sh.ids("comma.csv x=0 --decimal ,", *flags([{"y": condition}])) == ids


@pytest.mark.parametrize(
    ("line", "query", "options"),
    [
        ("x=0 --exclude A1,007 --exclude B,1", {"x": 0}, {"exclude": ["A1", "007", "B,1"]}),
        ("--prefer Price=HIGH", {}, {"prefer": {"price": "high"}}),
        ("x=0 --distinct BRAND", {"x": 0}, {"distinct": "brand"}),
        ("x=0 --diversity 0.9", {"x": 0}, {"diversity": 0.9}),
    ],
)
def test_options_give_the_librarys_answers(sh, shop, line, query, options):
    assert sh.ids(f"shop.dacl -k 3 {line}") == shop.retrieve(query, 3, **options).ids.tolist()
    assert sh.json(f"predict shop.dacl -k 3 {line}")["prediction"] == shop.predict(
        query, 3, **options
    )


def test_a_table_is_predicted_under_the_options(sh, shop):
    Path("wanted.csv").write_text("x\n0\n")
    line = "predict shop.dacl --from wanted.csv -k 1 --exclude A1 --where brand!=acme"
    assert sh(line) == "x,prediction\n0,2.0\n"


def test_asking_by_id(sh, shop):
    for sku in SHOP["sku"]:
        assert sh.ids("shop.dacl --like", sku) == shop.similar(sku).ids.tolist()
    changed = shop.retrieve(shop["A1"] | {"brand": "zed"}, exclude=["A1", "A2"])
    assert sh.ids("shop.dacl --like A1 brand=zed --exclude A2") == changed.ids.tolist()
    assert sh.ids("cars.dacl --like 0") == dacl.load("cars.dacl").similar(0).ids.tolist()
    assert sh.json("predict cars.dacl --like 1 -k 1")["prediction"] == 4900


def test_an_excluded_id_that_no_case_has_gets_a_note(sh):
    assert sh.ids("cars.dacl make=ford -k 1 --exclude 1,99") == [2]
    assert "no case has the id '99'" in sh.err


def test_plot_takes_the_options(sh, shop):
    pytest.importorskip("matplotlib")
    sh("plot shop.dacl --like A1 --prefer sold=high --where brand!=zed -o why.svg")
    assert all((sku in Path("why.svg").read_text()) == (sku == "B2") for sku in ("B2", "B3"))
    sh("plot shop.dacl --distinct brand -o map.svg", status=1)
    assert "--distinct needs a query" in sh.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--where", "prise>=3"], "did you mean 'price'"),
        (["--where", "price>"], "missing value"),
        (["--where", "brand!="], """'{"brand": {"missing": true}}'"""),
        (["--where", "price>cheap"], "'cheap' is not a number"),
        (["--where", "brand>acme"], "--where 'brand': categories such as 'acme' have no order"),
        (["--where", "tags>a"], "cannot compare"),
        (["--where", "tags=a..b"], "no order"),
        (["--where", "x=4..1"], "runs backwards"),
        (["--where", "at>3"], "within"),
        (["--where", "x>1", "--where", "x>2.5"], "'>' twice"),
        (["--where", "{brand: acme}"], "not valid JSON at character 2"),
        (["--where", '{"x": 1, "x": 2}'], "'x' twice"),
        (["--where", "[" * 100_000], "too deeply"),
        (flags([["x", 1]]), "holds objects"),
        (flags([{"x": None}]), "missing value"),
        (flags([{"x": [[1, 2]]}]), "one value"),
        (flags([{"x": {"=<": 1}}]), "--where 'x': unknown operator"),
        (flags([{"x": {"in": {"<": 1}}}]), "one value"),
        (flags([{"x": {"missing": "no"}}]), "true or false"),
        (flags([{"x": {"within": [[0, 0], 1]}}]), "--as NAME=location"),
        (flags([{"at": {"within": 1.5}}]), "km], not 1.5"),
        (["--prefer", "price=less"], "low"),
        (["--prefer", "price"], "NAME=low"),
        (["--prefer", "brand=low"], "--prefer: the values of 'brand' have no order"),
        (["--distinct", "tags"], "--distinct: each value"),
        (["--distinct", "brnad"], "did you mean 'brand'"),
        (["--like", "A9"], "--like: no case has the id 'A9'"),
    ],
    ids=lambda given: str(given)[:40],
)
def test_a_mistake_is_told_in_the_commands_words(sh, shop, arguments, message):
    sh("query shop.dacl x=0", *arguments, status=1)
    assert message in sh.err
    assert sh.err.count("\n") == 1
    assert not any(word in sh.err for word in ("tuple", "set or list", "None", "Decimal("))


def test_a_model_takes_unknown_and_relative(sh):
    Path("flats.csv").write_text("m2,floor\n79,1\n80,1\n,1\n121,1\n")
    entry = 'kind = "threshold", within = 0.2, unknown = 0.25, relative ='
    Path("model.toml").write_text(f"[attributes]\nm2 = {{ {entry} true }}")
    sh("build flats.csv --model model.toml")
    near = dacl.Threshold(0.2, relative=True, unknown=0.25)
    assert dacl.load("flats.dacl").attributes["m2"] == near
    assert sh.ids("flats.dacl m2=100 --radius 0.25") == [1, 2]
    Path("model.toml").write_text(f'[attributes]\nm2 = {{ {entry} "no" }}')
    sh("build flats.csv --model model.toml --force", status=1)
    assert "relative must be true or false" in sh.err
