"""A library's solved cases, as evaluation and tuning see them while they hold its lock."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.effects import shape_of
from dacl._core.engine.ranges import fences_for
from dacl._core.learning.held_out import HeldOut, rounded_together
from dacl.arrays import Floats, Rows
from dacl.attributes import Ordinal
from dacl.learning.bases import Basis, bases_for
from dacl.learning.copies import originals_of
from dacl.reuse.effects import Effects

SAMPLE = 20_000  # cases, from which the fences and the bases are found
MOST_RANKED_CLASSES = 100  # AUC needs the probability of every class for every case.


class Solved:
    """Cases are known by row, which is their rank in order of arrival.

    Attributes:
        rows: Those that can be predicted, in random order. With `groups` each group stands
            together, and with `time` the latest come first.
        originals: By row, the row that stands for it and its copies. None if there are no copies.
        blocks: For each of `rows`, a rising label. Cases with the same one are held out together.
        have_shaped: For effects that were given, whether they were fitted to these cases.
        solutions: By row, the number or the code of the class.
        ranked_codes: The codes of the classes, unless there are too many to work out an AUC.
        importance: By row, how much the case counts in a score.
        is_wild: By row, whether its number is so far out that it may be a slip.
        unit: Errors are measured in this, so that their squares neither overflow nor vanish.
    """

    def __init__(
        self,
        engine: CaseBase,
        random: np.random.Generator,
        workers: int,
        weights: Any = None,
        groups: Hashable | None = None,
        time: Hashable | None = None,
    ) -> None:
        schema = engine.schema
        if schema.target is None:
            raise ValueError("this library has no target to predict; name one with target=")
        self.engine, self.random, self.target = engine, random, schema.target
        self.groups, self.time = dividing(engine, "groups", groups), dividing(engine, "time", time)
        self.held_out = held_out = HeldOut(engine, workers, self.groups, self.time)
        self.solutions = held_out.cells(self.target)
        usable = ~np.isnan(self.solutions) & held_out.askable(weights)
        if self.time is not None:
            usable &= ~np.isnan(held_out.cells(self.time))
        self.rows: Rows = random.permutation(np.flatnonzero(usable))
        # Copies have the same group and time, which then keep them apart already.
        self.originals = None
        if self.groups is None and self.time is None:
            self.originals = originals_of(held_out, schema, self.rows)
        if self.originals is not None:
            held_out.pair_copies(self.originals)
        self.blocks = self.arrange()
        self.shared_bases: list[Basis] | None = None
        self.have_shaped: dict[Effects, bool] = {}
        self.voting = schema.task == "classification"
        self.ranked_codes = self.class_codes(self.rows if self.voting else self.rows[:0])
        if len(self.ranked_codes) > MOST_RANKED_CLASSES:
            self.ranked_codes = self.ranked_codes[:0]
        self.importance = np.ones(len(usable))
        if schema.case_weight is not None and len(self.rows):
            self.importance = np.nan_to_num(held_out.cells(schema.case_weight), nan=1)
            self.importance /= self.importance[self.rows].mean()
        self.is_wild, self.unit = np.zeros(len(usable), bool), 1.0
        if not self.voting and len(self.rows):
            low, high = fences_for(self.solutions[self.draw(self.rows, SAMPLE)])
            self.is_wild = (self.solutions < low) | (self.solutions > high)
            self.unit = float(np.nanmax(np.abs(self.solutions[~self.is_wild]))) or 1.0

    def spread(self) -> float:
        """The mean deviation of the numbers that are not wild, or their unit if all are equal."""
        numbers = self.solutions[~self.is_wild & ~np.isnan(self.solutions)] / self.unit
        deviation = float(np.abs(numbers - numbers.mean()).mean()) if len(numbers) else 0.0
        return (deviation or 1.0) * self.unit

    def bases(self, rows: Rows) -> list[Basis]:
        """They depend on no solution, so folds share them, unless they would show later times."""
        if self.shared_bases is None or self.time is not None:
            rows = self.draw(self.rows if self.time is None else rows, SAMPLE)
            columns = [each for each in self.engine.schema.columns if each is not self.groups]
            self.shared_bases = bases_for(
                columns, lambda column: self.held_out.cells(column, rows), self.voting, self.time
            )
        return self.shared_bases

    def require(self, count: int, work: str) -> None:
        """Refuse to go on with fewer cases, groups or times than the work needs."""
        if len(self.rows) < count:
            raise ValueError(
                f"{work} needs at least {count} cases with a value of {self.target.name!r} and of "
                f"a weighted attribute, but there are {len(self.rows)}"
            )
        if (column := self.time or self.groups) is not None and self.blocks[-1] + 1 < count:
            raise ValueError(
                f"{work} needs solved cases with at least {count} different values of "
                f"{column.name!r}, but there are {self.blocks[-1] + 1}"
            )

    def arrange(self) -> Rows:
        labels: Rows
        if self.time is not None:
            labels = np.unique(-self.held_out.cells(self.time, self.rows), return_inverse=True)[1]
        elif self.groups is not None:
            labels = self.shuffled(self.held_out.cells(self.groups, self.rows))
        elif self.originals is not None:
            labels = self.shuffled(self.originals[self.rows])
        else:
            return np.arange(len(self.rows))
        order = labels.argsort(kind="stable")
        self.rows = self.rows[order]
        return labels[order]

    def shuffled(self, cells: Floats | Rows) -> Rows:
        """Number the different values in random order. Each blank is a value of its own."""
        labels = by_first_appearance(np.unique(cells, return_inverse=True, equal_nan=False)[1])
        return self.random.permutation(labels.max(initial=0) + 1)[labels]

    def draw(self, rows: Rows, count: int) -> Rows:
        return self.random.choice(rows, min(count, len(rows)), replace=False)

    def classes(self, rows: Rows) -> Rows:
        """Number the classes by first appearance, since their codes can change with a load."""
        return by_first_appearance(self.solutions[rows].astype(np.intp))

    def class_codes(self, rows: Rows) -> NDArray[np.intc]:
        """The code of each of those numbers."""
        codes, firsts = np.unique(self.solutions[rows], return_index=True)
        return codes[firsts.argsort()].astype(np.intc)

    def first(self, size: int, spared: int = 1) -> Rows:
        """About this many of the first rows, in whole blocks, but not the `spared` last blocks."""
        last = min(self.blocks[max(size, 1) - 1], self.blocks[-1] - spared)
        return self.rows[: self.blocks.searchsorted(last, side="right")]

    def folds(self, count: int) -> list[Rows]:
        """The rows in `count` parts: of whole blocks, stratified but for groups or times."""
        if self.groups is not None or self.time is not None:
            middles = self.blocks[np.arange(1, count) * len(self.rows) // count]
            # Each part gets a block at least, however unequal they are.
            starts = np.maximum.accumulate(np.maximum(middles - np.arange(count - 1), 1))
            starts = np.minimum(starts, self.blocks[-1] - count + 2) + np.arange(count - 1)
            return np.split(self.rows, self.blocks.searchsorted(starts))
        heads = self.rows[np.diff(self.blocks, prepend=-1) > 0]
        places = np.arange(len(heads))
        if self.voting:
            places[self.classes(heads).argsort(kind="stable")] = np.arange(len(heads))
        parts = places[self.blocks] % count
        ends = np.bincount(parts).cumsum()[:-1]
        return np.split(self.rows[parts.argsort(kind="stable")], ends)

    def hide(self, fold: Rows) -> Rows:
        """Hide a fold, and give the rows to learn from. Wild ones hide too: one can ruin a fit."""
        is_hidden = self.is_wild.copy()
        is_hidden[fold] = True
        if self.time is not None and len(fold):
            is_hidden[self.rows[: np.flatnonzero(self.rows == fold[-1])[0]]] = True
        self.held_out.hide(np.flatnonzero(is_hidden))
        return self.rows[~is_hidden[self.rows]]

    def show(self) -> None:
        self.held_out.hide(self.rows[:0])

    def gaps(self, rows: Rows, others: Floats) -> Floats:
        """From some cases' solutions to columns of others: 1 for another class, or the distance."""
        truth = self.solutions[rows, None]
        if self.voting:
            return np.asarray(others != truth, np.float64)
        gaps: Floats = np.abs(others / self.unit - truth / self.unit)
        return gaps


def by_first_appearance(codes: Rows) -> Rows:
    first = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    numbers: Rows = first.argsort().argsort()[codes]
    return numbers


def dividing(engine: CaseBase, option: str, name: Hashable | None) -> Column | None:
    """The column that `groups` or `time` names."""
    if name is None:
        return None
    if not isinstance(name, Hashable):
        raise TypeError(f"{option} must be the name of one column, not a {type(name).__name__}")
    column = engine.schema.column(name)
    if column.role == "target":
        raise ValueError(f"{option} cannot be the target {name!r}")
    if column.holds in ("tags", "vector", "place", "words", "text"):
        raise ValueError(f"{option}: {name!r} must hold numbers, times or categories")
    if option == "groups" and (pair := rounded_together(engine, column)):
        raise ValueError(
            f"groups: {pair[0]!r} and {pair[1]!r} in {name!r} differ by too little to be told "
            "apart as numbers; give that column as text"
        )
    is_ordered = isinstance(column.attribute, Ordinal) or shape_of(column) == "rank"
    if option == "time" and column.holds == "category" and not is_ordered:
        raise ValueError(
            f"time: {name!r} holds categories, which have no order; give dates or numbers"
        )
    return column


def if_still_dividing(engine: CaseBase, option: str, name: Hashable | None) -> Hashable | None:
    """The name, unless `alter` has dropped its column or given it a measure that cannot serve."""
    try:
        dividing(engine, option, name)
    except ValueError:
        return None
    return name
