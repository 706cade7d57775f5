"""Solutions that are the rows of a table.

A point is a row's number. Rows are only ever added: one that is removed stays, withdrawn, since
stored cases and saved episodes may name it, and what they say about its values still holds.
"""

import copy
import threading
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl._core.encoding.cells import is_missing
from dacl._core.learning import preference_likelihood as core
from dacl.arrays import Floats
from dacl.libraries.case_library import CaseLibrary
from dacl.options import Where
from dacl.preferences.positions import Items, Positions
from dacl.preferences.space import NEIGHBOURS, ChoiceModel, Point, Points, Solution, Space, agrees
from dacl.tables.suggested import COLLECTIONS

POOL = 2048  # Questions are chosen from at most so many of the items on offer.
TRIED_FIRST = 4 * POOL  # If enough of so many meet an episode's conditions, they make its pool.


class NothingOnOffer(ValueError):
    """Every item has been removed, or fails the conditions of an episode."""


class Catalogue(Space):
    """Its callers hold the lock of the preference library.

    Attributes:
        withdrawn: The removed rows as keys, in the order of their removal.
        live: The rows that can be offered, in random order.
        pool: A random sample of those that also meet `where`.
    """

    def __init__(self, items: CaseLibrary, withdrawn: Iterable[int] = ()) -> None:
        if len(items) < 2:
            raise ValueError(f"a catalogue needs at least 2 items to compare, not {len(items)}")
        if not any(items.weights.values()):
            raise ValueError("the catalogue has no attribute with both values and a weight")
        super().__init__(items, np.empty(0, np.int64))
        self.withdrawn = dict.fromkeys(withdrawn)
        if not self.holds(np.array(list(self.withdrawn), np.int64)).all():
            raise ValueError("the removed items lie outside the catalogue")
        self.where: Where | None = None
        self.surveyed: tuple[int, int] | None = None
        self.surveying = threading.Lock()
        # The copies in open episodes share this, and so learn that a file was read again.
        self.is_replaced = threading.Event()

    @property
    def revision(self) -> tuple[int, int]:
        """Both numbers only grow, so a change of the catalogue changes them."""
        return self.library._engine.next_id, len(self.withdrawn)

    def survey(self) -> None:
        """Bring up to date what searches need. Changes leave that to the next search."""
        revision = self.revision
        table = self.rows(np.arange(revision[0]))
        schema, is_live = self.library._schema, np.zeros(len(table), bool)
        # No answer would count against an item with no values, so it is never offered.
        for name, attribute in self.attributes.items():
            if attribute.weight > 0:
                is_live |= ~np.isnan(table[:, schema.column(name).axis])
        is_live[list(self.withdrawn)] = False
        if not is_live.any():
            raise NothingOnOffer("the catalogue has no item left to offer; add some with add_items")
        live = np.random.default_rng(0).permutation(np.flatnonzero(is_live))
        positions = Positions(self.library, table, live)
        positions.filled(live[:POOL])
        self.is_live, self.live, self.pool = is_live, live, live[:POOL]
        self.positions, self.surveyed = positions, revision

    def within(self, where: Where | None) -> Self:
        with self.surveying:
            if self.is_outdated():
                self.survey()
        part = copy.copy(self)
        if where is not None:
            part.where = where
            part.pool = core.passing(self.library._engine, where, self.live[:TRIED_FIRST])[:POOL]
            if len(part.pool) < POOL // 4 and len(self.live) > TRIED_FIRST:
                part.pool = part.sample(POOL, np.random.default_rng(0))
            if not len(part.pool):
                raise NothingOnOffer(f"no item of the catalogue meets the conditions {where!r}")
        return part

    @cached_property
    def eligible(self) -> Items:
        """All the rows on offer, ascending. Only what `within` returns may be asked for this."""
        if self.where is None:
            return np.flatnonzero(self.is_live)
        passing = core.passing(self.library._engine, self.where)
        return passing[self.is_live[passing]]

    def is_outdated(self) -> bool:
        return self.surveyed != self.revision or self.is_replaced.is_set()

    def rows(self, points: Points) -> Floats:
        return core.rows_of(self.library._engine, points)

    def solution(self, point: Point) -> Solution:
        return self.library[int(point)]

    def point(self, solution: Mapping[Any, Any]) -> Point:
        """The first item with these values, which may be as few as a name. Removed ones go last."""
        # Filters narrow the search. They cannot test sets, blanks, vectors or places, which
        # `agrees` does.
        several = [n for n, c in self.library.schema.items() if c.holds in ("vector", "place")]
        where = {
            name: [value]
            for name, value in solution.items()
            if not (name in several or is_missing(value) or isinstance(value, COLLECTIONS))
        }
        # An empty dict would agree with every item.
        passing = core.passing(self.library._engine, where).tolist() if solution else []
        for row in sorted(passing, key=self.withdrawn.__contains__):
            if agrees(solution, self.solution(row)):
                return row
        raise ValueError(f"the catalogue has no item {solution!r}")

    def holds(self, points: Points) -> NDArray[np.bool_]:
        return (points >= 0) & (points < self.library.next_id)

    def offers(self, points: Points) -> NDArray[np.bool_]:
        passing = core.passing(self.library._engine, self.where, np.ascontiguousarray(points))
        return np.asarray(self.is_live[points] & np.isin(points, passing))

    def sample(self, count: int, random: Generator) -> Points:
        return random.choice(self.eligible, min(count, len(self.eligible)), replace=False)

    def candidates(self, random: Generator) -> Points:
        # A wild value is equally far from all others, so no answer would count against that ideal.
        ordinary = self.pool[~self.positions.is_wild[self.pool]]
        return ordinary if len(ordinary) else self.pool

    def neighbours(
        self, point: Point, tried: Points, model: ChoiceModel, random: Generator
    ) -> Points:
        weights = dict(zip(self.attributes, np.maximum(model.weights, 1e-12).tolist(), strict=True))
        excluded = np.append(tried, np.flatnonzero(~self.is_live))
        options: Any = {"weights": weights, "where": self.where, "exclude": excluded}
        return self.library.similar(int(point), NEIGHBOURS, **options).ids

    def __str__(self) -> str:
        return f"a catalogue of {len(self.library) - len(self.withdrawn):,} items"
