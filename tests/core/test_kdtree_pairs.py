"""The pairs of a KDTree, and queries with a greatest distance, are those of a plain scan."""

import numpy as np
import pytest
from interrupts import can_interrupt, ctrl_c_midway
from oracle import nearest, point_distances
from processes import can_cap_memory, run_alone

import dacl

SHAPES = {
    "uniform": lambda rng, shape: rng.random(shape),
    "grid": lambda rng, shape: rng.integers(1, 5, shape).astype(float),
    "far": lambda rng, shape: 1.7e9 + rng.random(shape),
    "islands": lambda rng, shape: rng.random(shape) + 1e7 * rng.integers(3, size=(shape[0], 1)),
    "spiky": lambda rng, shape: rng.normal(size=shape) ** 15,
    "huge": lambda rng, shape: rng.random(shape) * 1e60,
    "tiny": lambda rng, shape: rng.random(shape) * 1e-42,
}


def all_pairs(tree):
    points, ids = tree.points, tree.ids
    matrix = np.array([point_distances(points, point, tree.metric) for point in points])
    first, second = np.triu_indices(len(points), 1)
    return matrix[first, second], np.c_[ids[first], ids[second]]


def check(tree, shares):
    distances, ids = all_pairs(tree)
    for share in shares:
        radius = np.quantile(distances, share, method="lower")
        expected, order = nearest(distances, radius=radius)
        found = tree.pairs(radius, workers=1 + (share > 0.01))
        np.testing.assert_array_equal(found[0], expected)
        np.testing.assert_array_equal(found[1], ids[order])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("width", "leaf_size"), [(1, 192), (2, 1), (3, 255), (9, 20), (70, 40)])
def test_pairs_are_those_of_a_scan_through_changes(metric, shape, width, leaf_size):
    rng = np.random.default_rng(width)
    tree = dacl.KDTree(SHAPES[shape](rng, (500, width)), metric, leaf_size=leaf_size)
    check(tree, [0, 0.002, 0.3])
    tree.remove(rng.permutation(500)[:300])
    for point in SHAPES[shape](rng, (100, width)):
        tree.add(point)
    check(tree, [0.02, 1])


@pytest.mark.parametrize("width", [2, 5, 150])
def test_pairs_under_the_cosine(width):
    points = np.random.default_rng(width).normal(size=(400, width))
    tree = dacl.KDTree(np.r_[points, 4 * points[:5]], "cosine")
    distances, ids = all_pairs(tree)
    assert tree.pairs(0)[1].tolist() == [[i, 400 + i] for i in range(5)]
    for radius in (0.01, 0.8, 2.5):
        found, pairs = tree.pairs(radius)
        assert (np.lexsort((*pairs.T[::-1], found)) == np.arange(len(found))).all()
        by_id = np.lexsort(pairs.T[::-1])
        np.testing.assert_array_equal(pairs[by_id], ids[distances <= radius])
        np.testing.assert_allclose(found[by_id], distances[distances <= radius], atol=1e-14)


@pytest.mark.parametrize("scale", [1e-320, 1e-300, 1e-160, 1e200, 1e305])
def test_pairs_where_squares_vanish_or_overflow(scale):
    tree = dacl.KDTree(np.arange(300.0)[:, None] * scale, leaf_size=8)
    distances, ids = tree.pairs(2.5 * scale)
    assert (len(ids), (np.diff(distances) >= 0).all()) == (299 + 298, True)
    np.testing.assert_array_equal(distances, np.ptp(tree.points[ids, 0], axis=1))


@pytest.mark.parametrize("levels", [1, 3, 10**9])
def test_many_pairs_in_one_bucket_are_sorted(levels):
    tree = dacl.KDTree(np.random.default_rng(0).integers(levels, size=(900, 2)) ** 2.0)
    distances, ids = all_pairs(tree)
    expected, order = nearest(distances)
    found = tree.pairs(np.inf, workers=2)
    np.testing.assert_array_equal(found[0], expected)
    np.testing.assert_array_equal(found[1], ids[order])


def test_a_pair_may_be_infinitely_far_apart():
    distances, ids = dacl.KDTree([[-1.5e308], [1.5e308], [0]]).pairs(np.inf)
    assert (distances.tolist(), ids[2].tolist()) == ([1.5e308, 1.5e308, np.inf], [0, 1])


def test_a_pair_on_the_radius_as_typed_is_inside():
    distances, ids = dacl.KDTree([[0.25], [0.4]]).pairs(0.15)
    assert (distances.tolist(), ids.tolist()) == ([0.15], [[0, 1]])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_no_pairs_have_the_shapes_of_some(count):
    distances, ids = dacl.KDTree(np.eye(3)[:count]).pairs(0.5)
    assert (distances.shape, ids.shape, ids.dtype) == ((0,), (0, 2), np.int64)


def test_bad_arguments_are_refused():
    tree = dacl.KDTree([[0.0]])
    for radius, error in [
        (-1, ValueError),
        (np.nan, ValueError),
        (None, TypeError),
        ("1", TypeError),
    ]:
        with pytest.raises(error, match="radius"):
            tree.pairs(radius)
    with pytest.raises(ValueError, match="workers"):
        tree.pairs(1, workers=0)
    with pytest.raises(ValueError, match="radius"):
        tree.query([0], radius=-1)


@can_cap_memory
@pytest.mark.parametrize("radius", ["0", "inf"])
def test_too_many_pairs_are_refused_before_they_are_gathered(radius):
    run_alone(
        """
        points = np.random.default_rng(0).random((200_000, 2))
        points[::2] = 0.5
        tree = dacl.KDTree(points)
        cap_memory(200)  # as many pairs as are allowed would take 1,600 MB
        with pytest.raises(ValueError, match="more than 100,000,000 pairs"):
            tree.pairs(float(sys.argv[1]))
        """,
        radius,
    )


@can_interrupt
@pytest.mark.parametrize("workers", [1, 2])
def test_a_signal_stops_a_long_search(workers):
    tree = dacl.KDTree(np.random.default_rng(0).random((150_000, 40)), "manhattan")
    # The wait lets the search itself begin, for the work before it takes signals too.
    with ctrl_c_midway(after=0.3):
        tree.pairs(6, workers=workers)
    tree.add(np.zeros(40))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("width", [3, 150])
def test_a_query_with_a_greatest_distance(metric, width):
    rng = np.random.default_rng(width)
    points, queries = rng.normal(size=(900, width)), rng.normal(size=(40, width))
    tree, scans = dacl.KDTree(points, metric), [point_distances(points, q, metric) for q in queries]
    radius = np.quantile(scans, 0.003)
    distances, ids = tree.query(queries, 4, radius=radius, workers=2)
    assert ids.shape == (40, 4)
    assert 0 < (ids[:, 3] == -1).sum() < 40
    for row, scan in enumerate(scans):
        near, order = nearest(scan, 4, radius)
        assert ids[row].tolist() == [*order, *[-1] * (4 - len(order))]
        assert distances[row] == pytest.approx([*near, *[np.inf] * (4 - len(order))])
        assert tree.query(queries[row], 4, radius=radius)[1].tolist() == order.tolist()
        assert tree.query(queries[[row]], 4, radius=radius)[1].tolist() == [ids[row].tolist()]
