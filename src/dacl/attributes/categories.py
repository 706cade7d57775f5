"""Measures on categories."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dacl.attributes.measure import Attribute, Measure, distinct_levels

MAX_TABLE_LEVELS = 5_000


@dataclass(frozen=True)
class Nominal(Attribute):
    """Compare categories by equality: the similarity is 1 or 0.

    Text is compared this way by default. Declare it for numbers that are codes.

    Args:
        weight, unknown: As for `Attribute`.

    Example:
        >>> code = dacl.Nominal()
        >>> homes = dacl.CaseLibrary({"zip": [10001, 10002]}, attributes={"zip": code})
        >>> homes.retrieve({"zip": 10001}).similarities
        array([1., 0.])
    """

    def measure(self) -> Measure:
        return Measure("nominal", "category", 1)


@dataclass(frozen=True)
class Ordinal(Attribute):
    """Compare ordered categories by their difference in rank, over the largest possible.

    Args:
        levels: The categories in order. Any other value is an error.
        weight, unknown: As for `Attribute`.

    Example:
        >>> state = dacl.Ordinal(["poor", "fair", "good"])
        >>> cars = dacl.CaseLibrary({"state": ["fair", "poor"]}, attributes={"state": state})
        >>> cars.retrieve({"state": "good"}).similarities
        array([0.5, 0. ])
    """

    levels: Sequence[Hashable]

    def _check(self) -> None:
        self._set("levels", distinct_levels("Ordinal", self.levels))

    def measure(self) -> Measure:
        steps = max(1, len(self.levels) - 1)
        return Measure("linear", "category", steps, levels=(*self.levels,), closed=True)


@dataclass(frozen=True)
class Tags(Attribute):
    """Compare sets of tags by the Jaccard index: the shared tags over all the tags of both.

    Two empty sets match. Sets and lists are compared this way by default.

    Args:
        weight, unknown: As for `Attribute`.

    Example:
        >>> table = {"with": [{"tomato", "basil"}, {"cream"}]}
        >>> dishes = dacl.CaseLibrary(table, attributes={"with": dacl.Tags()})
        >>> dishes.retrieve({"with": {"tomato"}}).similarities
        array([0.5, 0. ])
    """

    def measure(self) -> Measure:
        return Measure("tags", "tags", 1)


@dataclass(frozen=True)
class Table(Attribute):
    """Compare categories by a table of similarities. A value outside it matches only itself.

    Args:
        similarities: Numbers from 0 to 1, as `{query: {case: similarity}}`. A pair that is left out
            has 0, or 1 if its values are equal. It may also be a square matrix, or a labelled
            pandas frame, with a row for each query value and a column for each case value.
        levels: The categories that the rows and columns of a matrix stand for, up to 5,000.
        symmetric: Whether each pair in a dict also gives its reverse, unless that is listed too.
        weight, unknown: As for `Attribute`.

    Example:
        >>> fuel = dacl.Table({"petrol": {"hybrid": 0.75}}, symmetric=True)
        >>> cars = dacl.CaseLibrary({"fuel": ["petrol", "diesel"]}, attributes={"fuel": fuel})
        >>> cars.retrieve({"fuel": "hybrid"}).similarities
        array([0.75, 0.  ])
    """

    similarities: Mapping[Any, Any] | ArrayLike
    levels: Sequence[Hashable] | None = None
    symmetric: bool = False

    def _check(self) -> None:
        given: Any = self.similarities
        if hasattr(given, "index") and hasattr(given, "columns"):
            given = given.to_dict("index")  # a pandas frame names its own rows and columns
        elif not isinstance(given, Iterable):
            raise TypeError(f"Table: the similarities must be a dict or a matrix, not {given!r}")
        if isinstance(given, Mapping):
            levels, rows = self._from_pairs(given)
        elif self.levels is None:
            raise ValueError("Table: a matrix needs levels= to name its rows and columns")
        else:
            levels, rows = self._limited(self.levels), list(given)
        for level, row in zip(levels, rows, strict=False):
            if len(rows) != len(levels) or np.ndim(row) != 1 or len(row) != len(levels):
                break  # The wrong shape is reported below.
            for other, value in zip(levels, row, strict=True):
                if (
                    not (type(value) is float or isinstance(value, Real))
                    or not 0 <= float(value) <= 1
                ):
                    raise ValueError(
                        f"Table: the similarity of {level!r} and {other!r} "
                        f"must be from 0 to 1, not {value!r}"
                    )
        if [np.shape(row) for row in rows] != [(len(levels),)] * len(levels):
            raise ValueError(
                f"Table: the table must be square, {len(levels)} by {len(levels)} for its levels"
            )
        self._set("levels", levels)
        self._set("similarities", tuple(tuple(map(float, row)) for row in rows))

    @staticmethod
    def _limited(levels: Sequence[Hashable]) -> tuple[Hashable, ...]:
        listed = distinct_levels("Table", levels)
        if len(listed) > MAX_TABLE_LEVELS:
            raise ValueError(f"Table: at most {MAX_TABLE_LEVELS:,} levels, not {len(listed):,}")
        return listed

    def _from_pairs(self, given: Mapping[Any, Any]) -> tuple[tuple[Hashable, ...], list[Any]]:
        pairs = {}
        for key, entry in given.items():
            if isinstance(entry, Mapping):
                pairs.update({(key, other): value for other, value in entry.items()})
            elif isinstance(key, tuple) and len(key) == 2:
                pairs[key] = entry
            else:
                raise ValueError(
                    f"Table: {key!r} must map to a dict of similarities, not {entry!r}"
                )
        if self.symmetric:
            pairs = {(b, a): value for (a, b), value in pairs.items()} | pairs
        named = [*(self.levels or ()), *(level for pair in pairs for level in pair)]
        levels = self._limited(list(dict.fromkeys(named)))
        return levels, [[pairs.get((a, b), float(a == b)) for b in levels] for a in levels]

    def measure(self) -> Measure:
        rows: Any = self.similarities  # `_check` has made this a tuple of rows.
        return Measure(
            "table",
            "category",
            1,
            levels=(*(self.levels or ()),),
            function=lambda level: 1 - np.array(rows[level]),
        )
