"""The thesis's splits and searches, on trees small enough to work out on paper."""

import numpy as np
import pytest

import dacl

TEXTBOOK = {"axis": "cycle", "leaf_size": 1}
UCI = ["iris", "glass", "balance", "pima", "ionosphere", "abalone", "car", "ecoli", "waveform"]

# The x values have the mean 44 / 8 = 5.5, and 5 is nearest to it, so points 0 to 3 go left.
# Their y values have the mean 4.25, nearest 3; those of the others have 5.5, nearest 6.
# A pair is parted at its lower x, as a side may not be empty.
POINTS = [(0, 0), (3, 3), (1, 6), (5, 8), (7, 0), (9, 6), (8, 9), (11, 7)]
TREE = (
    0,
    5,
    (1, 3, (0, 0, [0], [1]), (0, 1, [2], [3])),
    (1, 6, (0, 7, [4], [5]), (0, 8, [6], [7])),
)


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        # Of 0, 1, 2, 10 and 22 the median is 2, the mean is 7, and the case nearest to that is 10.
        ("median", (0, 2, (0, 1, (0, 0, [0], [1]), [2]), (0, 10, [3], [4]))),
        ("mean", (0, 7, (0, 1, (0, 0.5, [0], [1]), [2]), (0, 16, [3], [4]))),
        # 0, 1, 2 and 10 have the mean 3.25, to which 2 is nearest.
        ("niar", (0, 10, (0, 2, (0, 1, (0, 0, [0], [1]), [2]), [3]), [4])),
    ],
)
def test_the_value_that_each_rule_picks(split, expected):
    tree = dacl.KDTree([[0], [1], [2], [10], [22]], split=split, **TEXTBOOK)
    assert tree.splits() == [expected]
    assert tree.tree_statistics().depth == (4 if split == "niar" else 3)


def test_the_axes_take_turns():
    tree = dacl.KDTree(POINTS, **TEXTBOOK)
    assert tree.splits() == [TREE]
    assert tree.tree_statistics() == (3, [1, 2, 4, 8], 8)


@pytest.mark.parametrize(
    ("query", "leaves"),
    [
        # Left, left, right leads to 1. The turns not taken, last first, lead to 0, 3 and 4.
        ((4, 2), [1, 0, 3, 4]),
        # A value equal to a split's goes left.
        ((5, 6), [3, 2, 1, 4]),
        ((8.5, 6.5), [7, 6, 5, 3]),
    ],
)
def test_the_leaves_that_pme_visits(query, leaves):
    table = dict(zip("xy", zip(*POINTS, strict=True), strict=True))
    for index in (dacl.KDTree(POINTS, **TEXTBOOK), dacl.CaseLibrary(table, **TEXTBOOK)):
        assert index.visits(query, k=1, search="pme").leaves == [[leaf] for leaf in leaves]
        assert index.visits(query, k=1, search="descent").leaves == [leaves[:1]]


def test_pme_misses_a_case_two_turns_away_and_goes_on_for_a_large_k():
    tree, query = dacl.KDTree(POINTS, **TEXTBOOK), (1.1, 3.0)
    assert tree.query(query, k=2)[1].tolist() == [1, 2]
    assert tree.query(query, k=2, search="pme")[1].tolist() == [1, 0]
    assert len(set(tree.query(query, k=6, search="pme")[1])) == 6


def folds(frame):
    frame = frame.sample(frac=1, random_state=0)
    numbers = np.arange(len(frame)) % 10
    return [(frame[numbers != fold], frame[numbers == fold]) for fold in range(10)]


def build(frame, **index):
    options = {"task": "classification", "metric": "euclidean", "k": 1}
    return dacl.CaseLibrary(frame, target=frame.columns[-1], **options, **index, **TEXTBOOK)


def assert_hyperball_equals_scan(train, test):
    for split in ("median", "niar"):
        library = build(train, split=split)
        scanned = library.retrieve_many(test, 1, search="scan")
        np.testing.assert_equal(library.retrieve_many(test, 1), scanned)


@pytest.mark.parametrize("name", UCI)
def test_s3_and_s6_equal_s0_query_by_query(table, name):
    for train, test in folds(table(name))[: 2 if name == "waveform" else 10]:
        assert_hyperball_equals_scan(train, test)


def test_pme_is_within_two_points_of_the_scan(table):
    losses = []
    for name in UCI[:-1]:
        for train, test in folds(table(name)):
            library, truth = build(train), test.iloc[:, -1]
            scan, pme = (library.predict_many(test, search=s) == truth for s in ("scan", "pme"))
            losses.append(scan.mean() - pme.mean())
    assert np.mean(losses) < 0.02


def test_s3_and_s6_equal_s0_among_ties():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(np.random.default_rng(0).integers(4, size=(600, 6)))
    for train, test in folds(frame):
        assert_hyperball_equals_scan(train, test)
