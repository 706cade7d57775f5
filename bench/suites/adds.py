"""100,000 single adds to an empty tree, against flannrust's dynamic tree."""

from collections import deque
from functools import lru_cache

import numpy as np

import dacl
from bench.harness import inputs, peers
from bench.harness.problems import Points
from bench.harness.race import CAREFUL, Peer, cells, once, own
from bench.harness.settings import size
from bench.harness.timing import latencies, percentiles

COUNT = size(100_000)


@lru_cache
def stream(order, d):
    rows = inputs.points("uniform", COUNT + size(2_000), d)
    stored = rows[:COUNT]
    return Points(stored[np.argsort(stored[:, 0])] if order == "sorted" else stored, rows[COUNT:])


def grow(rows):
    tree = dacl.KDTree(np.empty((0, len(rows[0]))))
    deque(map(tree.add, rows), 0)
    return tree


@cells(order=("random", "sorted"), d=(3, 8))
def test_add(race, order, d):
    points = stream(order, d)
    rows = list(points.stored)

    def grow_peer(rows, dtype, leaf):
        tree = peers.dynamic_tree(d, dtype, leaf)
        deque(map(tree.add_points, rows), 0)
        return tree

    def peer(dtype, leaf):
        return once(grow_peer, list(points.typed(dtype)[0]), dtype, leaf, units=COUNT)

    ours = once(grow, rows, units=COUNT, answer=lambda tree: tree.query(points.queries[0])[1])
    options = {"dtype": peers.BOTH, "leaf": (128, 32)}
    record = race("adds", ours, [Peer("flannrust", peer, options)], points.check(1), CAREFUL)
    # The tree's own pauses fall on the same adds in every pass, and the scheduler's do not.
    passes = [latencies(dacl.KDTree(np.empty((0, d))).add, rows) for _ in range(3)]
    record["spread"] = percentiles(passes[-1])
    record["figures"] = {
        "worst add, ms": 1e3 * np.min(passes, axis=0).max(),
        "worst in any of 3 passes, ms": 1e3 * np.max(passes),
    }


@cells(order=("random", "sorted"), d=(3, 8), k=(1, 10))
def test_query_afterwards(race, order, d, k):
    points = stream(order, d)
    ours = points.query(k, True, tree=grow(points.stored))
    race("after adds", ours, [own("a fresh build", points.query(k, True))], points.check(k))
