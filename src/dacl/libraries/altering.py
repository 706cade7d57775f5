"""`alter`: a library's state is edited, loaded as from a file, and put in the old one's place.

So there is no second way to build a library, and nothing changes until the new one is whole.
"""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from dacl._core.encoding.column import Column
from dacl._core.engine.case_base import CaseBase
from dacl.attributes import Attribute, Ordinal
from dacl.attributes.measure import UNSET_WEIGHT
from dacl.checks import suggestion
from dacl.libraries.stored import State
from dacl.options import Metric
from dacl.tables import Cells
from dacl.tables.inference import Plan, as_attribute, as_names, infer
from dacl.tables.suggested import declared_by_type

UNPLACED = -1  # The new schema lays its columns out afresh, with no gap where one was dropped.


@dataclass(frozen=True)
class Alteration:
    """What the user asked for. A measure of None is left to the column's past or to its values."""

    attributes: Mapping[Hashable, Attribute | None]
    ignore: tuple[Hashable, ...]
    add: Mapping[Hashable, Attribute | None]
    drop: tuple[Hashable, ...]
    metric: Metric | None

    @classmethod
    def of(cls, attributes: Any, ignore: Any, add: Any, drop: Any, metric: Metric | None) -> Self:
        measured, added = as_measures("attributes", attributes), as_measures("add", add)
        return cls(measured, as_names(ignore), added, as_names(drop), metric)

    def check(self, columns: Mapping[Hashable, Column], group_by: Hashable | None) -> None:
        for name in self.add:
            if name in columns:
                raise ValueError(
                    f"there is a column {name!r} already; attributes= gives it another measure"
                )
        for name in (*self.attributes, *self.drop, *(n for n in self.ignore if n not in self.add)):
            if name not in columns:
                raise ValueError(f"unknown column {name!r}; {suggestion(name, columns)}")
            column = columns[name]
            if column.role in ("id", "target", "weight") and not self.only_extends(column):
                raise ValueError(f"{name!r} is the {column.role} column, which cannot be altered")
        for name in self.drop:
            if name in self.attributes or name in self.ignore:
                raise ValueError(f"column {name!r} cannot be both dropped and kept")
            if name == group_by:
                raise ValueError(f"column {name!r} groups the cases, so it cannot be dropped")

    def only_extends(self, column: Column) -> bool:
        """A target from a frame's ordered categories needs another level for each new class."""
        measures = column.attribute, self.attributes.get(column.name)
        return all(isinstance(each, Ordinal) for each in measures) and (
            column.name not in (*self.ignore, *self.drop)
        )


def as_measures(option: str, given: Any) -> dict[Hashable, Attribute | None]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{option} must be a dict of measures by column name, not {given!r}")
    return {n: None if it is None else as_attribute(n, it) for n, it in (given or {}).items()}


def alter_state(state: State, plan: Plan, present: Iterable[Column], wanted: Alteration) -> None:
    """Edit the state of a library that has this plan and these columns."""
    settings, cells = state["settings"], state["cases"]["columns"]
    before = {column.name: column for column in present}
    wanted.check(before, settings.get("group_by"))
    still_ignored = (n for n in plan.ignore if n not in wanted.attributes and n not in wanted.drop)
    altered = replace(plan, ignore=tuple(dict.fromkeys([*still_ignored, *wanted.ignore])))
    columns = {name: column for name, column in before.items() if name not in wanted.drop}
    for name, measure in wanted.attributes.items():
        columns[name] = remeasured(altered, before[name], cells[name], measure)
    for name, measure in wanted.add.items():
        columns[name] = infer(altered, name, [], measure, None)
    compared = [column for name, column in columns.items() if altered.role(name) == "attribute"]
    check_compared(compared, awaits_cases=plan.growing and not len(state["cases"]["ids"]))
    # What a column's values suggested while it was ignored is no measure to go back to.
    shelved = [
        name
        for name in altered.ignore
        if columns[name].attribute is not None
        and (name not in plan.ignore or name in plan.shelved or wanted.attributes.get(name))
    ]
    settings |= {
        "ignore": altered.ignore,
        "shelved": shelved,
        "columns": [(c.name, c.holds, c.attribute) for c in columns.values()],
        "axes": [UNPLACED] * len(columns),
        "width": 0,
        "departed": [name for name in settings["departed"] if name not in columns],
        "inferred": [n for n, c in columns.items() if c.inferred and n not in altered.ignore],
        "metric": settings["metric"] if wanted.metric is None else wanted.metric,
    }
    for index in (settings["index"], *(own for _, own in settings.get("indexes", ()))):
        # An ignored column keeps its place in an order, in case it is compared again.
        if isinstance(index["axis"], list):
            index["axis"] = [name for name in index["axis"] if name not in wanted.drop] or "spread"
    settings["calibrations"]["kept"] = []
    if isinstance(rules := settings["reuse"]["adaptation"], list):
        is_compared = {column.name for column in compared}.__contains__
        settings["reuse"]["adaptation"] = [
            r for r in rules if is_compared(r[0]) or r[0] not in before
        ]
    settings["learned"]["ranges"] = None  # The fences are set as for a new table.
    state["cases"]["columns"] = {name: cells[name] for name in columns if name in cells}


def remeasured(plan: Plan, old: Column, cells: Cells, measure: Attribute | None) -> Column:
    """A column with no cases, which has a new measure and the weight of the old one."""
    if measure is None and old.name in plan.shelved:
        measure = old.attribute
    elif measure is None and old.role == "ignored":
        measure = declared_by_type(old.attribute, cells)
    # As plain values, they are checked and judged as those of a new table would be.
    column = infer(plan, old.name, cells.tolist(...) if measure is None else cells, measure, None)
    new = column.attribute
    if new is None or old.attribute is None or new.weight_is_fixed or new.weight != UNSET_WEIGHT:
        return column
    column.reweigh(replace(new, weight=old.attribute.weight))
    return column


def check_compared(compared: list[Column], awaits_cases: bool) -> None:
    if not compared and not awaits_cases:
        raise ValueError("no column is left to compare cases by")
    if compared and all(each.attribute and each.attribute.weight == 0 for each in compared):
        raise ValueError("the weights cannot all be zero")


def naming_the_case(error: ValueError, engine: CaseBase) -> ValueError:
    """The new library took the cases as the rows of a table, and users know them by their ids."""
    found = re.match(r"row (\d+), (.*)", str(error), re.S)
    if found is None:
        return error
    (case_id,) = engine.user_ids(engine.arrival_ids()[[int(found[1])]]).tolist()
    return ValueError(f"case {case_id!r}, {found[2]}")
