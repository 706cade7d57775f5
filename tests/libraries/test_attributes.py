import datetime as dt
import math

import numpy as np
import pytest

import dacl


def similarities(attribute, query, values):
    library = dacl.CaseLibrary({"x": values}, attributes={"x": attribute})
    matches = library.retrieve({"x": query}, len(values))
    return matches.similarities[np.argsort(matches.ids)].tolist()


DAY = dt.date(2020, 1, 10)


@pytest.mark.parametrize(
    ("attribute", "query", "values", "expected"),
    [
        (dacl.Numeric(span=10, tolerance=2), 0, [1, -6, 11], [1, 0.5, 0]),
        (dacl.Numeric(span=10, free="below"), 0, [-99, 5], [1, 0.5]),
        (dacl.Numeric(span=dt.timedelta(4)), DAY, [DAY + dt.timedelta(1)], [0.75]),
        (dacl.Threshold((1, 3)), 0, [-2, -1, 3, 4], [0, 1, 1, 0]),
        (dacl.Exponential(2), 0, [0, 2], [1, math.exp(-1)]),
        (dacl.Sigmoid(5, 2), 0, [5, 7], [0.5, 1 / (1 + math.e)]),
        (dacl.Cyclic(24), 23, [2, 11, 47], [0.75, 0, 1]),
        (dacl.Cyclic(dt.timedelta(1)), dt.time(23), [dt.time(2)], [0.75]),
        (dacl.Cyclic(levels=list("nesw")), "n", ["w", "s"], [0.5, 0]),
        (dacl.Table([[1, 0.8], [0.1, 1]], ["a", "b"]), "b", ["a", "b", "c"], [0.1, 1, 0]),
        (dacl.Table({("a", "b"): 0.8}, symmetric=True), "b", ["a", "b"], [0.8, 1]),
        (dacl.Taxonomy({"a": "top", "b": "a", "c": "a"}), "b", ["a", "c", "top"], [2 / 3, 0.5, 0]),
        (dacl.Taxonomy({"a": ["b", "c"], "d": []}), "b", ["c", "d"], [0.5, 0]),
        (dacl.Tags(), ["a", "b"], [{"b", "c"}, set()], [1 / 3, 0]),
        (lambda a, b: np.dot(a, b), [1, 0], [[0.6, 0.8], [0, 1]], [0.6, 0]),
    ],
)
def test_similarities(attribute, query, values, expected):
    assert similarities(attribute, query, values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: dacl.Numeric(weight=-1), "weight"),
        (lambda: dacl.Numeric(span=0), "Numeric: span"),
        (lambda: dacl.Numeric(span=1, tolerance=2), "exceed"),
        (lambda: dacl.Numeric(free="under"), "side"),
        (lambda: dacl.Numeric(bounds=5), "Numeric: bounds"),
        (lambda: dacl.Cyclic(), "period or levels"),
        (lambda: dacl.Ordinal(["a", "a"]), "'a' is listed twice"),
        (lambda: dacl.Table([[1, 0]], ["a", "b"]), "square"),
        (lambda: dacl.Table([[1, 0], [1]], ["a", "b"]), "square"),
        (lambda: dacl.Table({"a": {"b": 1.5}}), "'a' and 'b'"),
        (lambda: dacl.Taxonomy({"a": ["b"], "b": ["a"], "c": []}), "'[ab]' lies on a cycle"),
        (lambda: dacl.Taxonomy({"a": ["c"], "b": ["c"]}), "'c' has two parents"),
        (lambda: dacl.Taxonomy({i + 1: i for i in range(2000)}), "1,000 levels"),
    ],
)
def test_invalid_measures_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: dacl.Ordinal({"low": 0, "high": 2, "medium": 1}), "a list in order"),
        (lambda: dacl.Ordinal([["a"], ["b"]]), "cannot be a level"),
        (lambda: dacl.Table(5, ["a"]), "a dict or a matrix"),
    ],
)
def test_parameters_of_the_wrong_type_are_named(build, message):
    with pytest.raises(TypeError, match=message):
        build()


def test_a_table_from_a_frame_goes_by_its_labels():
    frame = pytest.importorskip("pandas").DataFrame({"b": [0.8, 1], "a": [1, 0.1]}, ["a", "b"])
    assert similarities(dacl.Table(frame), "b", ["a", "b"]) == pytest.approx([0.1, 1])


def test_text_is_exact():
    distance = pytest.importorskip("rapidfuzz.distance").Levenshtein.normalized_distance
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), rng.integers(1, 7))) for _ in range(2000)]
    sizes = rng.integers(101, size=2000)
    library = dacl.CaseLibrary({"word": words, "size": sizes}, attributes={"word": dacl.Text()})
    expected = np.array([distance("abca", word) for word in words]) + abs(sizes - 40) / 100
    found = library.retrieve({"word": "abca", "size": 40}, 9)
    assert found.distances == pytest.approx(np.sort(expected)[:9] / 2)
    with pytest.raises(ValueError, match="7 is not text"):
        library.retrieve({"word": 7})


def test_a_function_sees_only_cases_that_could_win():
    seen = []
    attributes = {"b": dacl.Custom(lambda _, case: seen.append(case) or 1.0)}
    library = dacl.CaseLibrary({"a": range(10_000), "b": range(10_000)}, attributes=attributes)
    assert library.retrieve({"a": 500, "b": 0}, 3).ids.tolist() == [500, 499, 501]
    assert len(seen) < 20


@pytest.mark.parametrize("verb", ["retrieve", "predict", "retrieve_many", "predict_many"])
def test_a_failing_function_raises(verb):
    table = {"x": [0, 1], "y": ["a", "b"]}
    library = dacl.CaseLibrary(table, target="y", attributes={"x": lambda a, b: 2 / a})
    for value, error in [(0, ZeroDivisionError), (1, ValueError)]:
        with pytest.raises(error):
            getattr(library, verb)([{"x": value}] * 3 if "many" in verb else {"x": value})
    assert library.retrieve({"x": 4}).similarities.tolist() == [0.5, 0.5]


def test_used_cars_match_cbrkit(data, table):
    yaml = pytest.importorskip("yaml")
    makers = yaml.safe_load((data / "used_cars_taxonomy.yaml").read_text("utf-8"))
    attributes = {
        "year": dacl.Numeric(span=20, weight=2),
        "miles": dacl.Numeric(span=200_000, weight=3),
        "manufacturer": dacl.Taxonomy(makers, weight=2),
    }
    cars = dacl.CaseLibrary(table("used_cars"), target="price", attributes=attributes)
    query = {"year": 2012, "miles": 90_000, "manufacturer": "audi", "fuel": "diesel"}
    matches = cars.retrieve(query, where={"price": (None, 15_000)})
    assert matches.ids.tolist() == [378, 496, 26, 526, 379]
    assert matches.similarities == pytest.approx([0.8031, 0.7935, 0.7854, 0.7838, 0.7681], abs=6e-5)
