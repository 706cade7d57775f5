"""Every call of KDTree, on clustered points, at three sizes."""

import pickle
from functools import lru_cache

import numpy as np
import pytest

from bench.harness import inputs, peers, plain
from bench.harness.interfaces import FROM_PANDAS
from bench.harness.problems import generated_points
from bench.harness.race import Peer, Run, cells, once

K = 10
FORMS = {"array": np.asarray, "lists": np.ndarray.tolist} | {
    name: lambda rows, name=name: FROM_PANDAS[name](inputs.numeric_frame(rows))
    for name in ("pandas", "polars", "arrow")
}


@pytest.fixture(scope="module", params=(100, 10_000, 1_000_000), ids="n{}".format)
def points(request):
    return generated_points("clustered", request.param)


@cells(form=FORMS)
def test_build(race, points, form):
    source = FORMS[form](points.stored)
    ours, check = points.build(source)
    # Every peer converts with numpy, so the two fastest builders stand for all.
    rivals = points.build_peers(None if form == "array" else source)
    race("wide", ours, [peer for peer in rivals if peer.name in ("pykdtree", "scipy")], check)


@cells(form=("array", "lists"))
def test_query_one(race, points, form):
    ours = points.query(K, False)
    ours.items = [FORMS[form](query) for query in points.queries]
    race("wide", ours, points.nearest_peers(K, False), points.check(K))


@cells(form=FORMS)
def test_query_many(race, points, form):
    ours = points.query(K, True)
    ours.before = FORMS[form]
    race("wide", ours, points.nearest_peers(K, True), points.check(K))


@cells(search=("pme", "descent"))
def test_query_inexact(race, points, search):
    ours = points.query(K, True, search)
    ours.answer = None
    race("wide", ours, points.nearest_peers(K, True), points.check(K))


@cells(mode=("single", "batch"))
def test_query_radius(race, points, mode):
    batch = mode == "batch"
    # A wider radius would return whole clusters, where they are dense.
    radius = float(np.quantile(points.tree.query(points.queries, K)[0][:, -1], 0.2))
    expected = [np.flatnonzero(row <= radius).tolist() for row in points.distances]

    def ids(found):
        return [sorted(row) for row in found[1]] if batch else sorted(found[1])

    items = points.queries if batch else list(points.queries)
    ours = Run(points.tree.query_radius, items, (radius,), batch, ids)
    trees = {name: tree for name, tree in peers.TREES.items() if name != "pykdtree"}
    race("wide", ours, points.peers(trees, "within", radius, batch), plain.equals(expected))


@lru_cache(maxsize=1)
def dynamic(points):
    tree = peers.dynamic_tree(points.stored.shape[1], leaf=128)
    tree.add_points(points.typed("float32")[0])
    return tree


def arrivals(points, batch, dtype="float64"):
    rows = points.typed(dtype)[1][: len(points.stored)]
    return rows if batch else list(rows)


@cells(mode=("single", "batch"))
def test_add(race, points, mode):
    batch, tree = mode == "batch", pickle.loads(pickle.dumps(points.tree))

    def peer():
        other = dynamic(points)

        def undo(span):
            for row in range(*span):
                other.remove_point(row)

        return Run(other.add_points, arrivals(points, batch, "float32"), batch=batch, undo=undo)

    ours = Run(tree.add, arrivals(points, batch), batch=batch, undo=tree.remove)
    race("wide", ours, [Peer("flannrust", peer)])
    assert len(tree) == len(points.stored)


@cells(mode=("single", "batch"))
def test_remove(race, points, mode):
    batch, tree = mode == "batch", pickle.loads(pickle.dumps(points.tree))

    def peer():
        other, rows = dynamic(points), arrivals(points, True, "float32")
        return Run(other.remove_point, rows, before=lambda new: range(*other.add_points(new)))

    before = tree.add if batch else lambda new: tree.add(new).tolist()
    ours = Run(tree.remove, arrivals(points, True), batch=batch, before=before)
    race("floor", ours, [Peer("flannrust, which only marks", peer)])
    assert len(tree) == len(points.stored)


def test_pickle(race, points):
    def copy(tree):
        return pickle.loads(pickle.dumps(tree))

    def peer():
        from scipy.spatial import cKDTree

        return once(copy, cKDTree(points.stored, 128, False, balanced_tree=False))

    ours = once(copy, points.tree, answer=len)
    race("floor", ours, [Peer("scipy", peer)], plain.equals([len(points.stored)]))
