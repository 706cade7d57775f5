"""What each column is for and what it holds, from the user's word and the first values."""

import re
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dacl._core.encoding.category_column import CategoryColumn
from dacl._core.encoding.cells import domain_of, is_missing
from dacl._core.encoding.column import Column
from dacl._core.encoding.number_column import NumberColumn
from dacl._core.encoding.tag_column import TagColumn
from dacl._core.encoding.whole_column import Cells
from dacl._core.tree.forest import COLUMN_LIMIT
from dacl.attributes import Attribute, Custom, Nominal, Numeric, Tags
from dacl.checks import choice, suggestion
from dacl.options import TASKS, Role, Task
from dacl.tables.columns import Values

NOMINAL, NUMERIC = Nominal(), Numeric()
FEW_LACKING = 20
SAMPLE = 100  # rows that show what a column holds
COLLECTIONS = (set, frozenset, list, np.ndarray)
# The column for each thing that a measure `holds`. All others hold numbers or times.
COLUMN_TYPES: dict[str | None, type[Column]] = {"category": CategoryColumn, "tags": TagColumn}
# How to compare columns, by name: a measure, its class, or a similarity function.
Declared: TypeAlias = Mapping[Any, Attribute | type[Attribute] | Callable[[Any, Any], float]]


class ColumnType(NamedTuple):
    """What a library knows of one column.

    Attributes:
        role: "attribute" if it is compared, and otherwise "target", "id" or "ignored".
        holds: "number", "date", "zoned date", "time of day", "duration", "category" or "tags"; or
            None until a first value shows which.
    """

    role: Role
    holds: str | None


@dataclass(frozen=True)
class Plan:
    """What the user said about the columns. `growing` lets later cases bring new ones."""

    target: Hashable | None
    task: Task | None
    ignore: tuple[Hashable, ...]
    key: Hashable | None
    attributes: Mapping[Hashable, Attribute]
    growing: bool
    # What a saved stream kept of the columns that have left it: the cells of a row, and the names.
    width: int = 0
    departed: tuple[Hashable, ...] = ()

    def role(self, name: Hashable) -> Role:
        if name == self.key or name == self.target:
            return "id" if name == self.key else "target"
        return "ignored" if name in self.ignore else "attribute"

    def names(self) -> list[Hashable]:
        named = (*self.attributes, *self.ignore, self.key, self.target)
        return [name for name in dict.fromkeys(named) if name is not None]


def make_plan(
    target: Hashable | None,
    task: Task | None,
    ignore: Iterable[Hashable] | str | None,
    key: Hashable | None,
    attributes: Mapping[Any, Any] | None,
    names: Iterable[Hashable],
) -> Plan:
    """Check the user's word against the names of the first table, if there is one."""
    if not isinstance(attributes, Mapping | None):
        raise TypeError(f"attributes must be a dict by column name, not {attributes!r}")
    for option, name in (("target", target), ("id", key)):
        if not isinstance(name, Hashable):
            raise TypeError(f"{option} must be the name of one column, not {name!r}")
    declared = {name: as_attribute(name, given) for name, given in (attributes or {}).items()}
    ignored = (ignore,) if isinstance(ignore, str) else tuple(() if ignore is None else ignore)
    known = dict.fromkeys(names)
    plan = Plan(target, task, ignored, key, declared, growing=not known)
    if task is not None:
        choice("task", task, TASKS)
        if target is None:
            raise ValueError(f"task={task!r} needs a target")
    if target is not None and (target == key or target in ignored):
        raise ValueError(f"the target {target!r} cannot also be ignored or be the id")
    for name in plan.names():
        if known and name not in known:
            raise ValueError(f"the table has no column {name!r}; {suggestion(name, known)}")
        if name in declared and plan.role(name) != "attribute":
            raise ValueError(
                f"{name!r} cannot be both an attribute and the {plan.role(name)} column"
            )
    if known and not any(plan.role(name) == "attribute" for name in known):
        raise ValueError("no column is left to compare cases by")
    return plan


def as_attribute(name: Hashable, given: Any) -> Attribute:
    if isinstance(given, Attribute):
        return given
    if isinstance(given, type) and issubclass(given, Attribute):
        return given()
    if callable(given) and not isinstance(given, type):
        return Custom(given)
    raise TypeError(
        f"attribute {name!r} must be such as dacl.Numeric() or a function, not {given!r}"
    )


def make_column(
    name: Hashable, role: Role, holds: str | None, attribute: Attribute | None
) -> Column:
    if attribute is None:
        return COLUMN_TYPES.get(holds, NumberColumn)(name, role, holds)
    measure = attribute.measure()
    if measure.holds is None and holds not in (None, "number"):
        attribute.require_durations(name)
    holds = measure.holds or holds
    return COLUMN_TYPES.get(holds, NumberColumn)(name, role, holds, attribute, measure)


def columns_for(
    plan: Plan,
    present: Iterable[Column],
    table: Mapping[Hashable, Values],
    hints: Mapping[Hashable, Attribute],
    first: bool = False,
) -> list[Column]:
    """The present columns, with those that a table adds or gives their first values."""
    columns = {column.name: column for column in present}
    for name in table:
        if name not in columns and not first:
            check_new_name(plan, name, columns, table)
    if len(columns.keys() | table.keys()) > COLUMN_LIMIT:
        raise ValueError(f"a library holds at most {COLUMN_LIMIT:,} columns")
    for name in dict.fromkeys([*table, *plan.names()]):
        known = columns.get(name)
        if known is None or known.holds is None:
            declared = plan.attributes.get(name) if known is None else known.attribute
            column = infer(plan, name, table.get(name, []), declared, hints.get(name))
            if known is None or column.holds is not None:
                columns[name] = column
    return list(columns.values())


def check_new_name(
    plan: Plan,
    name: Hashable,
    columns: Mapping[Hashable, Column],
    given: Mapping[Hashable, Values],
) -> None:
    if not plan.growing:
        raise ValueError(f"unknown column {name!r}; {suggestion(name, columns)}")
    # Where cases lack many of the columns, lacking one more is no sign of a slip.
    if not isinstance(name, str) or len(columns) > len(given) + FEW_LACKING:
        return
    import difflib

    # A name that nearly spells one this case lacks is a slip, unless only a number differs.
    stem = re.sub(r"\d", "", name)
    lacking = {
        other.casefold(): other
        for other, column in columns.items()
        if isinstance(other, str) and other not in given and re.sub(r"\d", "", other) != stem
    }
    if similar := difflib.get_close_matches(name.casefold(), lacking, n=1, cutoff=0.8):
        meant = lacking[similar[0]]
        raise ValueError(
            f"unknown column {name!r}; did you mean {meant!r}? "
            f"If it is a new one, give {meant!r} too, as None"
        )


def infer(
    plan: Plan, name: Hashable, values: Values, declared: Attribute | None, hint: Attribute | None
) -> Column:
    role, value = plan.role(name), first_value(values)
    domain = None if value is None else domain_of(value)
    if declared is not None:
        return make_column(name, role, None if value is None else domain or "number", declared)
    if role == "id" or (role == "target" and plan.task == "classification"):
        return make_column(name, role, "category", hint if role == "target" else None)
    if role == "target" and plan.task == "regression":
        return make_column(name, role, "number", None)
    if hint is not None:
        return make_column(name, role, "category", hint)
    column = from_values(name, role, value, values)
    # Dates as classes are no slip, so numbers and times may follow them.
    column.inferred = role == "attribute" or (role == "target" and domain in (None, "number"))
    return column


def from_values(name: Hashable, role: Role, value: Any, values: Values) -> Column:
    """The column that some values suggest, of which `value` is the first that is not missing."""
    if value is None:
        return make_column(name, role, None, None)
    domain = domain_of(value)
    if role != "target" and is_by_position(value, values):
        if role == "ignored":
            return make_column(name, role, None, Nominal())
        raise ValueError(
            f"column {name!r}: {reprlib.repr(value)} could be a vector, a place or a set of tags; "
            "declare it in attributes= as dacl.Vector(), dacl.Location() or dacl.Tags()"
        )
    if isinstance(value, COLLECTIONS) and role != "target":
        return make_column(name, role, domain, Tags())
    categorical = is_categorical(name, role, value, values)
    return make_column(name, role, domain, NOMINAL if categorical else NUMERIC)


def is_by_position(first: Any, values: Values) -> bool:
    """Whether cells may be numbers in an order that matters, which a set of tags would lose."""
    if not isinstance(first, list | tuple | np.ndarray):
        return False
    cells = [cell for cell in values[:SAMPLE] if isinstance(cell, list | tuple | np.ndarray)]
    items = [item for cell in cells or [first] for item in np.ravel(np.array(cell, object))[:8]]
    present = [item for item in items if not is_missing(item)]
    if not present or any(domain_of(item) != "number" for item in present):
        return False
    if any(isinstance(item, float | np.floating) for item in present):
        return True
    # Tuples of whole numbers are categories, as versions are, and lists of any length are tags.
    lengths = {np.size(cell) for cell in cells or [first]}
    return not isinstance(first, tuple) and len(lengths) == 1 and min(lengths) > 1


def first_value(values: Values) -> Any:
    if isinstance(values, Cells):
        if not values.originals:
            row = int(values.present().argmax()) if len(values) else 0
            values = values[row : row + 1]
        values = values.tolist()
    return next((value for value in values if value is not ... and not is_missing(value)), None)


def is_categorical(name: Hashable, role: Role, first: Any, values: Values) -> bool:
    """Words among numbers are refused: taking the column for text would quietly spoil retrieval."""
    domain = domain_of(first)
    if role == "target" and domain not in (None, "number"):
        return True
    if isinstance(values, Cells):
        return domain is None or isinstance(first, bool)
    if domain is not None and not isinstance(first, bool | np.bool_):
        return False
    others = set(map(type, values)) - {str, bool, np.bool_, type(None), type(...)}
    if not others or role == "ignored":
        return True
    for row, value in enumerate(values):
        if type(value) in others and not is_missing(value) and domain_of(value) is not None:
            if domain is not None:
                return False
            remedy = 'pass task="classification"' if role == "target" else "declare it Nominal()"
            raise ValueError(
                f"row {row}, column {name!r}: {value!r} is a {domain_of(value)}, but {first!r} is "
                f"not; use None for missing values, or {remedy} if these are categories"
            )
    return True
