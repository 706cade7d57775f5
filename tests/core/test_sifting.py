"""Libraries that are wide and large enough to be sifted answer as a plain scan does."""

import numpy as np
import pytest
from generate import (
    COMPOSITE,
    EVERY,
    PLAIN,
    RELATIVE,
    RICH,
    draw_case,
    draw_options,
    draw_query,
    real,
)
from oracle import nearest, point_distances, scan
from test_kdtree_exact import DISTRIBUTIONS

import dacl

LENIENT = {
    "lenient": (dacl.Numeric(unknown=0.3), real),
    "free": (dacl.Numeric(span=5, unknown=0, weight=3), real),
    "moment": (dacl.Numeric(unknown=0.1), PLAIN["epoch"][1]),
    "hue": (dacl.Nominal(unknown=0.5), PLAIN["colour"][1]),
    "rank": (dacl.Ordinal(["xs", "s", "m", "l", "xl"], unknown=0.25), PLAIN["size"][1]),
}
NUMBERS = {f"x{i}": (dacl.Numeric(weight=1 + i % 2), real) for i in range(9)}


@pytest.fixture(autouse=True)
def more_measures(monkeypatch):
    for name, measure in (LENIENT | NUMBERS).items():
        monkeypatch.setitem(EVERY, name, measure)


def sifted(index, query, k=5):
    """How many cases the bins spared a query."""
    return index._engine.work_of(query, k, "exact" if isinstance(index, dacl.KDTree) else {})[3]


def check_tree(tree, points, queries, k):
    ids = np.array(list(points))
    rows = np.array(list(points.values()))
    batch = tree.query(queries, k)
    for row, query in enumerate(queries):
        distances, order = nearest(point_distances(rows, query, tree.metric), k)
        expected = distances.tolist(), ids[order].tolist()
        assert tuple(part.tolist() for part in tree.query(query, k)) == expected
        assert (batch[0][row].tolist(), batch[1][row].tolist()) == expected


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("width", [8, 13, 24, 41])
def test_points_through_edits(name, width):
    rng = np.random.default_rng([width, list(DISTRIBUTIONS).index(name)])
    draw = DISTRIBUTIONS[name]
    points = dict(enumerate(draw(rng, int(rng.choice([900, 5000])), width)))
    metric, leaf_size = rng.choice(["euclidean", "manhattan"]), int(rng.choice([20, 128, 255]))
    tree = dacl.KDTree(np.array(list(points.values())), str(metric), leaf_size=leaf_size)
    for turn in range(3):
        # Later points leave the ends that the bins were chosen with.
        for point in draw(rng, 1200, width) * (1 + turn / 2):
            points[tree.add(point)] = point
        for case_id in rng.permutation(list(points))[:600].tolist():
            tree.remove(case_id)
            del points[case_id]
        check_tree(tree, points, draw(rng, 8, width), int(rng.choice([1, 10, 40, 300])))


@pytest.mark.parametrize("width", [*range(8, 19), 31, 63, 300])
def test_every_width_is_sifted_and_exact(width):
    rng = np.random.default_rng(width)
    points = rng.integers(7, size=(6000, width)) * rng.random(width)
    tree = dacl.KDTree(points, "manhattan")
    queries = rng.uniform(-1, 7, (40, width)) * points.max(axis=0) / 6
    check_tree(tree, dict(enumerate(points)), queries, 30)
    assert max(sifted(tree, query, 30) for query in queries) > 0


def test_a_tree_that_grows_point_by_point_comes_to_be_sifted():
    rng = np.random.default_rng(0)
    tree = dacl.KDTree(np.zeros((0, 20)))
    # The second lot lies in the last bin of each axis, until they are chosen again.
    for shift in (0, 100):
        for point in rng.random((6000 + 140 * shift, 20)) + shift:
            tree.add(point)
        query = rng.random(20) + shift
        assert sifted(tree, query) > tree.visits(query, 5).cases / 3


def test_removals_carry_on_the_binning_that_an_add_began():
    rng = np.random.default_rng(0)
    tree, query = dacl.KDTree(rng.random((10_000, 24))), rng.random(24)
    for point in rng.random((10_001, 24)):
        tree.add(point)
    before = sifted(tree, query)
    tree.remove(np.arange(200))
    assert before < tree.visits(query, 5).cases / 3 < sifted(tree, query)


@pytest.mark.parametrize("seed", range(8))
def test_tables_through_edits(make, seed):
    rng = np.random.default_rng(seed)
    others = [PLAIN, LENIENT, RICH | RELATIVE, RICH | COMPOSITE][seed % 4]
    names = [*NUMBERS, *map(str, rng.choice(list(others), 5, replace=False))]
    names = list(map(str, rng.permutation(names)))
    metric = ["manhattan", "euclidean"][seed // 4]
    cases = {i: draw_case(rng, names, blank=0.05 * (seed % 3)) for i in range(2500)}
    attributes = {name: EVERY[name][0] for name in names}
    library = make(
        list(cases.values()), target="label", ignore=["stock"], attributes=attributes, metric=metric
    )
    spared = 0
    for _ in range(2):
        for turn in range(25):
            query = draw_query(rng, names)
            options, k = draw_options(rng, names, query), int(rng.choice([1, 3, 10, 40]))
            found = library.retrieve(query, k, **options)
            expected = found.distances.tolist(), found.ids.tolist()
            every = library.retrieve(query, k, search="scan", **options)
            assert (every.distances.tolist(), every.ids.tolist()) == expected
            distances, ids = library.retrieve_many([query] * 7, k, **options)
            assert (distances[6].tolist(), ids[6].tolist()) == expected
            spared += sifted(library, query)
            if turn == 0:  # The independent scan is slow.
                distances, ids = scan(cases, library.attributes, query, k, metric=metric, **options)
                assert expected == (pytest.approx(distances, abs=1e-11), ids)
        for case_id in rng.permutation(list(cases))[:200].tolist():
            case = draw_case(rng, names)
            cases[library.retain(case)] = case
            if case_id % 2:
                library.forget(case_id)
                del cases[case_id]
            else:
                cases[case_id] = draw_case(rng, names)
                library.revise(case_id, cases[case_id])
    assert spared > 0


@pytest.mark.parametrize("name", LENIENT)
@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_blanks_that_count_for_less(name, metric):
    rng = np.random.default_rng(0)
    names = [name, "x0"]
    cases = {i: draw_case(rng, names, blank=0.3) for i in range(400)}
    attributes = {name: EVERY[name][0] for name in names}
    library = dacl.CaseLibrary(
        list(cases.values()), attributes=attributes, metric=metric, leaf_size=9
    )
    for k in (1, 5, 50):
        query = draw_query(rng, names)
        found = library.retrieve(query, k)
        expected = scan(cases, library.attributes, query, k, metric=metric)
        assert (found.distances.tolist(), found.ids.tolist()) == expected


def test_a_batch_of_scans_filters_values_far_from_zero():
    rng = np.random.default_rng(0)
    table = {f"x{i}": rng.random(4000) for i in range(20)}
    table["when"] = 1.7e9 + np.argsort(np.argsort(table["x0"]))
    library = dacl.CaseLibrary(table)
    queries = [{name: column[row] for name, column in table.items()} for row in range(40)]
    where = {"when": {">=": 1.7e9 + 1000, "<": 1.7e9 + 1400}}
    ids = library.retrieve_many(queries, 5, where=where, search="scan")[1]
    assert ids.tolist() == [
        library.retrieve(query, 5, where=where).ids.tolist() for query in queries
    ]
