"""A batch that asks a small KDTree for one point each answers as a plain scan does."""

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

    points = draw(int(rng.choice([1, 17, 600])))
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


@pytest.mark.parametrize(
    ("size", "k", "together"), [(500, 1, True), (500, 2, False), (9000, 1, False)]
)
def test_packets_serve_only_small_trees_and_one_match(size, k, together):
    rng = np.random.default_rng(0)
    tree = dacl.KDTree(rng.random((size, 3)))
    tree.query(rng.random((100, 3)), k)
    assert bool(tree._engine.packets) == together
