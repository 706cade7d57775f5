"""The options that several classes and verbs share, with their types and their meanings."""

import inspect
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from enum import Enum
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, get_args

import numpy as np

from dacl.checks import suggestion

Metric: TypeAlias = Literal["manhattan", "euclidean"]
PointMetric: TypeAlias = Literal[Metric, "cosine"]
Task: TypeAlias = Literal["classification", "regression"]
Role: TypeAlias = Literal["attribute", "target", "id", "weight", "ignored"]
Backend: TypeAlias = Literal["pandas", "polars", "pyarrow"]
AxisRule: TypeAlias = Literal["spread", "cycle"]
Axis: TypeAlias = AxisRule | Sequence[Hashable]
TripletMethod: TypeAlias = Literal["direct", "perceptron"]
Learner: TypeAlias = Literal["neighbours", TripletMethod]
Editor: TypeAlias = Literal["footprint", "cnn", "renn", "bbnr"]
Preference: TypeAlias = Literal["low", "high"]
Where: TypeAlias = Mapping[Any, Any] | Sequence[Mapping[Any, Any]]
# These two are in the order of the enums in src/_core/tree/layout.pxd.
Split: TypeAlias = Literal["niar", "mean", "median"]
Search: TypeAlias = Literal["exact", "pme", "descent", "scan"]

METRICS: tuple[str, ...] = get_args(Metric)
POINT_METRICS: tuple[str, ...] = get_args(PointMetric)
TASKS: tuple[str, ...] = get_args(Task)
BACKENDS: tuple[str, ...] = get_args(Backend)
AXES: tuple[str, ...] = get_args(AxisRule)
TRIPLET_METHODS: tuple[str, ...] = get_args(TripletMethod)
SPLITS: tuple[str, ...] = get_args(Split)
SEARCHES: tuple[str, ...] = get_args(Search)
DEFAULT_MATCHES = 5  # `retrieve` finds this many if it is given neither k nor a radius.
DIVERSITY_POOL = 4  # `diversity` chooses k cases from this many times k of the nearest


class QueryOptions(TypedDict, total=False):
    """The keywords that every verb for retrieving or predicting takes. Each is None by default.

    Filters compare the values that you gave, as Python does, so long integers, Decimals and
    nanoseconds are never rounded. A float32 equals any number that rounds to it, and a float means
    the Decimal that it is written as. A column with time zones needs times with zones. A filter on
    `Words` or `Text` compares whole texts. A category of a type that its column does not hold is an
    error, also in a query, unless the column was declared in a library that started empty. If
    `where` names the target, only the voters' classes get a probability.

    `exclude` passes over ids that no case has. Under `prefer`, the local distance runs in a line
    from one end of the range, or of an `Ordinal`'s levels, to the other, whatever the measure; a
    wild value counts as the end beyond which it lies. Under `distinct`, cases with no value count
    as all different, and the column cannot hold tags or places. Under `diversity` the matches still
    come nearest first. `evaluate` takes neither of those two.

    An approximate search goes on to further leaves until it has k cases, unless there is a radius.
    A probe takes the rounding errors of vectors' sketches to lie within five deviations, where an
    exact search allows for the worst.

    Args:
        weights: Weights by attribute for this query alone. Others keep the library's.
        where: Conditions by column, all of which a case must meet, or a list of such dicts, of
            which it must meet one. A condition is a value, a set or list of values, a range
            (low, high) with None for an open end, or a dict of the operators "<", "<=", ">",
            ">=", "in", "not", "all", "missing" and "within".
        exclude: The ids of cases to leave out.
        prefer: "low" or "high" by attribute, for those of which less or more is better. That
            takes the place of any value that the query gives.
        distinct: A column, for each value of which only the nearest case is found.
        diversity: From 0 to 1, how much it counts that the matches differ from each other.
        search: "exact"; "pme" or "descent", which may miss near cases; or "scan". By default it
            is what the library was built with.
        probe: In an MCL or a DACL, search only under this many of the nearest meta-cases.
    """

    weights: Mapping[Any, float] | None
    where: Where | None
    exclude: Any
    prefer: Mapping[Any, Preference] | None
    distinct: Hashable | None
    diversity: float | None
    search: Search | None
    probe: int | None


class IndexSettings(TypedDict, total=False):
    """How one tree is built and searched.

    Args:
        split: Where an axis is cut: "niar" at the case nearest to the mean, "mean" or "median".
        axis: Which axis is cut: "spread" for the widest, "cycle" for each in turn, or a list of
            attributes, which take turns in that order.
        leaf_size: The most cases in a leaf, up to 255.
        search: The search that a query uses unless it names another.
    """

    split: Split
    axis: Axis
    leaf_size: int
    search: Search


def as_axis(given: Any, width: int | None = None) -> str | list[Any]:
    """The name of a rule, or an order as a list. With a `width`, it lists the columns' numbers."""
    if isinstance(given, str) and given in AXES:
        return given
    if isinstance(given, str | bytes | Set | Mapping) or not np.iterable(given):
        hint = suggestion(given, AXES)
        raise ValueError(f"unknown axis {given!r} (an order of columns is given as a list); {hint}")
    order: list[Any] = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if not order:
        raise ValueError("axis must list at least one column")
    for place, name in enumerate(order):
        if not isinstance(name, Hashable):
            raise TypeError(f"axis must list columns, and {name!r} cannot name one")
        if name in order[:place]:
            raise ValueError(f"axis lists the column {name!r} twice")
        is_number = isinstance(name, int | np.integer) and not isinstance(name, bool)
        if width is not None and not (is_number and name in range(width)):
            raise ValueError(f"axis must list column numbers from 0 to {width - 1}, not {name!r}")
    return order if width is None else [operator.index(number) for number in order]


Verb = TypeVar("Verb", bound=Callable[..., Any])
PLACEHOLDER = "**options: Any of the `QueryOptions`."


def copy_of_option(option: Any) -> Any:
    """An option, such as conditions, in containers that the caller cannot change or use up."""
    if not isinstance(option, Iterable) or isinstance(option, str | bytes | Enum):
        return option
    if isinstance(option, Mapping):
        return {name: copy_of_option(part) for name, part in option.items()}
    if isinstance(option, tuple):
        # Only a plain tuple is a range, so a named one must keep its class.
        return tuple(map(copy_of_option, option)) if type(option) is tuple else option
    if isinstance(option, set | frozenset | np.ndarray):
        return option.copy()
    if hasattr(option, "to_pylist"):
        return option.to_pylist()  # A loop over an Arrow array would give Arrow's own scalars.
    return list(map(copy_of_option, option))


def copy_of_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Copy the keywords of a query. A pandas Series goes by its labels, unless it lists ids."""
    return {
        name: copy_of_option(dict(given) if hasattr(given, "keys") and name != "exclude" else given)
        for name, given in options.items()
    }


def with_query_options(verb: Verb) -> Verb:
    """Spell out `**options` in what `help()` and a notebook show, as editors do from its type."""
    signature = inspect.signature(verb)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in QueryOptions.__annotations__.items()
    ]
    vars(verb)["__signature__"] = signature.replace(parameters=own + shared)
    if verb.__doc__ and QueryOptions.__doc__:  # python -OO drops docstrings
        described = inspect.cleandoc(QueryOptions.__doc__).partition("Args:\n")[2]
        verb.__doc__ = inspect.cleandoc(verb.__doc__).replace(f"    {PLACEHOLDER}", described)
    return verb
