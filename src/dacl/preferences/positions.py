"""The items of a catalogue as tastes see them: each value as one float32 position.

An ordered value lies between 0 and 1, so that a taste can want it low or high. A category is its
code. Any other value is the number of an anchor, one of a few values of its column, and a table
holds the column's own measure from each anchor to each item. Its rows are filled as needed.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.learning import preference_likelihood as core
from dacl._core.learning.tastes import Gauge
from dacl.arrays import Floats
from dacl.attributes import Attribute, Ordinal
from dacl.attributes.numbers import Shaped
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import fences_for

Items: TypeAlias = NDArray[np.int64]

ANCHORS = 256
QUANTILES = 32
# People judge a skewed number, such as a price, partly by its ratio to others or by its rank.
RANK_SHARE = 0.5
WILD_STEPS = (0.4, 0.7)  # Wild values lie this far beyond the ordinary ones, spread by rank.
FARTHEST = 1 + 2 * WILD_STEPS[1]
CATEGORY_SPREAD = 0.4
LEAST_SPREAD = 0.05
WHOLE = np.iinfo(np.uint16).max  # In a table, this stands for a local distance of 1.


def is_ordered(attribute: Attribute) -> bool:
    """Whether less or more of an attribute can be better."""
    return isinstance(attribute, Shaped | Ordinal)


def ordered_positions(cells: Floats, live: Items, attribute: Attribute) -> Floats:
    """Place the ordinary values of the live items from 0 to 1, and wild ones beyond them."""
    known = np.sort(cells[live])
    known = known[~np.isnan(known)]
    lowest, highest = -np.inf, np.inf
    if not isinstance(attribute, Ordinal):
        lows, highs = zip(fences_for(known), attribute.measure().bounds, strict=True)
        lowest, highest = min(lows), max(highs)
    known = known[(lowest <= known) & (known <= highest)] / 2  # Halves cannot overflow.
    if not len(known):
        return np.full(len(cells), np.nan)
    knots = np.unique(known[np.linspace(0, len(known) - 1, QUANTILES + 1).astype(int)])
    places = np.zeros(1)
    if len(knots) > 1:
        ranks = known.searchsorted(knots) + known.searchsorted(knots, "right")
        both = [(each - each[0]) / (each[-1] - each[0]) for each in (ranks, knots)]
        places = RANK_SHARE * both[0] + (1 - RANK_SHARE) * both[1]
    found = np.where(np.isnan(cells), np.nan, np.interp(cells / 2, knots, places))
    for sign, is_wild in ((-1, cells < lowest), (1, cells > highest)):
        values, ranks = np.unique(sign * cells[is_wild], return_inverse=True)
        found[is_wild] += sign * np.linspace(*WILD_STEPS, len(values))[ranks]
    return found


class Positions:
    """It describes one revision of a catalogue, whose `live` items are in random order.

    Attributes:
        spreads: How much each attribute's local distances vary, or 0 if all items are alike in it.
        ends: The lowest and highest position of each attribute, and the same with wild values.
        is_wild: Whether each item has a wild number.
    """

    def __init__(self, library: CaseLibrary, table: Floats, live: Items) -> None:
        self.library = library
        attributes = library.attributes
        count, width = len(table), len(attributes)
        self.values = np.empty((count, width), np.float32)
        self.ends = np.tile(np.array([0, 1, 0, 1], np.float32), (width, 1))
        self.spreads, self.is_wild = np.zeros(width), np.zeros(count, bool)
        caps, table_of = np.ones(width, np.float32), np.full(width, -1, np.intc)
        # For each table: its column, its anchors, and the ordered positions if there are any.
        self.tabled: list[tuple[int, Items, Floats | None]] = []
        for place, (name, attribute) in enumerate(attributes.items()):
            column, kind = library._schema.column(name), attribute.measure().kind
            cells, ordered = cells_of(table, column), None
            if is_ordered(attribute):
                ordered = ordered_positions(cells, live, attribute)
                self.is_wild |= (ordered < 0) | (ordered > 1)
            if kind == "nominal":
                self.values[:, place] = cells
                self.spreads[place] = CATEGORY_SPREAD * varies(cells[live])
            elif ordered is not None and kind == "linear" and follows_range(attribute):
                self.values[:, place], caps[place] = ordered, FARTHEST
                if varies(ordered[live]):
                    self.ends[place, 2:] = np.nanmin(ordered), np.nanmax(ordered)
                    self.spreads[place] = max(np.nanstd(ordered[live].clip(0, 1)), LEAST_SPREAD)
            else:
                anchors, self.values[:, place] = anchors_of(cells, live)
                table_of[place], self.ends[place] = len(self.tabled), (ANCHORS, ANCHORS + 1) * 2
                self.tabled.append((library.columns.index(name), anchors, ordered))
        self.is_tabled = table_of >= 0
        # Rows that are never filled take no memory.
        self.tables = np.zeros((count, len(self.tabled), ANCHORS + 2), np.uint16)
        self.is_filled = np.zeros(count, bool)
        unknowns = np.array([each.unknown for each in attributes.values()], np.float32)
        self.gauge = Gauge(self.values, caps, unknowns, table_of, self.tables)
        sample = self.filled(live[:ANCHORS])
        for number, place in enumerate(np.flatnonzero(self.is_tabled).tolist()):
            local = self.tables[sample, number, : len(self.tabled[number][1])] / WHOLE
            if local.size and np.ptp(local):
                self.spreads[place] = max(local.std(axis=0).mean(), LEAST_SPREAD)

    def filled(self, items: Items) -> Items:
        """These items in one row, once the gauge can measure them."""
        items = np.ascontiguousarray(items, np.int64).ravel()
        if not self.tabled or self.is_filled[items].all():
            return items
        new = np.unique(items[~self.is_filled[items]])
        engine = self.library._engine
        rows = core.rows_of(engine, new)
        for number, (column, anchors, ordered) in enumerate(self.tabled):
            cells = cells_of(rows, self.library._schema.columns[column])
            _, first, same = np.unique(cells, return_index=True, return_inverse=True)
            ideals = core.rows_of(engine, anchors)
            local = core.local_distances(engine, [column], ideals, rows[first])[..., 0].T
            self.tables[new, number, : len(anchors)] = np.rint(local * WHOLE)[same]
            if ordered is not None:
                to_ends = np.nan_to_num(np.abs(ordered[new, None] - [0, 1]), nan=1).clip(max=1)
                self.tables[new, number, ANCHORS:] = np.rint(to_ends * WHOLE)
        self.is_filled[new] = True
        return items


def cells_of(rows: Floats, column: Column) -> Floats:
    """One number for each row's value. The three axes of a place are mixed to tell places apart."""
    if column.holds == "place":
        return np.asarray((rows[:, column.axis : column.axis + 3] * [1, np.e, np.pi]).sum(axis=1))
    return np.ascontiguousarray(rows[:, column.axis])


def follows_range(attribute: Attribute) -> bool:
    return isinstance(attribute, Ordinal) or not attribute.measure().scale


def varies(cells: Floats) -> bool:
    return bool((cells != cells[0]).any() and not np.isnan(cells).all())


def anchors_of(cells: Floats, live: Items) -> tuple[Items, Items]:
    """Items with different values, and for each item the anchor with its value, or else any."""
    _, first, value = np.unique(cells, return_index=True, return_inverse=True)
    known = live[~np.isnan(cells[live])]
    # Cells are codes that may change with a load, so the order must not depend on them.
    anchors = known[np.sort(np.unique(value[known], return_index=True)[1])[:ANCHORS]]
    numbers = first % max(len(anchors), 1)
    numbers[value[anchors]] = np.arange(len(anchors))
    return anchors, numbers[value]
