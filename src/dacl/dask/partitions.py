"""The library of one partition, and the settings that all partitions must share."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dacl.attributes import Numeric
from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State

# Told what a library weighs, the scheduler sends queries to it and leaves it where it is.
require("dask.sizeof", "dask").sizeof.register(CaseLibrary, lambda library: library.nbytes)


class Summary(NamedTuple):
    size: int
    settings: State
    ranges: dict[Hashable, tuple[float, float]]
    classes: list[Any]
    unsolved: bool


def encode(options: dict[str, Any], number: int, frame: Any) -> tuple[State, Summary]:
    """Check and encode a partition, as if it were the whole table."""
    try:
        library = CaseLibrary(frame, **options)
    except ValueError as error:
        raise ValueError(f"partition {number}: {error}") from None
    cases = library._cases()
    ranges, unsolved = {}, False
    for name, cells in cases["columns"].items():
        present = cells.values[cells.present()]
        if isinstance(library.attributes.get(name), Numeric) and len(present):
            ranges[name] = float(present.min()), float(present.max())
        unsolved |= name == library.target and len(present) < len(library)
    return cases, Summary(len(library), library._settings(), ranges, library.classes, unsolved)


def summary_of(encoded: tuple[State, Summary]) -> Summary:
    return encoded[1]


def shared_columns(summaries: list[Summary]) -> list[tuple[Any, ...]]:
    """Each column as the first partition that has a value in it sees it."""
    first = summaries[0].settings
    columns = {column[0]: column for column in first["columns"]}
    for number, summary in enumerate(summaries):
        if [column[0] for column in summary.settings["columns"]] != list(columns):
            raise ValueError(f"partition {number} has other columns than partition 0")
        for name, holds, attribute in summary.settings["columns"]:
            known = columns[name][1]
            if known is None or (name in first["ignore"] and holds == "category" != known):
                columns[name] = name, holds, attribute
            elif holds not in (None, known) and name not in first["ignore"]:
                raise ValueError(
                    f"column {name!r} holds a {holds} in partition {number}, "
                    f"but a {known} in those before it"
                )
    return list(columns.values())


def with_ranges(column: tuple[Any, ...], summaries: list[Summary]) -> tuple[Any, ...]:
    """A column whose range is the whole table's, whichever cases a library holds."""
    name, holds, attribute = column
    ranges = [summary.ranges[name] for summary in summaries if name in summary.ranges]
    if not ranges:
        return column
    lows, highs = zip(attribute.measure().bounds, *ranges, strict=True)
    return name, holds, replace(attribute, bounds=(min(lows), max(highs)))


def assemble(settings: State, parts: Iterable[State]) -> CaseLibrary:
    """A library of these cases, which keep their ids."""
    library = CaseLibrary.__new__(CaseLibrary)
    library._restore_settings(settings)
    for cases in parts:
        # Ids must rise from one part to the next, whatever each part's own library would use next.
        part: State = cases | {"next_id": 0}
        library._changing(library._load, **part)
    return library


def build(settings: State, start: int, size: int, encoded: tuple[State, Summary]) -> CaseLibrary:
    cases, summary = encoded
    if summary.size != size:
        raise RuntimeError("a partition was lost, and came back with other rows when recomputed")
    return assemble(settings, [cases | {"ids": cases["ids"] + start}])


def candidates(library: CaseLibrary, table: Any, k: Any, asks: list[dict[str, Any]]) -> State:
    """The cases that answer any row of a table, under any of these sets of options."""
    found = [np.zeros(0, np.int64)]
    for ask in asks:
        names = ("weights", "where", "radius", "search", "probe")
        options: dict[str, Any] = dict.fromkeys(names) | {"workers": 1} | ask
        ids = library._reading(library._retrieve_many, table, k, **options)[1]
        found += ids if isinstance(ids, list) else [ids.ravel()]
    return library._reading(library._cases, np.unique(np.concatenate(found)))


def case_by_id(library: CaseLibrary, case_id: Any) -> list[dict[Any, Any]]:
    return [library[case_id]] if case_id in library else []
