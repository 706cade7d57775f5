"""Every class of library, as the contract suite builds it."""

from collections.abc import Iterator

import pytest

import dacl


def mcl(table=None, **options):
    """Groups by class or, where there are no classes, by the column with the fewest values."""
    table = list(table) if isinstance(table, Iterator) else table
    flat = dacl.CaseLibrary(table, **options)
    if flat.task == "classification":
        return dacl.MCL(table, **options)
    values = flat.to_columns()
    counts = {
        name: len(set(map(repr, values[name])))
        for name in flat.columns
        if flat.schema[name].holds not in ("tags", "vector", "place")
    }
    if min(counts.values(), default=10_000) >= 10_000:
        pytest.skip("an MCL has nothing to group these cases by")
    return dacl.MCL(table, group_by=min(counts, key=counts.get), **options)


MAKERS = {"CaseLibrary": dacl.CaseLibrary, "MCL": mcl, "DACL": dacl.DACL}
