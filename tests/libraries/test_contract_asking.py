"""Operators, exclusions, preferences and selections equal a plain scan, alone and together."""

import datetime as dt
import json
import pickle
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from generate import COLOURS, EVERY, SIZES, draw_case, draw_query
from oracle import scan

import dacl

FILTERED = ["real", "whole", "epoch", "colour", "size", "tags", "world"]
ORDERED = ["real", "whole", "size", "spanned", "bounded", "decay", "share"]


def pick(rng, values):
    return values[rng.integers(len(values))]


def draw_condition(rng, name, depth=0):
    def value():
        return int(rng.integers(100)) if name == "stock" else EVERY[name][1](rng)

    kind = rng.integers(6)
    if kind == 0:
        return {"missing": bool(rng.integers(2))}
    if kind == 1 and depth < 2:
        return {"not": draw_condition(rng, name, depth + 1)}
    if name == "world":
        return {"within": [list(value()), pick(rng, [900, 5000, 15_000, 30_000])]}
    if name == "tags":
        return {pick(rng, ["all", "in", "not"]): sorted(value())[: rng.integers(3)]}
    if name == "colour" or kind == 2:
        values = [value() for _ in range(pick(rng, [1, 3, 30]))]
        return pick(rng, [values, values[0], {"in": values}, {"not": values}])
    return {pick(rng, signs): value() for signs in [["<", "<="], [">", ">="]][rng.integers(2) :]}


def draw_where(rng, names):
    columns = ["stock", *(name for name in names if name in FILTERED)]

    def conditions():
        chosen = [pick(rng, columns) for _ in range(rng.integers(1, 3))]
        return {name: draw_condition(rng, name) for name in chosen}

    return conditions() if rng.random() < 0.6 else [conditions() for _ in range(rng.integers(4))]


def draw_options(rng, names, cases, query):
    nearest = scan(cases, {name: EVERY[name][0] for name in names}, query, 8)[1]
    options = {
        "where": json.loads(json.dumps(draw_where(rng, names))),
        "exclude": [*nearest[:: rng.integers(1, 4)], 10**6],
        "prefer": {name: pick(rng, ["low", "high"]) for name in names if name in ORDERED[::2]},
        "distinct": pick(rng, ["label", "stock", *{"colour", "whole", "title"} & {*names[:1]}]),
        "diversity": pick(rng, [0.3, 0.5, 1]),
        "weights": {names[0]: 2.5},
        "radius": 0.4321,
    }
    return {name: given for name, given in options.items() if rng.random() < 0.4}


@pytest.mark.parametrize("seed", range(24))
def test_options_in_combination(make, seed):
    rng = np.random.default_rng(seed)
    drawn = [*rng.choice(FILTERED, 2), rng.choice(ORDERED), *rng.choice(list(EVERY), seed % 3)]
    names = list(dict.fromkeys(map(str, drawn)))
    attributes = {name: EVERY[name][0] for name in names}
    for name in names[:: 1 + seed % 2] if seed % 4 < 2 else ():
        attributes[name] = replace(attributes[name], unknown=pick(rng, [0, 0.3]))
    metric = ["manhattan", "euclidean"][seed % 3 == 0]
    cases = {i: draw_case(rng, names) for i in range(pick(rng, [40, 500]))}
    roles = {"target": "label", "ignore": ["stock"], "attributes": attributes, "metric": metric}
    library = make(list(cases.values()), leaf_size=pick(rng, [3, 128]), **roles)
    for gone in range(0, 40, 7 if seed % 2 else 99):
        library.forget(gone)
        del cases[gone]
    for _ in range(12):
        query, k = draw_query(rng, names), pick(rng, [1, 3, 12])
        options = draw_options(rng, names, cases, query)
        distances, ids = scan(cases, library.attributes, query, k, metric=metric, **options)
        expected = pytest.approx(distances, abs=1e-11), ids
        found = library.retrieve(query, k, **options)
        assert (found.distances.tolist(), found.ids.tolist()) == expected, (query, options)
        many = library.retrieve_many([query] * 7, k, workers=2, **options)
        assert (many[0][6].tolist(), many[1][6].tolist()) == expected
        if "radius" not in options:
            assert library.reuse(query, k, **options).matches.ids.tolist() == ids
            assert library.predict_many([query], k, **options)[0] == library.predict(
                query, k, **options
            )


@pytest.mark.parametrize("name", EVERY)
def test_every_measure_takes_a_distance_for_missing_cells(name):
    rng = np.random.default_rng(0)
    cases = {i: draw_case(rng, [name], blank=0.01) for i in range(400)}
    attributes = {name: replace(EVERY[name][0], unknown=0.05)}
    library = dacl.CaseLibrary(
        list(cases.values()), ignore=["label", "stock"], attributes=attributes, leaf_size=8
    )
    for _ in range(5):
        query = draw_query(rng, [name])
        distances, ids = scan(cases, attributes, query, 60)
        found = library.retrieve(query, 60)
        assert found.ids.tolist() == ids
        assert found.distances == pytest.approx(distances, abs=1e-11)


@pytest.fixture
def shop(make):
    rng = np.random.default_rng(0)
    table = {
        "sku": [f"A{i}" for i in range(300)],
        "price": rng.integers(100, size=300),
        "size": rng.choice(SIZES, 300),
        "colour": rng.choice(COLOURS[:9], 300),
        "tags": [set(rng.choice(list("abcdefghijkl"), 3).tolist()) for _ in range(300)],
        "kind": rng.choice(["hat", "sock"], 300),
    }
    return make(table, id="sku", target="kind", attributes={"size": dacl.Ordinal(SIZES, unknown=0)})


@pytest.mark.parametrize("options", [{}, {"distinct": "colour"}, {"prefer": {"price": "low"}}])
def test_similar_is_a_query_without_the_case_itself(shop, options):
    many = shop.similar_many(["A7", "A9"], 12, **options)[1].tolist()
    for sku, ids in zip(["A7", "A9"], many, strict=True):
        assert shop.similar(sku, 12, **options).ids.tolist() == ids
        assert shop.retrieve(shop[sku], 12, exclude=sku, **options).ids.tolist() == ids
        assert sku not in ids
    with pytest.raises(KeyError, match="B1"):
        shop.similar("B1")


def test_a_few_ids_or_rare_tags_are_listed_and_not_searched_for(shop):
    shop.forget(["A3", "A4"])
    shop.retain({"sku": "B1", "price": 3, "kind": "hat", "tags": ["c", "a", "b"]})
    stored = dict(shop.items())
    for where in [
        {"sku": ["A3", "A5", "B1", "A200"], "kind": "hat"},
        {"sku": "A8"},
        {"tags": {"all": ["a", "b"]}},
        {"tags": {"all": ["a", "b", "c"]}},
    ]:
        ids = scan(stored, shop.attributes, {"price": 9}, 5, where=where)[1]
        assert shop.retrieve({"price": 9}, where=where).ids.tolist() == ids
        assert shop.visits({"price": 9}, where=where).nodes == 0


def test_operators_prune_the_search():
    rng = np.random.default_rng(0)
    x = rng.random(50_000)
    table = {"x": x, "note": np.where(x > 0.99, 1.0, np.nan), "at": np.c_[x * 80, x * 170]}
    library = dacl.CaseLibrary(table, attributes={"at": dacl.Location()})
    for where in [
        {"x": {">": 0.9}},
        {"x": {"not": {"<": 0.9}}},
        {"note": {"missing": False}},
        {"at": {"within": [[72, 153], 50]}},
        [{"x": {">": 0.9}}, {"note": 1}],
    ]:
        assert library.visits({"x": 0}, where=where).cases < 1500, where


def test_strict_comparisons_and_distinct_are_exact_beyond_float64(make):
    codes = [2**60 + i // 2 for i in range(8)]
    library = make({"x": range(8), "code": codes, "y": ["a"] * 8}, target="y", ignore=["code"])
    where = {"code": {">": 2**60, "<": 2**60 + 3}}
    assert library.retrieve({"x": 0}, 9, where=where).ids.tolist() == [2, 3, 4, 5]
    assert library.retrieve({"x": 0}, 3, distinct="code").ids.tolist() == [0, 2, 4]


def test_dates_in_json_and_their_whole_days():
    times = [dt.datetime(2031, 5, day, hour) for day in (1, 2, 3) for hour in (0, 23)]
    library = dacl.CaseLibrary({"x": range(6), "t": times})
    for condition, ids in [
        ({">": "2031-05-01", "<": "2031-05-03"}, [2, 3]),
        ({"<=": "2031-05-02T00:00"}, [0, 1, 2]),
        ({"not": ["2031-05-01", "2031-05-03"]}, [2, 3]),
    ]:
        assert library.retrieve({"x": 0}, 9, where={"t": condition}).ids.tolist() == ids


def test_a_wild_value_on_the_better_side_is_not_the_worst():
    library = dacl.CaseLibrary({"sold": [*range(50), 10**7], "x": [0] * 51})
    assert library.retrieve({}, 2, prefer={"sold": "high"}).ids.tolist() == [49, 50]
    low = library.retrieve({"sold": 30}, 51, prefer={"sold": "low"})
    assert (low.ids.tolist(), low.query) == (list(range(51)), {"sold": 0})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"price": {"=<": 3}}}, "unknown operator '=<'"),
        ({"where": {"price": {}}}, "needs one of"),
        ({"where": {"price": {"<": None}}}, 'use "missing"'),
        ({"where": {"price": {"<": [1, 2]}}}, "cannot compare"),
        ({"where": {"price": {"<": "3"}}}, "not a number"),
        ({"where": {"price": {"missing": "no"}}}, "True or False"),
        ({"where": {"colour": {"<": "c3"}}}, "no order"),
        ({"where": {"colour": {"not": [None]}}}, 'use "missing"'),
        ({"where": {"colour": {"all": ["c1"]}}}, "column of tags"),
        ({"where": {"tags": {">": "a"}}}, "cannot compare"),
        ({"where": {"price": {"within": [[0, 0], 1]}}}, "Location"),
        ({"where": [["price", 3]]}, "dict by column name"),
        ({"where": [{"price": 3}, {"prize": 3}]}, "did you mean 'price'"),
        ({"exclude": [7]}, "holds text"),
        ({"prefer": {"price": "less"}}, "low"),
        ({"prefer": {"colour": "low"}}, "no order"),
        ({"prefer": {"kind": "low"}}, "not compared"),
        ({"distinct": "color"}, "did you mean 'colour'"),
        ({"distinct": ["colour"]}, "one column"),
        ({"distinct": "tags"}, "several"),
        ({"diversity": 2}, "from 0 to 1"),
    ],
)
def test_a_bad_option_is_refused_and_leaves_no_trace(shop, options, message):
    before = shop.retrieve({"price": 5}).ids.tolist()
    with pytest.raises((TypeError, ValueError), match=message):
        shop.retrieve({"price": 5}, **options)
    assert shop.retrieve({"price": 5}).ids.tolist() == before


def test_a_filter_that_holds_itself_is_refused(shop):
    endless = {}
    endless["not"] = endless
    with pytest.raises(ValueError, match="too deeply"):
        shop.retrieve({"price": 5}, where={"price": endless})


def test_unknown_and_relative_are_saved(shop):
    assert pickle.loads(pickle.dumps(shop)).attributes["size"].unknown == 0
    near = dacl.Threshold(0.2, relative=True)
    sizes = dacl.CaseLibrary({"m2": [79, 80, 120, 121]}, attributes={"m2": near})
    found = pickle.loads(pickle.dumps(sizes)).retrieve({"m2": 100}, radius=0)
    assert found.ids.tolist() == [1, 2]
    assert set(sizes.retrieve_many({"m2": np.full(200, 150.0)}, 1)[1].ravel()) == {2}


def test_a_conversation_asks_what_tells_the_solutions_apart(make):
    rng = np.random.default_rng(0)
    power, light, noise = rng.integers(2, size=(3, 400)).astype(bool)
    fix = np.where(power, np.where(light, "cable", "bulb"), "plug")
    table = {"serial": np.arange(400).astype(str), "noise": noise, "light": light, "power": power}
    library = make(table | {"fix": fix}, target="fix")
    assert library.next_question({}) == "power"
    assert library.next_question({"power": True}) == "light"
    assert library.next_question({}, where={"power": True}) == "light"
    assert library.next_question({"power": None}) == "light"
    assert library.next_question({"power": False}) is None
    assert library.next_question({}, where={"noise": {"missing": True}}) is None


def test_without_a_target_a_question_splits_the_cases():
    library = dacl.CaseLibrary({"same": [1] * 8, "rare": [0] * 7 + [1], "half": [0, 1] * 4})
    assert library.next_question({}) == "half"
    assert library.next_question({"half": 1}) == "rare"
    assert library.next_question({"half": 0}) is None


def test_a_rare_solution_is_still_asked_about():
    library = dacl.CaseLibrary({"b": ["x"] * 4999 + ["z"], "y": ["u"] * 4999 + ["v"]}, target="y")
    assert library.next_question({}) == "b"


def test_rows_of_similar_cases_do_not_depend_on_each_other():
    library = dacl.CaseLibrary({"p": [1, None, 3, 4]})
    distances, ids = library.similar_many([0, 1, 2], 2, where={"p": 1})
    assert (ids.tolist(), np.isinf(distances).sum()) == ([[-1], [-1], [0]], 2)


def test_json_can_name_a_decimal_and_a_date_that_is_an_id():
    days = [dt.date(2031, 1, day) for day in (1, 2, 3)]
    prices = [Decimal(text) for text in ("19.99", "20.10", "20.100000000000000001")]
    library = dacl.CaseLibrary({"day": days, "p": prices}, id="day")
    for where, rows in [
        ('{"p": {"<=": 19.99}}', [0]),
        ('{"p": 20.1}', [1]),
        ('{"p": {">": 20.1}}', [2]),
        ('{"day": {">": "2031-01-01", "not": "2031-01-03"}}', [1]),
    ]:
        found = library.retrieve({"p": 0}, where=json.loads(where))
        assert found.ids.tolist() == [days[row] for row in rows]
