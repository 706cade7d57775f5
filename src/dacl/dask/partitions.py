"""The library of one partition, and the columns that all partitions must share."""

import hashlib
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl.attributes import Attribute
from dacl.attributes.numbers import WithRange
from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import Cells

# Told what a library weighs, the scheduler sends queries to it and leaves it where it is.
require("dask.sizeof", "dask").sizeof.register(CaseLibrary, lambda library: library.nbytes)


class Summary(NamedTuple):
    size: int
    blank: CaseLibrary  # the partition's library without its cases
    example: dict[Hashable, Any]  # the first value of each column that has one
    ranged: list[Hashable]  # the columns that are scaled by a range
    digest: str  # of the cases
    classes: list[Any]
    unsolved: bool


Encoded: TypeAlias = tuple[dict[Any, Cells], Summary]


class Cases(NamedTuple):
    columns: dict[Any, Cells]
    numbers: NDArray[np.int64] | None  # their rows in the whole frame, unless they have own ids


def encode(options: dict[str, Any], number: int, frame: Any) -> Encoded:
    """Check and encode a partition, as if it were the whole table."""
    try:
        library = CaseLibrary(frame, **options)
    except ValueError as error:
        raise ValueError(f"partition {number}: {error}") from None
    columns, example, unsolved = library.to_columns(), {}, False
    for name, cells in columns.items():
        present = np.flatnonzero(cells.present())
        unsolved |= name == library.target and len(present) < len(library)
        if len(present):
            example[name] = cells[present[0]]
    blank, ranged = library.empty_copy(), list(library.ranges)
    digest = digest_of(columns)
    return columns, Summary(len(library), blank, example, ranged, digest, library.classes, unsolved)


def digest_of(columns: dict[Any, Cells]) -> str:
    """The same for the same cases in any process, so that a partition that changed is noticed."""
    digest = hashlib.blake2b()
    for cells in columns.values():
        digest.update(np.nan_to_num(cells.values).tobytes() + cells.forms.tobytes())
        digest.update(
            repr(list(map(spelled, [*cells.categories, *cells.originals.values()]))).encode()
        )
    return digest.hexdigest()


def spelled(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))  # their order differs between processes
    # The default text of an object gives its address, which differs too.
    return re.sub(" at 0x\\w+", "", repr(value)) if not isinstance(value, str) else value


def summary_of(encoded: Encoded) -> Summary:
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


def sample(names: list[Hashable], rows: NDArray[np.int64], encoded: Encoded) -> NDArray[np.float64]:
    """The cells of some rows, with a row for each of some columns."""
    return np.array([encoded[0][name].values[rows] for name in names]).reshape(
        len(names), len(rows)
    )


def ends_within(fences: dict[Hashable, tuple[float, float]], encoded: Encoded) -> list[Any]:
    """The least and the greatest cell of each of some columns that is not wild."""
    ends = []
    for name, (low, high) in fences.items():
        values = encoded[0][name].values
        inside = values[(low <= values) & (values <= high)]
        ends.append((inside.min(initial=np.inf), inside.max(initial=-np.inf)))
    return ends


def with_ranges(blank: CaseLibrary, ends: dict[Hashable, NDArray[np.float64]]) -> CaseLibrary:
    """The same with the ranges of the whole table, whichever cases it comes to hold."""
    ranged: dict[Hashable, Attribute] = {}
    for name, by_partition in ends.items():
        attribute = blank.attributes[name]
        lows, highs = zip(attribute.measure().bounds, *by_partition.tolist(), strict=True)
        ranged[name] = WithRange(attribute, (min(lows), max(highs)), weight=attribute.weight)
    return blank.empty_copy(ranged)


def assemble(blank: CaseLibrary, parts: Iterable[Cases]) -> CaseLibrary:
    """A library of these cases, which keep their ids."""
    library = blank.empty_copy()
    for part in parts:
        library.retain_many(part.columns, ids=part.numbers)
    return library


def has_own_ids(library: CaseLibrary) -> bool:
    return library.options["id"] is not None


def build(blank: CaseLibrary, start: int, size: int, digest: str, encoded: Encoded) -> CaseLibrary:
    columns, summary = encoded
    if summary.digest != digest:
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
