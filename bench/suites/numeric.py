"""Numeric tables, as given and scaled by their ranges, against the fastest peer in each cell."""

from bench.harness.inputs import NUMERIC
from bench.harness.problems import named_points, table_size
from bench.harness.race import CAREFUL, cells


@cells(table=NUMERIC, scaling=("given", "scaled"), k=(1, 10), mode=("single", "batch"))
def test_query(race, table, scaling, k, mode):
    points, batch = named_points(table, scaling), mode == "batch"
    peers = points.nearest_peers(k, batch)
    record = race(scaling, points.query(k, batch), peers, points.check(k), CAREFUL)
    record.update(table_size(points), mode=mode)
