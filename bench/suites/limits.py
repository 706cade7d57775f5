"""How far one query is from the limit set by call overhead and memory bandwidth.

The overhead is a query on a tree of one point. To that the limit adds the time to read the visited
cases once as float32, at the rate at which numpy reads a buffer of the size of all the cases.
"""

import numpy as np

from bench.harness.problems import Points, generated_points
from bench.harness.race import cells
from bench.harness.timing import best_of


@cells(n=(1_000, 100_000, 1_000_000), d=(3, 8), k=(1, 10))
def test_query(race, n, d, k):
    points = generated_points("uniform", n, d, queries=10_000)
    record = race("limits", points.query(k, False), check=points.check(k))
    least = Points(points.stored[:1], points.queries).query(1, False)
    overhead = min(least.time(len(least.items))[0] for _ in range(5))
    # In a smaller buffer numpy's own overhead would hide the rate.
    buffer = np.ones(max(points.stored.size, 2**17), np.float32)
    bandwidth = buffer.nbytes / best_of(buffer.max, repeat=9)
    visited = np.mean([points.tree.visits(query, k).cases for query in points.queries[:100]])
    limit = overhead + visited * d * buffer.itemsize / bandwidth
    record["figures"] = {
        "overhead, µs": 1e6 * overhead,
        "cases read": visited,
        "GB/s": bandwidth / 1e9,
        "limit, µs": 1e6 * limit,
        "time / limit": record["seconds"] / limit,
    }
