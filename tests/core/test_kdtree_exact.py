"""KDTree answers as a plain scan does, to the last bit, through any edits."""

import numpy as np
import pytest
from oracle import nearest, point_distances

import dacl


def spiral(rng, n, d):
    steps = np.arange(n)[:, None] + rng.integers(10_000)
    return steps * np.cos(steps / 9 + np.arange(d))


DISTRIBUTIONS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "grid": lambda rng, n, d: rng.integers(4, size=(n, d)) / 10,
    "duplicates": lambda rng, n, d: np.sin(rng.integers(5, size=(n, 1)) + np.arange(d)),
    "offset": lambda rng, n, d: 1.7e9 + rng.integers(1000, size=(n, d)) / 7,
    "islands": lambda rng, n, d: rng.integers(3, size=(n, 1)) * 1e12 + rng.random((n, d)),
    "skewed": lambda rng, n, d: np.exp(rng.normal(size=(n, d)) * 30),
    "large": lambda rng, n, d: rng.normal(size=(n, d)) * 1e120,
    "small": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-120,
    "near float32's ends": lambda rng, n, d: (
        rng.normal(size=(n, d)) * 10.0 ** rng.choice([-44, -38, -20, 19, 38], (n, 1))
    ),
    "sorted": lambda rng, n, d: np.sort(rng.random((n, d)), axis=0) + rng.integers(50),
    "spiral": spiral,
}


def check(tree, points, ids, queries, rng):
    k = int(rng.choice([1, 2, 10, 16, 17, 100, 300]))
    batch = tree.query(queries, k, workers=2)
    for row, query in enumerate(queries):
        every = point_distances(points, query, tree.metric)
        distances, order = nearest(every, k)
        expected = distances.tolist(), ids[order].tolist()
        for found in (tree.query(query, k), tree.query(query, k, "scan")):
            assert (found[0].tolist(), found[1].tolist()) == expected
        assert (batch[0][row].tolist(), batch[1][row].tolist()) == expected
        if len(points):
            # A round radius would also take in the points that rounding has moved just past it.
            radius = distances[-1]
            if 0 < radius == round(radius, 9):
                radius = np.nextafter(radius, np.inf)
            within = tree.query_radius(query, radius)[1]
            assert within.tolist() == ids[nearest(every, radius=radius)[1]].tolist()
        for search in ("pme", "descent"):
            rough, found = tree.query(query, k, search)
            assert len(set(found)) == len(order)
            assert rough.tolist() == sorted(every[np.searchsorted(ids, found)])


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("seed", range(6))
def test_searches_equal_a_scan(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    width = int(rng.choice([1, 2, 3, 8, 21]))

    def draw(n):
        return DISTRIBUTIONS[name](rng, n, width).astype(float)

    points = draw(int(rng.choice([0, 50, 4000])))
    ids = np.arange(len(points))
    tree = dacl.KDTree(
        points,
        metric=["euclidean", "manhattan"][seed % 2],
        split=["niar", "mean", "median"][seed % 3],
        axis=rng.choice(["spread", "cycle"]),
        leaf_size=int(rng.choice([1, 8, 128])),
    )
    for _ in range(6):
        check(tree, points, ids, np.vstack([draw(4), points[:2]]), rng)
        new = draw(int(rng.choice([1, 200, 2500])))
        added = tree.add(new) if rng.random() < 0.5 else [tree.add(point) for point in new]
        points, ids = np.vstack([points, new]), np.append(ids, added)
        gone = rng.random(len(ids)) < rng.choice([0.05, 0.5, 0.97])
        if rng.random() < 0.3:
            gone = np.arange(len(ids)) < gone.sum()
        tree.remove(rng.permutation(ids[gone]))
        points, ids = points[~gone], ids[~gone]
        assert len(tree) == len(ids)
    assert not tree.query(points[:200], 1, "descent")[0].any()


@pytest.mark.parametrize(("n", "k"), [(2000, 10), (2000, 300), (75_000, 1), (75_000, 10)])
@pytest.mark.parametrize("name", ["uniform", "grid", "offset"])
def test_large_batches_that_the_tree_cannot_prune(name, n, k):
    """A sweep sifts the larger tree, and measures all of the smaller."""
    rng = np.random.default_rng(k)
    points, queries = DISTRIBUTIONS[name](rng, n, 60), DISTRIBUTIONS[name](rng, 100, 60)
    tree = dacl.KDTree(points)
    distances, ids = tree.query(queries, k, workers=2)
    # Past 256 cases float32 ranks nothing, and a sweep would gain nothing.
    assert bool(tree._engine.sweeps) == (k <= 256)
    for row in range(0, 100, 9):
        expected = nearest(point_distances(points, queries[row], "euclidean"), k)
        assert (distances[row].tolist(), ids[row].tolist()) == tuple(e.tolist() for e in expected)


@pytest.mark.parametrize(
    "name", ["uniform", "duplicates", "offset", "islands", "skewed", "large", "small"]
)
@pytest.mark.parametrize("width", [64, 200])
def test_wide_points_equal_a_scan(name, width):
    rng = np.random.default_rng(width)
    points = DISTRIBUTIONS[name](rng, 1500, width)
    tree, ids = dacl.KDTree(points[:600]), np.arange(1500)
    for point in points[600:700]:
        tree.add(point)
    tree.add(points[700:])
    for _ in range(2):
        check(tree, points[ids], ids, DISTRIBUTIONS[name](rng, 6, width), rng)
        check(tree, points[ids], ids, points[ids[:2]], rng)
        gone = rng.random(len(ids)) < 0.7
        tree.remove(ids[gone])
        ids = ids[~gone]


@pytest.mark.parametrize("width", [2, 7, 150])
def test_the_cosine_is_that_of_a_scan(width, tmp_path):
    rng = np.random.default_rng(width)
    points = (rng.normal(size=(900, width)) + 1) * 10.0 ** rng.integers(-9, 9, (900, 1))
    dacl.KDTree(points[:500], "cosine").save(tmp_path / "tree")
    with dacl.open(tmp_path / "tree") as tree:
        tree.add(points[500])
        tree.add(points[501:])
        tree.remove(np.arange(0, 900, 2))
    queries = rng.normal(size=(20, width))
    for each in (tree, dacl.load(tmp_path / "tree")):
        assert (each.metric, each.points.tolist()) == ("cosine", points[1::2].tolist())
        batch, within = each.query(queries, 8), each.query_radius(queries, 0.9)
        for row, query in enumerate(queries):
            every = point_distances(points[1::2], query, "cosine")
            distances, order = nearest(every, 8)
            for found in (each.query(query, 8), (batch[0][row], batch[1][row])):
                assert found[0] == pytest.approx(distances, abs=1e-14)
                assert found[1].tolist() == (2 * order + 1).tolist()
            distances, order = nearest(every, radius=0.9)
            assert within[0][row] == pytest.approx(distances, abs=1e-14)
            assert within[1][row].tolist() == (2 * order + 1).tolist()


def test_one_direction_is_one_distance_under_the_cosine():
    tree = dacl.KDTree([[3, 6, 9], [1, 2, 3], [7e200, 14e200, 21e200], [3, 0, -1]], "cosine")
    assert tree.query([5, 1, 8], 2)[1].tolist() == [0, 1]
    assert sorted(tree.query_radius([0.1, 0.2, 0.3], 0)[1]) == [0, 1, 2]
    assert tree.query_radius([1, 2, 3], 1)[0][-1] == pytest.approx(1, abs=1e-15)
    for verb in (tree.add, tree.query):
        with pytest.raises(ValueError, match="row 1 is all zeros"):
            verb([[1, 1, 1], [0, 0, 0]])
    assert len(tree) == 4


@pytest.mark.parametrize("width", [3, 70])
def test_equal_cosines_go_to_the_earlier_point(width):
    rng = np.random.default_rng(0)
    points = rng.permuted(np.tile(rng.integers(1, 9, width), (400, 1)), axis=1)
    distances, ids = dacl.KDTree(points, "cosine").query(np.ones(width), 10)
    assert (ids.tolist(), len(set(distances))) == (list(range(10)), 1)
