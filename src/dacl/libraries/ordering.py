"""An `axis` that lists columns, checked against those that a library has."""

from collections.abc import Iterable
from typing import Any

from dacl._core.encoding.column import Column
from dacl.checks import suggestion
from dacl.options import as_axis
from dacl.tables.inference import Plan

UNCUT = {"vector": "vectors", "words": "words", "text": "text that is compared by its spelling"}


def checked_axis(given: Any, plan: Plan, columns: Iterable[Column], more_may_come: bool) -> Any:
    """A rule's name, or a list of columns each of which a tree can cut."""
    axis, holds = as_axis(given), {column.name: column.holds for column in columns}
    for name in axis if isinstance(axis, list) else ():
        if name not in holds and not more_may_come:
            raise ValueError(f"axis lists the unknown column {name!r}; {suggestion(name, holds)}")
        if plan.role(name) != "attribute":
            raise ValueError(f"axis must list attributes, and cases are not compared by {name!r}")
        if (kind := holds.get(name)) in UNCUT:
            raise ValueError(f"axis lists {name!r}, but a tree cannot cut {UNCUT[kind]}")
    return axis


def fitted_axis(axis: Any, plan: Plan, columns: Iterable[Column]) -> Any:
    """An `axis` without the columns that a tree cannot cut now. With none left, it is "spread"."""
    if isinstance(axis, str):
        return axis
    cut = {c.name for c in columns if plan.role(c.name) == "attribute" and c.holds not in UNCUT}
    return [name for name in axis if name in cut] or "spread"
