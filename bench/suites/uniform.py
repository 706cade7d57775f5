"""Uniform points, against the fastest peer in each cell."""

from bench.harness.problems import generated_points
from bench.harness.race import cells


@cells(n=(1_000, 10_000, 100_000, 1_000_000), d=(3, 8), k=(1, 10), mode=("single", "batch"))
def test_query(race, n, d, k, mode):
    points, batch = generated_points("uniform", n, d, queries=10_000), mode == "batch"
    peers = points.nearest_peers(k, batch)
    record = race("uniform", points.query(k, batch), peers, points.check(k))
    record.update(rows=len(points.stored), columns=d, mode=mode)
