"""Ties, edges, blanks and extremes, on which rounding or a silent default could decide."""

import json
import pickle

import numpy as np
import pytest

import dacl


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
@pytest.mark.parametrize("k", [5, 300])
def test_the_order_of_the_columns_settles_no_tie(make, metric, k):
    rng = np.random.default_rng(k)
    marks, queries = rng.integers(13, size=(2000, 5)), rng.integers(13, size=(200, 5))
    gaps = np.abs(marks - queries[:, None]) ** (2 if metric == "euclidean" else 1)
    expected = np.argsort(gaps.sum(axis=2), axis=1, kind="stable")[:, :k]
    for step in (1, -1):
        distances, ids = make(marks[:, ::step], metric=metric).retrieve_many(queries[:, ::step], k)
        assert ids.tolist() == expected.tolist()
        assert (np.diff(distances) >= 0).all()


@pytest.mark.parametrize("start", [0, 7, 5000])
def test_a_case_on_the_radius_as_typed_is_inside(make, start):
    values = [round(start + i / 100, 2) for i in range(101)]
    library, tree = make({"x": values}), dacl.KDTree(np.c_[values])
    for place in range(0, 101, 3):
        for steps in (1, 7, 15, 35):
            expected = list(range(max(0, place - steps), min(100, place + steps) + 1))
            matches = library.retrieve({"x": values[place]}, radius=steps / 100)
            assert sorted(matches.ids.tolist()) == expected
            assert matches.distances.max() <= steps / 100
            assert sorted(tree.query_radius([values[place]], steps / 100)[1].tolist()) == expected


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("measure", [dacl.Threshold(0.3), dacl.Numeric(9, tolerance=0.3)])
def test_a_gap_equal_to_a_tolerance_as_typed_is_within_it(make, measure, dtype):
    typed = [round(i / 10, 1) for i in range(400)]
    library = make({"x": np.array(typed, dtype)}, attributes={"x": measure}, leaf_size=4)
    for place in range(3, 397):
        found = library.retrieve({"x": typed[place]}, radius=0).ids.tolist()
        assert found == list(range(place - 3, place + 4))


def test_a_solution_off_by_the_tolerance_as_typed_is_right():
    stream = dacl.DACL(target="y", k=1, retention=dacl.policies.Mistakes(0.1))
    assert [stream.retain({"x": 0, "y": y}) for y in (1.1, 1.0, 1.2, 1.3)] == [0, None, None, 1]
    library = dacl.CaseLibrary({"x": [0, 1], "y": [1.0, 1.1]}, target="y")
    assert len(library.competence(tolerance=0.1).footprint) == 1


def test_a_blank_row_in_a_batch_has_no_matches(make):
    table = {"name": list("abc"), "x": [0, 1, 9], "y": [1.0, 2.0, 3.0], "kind": list("ppq")}
    queries = {"x": [0, None, 9] * 200}
    library = make(table, target="y", ignore=["name", "kind"])
    distances, ids = library.retrieve_many(queries, 2, workers=2)
    assert ids.tolist() == [[0, 1], [-1, -1], [2, 1]] * 200
    assert distances[1].tolist() == [np.inf] * 2
    assert [len(each) for each in library.retrieve_many(queries, radius=1)[1][:3]] == [3, 0, 3]
    np.testing.assert_equal(library.predict_many(queries, 1)[:3], [1, np.nan, 3])
    named = make(table, target="kind", id="name", ignore=["y"])
    assert named.retrieve_many(queries, 1)[1][:3].tolist() == [["a"], [None], ["c"]]
    assert named.predict_many(queries)[:3].tolist() == ["p", None, "q"]
    assert named.predict_proba_many(queries)[:3].round().tolist() == [[1, 0], [0, 0], [0, 1]]
    assert named.predict_many([{"x": None}]).tolist() == [None]


@pytest.mark.parametrize("weight", [1e-300, 3e-311, 5e-324])
def test_a_tiny_weight_gives_the_scans_answer(make, weight):
    values = np.random.default_rng(0).random(500)
    matches = make({"x": values}).retrieve({"x": 0.4}, 7, weights={"x": weight})
    distances = weight * (np.abs(values - 0.4) / np.ptp(values)) / weight
    assert matches.ids.tolist() == np.argsort(distances, kind="stable")[:7].tolist()


def test_a_range_that_overflows_still_tells_cases_apart(make):
    table = {"x": [-1.5e308, -0.75e308, 0.0, 1.5e308]}
    library = make(table, attributes={"x": dacl.Numeric(free="below")})
    assert library.retrieve({"x": -0.75e308}).distances.tolist() == [0, 0, 0.25, 0.75]
    circle = make({"x": [-(2.0**1023), -1.25 * 2**1023]}, attributes={"x": dacl.Cyclic(2.0**1023)})
    assert circle.retrieve({"x": 2.0**1023}).distances.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    "cells",
    [
        [[0.5, 0.0], [0.0, 0.5]],
        [(48.1, 11.6), (52.5, 13.4)],
        [[1, 0], [0, 1]],
        [np.array([0.5]), np.array([0.1, 0.2])],
    ],
)
def test_numbers_in_order_are_never_taken_for_tags(make, cells):
    with pytest.raises(ValueError, match=r"'v'.*Vector.*Location.*Tags"):
        make({"v": cells})
    assert len(make({"v": cells}, attributes={"v": dacl.Tags()})) == 2
    assert len(make({"v": cells, "x": [0, 1]}, ignore=["v"])) == 2
    assert make({"v": [[3, 1], [1]]}).attributes == {"v": dacl.Tags()}


@pytest.mark.parametrize("first", ["n/a", True])
def test_numbers_after_a_word_are_refused_as_in_a_table(make, first):
    library = make()
    library.retain({"depth": first, "x": 1})
    for each in (library, pickle.loads(pickle.dumps(library))):
        with pytest.raises(ValueError, match=r"'depth': 7\.5 is a number.*Nominal"):
            each.retain({"depth": 7.5, "x": 2})
    declared = make(attributes={"depth": dacl.Nominal()})
    assert [declared.retain({"depth": value}) for value in (first, 7.5)] == [0, 1]


def test_changes_that_would_reach_nothing_are_refused(make):
    library = make({"x": [0, 1], "y": [1, 2]})
    for settings in (library.weights, library.attributes, library.options):
        with pytest.raises(TypeError, match="would not change the library"):
            settings["x"] = 9
        with pytest.raises(TypeError, match="would not change the library"):
            settings.update(x=9)
    for name in ("ignore", "weights", "metric", "leaf_size"):
        with pytest.raises(AttributeError, match=name):
            setattr(library, name, ["y"])
    assert json.dumps(library.weights) == '{"x": 1.0, "y": 1.0}'
    copy = library.weights.copy()
    copy["x"] = 2
    library.set_weights(copy)
    assert library.weights == {"x": 2, "y": 1}


def listed(frame, name):
    column = frame[name]
    return column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_a_frame_has_the_values_as_stored_or_is_refused(make, backend):
    pytest.importorskip(backend)
    library = make({"long": [2**61 + 3, None], "tags": [{2}, {2.5}], "f": np.float32([0.1, 0.2])})
    frame = library.to_frame(backend)
    assert listed(frame, "long") == [2**61 + 3, None]
    assert [list(tags) for tags in listed(frame, "tags")] == [[2], [2.5]]
    assert dacl.CaseLibrary(frame, attributes=library.attributes).find(
        {"long": 2**61 + 3, "tags": {2}, "f": 0.1}
    ) == [0]
    for table in ({2: [0, 1], "2": [2, 3]}, {"v": [2**61 + 3, 0.5]}, {"x": [0, 1], "v": ["2", 2]}):
        library = make(table, ignore=["v"] if "x" in table else None)
        if backend == "pandas":
            assert library.to_frame().to_dict("list") == table
        else:
            with pytest.raises(ValueError, match=r"named '2'|column 'v'"):
                library.to_frame(backend)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("zone", [None, "America/Lima"])
def test_a_frame_keeps_nanoseconds(backend, zone):
    pd = pytest.importorskip("pandas")
    pytest.importorskip(backend)
    times = pd.to_datetime([1_800_000_000_000_000_011, None, 1_800_000_000_000_000_000])
    given = pd.DataFrame({"at": times.tz_localize(zone), "lag": times - times[2], "x": range(3)})
    frame = dacl.CaseLibrary(given).to_frame(backend)
    back = frame if backend == "pandas" else frame.to_pandas()
    assert back["at"].tolist() == given["at"].tolist()
    assert back["lag"].tolist() == given["lag"].tolist()


def test_polars_integers_of_128_bits(make):
    pl = pytest.importorskip("polars")
    values = [2**100 + i for i in range(200)]
    library = make(pl.DataFrame({"v": pl.Series(values, dtype=pl.Int128)}))
    assert library.find({"v": values[150]}).tolist() == [150]
