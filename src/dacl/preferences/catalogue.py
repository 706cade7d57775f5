"""Solutions that are the rows of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl._core.encoding.cells import is_missing
from dacl._core.learning import preference_likelihood as core
from dacl.attributes import Ordinal
from dacl.attributes.numbers import Shaped
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State
from dacl.preferences.space import (
    NEIGHBOURS,
    OPTIONS,
    ChoiceModel,
    Floats,
    Pairs,
    Point,
    Points,
    Solution,
    Space,
    agrees,
)
from dacl.tables.suggested import COLLECTIONS

# Options are drawn from the posterior at this temperature. It makes a normal distribution three
# times as wide, which matches the stretch of the options in a box.
TEMPERATURE = 9


class Catalogue(Space):
    def __init__(self, items: CaseLibrary) -> None:
        if len(items) < 2:
            raise ValueError(f"a catalogue needs at least 2 items to compare, not {len(items)}")
        if not any(items.weights.values()):
            raise ValueError("the catalogue has no attribute with both values and a weight")
        super().__init__(items, np.empty(0, np.int64))
        self.items = np.arange(len(items), dtype=np.int64)
        self.table = core.rows_of(items._engine, self.items)
        self.blanks = np.isnan(self.table).any(axis=0)
        weighed = [items.weights.get(name, 0) > 0 for name in items.columns]
        self._any_query = items[int(np.isfinite(self.table[:, weighed]).any(axis=1).argmax())]
        # Values that have no mean are counted to find their mode. For each such column, this maps
        # each item to the first item with the same value.
        self.firsts: dict[int, Points] = {}
        for column, name in enumerate(items.columns):
            if self.compared[column] and not isinstance(self.attributes[name], Shaped | Ordinal):
                _, first, value = np.unique(
                    self.table[:, column], return_index=True, return_inverse=True
                )
                self.firsts[column] = first[value]

    def rows(self, points: Points) -> Floats:
        return self.table if points is self.items else self.table[points]

    def solution(self, point: Point) -> Solution:
        return self.library[int(point)]

    def point(self, solution: Mapping[Any, Any]) -> Point:
        """The first item with these values, which may be as few as a name."""
        # Filters narrow the search. They cannot test sets or blanks, which `agrees` does.
        where = {
            name: [value]
            for name, value in solution.items()
            if not is_missing(value) and not isinstance(value, COLLECTIONS)
        }
        passing = self.library.retrieve(self._any_query, radius=np.inf, where=where).ids
        if solution:  # An empty dict would agree with every item.
            for item in np.sort(passing):
                if agrees(solution, self.solution(item)):
                    return item
        raise ValueError(f"the catalogue has no item {solution!r}")

    def holds(self, points: Points) -> NDArray[np.bool_]:
        return (points >= 0) & (points < len(self.items))

    def sample(self, count: int, random: Generator) -> Points:
        return random.choice(len(self.items), min(count, len(self.items)), replace=False)

    def candidates(self, random: Generator) -> Points:
        return self.items

    def centre(self, points: Points, chances: Floats, model: ChoiceModel) -> Point:
        """The item nearest to the mean of each number and the mode of each category."""
        ideal = chances @ self.table
        for column in np.flatnonzero(self.blanks & self.compared).tolist():
            present = ~np.isnan(self.table[:, column])
            if (share := chances[present].sum()) >= 0.5:
                ideal[column] = chances[present] @ self.table[present, column] / share
        for column, firsts in self.firsts.items():
            ideal[column] = self.table[np.bincount(firsts, chances).argmax(), column]
        found = core.nearest(self.library._engine, self.by_column(model), ideal, 1)
        return found[0] if found else chances.argmax()

    def options(self, points: Points, chances: Floats, random: Generator) -> Points:
        # Taking the smallest of exponential variates, each divided by its item's weight, is a
        # weighted draw without replacement.
        times = random.standard_exponential(len(chances)) * np.exp(np.log(chances) / -TEMPERATURE)
        return np.sort(times.argpartition(min(OPTIONS, len(times) - 1))[:OPTIONS])

    def neighbours(
        self, point: Point, tried: Pairs, model: ChoiceModel, random: Generator
    ) -> Points:
        excluded = {point, *tried.ravel().tolist()}
        if len(excluded) == len(self.items):
            excluded = {point}
        count = NEIGHBOURS + len(excluded)
        near = core.nearest(self.library._engine, self.by_column(model), self.table[point], count)
        near = near or self.sample(count, random).tolist()
        return np.array([item for item in near if item not in excluded][:NEIGHBOURS])

    def __str__(self) -> str:
        return f"a catalogue of {len(self.items):,} items"

    def state(self) -> State:
        return {"catalogue": self.library._state()}
