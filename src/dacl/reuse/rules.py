"""A user's own rules for adjusting a case's solution to the query.

Rules apply in the order given, each to the result so far, and without bounds. They need a numeric
target and a compared column, whose weight may be 0. A dict of worths must list both the query's
category and the case's. A file cannot hold a function, so loading asks for `adaptation=` again.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, TypeAlias

from dacl._core.encoding.cells import domain_of, number_of
from dacl._core.encoding.column import Column
from dacl._core.encoding.schema import Schema
from dacl._core.engine.effects import period_of, shape_of
from dacl.attributes.numbers import amount as positive_amount
from dacl.checks import suggestion


def finite_number(name: str, given: Any) -> float:
    if domain_of(given) != "number" or isinstance(given, bool):
        raise TypeError(f"{name} must be a number, not {given!r}")
    if not math.isfinite(number_of(given)):
        raise ValueError(f"{name} must be finite, not {given!r}")
    return number_of(given)


@dataclass(frozen=True)
class PerUnit:
    """Add so much to a case's solution for each unit by which the query's value is higher.

    Args:
        amount: In the target's units. It is negative if more is worth less.
        per: The unit: a number, a timedelta for dates and times, or steps of an `Ordinal`.
        relative: Whether the amount is a share of the solution, such as 0.03. Shares compound.

    Example:
        >>> rules = {"area": dacl.PerUnit(10)}
        >>> flats = dacl.CaseLibrary({"area": [50], "rent": [600]}, target="rent", adaptation=rules)
        >>> flats.predict({"area": 55})
        650.0
    """

    amount: float
    per: float | timedelta = 1
    relative: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "amount", finite_number("PerUnit: amount", self.amount))
        positive_amount("PerUnit: per", self.per)
        if self.relative and self.amount <= -1:
            raise ValueError(f"PerUnit: a relative amount must be above -1, not {self.amount!r}")


@dataclass(frozen=True)
class Proportion:
    """Scale a case's solution by the query's value over its own, if both are above 0.

    Args:
        power: The ratio is raised to this. Below 1, twice the size is not worth twice as much.

    Example:
        >>> rules = {"area": dacl.Proportion()}
        >>> flats = dacl.CaseLibrary({"area": [50], "rent": [600]}, target="rent", adaptation=rules)
        >>> flats.predict({"area": 75})
        900.0
    """

    power: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", finite_number("Proportion: power", self.power))


Function: TypeAlias = Callable[[Any, Any, float], float]
Rule: TypeAlias = PerUnit | Proportion | float | Mapping[Any, float] | Function
Compiled: TypeAlias = tuple[Column, str, float, Function | None]


def as_rule(name: Hashable, given: Any) -> Rule:
    if isinstance(given, PerUnit | Proportion):
        return given
    if isinstance(given, Mapping):
        return {
            key: finite_number(f"the worth of {key!r} in {name!r}", given[key]) for key in given
        }
    if callable(given) and not isinstance(given, type):
        return given  # type: ignore[no-any-return]
    if domain_of(given) == "number":
        return PerUnit(given)
    raise TypeError(
        f"adaptation: the rule for {name!r} must be an amount for each unit, dacl.PerUnit(...), "
        f"dacl.Proportion(), a dict of what each category is worth, or a function, not {given!r}"
    )


def compile_rules(rules: Mapping[Any, Rule], may_grow: bool, schema: Schema) -> list[Compiled]:
    """The rules as the core takes them. If the library `may_grow`, a column may come later."""
    if schema.task == "classification":
        raise ValueError("rules can adapt only a numeric target; tune() learns to adapt classes")
    columns = {column.name: column for column in schema.columns}
    compiled = []
    for name, rule in rules.items():
        if name not in columns and not may_grow:
            raise ValueError(f"adaptation: unknown column {name!r}; {suggestion(name, columns)}")
        if name in columns and columns[name].role != "attribute":
            raise ValueError(
                f"adaptation: {name!r} is not compared, so a query gives no value to adjust to; "
                "compare it with a weight of 0"
            )
        if name in columns and columns[name].holds is not None:
            compiled.append(compile_rule(columns[name], rule))
    return compiled


def compile_rule(column: Column, rule: Rule) -> Compiled:
    name, shape = column.name, shape_of(column)
    if isinstance(rule, Mapping):
        if column.holds not in ("category", "number"):
            raise ValueError(f"adaptation: {name!r} holds no categories; give it a function")
        return column, "function", 0, partial(difference_in_worth, name, rule)
    if not isinstance(rule, PerUnit | Proportion):
        assert callable(rule)  # `as_rule` has made a PerUnit of a number.
        return column, "function", 0, rule
    if shape not in ("number", "rank") or period_of(column):
        raise ValueError(
            f"adaptation: {name!r} has no units to count; "
            "give a dict of what each category is worth, or a function"
        )
    if isinstance(rule, Proportion):
        if column.holds not in ("number", "duration"):
            raise ValueError(f"adaptation: the values of {name!r} have no proportion; use PerUnit")
        return column, "proportion", rule.power, None
    is_time = column.holds not in ("number", "category")
    if is_time != (domain_of(rule.per) == "duration"):
        unit = "a timedelta" if is_time else "a number"
        raise ValueError(
            f"adaptation: for {name!r}, PerUnit needs per= as {unit}, not {rule.per!r}"
        )
    if rule.relative:
        return column, "compound", math.log1p(rule.amount) / number_of(rule.per), None
    return column, "per unit", rule.amount / number_of(rule.per), None


def difference_in_worth(
    name: Hashable, worths: Mapping[Any, float], asked: Any, value: Any, solution: float
) -> float:
    for category in (asked, value):
        if category not in worths:
            advice = suggestion(category, worths)
            raise ValueError(f"adaptation: the rule for {name!r} lacks {category!r}; {advice}")
    return worths[asked] - worths[value]
