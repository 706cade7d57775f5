"""Mixed tables: one query from a raw dict, against peers that are given encoded rows."""

from bench.harness.inputs import MIXED
from bench.harness.problems import named_cases
from bench.harness.race import CAREFUL, cells


@cells(table=MIXED, k=(5,))
def test_retrieve(race, table, k):
    cases = named_cases(table)
    race("mixed", cases.retrieve(k), cases.nearest_peers(k, batch=False), cases.check(k), CAREFUL)
