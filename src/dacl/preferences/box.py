"""Solutions that are any numbers within bounds."""

import copy
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl._core.encoding.cells import number_of
from dacl.arrays import Floats
from dacl.attributes import Numeric
from dacl.checks import suggestion
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State
from dacl.options import Where
from dacl.preferences.space import NEIGHBOURS, SAMPLE, ChoiceModel, Point, Points, Solution, Space

STEP = 0.2  # The standard deviation of a step to a neighbour, as a share of each range.


class Box(Space):
    """`bounds` hold every solution. `low`, `high` and `ranges` are of those on offer."""

    def __init__(self, bounds: Mapping[Any, Any]) -> None:
        if not isinstance(bounds, Mapping):
            raise TypeError(f'bounds must be a dict such as {{"sugar": (0, 1)}}, not {bounds!r}')
        if not bounds:
            raise ValueError('the bounds are empty; give at least one, such as {"sugar": (0, 1)}')
        self.bounds = {name: checked_range(name, ends) for name, ends in bounds.items()}
        self.low, self.high = np.array(list(self.bounds.values())).T.copy()
        self.ranges = self.high - self.low
        corners = {name: list(ends) for name, ends in self.bounds.items()}
        attributes = {name: Numeric(bounds=ends) for name, ends in self.bounds.items()}
        super().__init__(CaseLibrary(corners, attributes=attributes), np.empty((0, len(bounds))))

    def rows(self, points: Points) -> Floats:
        return np.ascontiguousarray(points)

    def solution(self, point: Point) -> Solution:
        return dict(zip(self.bounds, point.tolist(), strict=True))

    def check_names(self, given: Mapping[Any, Any]) -> None:
        if unknown := given.keys() - self.bounds.keys():
            name = unknown.pop()
            raise ValueError(f"unknown attribute {name!r}; {suggestion(name, self.bounds)}")

    def point(self, solution: Mapping[Any, Any]) -> Point:
        self.check_names(solution)
        for name, (low, high) in self.bounds.items():
            value = solution.get(name)
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name!r} must be a number from {low} to {high}, not {value!r}")
        return np.array([solution[name] for name in self.bounds], np.float64)

    def holds(self, points: Points) -> NDArray[np.bool_]:
        low, high = np.array(list(self.bounds.values())).T
        return np.asarray(((points >= low) & (points <= high)).all(axis=-1))

    def within(self, where: Where | None) -> Self:
        if where is None:
            return self
        if not isinstance(where, Mapping):
            raise TypeError(f"in a box, where must be one dict of ranges, not {where!r}")
        self.check_names(where)
        part = copy.copy(self)
        ends = [narrowed(n, ends, where.get(n, {})) for n, ends in self.bounds.items()]
        part.low, part.high = np.array(ends).T.copy()
        part.ranges = part.high - part.low
        return part

    def offers(self, points: Points) -> NDArray[np.bool_]:
        return np.asarray(((points >= self.low) & (points <= self.high)).all(axis=-1))

    def clip(self, points: Points) -> Points:
        clipped: Points = np.minimum(np.maximum(points, self.low), self.high)
        return clipped

    def sample(self, count: int, random: Generator) -> Points:
        return self.clip(self.low + self.ranges * random.random((count, len(self.low))))

    def candidates(self, random: Generator) -> Points:
        return self.sample(SAMPLE, random)

    def neighbours(
        self, point: Point, tried: Points, model: ChoiceModel, random: Generator
    ) -> Points:
        steps = STEP * self.ranges * random.standard_normal((NEIGHBOURS, len(point)))
        near = self.clip(point + steps)
        # From a corner, clipping can lead back to the point itself.
        return np.where((near == point).all(axis=1, keepdims=True), self.clip(point - steps), near)

    def __str__(self) -> str:
        return f"a box of {len(self.bounds)} attributes"

    def state(self) -> State:
        return {"bounds": [(name, *ends) for name, ends in self.bounds.items()]}


def narrowed(name: Any, ends: tuple[float, float], condition: Any) -> tuple[float, float]:
    """The part of a range that meets a condition of `where`."""
    limits = condition
    if isinstance(condition, Real):
        limits = {">=": condition, "<=": condition}
    elif isinstance(condition, tuple) and len(condition) == 2:
        limits = {s: x for s, x in zip((">=", "<="), condition, strict=True) if x is not None}
    if not isinstance(limits, Mapping) or limits.keys() - {"<", "<=", ">", ">="}:
        raise ValueError(
            f"where: in a box, {name!r} takes a number, a range (low, high), or a dict of "
            f'"<", "<=", ">" and ">=", not {condition!r}'
        )
    low, high = ends
    for sign, given in limits.items():
        if not isinstance(given, Real) or given != given:
            raise ValueError(f"where: the limits of {name!r} must be numbers, not {given!r}")
        limit = number_of(given)
        if sign.startswith("<"):
            high = min(high, limit if sign == "<=" else math.nextafter(limit, -math.inf))
        else:
            low = max(low, limit if sign == ">=" else math.nextafter(limit, math.inf))
    if low > high:
        raise ValueError(f"where: no {name!r} within the bounds {ends} meets {condition!r}")
    return low, high


def checked_range(name: Any, ends: Any) -> tuple[float, float]:
    listed = list(ends) if isinstance(ends, tuple | list | np.ndarray) else []
    if len(listed) != 2 or not all(isinstance(end, Real) for end in listed):
        raise TypeError(f"the bounds of {name!r} must be two numbers (low, high), not {ends!r}")
    if not all(abs(end) <= 1e100 for end in listed):
        raise ValueError(f"the bounds of {name!r} must be finite, within 1e100: {ends!r}")
    low, high = map(float, listed)
    if low >= high:
        raise ValueError(f"the bounds of {name!r} are empty: {low} is not below {high}")
    return low, high
