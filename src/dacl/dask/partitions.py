"""The library of one partition, and the columns that all partitions must share."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl.attributes import Attribute, Numeric
from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import Cells

# Told what a library weighs, the scheduler sends queries to it and leaves it where it is.
require("dask.sizeof", "dask").sizeof.register(CaseLibrary, lambda library: library.nbytes)


class Summary(NamedTuple):
    size: int
    blank: CaseLibrary  # the partition's library without its cases
    example: dict[Hashable, Any]  # the first value of each column that has one
    ranges: dict[Hashable, tuple[float, float]]
    classes: list[Any]
    unsolved: bool


class Cases(NamedTuple):
    columns: dict[Any, Cells]
    numbers: NDArray[np.int64] | None  # their rows in the whole frame, unless they have own ids


def encode(options: dict[str, Any], number: int, frame: Any) -> tuple[dict[Any, Cells], Summary]:
    """Check and encode a partition, as if it were the whole table."""
    try:
        library = CaseLibrary(frame, **options)
    except ValueError as error:
        raise ValueError(f"partition {number}: {error}") from None
    columns, attributes = library.to_columns(), library.attributes
    example, ranges, unsolved = {}, {}, False
    for name, cells in columns.items():
        present = np.flatnonzero(cells.present())
        unsolved |= name == library.target and len(present) < len(library)
        if len(present):
            example[name] = cells[present[0]]
        if len(present) and isinstance(attributes.get(name), Numeric):
            ranges[name] = float(cells.values[present].min()), float(cells.values[present].max())
    blank = library.empty_copy()
    return columns, Summary(len(library), blank, example, ranges, library.classes, unsolved)


def summary_of(encoded: tuple[dict[Any, Cells], Summary]) -> Summary:
    return encoded[1]


def shared_columns(summaries: list[Summary]) -> CaseLibrary:
    """An empty library that sees each column as the first partition with a value in it does."""
    first = summaries[0].blank
    holds = {name: column.holds for name, column in first.schema.items()}
    example: dict[Hashable, Any] = {}
    for number, summary in enumerate(summaries):
        if summary.blank.columns != first.columns:
            raise ValueError(f"partition {number} has other columns than partition 0")
        example = summary.example | example
        for name, column in summary.blank.schema.items():
            holds[name] = holds[name] or column.holds
            if column.holds not in (None, holds[name]) and column.role != "ignored":
                raise ValueError(
                    f"column {name!r} holds a {column.holds} in partition {number}, "
                    f"but a {holds[name]} in those before it"
                )
    shared = first.empty_copy()
    if example:
        shared.retain(example)
    return shared.empty_copy()


def with_ranges(blank: CaseLibrary, summaries: list[Summary]) -> CaseLibrary:
    """The same with the ranges of the whole table, whichever cases it comes to hold."""
    ranged: dict[Hashable, Attribute] = {}
    for name, attribute in blank.attributes.items():
        ranges = [summary.ranges[name] for summary in summaries if name in summary.ranges]
        if ranges and isinstance(attribute, Numeric):
            lows, highs = zip(attribute.measure().bounds, *ranges, strict=True)
            ranged[name] = replace(attribute, bounds=(min(lows), max(highs)))
    return blank.empty_copy(ranged)


def assemble(blank: CaseLibrary, parts: Iterable[Cases]) -> CaseLibrary:
    """A library of these cases, which keep their ids."""
    library = blank.empty_copy()
    for part in parts:
        library.retain_many(part.columns, ids=part.numbers)
    return library


def has_own_ids(library: CaseLibrary) -> bool:
    return library.options["id"] is not None


def build(
    blank: CaseLibrary, start: int, size: int, encoded: tuple[dict[Any, Cells], Summary]
) -> CaseLibrary:
    columns, summary = encoded
    if summary.size != size:
        raise RuntimeError("a partition was lost, and came back with other rows when recomputed")
    numbers = None if has_own_ids(blank) else np.arange(start, start + size)
    return assemble(blank, [Cases(columns, numbers)])


def candidates(library: CaseLibrary, table: Any, k: Any, asks: list[dict[str, Any]]) -> Cases:
    """The cases that answer any row of a table under any of these options, in order of arrival."""
    found = []
    for ask in asks:
        distances, ids = library.retrieve_many(table, k, **ask)
        found += ids if isinstance(ids, list) else [ids[distances < np.inf]]
    ids = library.in_order(np.concatenate([np.zeros(0, np.int64), *found]))
    return Cases(library.to_columns(ids), None if has_own_ids(library) else ids)


def case_by_id(library: CaseLibrary, case_id: Any) -> list[dict[Any, Any]]:
    return [library[case_id]] if case_id in library else []
