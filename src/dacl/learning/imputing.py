"""Filling blanks. Each column is the target of a tuned library of its own, which predicts it.

A number, date or duration gets the adapted mean of similar cases, within the stored values, and is
rounded in a column of integers. By our rule, that is the mean of three predictions: the tuned one,
one with equal weights, and one that is given first guesses at the row's other blanks. Categories,
booleans and cyclic values get the vote. Texts, tags, vectors and places get the value of the
nearest case that has one. A row with nothing known gets the mean or the commonest value.

New cases are added to those libraries at the next call, and any other change copies the cases
again. Tuning is repeated once a quarter of them have changed, or the attributes have. The libraries
hold about 20 million cells in all, so a large table is sampled, down to no fewer than 2,000 cases.
They are not saved.
"""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from copy import copy
from datetime import date
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.engine.case_base import CaseBase
from dacl.attributes import Attribute
from dacl.learning.calibrating import STALE_SHARE
from dacl.learning.clues import binned, measure_for, most_telling
from dacl.learning.lasting import Lease
from dacl.tables import DOMAINS, Cells, is_missing, value_of
from dacl.tables.columns import Values
from dacl.tables.filling import Fill, known_in, placed, taken

SAMPLE = 2000
# The libraries of all the columns hold about this many cells at most, unless that is too few cases.
MOST_CELLS, FEWEST_DONORS = 20_000_000, 2000
# A time is filled no more finely than those stored: to the day, hour, minute, second or less.
GRAINS = (86_400, 3600, 60, 1, 1e-3)
# The options of a tuned library that carry over to one with other donors.
LEARNED = ("attributes", "k", "voting", "adaptation")


class Averaged:
    """Numbers and times, which are averaged and adapted, and stay within those of the donors."""

    task = "regression"

    def __init__(self, holds: str | None) -> None:
        self.holds, self.low, self.high, self.grain = holds, np.inf, -np.inf, float(GRAINS[0])
        self.mean, self.count, self.kinds = 0.0, 0, set[type]()

    @property
    def is_whole(self) -> bool:
        return all(issubclass(kind, Integral) for kind in self.kinds)

    def solutions(self, cells: Cells) -> Any:
        """Take note of more donors' values, and give what their library is to predict."""
        numbers = cells.values
        self.low, self.high = min(self.low, numbers.min()), max(self.high, numbers.max())
        self.count += len(numbers)
        self.mean += float((numbers / self.count - self.mean / self.count).sum())
        self.kinds |= set(map(type, cells[np.unique(cells.forms, return_index=True)[1]]))
        if self.holds != "number":
            fitting = (g for g in GRAINS if (np.rint(numbers * 1e6) % round(g * 1e6) == 0).all())
            self.grain = min(self.grain, next(fitting, 1e-6))
        return numbers

    def values(self, library: Any, size: int, asked: dict[Any, Values], workers: int) -> list[Any]:
        found = library.predict_many(asked, workers=workers) if asked else np.full(size, np.nan)
        return self.as_values(found)

    def steadied(
        self, library: Any, asked: dict[Any, Values], guessed: dict[Any, Values], workers: int
    ) -> list[Any]:
        """The mean of three estimates, which err in different ways. This rule is ours.

        Tuning may rest on a few clues that a row lacks. So one estimate weighs all clues alike, and
        one is given first guesses at the row's other blanks, as in chained equations.
        """
        alike = dict.fromkeys(library.weights, 1)
        views = (asked, None), (asked, alike), (guessed, None)
        found = [library.predict_many(t, weights=w, workers=workers) / 3 for t, w in views]
        return self.as_values(np.sum(found, axis=0))

    def as_values(self, found: NDArray[np.float64]) -> list[Any]:
        numbers = np.where(np.isnan(found), self.mean, found).clip(self.low, self.high)
        if self.holds == "number":
            return list(numbers.tolist())
        times = [value_of(x, self.holds) for x in np.rint(numbers / self.grain) * self.grain]
        return [each.date() for each in times] if self.kinds == {date} else times


class Voted:
    """Categories, booleans and points on a cycle, which have no mean and are voted on."""

    task, is_whole = "classification", False

    def __init__(self) -> None:
        self.counts: Counter[Any] = Counter()

    def solutions(self, cells: Cells) -> Any:
        self.counts.update(cells)
        return cells

    def values(self, library: Any, size: int, asked: dict[Any, Values], workers: int) -> list[Any]:
        found = library.predict_many(asked, workers=workers).tolist() if asked else [None] * size
        return [self.counts.most_common(1)[0][0] if is_missing(each) else each for each in found]


class Copied:
    """Texts, tags, vectors and places, which seldom repeat and come from the nearest donor."""

    task, is_whole = None, False

    def __init__(self) -> None:
        self.originals: list[Any] = []

    def solutions(self, cells: Cells) -> Any:
        self.originals += cells.tolist()

    def values(self, library: Any, size: int, asked: dict[Any, Values], workers: int) -> list[Any]:
        if not asked:
            return [None] * size
        nearest = library.retrieve_many(asked, 1, workers=workers)[1][:, 0]
        return [None if row < 0 else copy(self.originals[row]) for row in nearest.tolist()]


def kind_for(column: Column, cells: Cells) -> Averaged | Voted | Copied:
    if column.holds != "category" and column.holds not in DOMAINS:
        return Copied()
    # An ignored column may hold anything, such as dicts, which cannot be counted as votes.
    if column.role == "ignored" and not all(isinstance(value, Hashable) for value in cells):
        return Copied()
    is_cyclic = column.attribute is not None and column.attribute.measure().kind == "cyclic"
    if column.holds == "category" or is_cyclic or isinstance(cells[0], bool | np.bool_):
        return Voted()
    return Averaged(column.holds)


class Filler:
    """Works out one column. Its donors are the stored cases that have a value in it.

    Args:
        build: Makes a `CaseLibrary`.
        column: The column to fill.
        clues: The measures of the columns to fill it from.
        most: The most donors to take. Beyond that they are a sample.
    """

    def __init__(
        self, build: Callable[..., Any], column: Column, clues: dict[Any, Attribute], most: int
    ) -> None:
        self.build, self.column, self.clues, self.most = build, column, clues, most
        self.kind: Averaged | Voted | Copied | None = None
        self.library: Any = None
        self.learned: dict[str, Any] = {"attributes": clues}
        self.learned_from = 0
        self.edits = self.next_id = self.size = -1

    def follow(self, engine: CaseBase, workers: int) -> None:
        """Bring the donors up to date, which is much quicker than learning from them again."""
        if engine.edits == self.edits:
            return
        arrived, name = engine.next_id - self.next_id, self.column.name
        if self.edits >= 0 and engine.edits - self.edits == arrived == len(engine) - self.size:
            ids = np.arange(self.next_id, engine.next_id)
        else:
            ids, self.kind, self.library = engine.arrival_ids(), None, None
        # If this is interrupted, the next call starts afresh.
        self.edits = -1
        ids = ids[engine.cells(ids, [name])[name].present()]
        if len(ids) > self.most:
            ids = np.sort(np.random.default_rng(0).choice(ids, self.most, replace=False))
        if len(ids):
            self.take(engine.cells(ids, [*self.clues, name]), workers)
        self.edits, self.next_id, self.size = engine.edits, engine.next_id, len(engine)

    def take(self, donors: dict[Any, Cells], workers: int) -> None:
        name = self.column.name
        self.kind = kind = self.kind or kind_for(self.column, donors[name])
        solutions = kind.solutions(donors.pop(name))
        if not self.clues:
            return
        target = None if kind.task is None else name
        table = donors if kind.task is None else donors | {name: solutions}
        if self.library is None:
            self.library = self.build(table, target=target, task=kind.task, **self.learned)
        else:
            self.library.retain_many(table)
        # A column that few cases have can gain many donors while the library hardly changes.
        if kind.task is not None and len(self.library) > 2 * self.learned_from:
            # `tune` refuses when too few donors have a clue, and then the plain vote must serve.
            with suppress(ValueError):
                self.library.tune(workers=workers)
            options, self.learned_from = self.library.options, len(self.library)
            self.learned = {each: options[each] for each in LEARNED}

    def asked(self, table: Mapping[Any, Values], rows: NDArray[np.intp]) -> dict[Any, Values]:
        """The clues in some rows, or nothing if none of the table's columns has any weight."""
        asked = {name: taken(table[name], rows) for name in self.clues if name in table}
        return asked if asked and any(map(self.library.weights.get, asked)) else {}

    def steadied(
        self, first: Fill, table: Mapping[Any, Values], guessed: Mapping[Any, Values], workers: int
    ) -> Fill:
        """Improve on a first fill of numbers, given the table with every first fill in it."""
        rows = np.array(first.rows, np.intp)
        if not isinstance(self.kind, Averaged) or not (asked := self.asked(table, rows)):
            return first
        values = self.kind.steadied(self.library, asked, self.asked(guessed, rows), workers)
        return first._replace(values=values)

    def fill(self, table: Mapping[Any, Values], rows: NDArray[np.intp], workers: int) -> Fill:
        if self.kind is None:
            return Fill([], [])
        values = self.kind.values(self.library, len(rows), self.asked(table, rows), workers)
        found = np.array([value is not None for value in values])
        return Fill(rows[found].tolist(), [v for v in values if v is not None], self.kind.is_whole)


class Imputer:
    """The fillers of a library, each made on first use. The caller of any method holds the lock.

    Args:
        engine: The cases.
        build: Makes a `CaseLibrary`.
    """

    def __init__(self, engine: CaseBase, build: Callable[..., Any]) -> None:
        self.lease, self.build = Lease(engine, STALE_SHARE), partial(build, metric=engine.metric)
        self.columns = {
            column.name: column
            for column in engine.schema.columns
            if column.holds is not None and column.role not in ("id", "weight")
        }
        ids = engine.arrival_ids()
        ids = np.random.default_rng(0).choice(ids, min(SAMPLE, len(ids)), replace=False)
        sample = engine.cells(ids, self.columns)
        self.measures = {
            name: measure_for(column, sample[name])
            for name, column in self.columns.items()
            if column.role == "target" or (column.role == "attribute" and column.attribute.weight)
        }
        self.bins = {name: binned(column, sample[name]) for name, column in self.columns.items()}
        self.fillers: dict[tuple[Hashable, bool], Filler] = {}
        # Several readers of the library may be here at once, and they change the fillers.
        self.lock = threading.Lock()

    def filler(self, name: Hashable, with_target: bool) -> Filler:
        """The target is a clue only for tables that give it, since it can take all the weight."""
        if (name, with_target) not in self.fillers:
            others = [
                other
                for other in self.measures
                if other != name and (with_target or self.columns[other].role != "target")
            ]
            clues = {other: self.measures[other] for other in most_telling(name, others, self.bins)}
            most = max(FEWEST_DONORS, MOST_CELLS // (len(self.columns) * (len(clues) + 1)))
            self.fillers[name, with_target] = Filler(self.build, self.columns[name], clues, most)
        return self.fillers[name, with_target]

    def fills(
        self, engine: CaseBase, table: Mapping[Hashable, Values], workers: int
    ) -> dict[Hashable, Fill]:
        known = {name: known_in(values) for name, values in table.items() if name in self.columns}
        targets = [n for n in known if self.columns[n].role == "target" and known[n].any()]
        fillers, fills, guessed = {}, {}, dict(table)
        with self.lock:
            for name, present in known.items():
                if not present.all():
                    fillers[name] = self.filler(name, bool(targets) and name not in targets)
                    fillers[name].follow(engine, workers)
                    fill = fills[name] = fillers[name].fill(
                        table, np.flatnonzero(~present), workers
                    )
                    guessed[name] = placed(list(table[name]), fill.rows, fill.values)
            return {
                name: fillers[name].steadied(fill, table, guessed, workers)
                for name, fill in fills.items()
                if fill.rows
            }
