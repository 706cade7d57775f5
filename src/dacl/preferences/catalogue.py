"""Solutions that are the rows of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl._core.encoding.cells import is_missing
from dacl._core.learning import preference_likelihood as core
from dacl.attributes import Attribute, Ordinal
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
from dacl.tables import fences_for
from dacl.tables.suggested import COLLECTIONS

# Options are drawn from the posterior at this temperature. It makes a normal distribution three
# times as wide, which matches the stretch of the options in a box.
TEMPERATURE = 9
# Most wild values are slips, so such an item starts with a tenth of another's chance.
WILD_LOG_PRIOR = np.log(0.1)
# No answer would count against an item with no values, so it starts with no chance to speak of.
BLANK_LOG_PRIOR = -1e9
WILD_STEP = 0.25  # To a wild ideal, every other item is this much farther than it is itself.


def are_ordinary(cells: Floats, attribute: Attribute) -> NDArray[np.bool_]:
    """Mark the cells that are neither missing nor wild.

    Args:
        cells: One column of numbers or ranks, or one axis of places.
        attribute: Its measure. No rank is wild, and no number within bounds that the user gave.
    """
    if isinstance(attribute, Ordinal):
        return ~np.isnan(cells)
    lows, highs = zip(fences_for(cells), attribute.measure().bounds, strict=True)
    return np.asarray((min(lows) <= cells) & (cells <= max(highs)))


class Catalogue(Space):
    def __init__(self, items: CaseLibrary) -> None:
        if len(items) < 2:
            raise ValueError(f"a catalogue needs at least 2 items to compare, not {len(items)}")
        if not any(items.weights.values()):
            raise ValueError("the catalogue has no attribute with both values and a weight")
        super().__init__(items, np.empty(0, np.int64))
        self.items = np.arange(len(items), dtype=np.int64)
        self.table = core.rows_of(items._engine, self.items)
        # Values that have no mean are counted to find their mode. For each such axis, this maps
        # each item to the first item with the same value.
        self.firsts: dict[int, Points] = {}
        # For each other axis on which some cells are missing or wild, this marks the rest.
        self.ordinary: dict[int, NDArray[np.bool_]] = {}
        # This is the table with each wild value moved to the nearer end of the ordinary ones.
        self.clipped = self.table.copy()
        self.places: list[slice] = []  # These are the x, y and z of each column of places.
        is_blank = np.ones(len(items), bool)
        for name, attribute in self.attributes.items():
            column = items._schema.column(name)
            axis, cells = column.axis, self.table[:, column.axis]
            if attribute.weight > 0:
                is_blank &= ~np.isfinite(cells)
            if column.holds == "place":
                self.places.append(slice(axis, axis + 3))
                self._mark_ordinary(range(axis, axis + 3), attribute)
            elif isinstance(attribute, Shaped | Ordinal):
                self._mark_ordinary(range(axis, axis + 1), attribute)
            else:
                _, first, value = np.unique(cells, return_index=True, return_inverse=True)
                self.firsts[axis] = first[value]
        self.blanks = set(np.flatnonzero(is_blank).tolist())
        self._any_query = items[int(is_blank.argmin())]
        moved = (self.table < self.clipped) | (self.table > self.clipped)
        self.is_wild = np.asarray(moved.any(axis=1))
        self.has_wild = bool(self.is_wild.any())
        self.log_priors = np.select([is_blank, self.is_wild], [BLANK_LOG_PRIOR, WILD_LOG_PRIOR])

    def _mark_ordinary(self, axes: range, attribute: Attribute) -> None:
        """Note the missing and the wild values of a column, which one wild axis makes a place."""
        by_axis = [are_ordinary(self.table[:, axis], attribute) for axis in axes]
        ordinary = np.logical_and.reduce(by_axis)
        if ordinary.all():
            return
        for axis in axes:
            self.ordinary[axis], cells = ordinary, self.table[:, axis]
            if ordinary.any():
                self.clipped[:, axis] = cells.clip(cells[ordinary].min(), cells[ordinary].max())

    def rows(self, points: Points) -> Floats:
        return self.table if points is self.items else self.table[points]

    def log_prior(self, points: Points) -> Floats:
        return np.asarray(self.log_priors[points])

    def distances(self, ideals: Points, points: Points, model: ChoiceModel) -> Floats:
        """Measure from each ideal to each item, and let a wild ideal prefer those on its side.

        A wild value is at the distance 1 from all others. No answer would count against such an
        ideal, and it would be the likeliest whenever some answers disagree. So it is measured in
        the clipped table, and differs from an item at that end only by preferring itself.
        """
        found = super().distances(ideals, points, model)
        if self.has_wild and (wild := self.is_wild[ideals]).any():
            rows = self.clipped[ideals[wild]], self.clipped[points]
            clipped = core.distances(self.library._engine, self.by_column(model), *rows)
            found[wild] = clipped + WILD_STEP * (ideals[wild, None] != points)
        return found

    def _fits(self, ideals: Points, pairs: Pairs, model: ChoiceModel, doublings: int) -> Floats:
        """The core measures by itself, so the fits of wild ideals are made from `distances`."""
        fits = super()._fits(ideals, pairs, model, doublings)
        if self.has_wild and (wild := self.is_wild[ideals]).any():
            betas = model.beta * 2.0 ** np.arange(doublings + 1)
            margins = np.multiply.outer(self.margins(ideals[wild], pairs, model), betas)
            fits[wild] = -np.logaddexp(0, -margins).sum(axis=1)
        return fits

    def solution(self, point: Point) -> Solution:
        return self.library[int(point)]

    def point(self, solution: Mapping[Any, Any]) -> Point:
        """The first item with these values, which may be as few as a name."""
        # Filters narrow the search. They cannot test sets, blanks, vectors or places, which
        # `agrees` does.
        several = [n for n, c in self.library.schema.items() if c.holds in ("vector", "place")]
        where = {
            name: [value]
            for name, value in solution.items()
            if not (name in several or is_missing(value) or isinstance(value, COLLECTIONS))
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
        """The item nearest to the mean of each number and place, and the mode of all else."""
        ideal = chances @ self.table
        for axis, ordinary in self.ordinary.items():
            # Even the slightest chance of a wild value would drag the mean away from all others.
            if (share := chances[ordinary].sum()) >= 0.5:
                ideal[axis] = chances[ordinary] @ self.table[ordinary, axis] / share
            else:
                ideal[axis] = self.table[np.where(ordinary, 0, chances).argmax(), axis]
        for axis, firsts in self.firsts.items():
            ideal[axis] = self.table[np.bincount(firsts, chances).argmax(), axis]
        for axes in self.places:
            # The mean of some places lies under the ground, and the search takes it to be on it.
            ideal[axes] /= np.linalg.norm(ideal[axes]) or np.nan
        # Under a small `unknown`, an item with no values would be the nearest to every ideal.
        count = 1 + len(self.blanks)
        found = core.nearest(self.library._engine, self.by_column(model), ideal, count)
        return next((item for item in found if item not in self.blanks), chances.argmax())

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
