"""Memory at 1,000,000 x 8, as a multiple of the float64 input."""

import multiprocessing

import numpy as np
import psutil

import dacl
from bench.harness.race import cells
from bench.harness.settings import size


def measure(name):
    build = getattr(dacl, name)
    points = np.random.default_rng(0).random((size(1_000_000), 8))
    build(points[:100])  # loads the code, which is no part of the index
    before = psutil.Process().memory_info().rss
    index = build(points)
    resident = psutil.Process().memory_info().rss - before
    assert len(index) == len(points)
    return {"resident": resident / points.nbytes, "nbytes": index.nbytes / points.nbytes}


@cells(name=("KDTree", "CaseLibrary"))
def test_size(benchmark, name):
    # A fresh process has no freed memory to reuse.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        figures = benchmark.pedantic(pool.apply, (measure, (name,)))
    benchmark.extra_info.update(group="memory", figures=figures)
