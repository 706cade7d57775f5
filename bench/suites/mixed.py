"""Mixed and wide tables: dacl from a raw dict or frame, against peers given encoded rows."""

from bench.harness.inputs import MANY_COLUMNS, MIXED
from bench.harness.problems import named_cases, table_size
from bench.harness.race import CAREFUL, cells


def retrieve(race, group, table, k, mode):
    cases, batch = named_cases(table), mode == "batch"
    ours = cases.retrieve_many(k) if batch else cases.retrieve(k)
    record = race(group, ours, cases.nearest_peers(k, batch), cases.check(k), CAREFUL)
    record.update(table_size(cases), mode=mode)


@cells(table=MIXED, k=(5,), mode=("single", "batch"))
def test_retrieve(race, table, k, mode):
    retrieve(race, "mixed", table, k, mode)


@cells(table=MANY_COLUMNS, k=(5,), mode=("single", "batch"))
def test_many_columns(race, table, k, mode):
    retrieve(race, "many columns", table, k, mode)
