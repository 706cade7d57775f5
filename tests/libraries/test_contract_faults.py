"""Kinds of input that have broken other nearest-neighbour libraries."""

import numpy as np
import pytest
from oracle import scan

import dacl


@pytest.fixture
def build(make):
    """A library over these columns, with three classes that take turns."""

    def build(columns, **options):
        size = len(next(iter(columns.values())))
        return make(
            {"label": [f"k{i % 3}" for i in range(size)]} | columns, target="label", **options
        )

    return build


def test_repeated_places(build):
    places = np.random.default_rng(0).random((50, 2))
    library = build(dict(zip("xy", np.tile(places, (400, 1)).T, strict=True)))
    query = {"x": places[7, 0], "y": places[7, 1] + 1e-4}
    assert library.retrieve(query, 3).ids.tolist() == [7, 57, 107]
    assert library.visits(query, 3).cases < 2000


def test_ties_on_two_categories_are_not_all_scanned(build):
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(["a", "b", "c"], 50_000) for name in "uv"}
    library = build(columns | {name: rng.random(50_000) for name in "wxyz"})
    tied = np.flatnonzero((columns["u"] == "a") & (columns["v"] == "c"))
    assert library.retrieve({"u": "a", "v": "c"}).ids.tolist() == tied[:5].tolist()
    assert library.visits({"u": "a", "v": "c"}).cases < len(tied) / 2


def test_identical_cases_added_singly(build):
    library = build({"x": [0.5], "y": [0.5]})
    ids = [library.retain({"x": 1, "y": min(i, 500), "label": "a"}) for i in range(1000)]
    assert library.retrieve({"x": 1, "y": 500}, radius=0).ids.tolist() == ids[500:]
    library.forget(ids)
    assert list(library) == [0]


def test_rising_epoch_seconds(build):
    library = build({"t": 1.7e9 + np.arange(10_000)})
    for step in range(10_000, 20_001):
        library.retain({"t": 1.7e9 + step, "label": "k0"})
    matches = library.retrieve({"t": 1.7e9 + 15_000.25}, 3)
    assert matches.ids.tolist() == [15_000, 15_001, 14_999]
    assert matches.distances.tolist() == [0.25 / 20_000, 0.75 / 20_000, 1.25 / 20_000]
    assert library.visits({"t": 1.7e9 + 15_000.25}).cases < 1000


def test_blank_cells_are_unknown(build):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((3000, 4)) < 0.6, np.nan, rng.random((3000, 4)))
    library = build(dict(zip("wxyz", values.T, strict=True)))
    query = dict.fromkeys("wxyz", 0.5)
    matches = library.retrieve(query, 3000)
    expected = scan(dict(library.items()), library.attributes, query)
    assert (matches.distances.tolist(), matches.ids.tolist()) == expected
    assert (matches.distances == 1).sum() == np.isnan(values).all(axis=1).sum() > 0


def test_a_category_outside_the_taxonomy_changes_no_other_score(build):
    attributes = {"make": dacl.Taxonomy({"cars": {"vw": ["audi", "seat"], "bmw": ["mini"]}})}
    library = build({"make": ["audi", "seat", "mini", "tesla", None]}, attributes=attributes)
    assert library.retrieve({"make": "audi"}).similarities.tolist() == [1, 0.5, 0, 0, 0]
    assert library.retrieve({"make": "tesla"}, 2).ids.tolist() == [3, 0]


def test_a_query_alone_and_in_a_batch(build):
    rng = np.random.default_rng(0)
    library = build(dict(zip("wxyz", rng.random((4, 20_000)), strict=True)))
    queries = rng.random((2000, 4)) * 3
    distances, ids = library.retrieve_many(queries, 7, workers=2)
    for row in range(0, 2000, 97):
        alone = library.retrieve(queries[row], 8)
        assert alone.ids[:7].tolist() == ids[row].tolist()
        assert alone.distances[:7].tolist() == distances[row].tolist()


def test_permuted_yes_no_columns(build):
    columns = dict(zip("abcdefg", np.random.default_rng(0).random((7, 900)) < 0.5, strict=True))
    backwards = dict(reversed(columns.items()))
    expected = build(columns).retrieve_many(columns, 20)[1]
    assert np.array_equal(build(backwards).retrieve_many(columns, 20)[1], expected)
    assert np.array_equal(build(columns).retrieve_many(backwards, 20)[1], expected)


@pytest.mark.parametrize(("near", "far"), ["ab", "ba"])
def test_an_even_vote_goes_to_the_nearer(make, near, far):
    library = make({"x": [3, 4, 1, 2], "y": [far, far, near, near]}, target="y")
    assert library.predict({"x": 0}, 4) == near
    level = make({"x": [1, -1, 1, -1], "y": [near, far, far, near]}, target="y")
    assert level.predict({"x": 0}, 4) == near


def test_fewer_cases_than_k(build):
    library = build({"x": list(range(40))})
    assert library.retrieve({"x": 0}, where={"x": [5, 20, 39]}).ids.tolist() == [5, 20, 39]
    library.forget(range(2, 40))
    assert len(library.retrieve({"x": 0}, 3)) == 2
    library.forget([0, 1])
    assert len(library.retrieve({"x": 0}, 3)) == 0
    assert library.retrieve_many({"x": range(100)}, 3)[1].shape == (100, 0)


def test_keys_removed_and_added_again(build):
    library = build({"key": list("abcdefg"), "x": [0] * 7}, id="key")
    for turn in range(300):
        for key in "abcdefg":
            library.forget(key)
            library.retain({"key": key, "x": turn, "label": f"k{turn % 5}"})
    matches = library.retrieve({"x": 0}, 50)
    assert [(case["key"], case["x"]) for case in matches.cases] == [(k, 299) for k in "abcdefg"]


def test_ids_are_never_reused(build):
    library = build({"x": list(range(8))})
    library.forget([0, 1, 2])
    assert list(library.retain_many({"x": [8, 9, 10], "label": ["k0"] * 3})) == [8, 9, 10]
    assert all(case["x"] == case_id for case_id, case in library.items())


def test_the_library_owns_its_values(build):
    values = np.arange(10.0)
    library = build({"x": values[::-1]})
    values[:] = 0
    assert library.retrieve({"x": 9}, 1).cases[0]["x"] == 9


@pytest.mark.parametrize(
    "column", [[-5.0, -1.0], [1, 7], ["a", "b"], [3, 3], [4.5], [-1.7e308, 1.7e308], [0, 5e-324]]
)
def test_distances_stay_within_one(build, column):
    distances = build({"x": column}).retrieve({"x": column[0]}).distances.tolist()
    assert distances == [float(value != column[0]) for value in column]


def test_unseen_categories_and_queries_beyond_the_range(build):
    library = build({"x": [0, 5, 10], "colour": ["red", "red", "blue"]})
    matches = library.retrieve({"x": 20, "colour": "green"})
    assert matches.ids.tolist() == [2, 1, 0]
    assert matches.distances.tolist() == [0.75, 0.875, 1]


def test_the_range_is_that_of_the_cases_now_stored(build):
    library = build({"x": [0, 5, 10, 1000]})
    library.forget(3)
    assert library.retrieve({"x": 0}).distances.tolist() == [0, 0.5, 1]


def test_namibia(make):
    library = make({"code": ["NA", None, "nan"], "y": list("abc")}, target="y")
    assert library.retrieve({"code": "NA"}).distances.tolist() == [0, 1, 1]
