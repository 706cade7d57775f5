"""What each column is for and what it holds, from the user's word or else from its values."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from dacl._core.encoding.category_column import CategoryColumn
from dacl._core.encoding.cells import domain_of
from dacl._core.encoding.column import Column
from dacl._core.encoding.number_column import NumberColumn, WeightColumn
from dacl._core.encoding.place_column import PlaceColumn
from dacl._core.encoding.survey import first_value
from dacl._core.encoding.tag_column import TagColumn
from dacl._core.encoding.text_column import TextColumn
from dacl._core.encoding.vector_column import VectorColumn
from dacl._core.encoding.words_column import WordsColumn
from dacl._core.tree.forest import COLUMN_LIMIT
from dacl.attributes import Attribute, Custom
from dacl.checks import choice, suggestion
from dacl.options import TASKS, Role, Task
from dacl.tables.columns import Values
from dacl.tables.suggested import NOMINAL, NUMERIC, suggested_measure

FEW_LACKING = 20
# The column for each thing that a measure `holds`. All others hold numbers or times.
COLUMN_TYPES: dict[str | None, type[Column]] = {
    "category": CategoryColumn,
    "tags": TagColumn,
    "vector": VectorColumn,
    "place": PlaceColumn,
    "words": WordsColumn,
    "text": TextColumn,
}
# Most columns are given one of these two, so their measures are worked out once.
USUAL_MEASURES = {id(attribute): attribute.measure() for attribute in (NOMINAL, NUMERIC)}
# How to compare columns, by name: a measure, its class, or a similarity function.
Declaration: TypeAlias = Attribute | type[Attribute] | Callable[[Any, Any], float]
Declared: TypeAlias = Mapping[Any, Declaration]
Measures: TypeAlias = Mapping[Any, Declaration | None]  # `alter` may leave the choice open.


class ColumnType(NamedTuple):
    """What a library knows of one column.

    Attributes:
        role: "attribute" if it is compared, and otherwise "target", "id", "weight" or "ignored".
        holds: "number", "date", "zoned date", "time of day", "duration", "category", "tags",
            "vector", "place", "words" or "text"; or None until a first value shows which.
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
    # The ignored columns that keep the measure by which they were compared before `alter`.
    shelved: tuple[Hashable, ...] = ()
    case_weight: Hashable | None = None

    def role(self, name: Hashable) -> Role:
        if name == self.key or name == self.target:
            return "id" if name == self.key else "target"
        if name == self.case_weight and name is not None:
            return "weight"
        return "ignored" if name in self.ignore else "attribute"

    def names(self) -> list[Hashable]:
        named = (*self.attributes, *self.ignore, self.key, self.target, self.case_weight)
        return [name for name in dict.fromkeys(named) if name is not None]


def make_plan(
    target: Hashable | None,
    task: Task | None,
    ignore: Iterable[Hashable] | str | None,
    key: Hashable | None,
    attributes: Mapping[Any, Any] | None,
    names: Iterable[Hashable],
    case_weight: Hashable | None = None,
) -> Plan:
    """Check the user's word against the names of the first table, if there is one."""
    if not isinstance(attributes, Mapping | None):
        raise TypeError(f"attributes must be a dict by column name, not {attributes!r}")
    for option, name in (("target", target), ("id", key), ("case_weight", case_weight)):
        if not isinstance(name, Hashable):
            raise TypeError(f"{option} must be the name of one column, not {name!r}")
    declared = {name: as_attribute(name, given) for name, given in (attributes or {}).items()}
    ignored = as_names(ignore)
    known = dict.fromkeys(names)
    plan = Plan(target, task, ignored, key, declared, growing=not known, case_weight=case_weight)
    if task is not None:
        choice("task", task, TASKS)
        if target is None:
            raise ValueError(f"task={task!r} needs a target")
    if target is not None and (target == key or target in ignored):
        raise ValueError(f"the target {target!r} cannot also be ignored or be the id")
    if case_weight is not None and (target is None or case_weight in (target, key)):
        raise ValueError("case_weight needs a target, and cannot be the target or the id")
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


def as_names(names: Iterable[Hashable] | str | None) -> tuple[Hashable, ...]:
    return (names,) if isinstance(names, str) else tuple(() if names is None else names)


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
    if role == "weight":
        return WeightColumn(name, role, "number")
    if attribute is None:
        return COLUMN_TYPES.get(holds, NumberColumn)(name, role, holds)
    measure = USUAL_MEASURES.get(id(attribute)) or attribute.measure()
    if measure.holds is None and holds not in (None, "number"):
        require_durations(name, attribute)
    holds = measure.holds or holds
    return COLUMN_TYPES.get(holds, NumberColumn)(name, role, holds, attribute, measure)


def require_durations(name: Hashable, attribute: Attribute) -> None:
    for parameter, amount in attribute.amounts():
        if amount and domain_of(amount) == "number":
            raise ValueError(
                f"column {name!r} holds dates or times, so its {parameter} must be a timedelta, "
                f"not {amount!r}"
            )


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
        for other in columns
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
    if role == "weight" or (role == "target" and plan.task == "regression"):
        return make_column(name, role, "number", None)
    if hint is not None:
        return make_column(name, role, "category", hint)
    attribute = None if value is None else suggested_measure(name, role, value, values)
    column = make_column(name, role, domain, attribute)
    # Dates as classes are no slip, so numbers and times may follow them.
    column.inferred = role == "attribute" or (role == "target" and domain in (None, "number"))
    return column
