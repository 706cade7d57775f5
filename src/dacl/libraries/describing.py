"""The facts behind `describe`, and the hints that follow from them. The caller holds the lock."""

from collections.abc import Hashable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.ranges import Ranges
from dacl.attributes import Attribute
from dacl.options import Task
from dacl.results.description import ColumnDescription
from dacl.results.lines import brief, count
from dacl.tables import Cells, directions
from dacl.tables.suggested import are_sentences

EXAMPLES = 3
FEW_CLASSES = 10
FEWEST_NUMBERED = 10  # Fewer whole numbers may well follow each other by chance.
NUMBERED_SHARE = 0.8  # Row numbers have gaps where rows were removed.


def describe_columns(engine: CaseBase, ranges: Ranges) -> dict[Any, ColumnDescription]:
    in_force, described = ranges.in_force(), {}
    fences = {name: (low, high) for name, low, high, _ in ranges.state()["fences"]}
    for column in engine.schema.columns:
        name, attribute = column.name, column.attribute if column.role == "attribute" else None
        cells = engine.cells(None, [name])[name]
        values = cells[cells.present()]
        parameters = {} if attribute is None else entry_of(attribute)
        facts = spread_of(column, values)
        if name in in_force and column.holds == "place":
            limits = [fences.get((name, axis), (-np.inf, np.inf)) for axis in "xyz"]
            facts |= wild_among(values, directions(values.tolist()), limits)
        elif name in in_force:
            facts |= wild_among(values, values.values[:, None], [in_force[name]])
        described[name] = ColumnDescription(
            name=name,
            role=column.role,
            kind=parameters.pop("kind", None),
            holds=column.holds,
            weight=None if attribute is None else float(attribute.weight),
            missing=len(cells) - len(values),
            parameters=None if attribute is None else parameters,
            numbers_rows=bool(attribute and attribute.weight and numbers_rows(column, cells)),
            **facts,
        )
    return described


def entry_of(attribute: Attribute) -> dict[str, Any]:
    """The kind of an attribute and the arguments that it was given, as a model in TOML has them."""
    entry: dict[str, Any] = {"kind": type(attribute).__name__.lower()}
    for field in fields(attribute):
        value = getattr(attribute, field.name)
        # A measure of the user's own may have an array, which has no single truth value.
        if field.name != "weight" and (isinstance(value, np.ndarray) or value != field.default):
            entry[field.name] = entry_of(value) if isinstance(value, Attribute) else value
    return entry


def spread_of(column: Column, values: Cells) -> dict[str, Any]:
    """The facts that suit a column's kind, from its values that are not missing."""
    numbers = values.values
    first = values[0] if len(values) else None
    if column.holds == "place":
        # An ignored column may also carry values that are not places.
        places = np.array(values[~np.isnan(numbers)].tolist(), float)
        corners = (places.min(0).tolist(), places.max(0).tolist()) if len(places) else None
        return {"range": corners}
    is_carried = isinstance(first, np.ndarray) and column.role == "ignored"
    if is_carried or (column.holds == "vector" and first is not None):
        return {"dimensions": int(np.size(np.asarray(first, object)))}
    if column.holds in ("category", "tags", "text", "words"):
        firsts, counts = distinct_among(column, values)
        commonest = firsts[np.lexsort((firsts, -counts))[:EXAMPLES]]
        return {"distinct": len(firsts), "commonest": values[commonest].tolist()}
    if np.isnan(numbers).all():
        return {}
    return {"range": tuple(values[[int(np.nanargmin(numbers)), int(np.nanargmax(numbers))]])}


def distinct_among(column: Column, values: Cells) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row of each different value, and how many rows have it."""
    codes = values.values
    if column.holds != "category":
        # A copy of such a column has an entry for each case, even where their values are equal.
        known: dict[Any, int] = {}
        kept = np.flatnonzero(~np.isnan(codes))  # An ignored column carries other values too.
        keys = (v if isinstance(v, str) else frozenset(v) for v in values[kept])
        codes = np.full(len(values), np.nan)
        codes[kept] = [known.setdefault(key, len(known)) for key in keys]
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    return firsts, counts


def wild_among(
    values: Cells, points: NDArray[np.float64], limits: list[tuple[float, float]]
) -> dict[str, Any]:
    """Each value is a row of `points`, and is wild if it lies beyond the limits of any axis."""
    low, high = np.transpose(limits)
    # Halving keeps the widest of gaps from overflowing.
    excess = np.maximum(low / 2 - points / 2, points / 2 - high / 2).max(axis=1)
    wild = np.flatnonzero(excess > 0)
    _, firsts = np.unique(-excess[wild], return_index=True)
    return {"wild": len(wild), "wildest": values[wild[firsts[:EXAMPLES]]].tolist()}


def numbers_rows(column: Column, cells: Cells) -> bool:
    """Whether each case has a whole number of its own, in any order, and they leave few gaps."""
    numbers = cells.values
    if column.holds != "number" or len(numbers) < FEWEST_NUMBERED or not cells.present().all():
        return False
    span = float(numbers.max()) - float(numbers.min()) + 1
    is_dense = len(numbers) <= span <= len(numbers) / NUMBERED_SHARE
    return is_dense and not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers)


def hints_on(column: ColumnDescription, cases: int, given_task: Task | None) -> Iterator[str]:
    """Advice on a column that may be wrong or wrongly taken, which only the user can tell."""
    name: Hashable = column.name
    low, high = column.range or (None, None)
    is_whole = type(low) is int and type(high) is int and high - low < FEW_CLASSES
    if column.role == "target" and is_whole and given_task is None:
        yield f'{name!r} is averaged. If its numbers are classes, pass task="classification".'
    is_nominal, distinct = column.kind == "nominal" and column.weight, column.distinct or 0
    is_varied = distinct > max(EXAMPLES, (cases - column.missing) / 2)
    if is_nominal and is_varied and are_sentences(column.commonest or []):
        yield f"{name!r} holds sentences, which match only if equal. Words compares their words."
    elif is_nominal and distinct > max(20, 0.9 * cases):
        yield f"{name!r} differs in nearly every case. If it is a label, pass it to ignore=."
    if column.numbers_rows:
        yield f"{name!r} seems only to number the rows. If so, pass it to ignore=."
    if column.wild:
        some = ", ".join(map(brief, column.wildest))
        yield f"{name!r} has {count(column.wild, 'wild value')}, left out of its range: {some}."
