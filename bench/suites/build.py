"""Building a tree, against the fastest peer tree."""

from bench.harness.problems import generated_points
from bench.harness.race import CAREFUL, cells


@cells(shape=("uniform",), n=(100_000, 1_000_000), d=(3, 8))
def test_tree(race, shape, n, d):
    points = generated_points(shape, n, d, queries=1)
    ours, check = points.build()
    race("build", ours, points.build_peers(), check, CAREFUL)
