"""Uniform tables of so many columns that a tree prunes little: one query, by either class."""

import gc

import numpy as np
import pytest

from bench.harness import inputs, peers, plain
from bench.harness.problems import Cases, Points
from bench.harness.race import Pace
from bench.harness.settings import size

K, QUERIES = 10, 20
# A query takes milliseconds, so there are few, and every contender answers all of them.
PACE = Pace(QUERIES, 0.003, 0.4, 1.0)
SHAPES = ((500_000, 16), (1_000_000, 16), (500_000, 32), (1_000_000, 32), (100_000, 100))
BEST_TREES, WIDEST_FOR_TREES = ("flannrust", "napf", "pykdtree"), 16

each_shape = pytest.mark.parametrize(
    ("n", "d"), SHAPES, ids=[f"n{n}-d{d}-k{K}-single" for n, d in SHAPES]
)


def uniform(n, d):
    """The rows to store, and then the queries."""
    gc.collect()  # The last cell's tables and indexes may take gigabytes.
    return inputs.points("uniform", size(n) + QUERIES, d)


def rivals(points):
    """Only those that can win: a scan, and the best trees where they still prune."""
    chosen = dict(peers.SCANS)
    if points.stored.shape[1] <= WIDEST_FOR_TREES:
        chosen |= {name: tree for name, tree in peers.trees(points.p).items() if name in BEST_TREES}
    return points.nearest_peers(K, False, chosen)


@each_shape
def test_tree(race, n, d):
    points = Points(*np.split(uniform(n, d), [-QUERIES]))
    record = race("unpruned", points.query(K, False), rivals(points), points.check(K), PACE)
    record.update(rows=len(points.stored), columns=d, mode="single")


@each_shape
def test_library(race, n, d):
    frame = inputs.numeric_frame(uniform(n, d)).assign(label=0)
    cases = Cases(*inputs.split_table(frame, frame.index >= size(n)))
    # On numbers alone, Gower's distance is Manhattan's, which faiss computes much faster.
    scaled = cases.encoded(plain.one_hot, 1, shortlist=False)
    record = race("unpruned", cases.retrieve(K), rivals(scaled), cases.check(K), PACE)
    record.update(rows=len(cases.stored), columns=d, mode="single")
