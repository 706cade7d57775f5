"""What each partition must be asked, so that the whole table's answer is among what they find."""

from collections.abc import Hashable
from typing import Any, TypeAlias

from dacl.options import DIVERSITY_POOL

Options: TypeAlias = dict[str, Any]


def selects(options: Options) -> bool:
    """Whether a case's place among the matches depends on which other cases are there.

    Args:
        options: The keywords of a query.
    """
    return options.get("distinct") is not None or bool(options.get("diversity"))


def for_each_partition(k: int | None, options: Options) -> Options:
    """Ask for all the cases that a selection may take, since it must be made among all partitions.

    `distinct` stays. The nearest case of a value is also the nearest of it in its own partition,
    where no more values come before it than in the whole table.

    Args:
        k: How many cases are wanted, or None for all within the radius.
        options: The other keywords of the query.
    """
    if k is not None and options.get("diversity"):
        k = DIVERSITY_POOL * int(k)
    return options | {"k": k, "diversity": None}


def exactly(options: Options) -> Options:
    """Ask the same of the cases that the partitions found, of which no search may miss one.

    Args:
        options: The keywords of a query.
    """
    return options | {"search": "exact"}


def among_solved(options: Options, target: Hashable) -> Options:
    """Ask the same of the cases that have a solution.

    Args:
        options: The keywords of a query, which a library has checked.
        target: The column of solutions.
    """
    where = {} if options.get("where") is None else options["where"]
    alternatives = []
    for conditions in where if isinstance(where, list | tuple) else [where]:
        conditions = dict(conditions.items())
        condition = conditions.get(target, {})
        if not isinstance(condition, dict):
            alternatives.append(conditions)  # No missing cell passes a short form.
        elif not condition.get("missing"):
            alternatives.append(conditions | {target: condition | {"missing": False}})
    return options | {"where": alternatives}


def one_of_each(name: Hashable, categories: list[Any], options: Options) -> Options:
    """Ask for a case of each of some categories, so that a library of the cases found knows them.

    Args:
        name: The column.
        categories: Some of its values.
        options: The keywords of a query.
    """
    return exactly(options) | {
        "k": len(categories),
        "where": {name: categories},
        "distinct": name,
        "exclude": None,
    }
