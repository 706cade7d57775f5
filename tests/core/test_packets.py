"""A batch that asks a KDTree for one point each answers as a plain scan does."""

import numpy as np
import pytest
from oracle import nearest, point_distances
from test_kdtree_exact import DISTRIBUTIONS

import dacl


def check(tree, points, ids, queries, workers=1):
    distances, found = tree.query(queries, 1, workers=workers)
    for row, query in enumerate(queries):
        distance, order = nearest(point_distances(points, query, tree.metric), 1)
        assert (distances[row, 0], found[row, 0]) == (distance[0], ids[order[0]])


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_packets_equal_a_scan_through_changes(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    width = int(rng.choice([1, 3, 8, 21, 64]))

    def draw(n):
        return DISTRIBUTIONS[name](rng, n, width).astype(float)

    points = draw(int(rng.choice([1, 17, 600, 5000])))
    ids = np.arange(len(points))
    metric = ["euclidean", "manhattan"][seed % 2]
    tree = dacl.KDTree(points, metric=metric, leaf_size=int(rng.choice([1, 20, 128])))
    for workers in (1, 2, 1):
        queries = np.vstack([draw(int(rng.choice([21, 300]))), points[:9]])
        check(tree, points, ids, queries, workers)
        new = draw(100)
        points, ids = np.vstack([points, new]), np.append(ids, tree.add(new))
        gone = rng.random(len(ids)) < 0.4
        tree.remove(ids[gone])
        points, ids = points[~gone], ids[~gone]


@pytest.mark.parametrize("far", [1e3, 1e7, 1e19, 1e39, 1e140])
def test_a_far_query_does_not_spoil_the_others_in_its_packet(far):
    rng = np.random.default_rng(0)
    points, queries = rng.random((500, 6)), rng.random((100, 6))
    queries[37, 2], queries[70] = far, -far
    check(dacl.KDTree(points), points, np.arange(500), queries)


@pytest.mark.parametrize("copies", [2, 17, 150, 3000])
def test_the_earliest_of_many_tied_points_wins(copies):
    rng = np.random.default_rng(copies)
    places = rng.random((6000 // copies, 4))
    points = rng.permutation(np.vstack([np.repeat(places, copies, axis=0), rng.random((500, 4))]))
    # The batch judges by its first queries, and these read little.
    first = np.repeat(rng.random((1, 4)) + 9, 8, axis=0)
    tree = dacl.KDTree(np.vstack([points, first[:1]]))
    queries = np.vstack([first, points[:300], points[:300] + 1e-3])
    check(tree, np.vstack([points, first[:1]]), np.arange(len(points) + 1), queries)
    assert tree._engine.packets


def test_a_query_that_reads_the_whole_tree_is_answered_among_easy_ones():
    rng = np.random.default_rng(0)
    sphere = rng.normal(size=(40_000, 3))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    queries = sphere[:200] * 1.001
    queries[50::20] = rng.normal(size=(8, 3)) * 1e-9
    tree = dacl.KDTree(sphere)
    check(tree, sphere, np.arange(len(sphere)), queries)
    assert tree._engine.packets


def test_a_full_packet_goes_down_a_very_deep_tree():
    rng = np.random.default_rng(0)
    points = 1.02 ** np.arange(4000.0)[:, None]
    queries = rng.choice(points[:50], 600) * rng.uniform(0.9, 1.1, (600, 1))
    tree = dacl.KDTree(points, leaf_size=1)
    check(tree, points, np.arange(len(points)), queries)
    assert tree._engine.packets


@pytest.mark.parametrize(
    ("size", "width", "k", "together"),
    [(500, 3, 1, True), (50_000, 3, 1, True), (500, 3, 2, False), (20_000, 32, 1, False)],
)
def test_packets_serve_one_match_from_a_tree_that_prunes(size, width, k, together):
    rng = np.random.default_rng(0)
    tree = dacl.KDTree(rng.random((size, width)))
    tree.query(rng.random((100, width)), k)
    assert bool(tree._engine.packets) == together
