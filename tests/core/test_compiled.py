"""The C interface, called through ctypes. The manual's examples call it from Cython and numba."""

import copy
import ctypes
import datetime
import gc
import platform
import shutil
import subprocess
import threading

import numpy as np
import pytest
from oracle import nearest, point_distances, scan

import dacl
from dacl.compiled import Searcher

NAN = float("nan")
COLOURS = dacl.Table({("red", "pink"): 0.8, ("red", "blue"): 0.1})


def cases(size, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {
            "x": None if rng.random() < 0.1 else rng.normal(),
            "kind": f"k{rng.integers(6)}",
            "size": "SML"[rng.integers(3)],
            "colour": ["red", "pink", "blue"][rng.integers(3)],
            "y": "ab"[rng.integers(2)],
        }
        for _ in range(size)
    ]


def values_of(searcher, query):
    return [
        NAN
        if query.get(name) is None
        else searcher.categories[name].index(query[name])
        if name in searcher.categories
        else query[name]
        for name in searcher.columns
    ]


def assert_as_python(searcher, library, query, **options):
    distances, ids = searcher(values_of(searcher, query))
    expected = library.retrieve(query, searcher.k, **options)
    assert (distances.tolist(), ids.tolist()) == (
        expected.distances.tolist(),
        expected.ids.tolist(),
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(
    ("shape", "k"), [((3, 2), 5), ((900, 3), 1), ((900, 7), 300), ((2500, 70), 4)]
)
def test_points_are_those_of_a_scan(metric, shape, k):
    rng = np.random.default_rng(0)
    points = rng.normal(size=shape)
    tree = dacl.KDTree(points[:2], metric=metric)
    early = Searcher(tree, k)
    tree.add(points[2:])
    for searcher in (early, Searcher(tree, k)):
        for query in rng.normal(size=(5, shape[1])):
            distances, ids = nearest(point_distances(points, query, metric), k)
            assert searcher(query)[1].tolist() == list(ids)
            assert searcher(query)[0] == pytest.approx(distances)


def test_tables_answer_as_a_scan_through_every_change(make):
    measures = {"size": dacl.Ordinal(list("SML")), "colour": COLOURS}
    library = make(cases(15), target="y", attributes=measures)
    kinds = {"kind": [f"k{i}" for i in range(7)]}
    plain = Searcher(library, 4, categories=kinds)
    options = {"weights": {"kind": 3}, "where": {"kind": {"not": ["k1"]}}, "exclude": [2]}
    filtered = Searcher(library, 4, categories=kinds, **options)
    queries = [{n: v for n, v in case.items() if n != "y"} for case in cases(12, 1)]
    queries += [{"kind": "k6"}, {"x": 0.5}]
    stored = dict(library.items())
    for query in queries:
        ids = scan(
            stored, library.attributes, {n: v for n, v in query.items() if v is not None}, 4
        )[1]
        assert plain(values_of(plain, query))[1].tolist() == ids
    changes = [
        lambda: library.retain_many(cases(300, 2)),
        lambda: library.forget([i for i, c in library.items() if c["kind"] in ("k0", "k1")]),
        lambda: library.retain({"kind": "other", "y": "a"}),
        lambda: library.retain({"kind": "k6", "x": 3.0, "y": "a"}),
        lambda: library.retain({"kind": "k1", "x": 0.5, "y": "a"}),
        lambda: library.set_weights({"x": 5}),
        lambda: library.alter(metric="euclidean", add={"new": dacl.Numeric()}),
    ]
    for change in changes:
        change()
        for query in queries:
            assert_as_python(plain, library, query)
            assert_as_python(filtered, library, query, **options)


def test_dates_are_seconds_and_own_ids_can_be_had():
    days = [datetime.date(2024, 1, day) for day in (1, 20)]
    library = dacl.CaseLibrary({"sku": ["A", "B"], "day": days}, id="sku")
    searcher = Searcher(library)
    ids = searcher([datetime.datetime(2024, 1, 18, tzinfo=datetime.UTC).timestamp()])[1]
    assert searcher.own_ids(ids).tolist() == ["B"]


def test_bad_queries_are_errors_and_the_next_one_works():
    tree = Searcher(dacl.KDTree([[1, 2]], metric="cosine"))
    table = Searcher(dacl.CaseLibrary({"x": [1.0], "kind": ["a"]}))
    bad = {
        tree: [[0, 0], [NAN, 1], [1, np.inf], [1]],
        table: [[NAN, NAN], [np.inf, 0], [1, 1], [1, -1], [1, 0.5], [1, 1e300]],
    }
    for searcher, queries in bad.items():
        for query in queries:
            with pytest.raises(ValueError, match="query"):
                searcher(query)
        assert searcher([1, 0])[1].tolist() == [0]
    assert Searcher(dacl.KDTree(np.empty((0, 2))))([1, 1])[1].tolist() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "'tags'.*columns="),
        ({"columns": ["y"]}, "not an attribute"),
        ({"columns": ["xx"]}, "unknown column"),
        ({"columns": ["x", "x"]}, "each once"),
        ({"columns": ["x"], "k": 0}, "k"),
        ({"columns": ["x"], "distinct": "y"}, "distinct"),
        ({"columns": ["x"], "wher": {}}, "wher"),
        ({"columns": ["x"], "categories": {"x": [1]}}, "categories"),
        ({"columns": ["kind"], "categories": {"kind": [1]}}, "type int"),
    ],
)
def test_what_cannot_be_asked_is_refused_at_once(options, message):
    library = dacl.CaseLibrary({"x": [1.0], "kind": ["a"], "tags": [{"t"}], "y": ["a"]}, target="y")
    with pytest.raises((ValueError, TypeError), match=message):
        Searcher(library, **options)


def test_a_column_that_has_gone_fails_until_it_is_back():
    library = dacl.CaseLibrary({"x": [1.0, 2.0], "z": [0, 1]})
    searcher = Searcher(library)
    library.alter(ignore=["x"])
    for _ in range(2):
        with pytest.raises(ValueError, match="'x' is not an attribute"):
            searcher([2, 1])
    assert isinstance(searcher.error, ValueError)
    library.alter(attributes={"x": None})
    del library
    gc.collect()
    assert searcher([2, 1])[1].tolist() == [1]
    with pytest.raises(TypeError, match="make another"):
        copy.copy(searcher)


def test_callbacks_can_query_and_policies_cannot():
    seen, searchers = [], []

    class Asking:
        def keep(self, arrival):
            for searcher in searchers:
                with pytest.raises(RuntimeError, match="middle of a change"):
                    searcher([0])
            return True

    stream = dacl.DACL({"x": [0.0]}, retention=Asking(), max_libraries=4)
    searchers.append(Searcher(stream))
    stream.on_event = lambda event: seen.append(searchers[0]([9])[1].tolist())
    stream.retain({"x": 9.0})
    assert seen == [[1]]
    assert stream.while_unchanged(searchers[0], [0])[1].tolist() == [0]


@pytest.mark.parametrize("holds_gil", [False, True])
def test_each_answer_is_whole_beside_a_writer(holds_gil, tmp_path):
    """Cases come and go in pairs at one place, so half a change would show."""
    kind = ctypes.PYFUNCTYPE if holds_gil else ctypes.CFUNCTYPE
    address = ctypes.cast(dacl.compiled.query, ctypes.c_void_p).value
    call = kind(ctypes.c_int32, *dacl.compiled.query.argtypes)(address)
    table = {"x": [-1.0, -1.0], "kind": ["k0", "k0"]}
    library = dacl.open(tmp_path / "pairs.dacl", create=lambda: dacl.CaseLibrary(table))
    stop, answers = threading.Event(), []

    def read():
        searcher = Searcher(library, 2, categories={"kind": ["k0", "k1"]})
        while not stop.is_set():
            values, distances, ids = np.array([1e3, 1]), np.empty(2), np.empty(2, np.int64)
            count = call(searcher.address, values.ctypes, distances.ctypes, ids.ctypes)
            answers.append(count == 2 and ids[0] % 2 == 0 and ids[1] == ids[0] + 1)

    readers = [threading.Thread(target=read) for _ in range(2)]
    for reader in readers:
        reader.start()
    try:
        for step in range(60):
            ids = library.retain_many({"x": [float(step)] * 2, "kind": [f"k{step % 3}"] * 2})
            if step % 3 == 1:
                library.forget(ids)
    finally:
        stop.set()
        for reader in readers:
            reader.join()
        library.close()
    assert answers
    assert all(answers)


HAMMER = """
#include <malloc.h>
#include "dacl.h"
/* Returns how many queries found fewer than 8, or -1 if any took memory. */
long hammer(uintptr_t address, const double *values, long count) {
    dacl_searcher *searcher = dacl_searcher_at(address);
    double distances[8];
    int64_t ids[8];
    long short_of = 0;
    struct mallinfo2 before = mallinfo2();
    for (long i = 0; i < count; i++)
        short_of += dacl_query(searcher, values + i * searcher->width, distances, ids) != 8;
    return mallinfo2().uordblks != before.uordblks ? -1 : short_of;
}
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_plain_c_can_call_and_a_query_takes_no_memory(tmp_path):
    if not hasattr(ctypes.CDLL(None), "mallinfo2"):
        pytest.skip("needs glibc 2.33 or later")
    if platform.machine() not in subprocess.check_output(["cc", "-dumpmachine"], text=True):
        pytest.skip("Python is emulated, and could not load what this compiler makes")
    (tmp_path / "hammer.c").write_text(HAMMER)
    flags = [
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-shared",
        "-fPIC",
        "-I",
        dacl.get_include(),
    ]
    subprocess.run(["cc", *flags, "hammer.c", "-o", "hammer.so"], cwd=tmp_path, check=True)
    hammer = ctypes.PyDLL(str(tmp_path / "hammer.so")).hammer
    hammer.argtypes, hammer.restype = (
        (ctypes.c_size_t, ctypes.c_void_p, ctypes.c_long),
        ctypes.c_long,
    )
    rng = np.random.default_rng(0)
    table = {"x": rng.integers(3, size=3000), "kind": rng.choice(["a", "b"], 3000)}
    for library in (
        *(dacl.KDTree(rng.random((3000, n))) for n in (3, 80)),
        dacl.CaseLibrary(table),
    ):
        searcher = Searcher(library, 8)
        queries = rng.integers(2, size=(200, len(searcher.columns))).astype(float)
        assert hammer(searcher.address, queries.ctypes, len(queries)) == 0


def test_options_stay_as_they_were_given():
    library = dacl.CaseLibrary({"x": [1.0, 2.0, 3.0], "kind": ["a", "a", "b"]})
    kinds = ["a"]
    searcher = Searcher(library, columns=["x"], where={"kind": kinds}, exclude=iter([0]))
    kinds[0] = "b"
    library.retain({"x": 9.0})
    assert searcher([1])[1].tolist() == [1]
    searcher = Searcher(library, columns=["x"], exclude=iter([0]))
    library.retain({"x": 9.0})
    assert searcher([1])[1].tolist() == [1]
