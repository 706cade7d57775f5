"""Prediction under drift, and its evaluation."""

import json

import numpy as np
import pytest

import dacl


def flipping(size, width, seed=0):
    """The class of one half of a square swaps with the other's, from the middle of the stream."""
    rng = np.random.default_rng(seed)
    points = rng.random((size, 2))
    flipped = rng.random(size) < (np.arange(size) - size / 2) / width
    return {"a": points[:, 0], "b": points[:, 1], "y": (points[:, 0] > 0.5) ^ flipped}


@pytest.mark.parametrize("width", [1, 1_000])
@pytest.mark.parametrize("delay", [0, 60])
def test_recovery_after_abrupt_and_gradual_drift(width, delay):
    adaptive, plain = (
        dacl.DACL(target="y", drift=drift).test_then_train(flipping(6_000, width), delay=delay)
        for drift in (True, False)
    )
    assert adaptive.history[2].recent > 0.95
    assert adaptive.history[-1].recent > 0.9 > 0.6 > plain.history[-1].recent


def test_public_streams(table):
    def score(name, **options):
        frame = table(name)
        library = dacl.DACL(target=frame.columns[-1], max_cases=5_000, **options)
        right = 0
        for case in frame.to_dict("records"):
            solution = case.pop(library.target)
            right += library.predict(case) == solution
            library.retain(case | {library.target: solution})
        return right / len(frame)

    assert score("electricity") > 0.9
    assert score("letter") >= score("letter", drift=False)


@pytest.mark.parametrize("numeric", [False, True])
def test_every_form_of_prediction_follows_the_rule(numeric):
    cases = flipping(2_000, 1)
    cases["y"] = cases["y"] * 1.0 if numeric else cases["y"]
    library = dacl.DACL(target="y")
    library.test_then_train(cases)
    rule, before = library.prediction_rule, library._settings()
    assert rule.recency > 0
    queries = [{"a": a, "b": b} for a, b in np.random.default_rng(1).random((600, 2)).tolist()]
    assert library.predict_many(queries, workers=2).tolist() == list(map(library.predict, queries))
    flat = dacl.CaseLibrary(cases, target="y")
    for query in queries[:20]:
        value, shares, matches = library.reuse(query, where={"b": (0.5, None)})
        assert value == library.predict(query, where={"b": (0.5, None)})
        assert len(set(matches.ids)) == rule.k
        assert min(case["b"] for case in matches.cases) >= 0.5
        everything = flat.retrieve(query, 2_000, weights=rule.weights, where={"b": (0.5, None)})
        own = everything.distances[np.isin(everything.ids, matches.ids)]
        assert matches.distances == pytest.approx(own)
        assert numeric or max(shares.values()) == shares[value]
        assert library.predict(query, 5) == flat.predict(query, 5)
    assert library._settings() == before


def test_the_order_of_a_table_is_not_taken_for_drift():
    rng = np.random.default_rng(0)
    labels = np.repeat(list("abc"), 200)
    cases = {"x": rng.normal(size=600) + np.repeat([0, 1, 2], 200), "y": labels}
    expected = dacl.CaseLibrary(cases, target="y").predict_many({"x": [0.1, 1.1, 2.1]})
    assert (dacl.DACL(cases, target="y").predict_many({"x": [0.1, 1.1, 2.1]}) == expected).all()


@pytest.mark.parametrize("order", ["sorted", "reversed", "twice", "appended", "strays"])
@pytest.mark.parametrize("kind", ["classes", "numbers", "whole numbers"])
def test_nor_is_it_when_the_rows_come_one_by_one(kind, order):
    rng = np.random.default_rng(0)
    x = rng.random(900) * 3
    y = x + rng.normal(0, 0.2, 900)
    y = {"classes": np.digitize(y, [1, 2]), "numbers": y, "whole numbers": np.round(4 * y)}[kind]
    half = np.arange(900) >= 450
    keys = {
        "sorted": y,
        "reversed": -y,
        "twice": y + 100 * half,
        "appended": (y + 100) * half,
        "strays": np.where(rng.random(900) < 0.01, rng.permutation(y), y) + rng.random(900) / 1e6,
    }
    library = dacl.DACL(target="y", task="classification" if kind == "classes" else "regression")
    for row in np.argsort(keys[order], kind="stable"):
        library.retain({"x": x[row], "y": y[row]})
    queries = {"x": np.linspace(0, 3, 300)}
    plain = library.predict_many(queries, 5)
    assert np.abs(library.predict_many(queries) - plain).mean() < 0.3 * y.std()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_long_spells_that_come_back_are_followed(task):
    rng = np.random.default_rng(0)
    cases = {name: rng.random(4_000) for name in "abcd"} | {"y": np.arange(4_000) // 100 % 3}
    recent = dacl.DACL(target="y", task=task).test_then_train(cases).history[-1].recent
    assert recent > 0.95 if task == "classification" else recent < 0.1


def test_a_given_k_and_given_weights_stay():
    library = dacl.DACL(target="y", k=3, attributes={"b": dacl.Numeric(weight=2)})
    library.test_then_train(flipping(2_000, 1))
    assert (library.prediction_rule.k, library.prediction_rule.weights["b"]) == (3, 2)


def test_baselines_by_hand():
    cases = [{"x": x, "y": y} for x, y in zip([0, 9, 1, 8, 2], "abaab", strict=True)]
    cases[2]["new"] = 1
    result = dacl.DACL(target="y", k=1).test_then_train(iter([*cases, {"x": 3}]), every=4)
    assert (result.score, result.majority, result.last) == (1 / 4, 2 / 4, 1 / 4)
    assert [(point.cases, point.size) for point in result.history] == [(4, 4), (6, 6)]
    assert json.loads(json.dumps(result.as_dict()))["scored"] == 4
    numbers = dacl.DACL(target="y", k=1).test_then_train({"x": [0, 9, 1], "y": [2, 8, 3]})
    assert (numbers.measure, numbers.score) == ("mean absolute error", 3.5)
    assert (numbers.majority, numbers.last) == (4, 5.5)
    with pytest.raises(ValueError, match="row 1, column 'x'"):
        dacl.DACL(target="y").test_then_train([cases[0], {"x": "text", "y": "a"}])


@pytest.mark.parametrize("column", ["size", "district", "floor"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_table_sorted_by_an_attribute_is_not_drift(column, sign):
    rng = np.random.default_rng(0)
    size, district, floor = rng.random(3000), rng.integers(6, size=3000), rng.random(3000)
    rent = 80 * size + 9 * district + rng.normal(0, 0.4, 3000)
    table = {"size": size, "district": district.astype(str), "floor": floor, "rent": rent}
    key = district if column == "district" else table[column]
    errors = []
    for drift in (True, False):
        library = dacl.DACL(target="rent", drift=drift)
        for row in np.argsort(sign * key[:2500], kind="stable"):
            library.retain({name: values[row].item() for name, values in table.items()})
        guesses = library.predict_many({name: values[2500:] for name, values in table.items()})
        errors.append(np.abs(guesses - rent[2500:]).mean())
    assert errors[0] < 1.1 * errors[1]


@pytest.mark.parametrize("change", ["jump", "trend"])
def test_drift_is_followed_beside_a_column_that_counts_time(change):
    rng = np.random.default_rng(0)
    x, clock = rng.random(4000), np.arange(4000)
    y = 10 * x + (30 * (clock > 3000) if change == "jump" else clock / 50)
    history = dacl.DACL(target="y").test_then_train({"x": x, "t": clock, "y": y}, every=500).history
    assert history[-1].recent < 1


def test_a_rare_class_does_not_make_a_stream_look_sorted():
    rng = np.random.default_rng(0)
    x = rng.random(6000)
    y = np.where(np.arange(6000) < 4000, x < 0.06, x > 0.94)
    assert dacl.DACL(target="y").test_then_train({"x": x, "y": y}).history[-1].recent > 0.95


def test_a_prediction_does_not_read_the_unsolved_cases():
    library = dacl.DACL([{"x": x, "y": x} for x in (0.1, 0.5, 0.9)], target="y")
    library.retain_many({"x": np.random.default_rng(0).random(30_000)})
    assert library.predict({"x": 0.5}) == 0.5
    assert library.visits({"x": 0.3}, where={"y": (None, None)}).cases < 1000


def fed_one_by_one(table, order=None, **options):
    library = dacl.DACL(target="y", **options)
    for row in range(len(table["y"])) if order is None else order:
        library.retain({name: values[row].item() for name, values in table.items()})
    return library


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("stream", ["shops in turn", "smooth sensor"])
def test_drift_is_followed_where_the_stream_has_come_back(stream, numeric):
    rng = np.random.default_rng(0)
    clock = np.arange(3000)
    if stream == "shops in turn":
        table = {"x": rng.random(3000), "shop": np.array(list("abc"))[clock // 200 % 3]}
    else:
        table = {"x": 0.5 + np.sin(clock / 30) / 2}
    now = table["x"] < 0.5
    y = np.where(clock < 1800, ~now, now)
    library = fed_one_by_one(table | {"y": y + rng.normal(0, 0.1, 3000) if numeric else y})
    guesses = library.predict_many(table)
    assert ((guesses > 0.5) == now).mean() > 0.95
    query = {name: values[7].item() for name, values in table.items()}
    assert library.predict(query) == guesses[7]


@pytest.mark.parametrize("groups", [3, 8])
@pytest.mark.parametrize("then_by", ["y", "x"])
def test_a_table_sorted_within_groups_is_not_drift(groups, then_by):
    rng = np.random.default_rng(0)
    x, group = rng.random(3000), rng.integers(groups, size=3000)
    table = {"x": x, "group": group.astype(str), "y": 10 * x + group + rng.normal(0, 1, 3000)}
    order = np.lexsort([table[then_by], group])
    queries = {"x": rng.random(900), "group": group[:900].astype(str)}
    truth = 10 * queries["x"] + group[:900]
    adaptive, plain = (
        np.abs(fed_one_by_one(table, order, drift=drift).predict_many(queries) - truth).mean()
        for drift in (True, False)
    )
    assert adaptive < 1.15 * plain


def error_beside_the_plain_votes(table, order, **options):
    """Of the rows that are not in `order`, as a share."""
    asked = {name: values[len(order) :] for name, values in table.items()}
    errors = []
    for drift in (True, False):
        library = dacl.DACL(target="y", drift=drift, **options)
        for row in order:
            library.retain({name: values[row].tolist() for name, values in table.items()})
        errors.append(np.abs(library.predict_many(asked) * 1.0 - asked["y"]).mean())
    return errors[0] / errors[1]


@pytest.mark.parametrize("order", ["rounded", "roughly", "five files by class"])
def test_a_table_that_is_nearly_sorted_is_not_drift(order):
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 2400))
    y = 50 * a + 30 * b + rng.normal(0, 1, 2400)
    keys = {"rounded": y.round(), "roughly": y + rng.normal(0, 0.3, 2400)}
    if order not in keys:
        y = y > 40
        keys[order] = 2 * (np.arange(2400) // 400) + y
    rows = np.argsort(keys[order][:2000], kind="stable")
    assert error_beside_the_plain_votes({"a": a, "b": b, "y": y}, rows) < 1.2


@pytest.mark.parametrize("kind", ["latitude", "longitude", "vector"])
def test_places_and_vectors_in_order_are_not_drift(kind):
    rng = np.random.default_rng(0)
    if kind == "vector":
        topics = np.r_[np.arange(2000) // 100, rng.integers(20, size=400)]
        x = rng.normal(size=(20, 32))[topics] + rng.normal(0, 0.2, (2400, 32))
        key, order, measure = rng.random(20)[topics], np.arange(2000), dacl.Vector()
    else:
        x = rng.uniform([40, 0], [55, 20], (2400, 2))
        key = x[:, int(kind == "longitude")] / 15
        order, measure = np.argsort(key[:2000]), dacl.Location()
    table = {"x": x, "y": key + rng.normal(0, 0.05, 2400)}
    assert error_beside_the_plain_votes(table, order, attributes={"x": measure}) < 1.2


def test_a_trend_that_no_attribute_explains_is_followed():
    rng = np.random.default_rng(0)
    cases = {"x": rng.random(4000), "y": np.arange(4000) / 10 + rng.normal(0, 1, 4000)}
    assert dacl.DACL(target="y").test_then_train(cases, every=500).history[-1].recent < 2
