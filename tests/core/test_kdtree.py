import pickle

import numpy as np
import pytest

import dacl

RNG = np.random.default_rng(0)
POINTS = RNG.random((3000, 3))


def answers(tree, queries=POINTS[:50], k=4):
    return [part.tolist() for part in tree.query(queries, k)]


def test_results_have_the_shape_of_the_query():
    tree = dacl.KDTree(POINTS)
    assert [part.shape for part in tree.query(POINTS[0], 1)] == [(1,), (1,)]
    assert [part.shape for part in tree.query(POINTS[:1], 1)] == [(1, 1), (1, 1)]
    assert tree.query(POINTS[:0], 3)[1].shape == (0, 3)
    assert tree.add([0, 0, 0]) == 3000
    assert tree.add([[0, 0, 1]]).tolist() == [3001]


def test_too_few_points_give_no_padding():
    assert dacl.KDTree([[0.0], [2.0]]).query([3], 10**30)[1].tolist() == [1, 0]
    empty = dacl.KDTree(np.empty((0, 3)))
    assert empty.query(POINTS[0], 3)[1].shape == (0,)
    assert empty.query(POINTS[:100], 3)[1].shape == (100, 0)


def test_radius_is_closed_and_gives_a_list_for_many():
    distances, ids = dacl.KDTree([[0, 0], [3, 4], [9, 9]]).query_radius([[0, 0], [50, 0]], 5)
    assert [part.tolist() for part in ids] == [[0, 1], []]
    assert distances[0].tolist() == [0, 5]


def test_any_array_layout_gives_the_same_answers(tmp_path):
    whole = RNG.integers(50, size=(500, 3))
    np.save(tmp_path / "points.npy", whole.astype(float))
    unaligned = np.frombuffer(b"\0" + whole.astype(float).tobytes(), offset=1).reshape(-1, 3)
    expected = answers(dacl.KDTree(whole.astype(float)), whole[:20].astype(float))
    for points in (
        whole,
        whole.tolist(),
        whole.astype(np.float32),
        whole.astype(">f8"),
        unaligned,
        np.asfortranarray(whole, float),
        whole[::-1].astype(float)[::-1],
        np.load(tmp_path / "points.npy", mmap_mode="r"),
    ):
        assert answers(dacl.KDTree(points), points[:20]) == expected
        assert np.array_equal(points, whole)


def test_the_tree_owns_its_points():
    points = POINTS.copy()
    tree = dacl.KDTree(points)
    before = answers(tree)
    points[:] = 0
    assert answers(tree) == before


@pytest.mark.parametrize("scale", [1e-320, 1e-200, 1e200, 1e307])
def test_magnitudes_whose_squares_leave_float64(scale):
    tree = dacl.KDTree(np.array([[9, 12], [3, 4], [6, 8]]) * scale)
    distances, ids = tree.query([0, 0], 3)
    assert ids.tolist() == [1, 2, 0]
    assert distances == pytest.approx([5 * scale, 10 * scale, 15 * scale], rel=1e-3, abs=0)


def test_ids_are_never_reused():
    tree = dacl.KDTree(POINTS[:8])
    tree.remove([0, 1, 2, 7])
    assert tree.add(POINTS[8:11]).tolist() == [8, 9, 10]
    assert tree.query(POINTS[3:7], 1)[1].ravel().tolist() == [3, 4, 5, 6]


def test_shared_coordinates_and_identical_points_added_singly():
    tree = dacl.KDTree(np.empty((0, 2)))
    ids = [tree.add([1, i]) for i in range(500)] + [tree.add([7, 7]) for _ in range(500)]
    assert tree.query_radius([7, 7], 0)[1].tolist() == ids[500:]
    assert tree.query([1, 250], 1)[1].tolist() == [250]
    tree.remove(ids)
    assert len(tree) == 0


def test_repeated_places_are_not_all_visited():
    places = RNG.random((50, 2))
    tree = dacl.KDTree(np.tile(places, (2000, 1)))
    assert tree.query(places[7] + 1e-4, 3)[1].tolist() == [7, 57, 107]
    assert max(tree.visits(place + 1e-4, 3).cases for place in places) < 600


STEPS = np.arange(200_000.0)[:, None]


@pytest.mark.parametrize(
    "points",
    [1.7e9 + STEPS, -STEPS * [1, 2, 3], STEPS * np.cos(STEPS * 2 + [0, 1.57]), 0 * STEPS],
    ids=["timestamps", "falling", "spiral", "identical"],
)
def test_sorted_arrival_keeps_searches_short(points):
    tree = dacl.KDTree(points[:0])
    for point in points:
        tree.add(point)
    for each in (tree, dacl.KDTree(points)):
        visits = [each.visits(point, 3) for point in points[::4001]]
        assert max(visit.nodes for visit in visits) < 40
        assert np.mean([visit.cases for visit in visits]) < 600
        assert each.tree_statistics().depth < 120


def test_memory_is_given_back():
    points = RNG.random((60_000, 4))
    tree = dacl.KDTree(points)
    assert tree.nbytes < 2.6 * points.nbytes
    tree.remove(RNG.permutation(60_000)[:59_000])
    assert tree.nbytes < 0.1 * points.nbytes


def test_a_sliding_window_keeps_memory_flat():
    tree, sizes = dacl.KDTree(np.empty((0, 2))), []
    for step in range(60_000):
        tree.add([step, step % 7])
        if step >= 2000:
            tree.remove(step - 2000)
        sizes.append(tree.nbytes if step % 500 == 0 else 0)
    assert max(sizes[40_000:]) < 1.2 * max(sizes[:20_000])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tree: tree.query([1, 2]), ValueError, "3 columns, not 2"),
        (lambda tree: tree.query([[[1, 2, 3]]]), ValueError, "1-D or 2-D"),
        (lambda tree: tree.query([1, np.nan, 3]), ValueError, "column 1"),
        (lambda tree: tree.query([[1, 2, 3], [1, 2, np.inf]]), ValueError, "row 1, column 2"),
        (lambda tree: tree.query([1, "two", 3]), ValueError, "'two'"),
        (lambda tree: tree.query([1, None, 3]), ValueError, "None"),
        (lambda tree: tree.query([1, 2, 3], 0), ValueError, "k must be at least 1"),
        (lambda tree: tree.query([1, 2, 3], 1.5), TypeError, "whole number"),
        (lambda tree: tree.query([1, 2, 3], search="pm"), ValueError, "did you mean 'pme'"),
        (lambda tree: tree.query(POINTS, workers=0), ValueError, "workers"),
        (lambda tree: tree.query_radius([1, 2, 3], -1), ValueError, "radius"),
        (lambda tree: tree.query_radius([1, 2, 3], np.nan), ValueError, "radius"),
        (lambda tree: tree.add([[1, 2, 3], [1, np.inf, 3]]), ValueError, "row 1, column 1"),
        (lambda tree: tree.remove([0, 5000]), KeyError, "5000"),
        (lambda tree: tree.remove([0, -1]), KeyError, "-1"),
        (lambda tree: tree.remove([0, 0]), ValueError, "twice"),
        (lambda tree: tree.remove(1.0), KeyError, "1.0"),
        (lambda _: dacl.KDTree([1, 2, 3]), ValueError, "shape"),
        (lambda _: dacl.KDTree(POINTS, "chebyshev"), ValueError, "metric"),
        (lambda _: dacl.KDTree(POINTS, leaf_size=0), ValueError, "leaf_size"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, message):
    tree = dacl.KDTree(POINTS)
    before = answers(tree)
    with pytest.raises(error, match=message):
        call(tree)
    assert answers(tree) == before
    assert tree.add(POINTS[0]) == len(POINTS)


def test_answers_that_are_still_held_never_change():
    tree = dacl.KDTree(POINTS)
    held = [tree.query(point, 2)[1] for point in POINTS[:5]]
    views = [tree.query(point, 2)[1][:1] for point in POINTS[:5]]
    for point in POINTS[5:9]:
        distances, ids = tree.query(point, 2)
        assert (ids.shape, ids.flags.writeable, distances[0]) == ((2,), True, 0)
        ids.flags.writeable = False
    assert [ids[0] for ids in held] == [ids[0] for ids in views] == list(range(5))


def test_frames_are_matched_by_name():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(POINTS[:50], columns=["x", "y", "z"])
    tree = pickle.loads(pickle.dumps(dacl.KDTree(frame)))
    shuffled = frame[["z", "x", "y"]]
    assert answers(tree, shuffled) == answers(tree, POINTS[:50])
    assert tree.query(shuffled.iloc[7], 1)[0].tolist() == [0]
    with pytest.raises(ValueError, match="'w'"):
        tree.add(frame.rename(columns={"z": "w"}))
