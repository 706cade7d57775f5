"""What each column holds, decided once for the whole table and not for each partition.

Some sentences may be mostly distinct in one partition, and yet repeat all over the table. So the
usual inference runs on stand-ins for the whole columns, which fetch the few rows that it looks at.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from dacl.attributes import Attribute, Nominal
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import DOMAINS, Cells, is_missing, value_of
from dacl.tables.columns import Read, Values
from dacl.tables.inference import columns_for, make_plan


class Survey(NamedTuple):
    size: int
    examples: dict[Hashable, list[Any]]  # the first value of each type in each column
    hints: dict[Hashable, Attribute]


def survey(table: Read) -> Survey:
    examples = {name: examples_of(values) for name, values in table.columns.items()}
    return Survey(table.size, examples, table.hints)


def examples_of(values: Values) -> list[Any]:
    if isinstance(values, Cells):
        # These come from an array, which has one type.
        return list(values[values.present().nonzero()[0][:1]])
    examples: dict[type, Any] = {}
    for value in values:
        if type(value) not in examples and not is_missing(value):
            examples[type(value)] = value
    return list(examples.values())


def rows_of(rows: slice, table: Read) -> dict[Hashable, list[Any]]:
    return {name: list(values[rows]) for name, values in table.columns.items()}


class StandIn:
    """A column of the whole table. A slice gives its true rows, and a loop only its examples."""

    def __init__(
        self, name: Hashable, surveys: list[Survey], fetch: Callable[[range], list[Any]]
    ) -> None:
        self.name, self.surveys, self.fetch = name, surveys, fetch

    def __len__(self) -> int:
        return sum(each.size for each in self.surveys)

    def __iter__(self) -> Iterator[Any]:
        return (value for each in self.surveys for value in each.examples[self.name])

    def __getitem__(self, rows: slice) -> list[Any]:
        return [value for part in self.fetch(range(len(self))[rows]) for value in part[self.name]]


def shared_columns(
    client: Any, tables: list[Any], options: dict[str, Any]
) -> tuple[CaseLibrary, Attribute]:
    """Make an empty library with the columns that one over all the rows would have.

    Args:
        client: A `distributed.Client`.
        tables: The future of each partition, as `read` gives it.
        options: The keywords of a `CaseLibrary`.

    Returns:
        The library, and the measure of its classes, which have an order if their column has one.
    """
    surveys = client.gather(client.map(survey, tables, pure=False))
    ends = [0, *accumulate(each.size for each in surveys)]

    @cache
    def fetch(rows: range) -> Any:
        parts = []
        for table, (start, end) in zip(tables, pairwise(ends), strict=True):
            if own := rows[bisect_left(rows, start) : bisect_left(rows, end)]:
                within = slice(own.start - start, own.stop - start, own.step)
                parts.append(client.submit(partial(rows_of, within), table, pure=False))
        return client.gather(parts)

    names = list(surveys[0].examples)
    hints: dict[Hashable, Attribute] = {}
    for number, each in enumerate(surveys):
        if list(each.examples) != names:
            raise ValueError(f"partition {number} has other columns than partition 0")
        hints = each.hints | hints
    whole: dict[Hashable, Any] = {name: StandIn(name, surveys, fetch) for name in names}
    blank = empty_library(whole, hints, options)
    for name in blank.attributes:
        if blank.schema[name].holds == "vector":
            check_lengths(name, surveys)
    return blank, hints.get(options["target"], Nominal())


def empty_library(
    whole: dict[Hashable, Any], hints: dict[Hashable, Attribute], options: dict[str, Any]
) -> CaseLibrary:
    roles = options["target"], options["task"], options["ignore"], options["id"]
    plan = make_plan(*roles, options["attributes"], whole, options["case_weight"])
    try:
        columns = columns_for(plan, (), whole, hints, first=True)
    except ValueError as error:
        # The place of an example is not its row.
        raise ValueError(re.sub(r"^row \d+, ", "", str(error))) from None
    # A library learns of numbers and times from one case, and of all else from hints.
    case: dict[Hashable, Any] = {
        column.name: [0 if column.role == "id" else None] for column in columns
    }
    decided = {}
    for column in columns:
        if column.role != "weight" and column.holds and column.holds in DOMAINS:
            case[column.name] = [value_of(0, column.holds)]
        elif column.attribute is not None:
            decided[column.name] = column.attribute
    return CaseLibrary(Read(1, case, decided), **options).empty_copy()


def check_lengths(name: Hashable, surveys: list[Survey]) -> None:
    """Each partition holds its own vectors to one length, but cannot know that of the others."""
    firsts: dict[int, int] = {}
    for number, each in enumerate(surveys):
        for vector in each.examples[name][:1]:
            if isinstance(vector, list | tuple) or getattr(vector, "ndim", 0) == 1:
                firsts.setdefault(len(vector), number)
    if len(firsts) > 1:
        usual, other = list(firsts)[:2]
        raise ValueError(
            f"partition {firsts[other]}: column {name!r}: its vectors have {usual:,} numbers, "
            f"but the first one here has {other:,}"
        )
