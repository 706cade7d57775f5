"""Outlier scores: how isolated a case is, as a rank among the stored cases.

Isolation is the mean distance to the nearest cases (Angiulli and Pizzuti, 2002), and its rank among
the stored cases' own is a conformal p-value (Laxhammar and Falkman, 2010). The rules for blanks and
for the top of the scale are ours.

- Ten neighbours count, or a quarter of the cases if that is fewer. One match at distance 0 is taken
  for the case itself, so more than ten copies of a case make it ordinary.
- The rank is measured on up to 4,000 stored cases. That is repeated when 5% of the cases have
  changed, when a range has changed by 2%, or when the weights or the columns have.
- Ranks cannot mark out 1% among fewer than 100 cases, so the top of the scale follows an
  exponential tail that is fitted to the most isolated ones.
- A row with blanks is ranked among stored cases that are asked the same attributes. Those start at
  50 and grow until ten are as isolated as the row, after Besag and Clifford (1991). So its score is
  precise near 1, and good to about 0.1 in the middle.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.cells import Form
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.table_batch import retrieve_table
from dacl.arrays import Floats
from dacl.learning.lasting import Lease
from dacl.tables import Cells
from dacl.tables.columns import Values
from dacl.tables.filling import known_in, rows_by_blanks

NEIGHBOURS = 10
SAMPLE = 4000
# Each pattern of blanks needs a scale of its own, and a table may have as many patterns as rows. So
# such a scale grows only until enough of its cases are as isolated as the query, which is the
# sequential test of Besag and Clifford (1991).
STAGES, ENOUGH_BEYOND = (50, 250, 1000, SAMPLE), 10
FEWEST_PEERS = 100
MOST_KEPT = 1000
TAIL = 20
# A rank near the top moves quickly with the distances, so these are stricter than for intervals.
STALE_SHARE, STALE_STRETCH = 0.05, 0.02
TIE = 1e-9  # Isolations that differ by less than this share of them differ only by rounding.


class Scale:
    """Turns isolations into scores, given those of some stored cases.

    A new case is as likely to fall in one gap between n stored cases as in another, so each gap is
    worth 1 / (n + 1). Ranks alone could not mark out 1% in a small library. So the last two gaps
    follow an exponential tail, which leaves out the most isolated case since it may be an outlier.
    """

    def __init__(self, isolations: Floats) -> None:
        self.isolations = np.sort(isolations)
        self.ends = np.concatenate([[0], self.isolations, [np.inf]])
        tail = self.isolations[:-1][-1 - min(TAIL, len(isolations) // 2) :]
        self.tail_size, self.excess = len(tail) - 1, float((tail - tail[:1]).sum())

    def less_isolated(self, isolations: Floats) -> NDArray[np.intp]:
        return self.isolations.searchsorted(isolations * (1 - TIE))

    def scores(self, isolations: Floats) -> Floats:
        count, less = len(self.isolations), self.less_isolated(isolations)
        low, high = self.ends[less], self.ends[less + 1]
        within = np.minimum((isolations - low) / np.maximum(high - low, 1e-300), 1)
        scores: Floats = (less + within) / (count + 1)
        if self.tail_size > 0 and (top := less >= count - 1).any():
            # This is the chance of a greater excess, allowing for a rate that few cases estimate.
            beyond = (isolations[top] - self.isolations[-2]) / max(self.excess, TIE)
            chance = 2 / (count + 1) * (1 + beyond) ** -self.tail_size
            scores[top] = np.maximum(1 - chance, less[top] / (count + 1))
        return scores


class Isolation:
    """A sample of the stored cases, and its scales. The caller of any method holds the lock.

    Args:
        engine: The cases.
        ranges: The ranges in force, by which distances are scaled.
    """

    def __init__(self, engine: CaseBase, ranges: Mapping[Any, tuple[float, float]]) -> None:
        self.lease, self.ranges = Lease(engine, STALE_SHARE), dict(ranges)
        self.names = [name for name, each in engine.schema.attributes.items() if each.weight]
        self.k = min(NEIGHBOURS, max(1, len(engine) // 4))
        random, ids = np.random.default_rng(0), engine.arrival_ids()
        self.ids = random.choice(ids, min(SAMPLE, len(ids)), replace=False)
        self.luck = random.random((len(self.ids), len(self.names)), np.float32)
        self.cells = engine.cells(self.ids, self.names)
        self.known = self.known_in(len(self.ids), self.cells)
        self.counts = self.known.sum(axis=1)
        self.scales: dict[tuple[bytes, int], Scale] = {}

    def is_current(self, engine: CaseBase, ranges: Mapping[Any, tuple[float, float]]) -> bool:
        """A single case can stretch a range, and so change every distance."""
        if not self.lease.holds(engine) or ranges.keys() != self.ranges.keys():
            return False
        return ranges == self.ranges or all(
            abs(high - low - (ranges[name][1] - ranges[name][0])) <= STALE_STRETCH * (high - low)
            for name, (low, high) in self.ranges.items()
        )

    def known_in(self, size: int, table: Mapping[Hashable, Values]) -> NDArray[np.bool_]:
        known = np.zeros((size, len(self.names)), bool)
        for place, name in enumerate(self.names):
            if name in table:
                known[:, place] = known_in(table[name])
        return known

    def of_matches(self, distances: Floats) -> Floats:
        """One match at distance 0 is taken for the case itself, and does not count."""
        is_itself = distances[:, :1] <= TIE**1.5
        others = np.where(is_itself, distances[:, 1 : self.k + 1], distances[:, : self.k])
        isolations: Floats = others.sum(axis=1) / self.k
        return isolations

    def search(self, engine: CaseBase, size: int, table: dict[Any, Any], workers: int) -> Floats:
        found: Floats = retrieve_table(
            engine, size, table, self.k + 1, None, {"search": "exact"}, workers
        )[0]
        return found

    def scale(self, engine: CaseBase, asked: NDArray[np.bool_], size: int, workers: int) -> Scale:
        """The scale of up to `size` stored cases, each asked only what the query asks.

        Fewer attributes give nearer matches. So a case that lacks some of those is asked as many
        others, and one that has too few serves only if better ones are scarce.
        """
        key = asked.tobytes(), size
        if (scale := self.scales.get(key)) is not None:
            return scale
        wanted = int(asked.sum())
        fewest = min(wanted, np.sort(self.counts)[-FEWEST_PEERS:][0])
        rows = np.flatnonzero(self.counts >= max(fewest, 1))[:size]
        known = self.known[rows]
        ranks = (self.luck[rows] - 2 * asked - 4 * known).argsort(axis=1).argsort(axis=1)
        shown = known & (ranks < wanted)
        table = {
            name: hidden(self.cells[name][rows], ~shown[:, place])
            for place, name in enumerate(self.names)
        }
        isolations = np.empty(0)
        if len(rows):
            isolations = self.of_matches(self.search(engine, len(rows), table, workers))
        scale = Scale(isolations)
        # Several readers may be here at once, so the dict is replaced and never emptied.
        if len(self.scales) >= MOST_KEPT:
            self.scales = {}
        self.scales[key] = scale
        return scale

    def scores_alike(
        self, engine: CaseBase, isolations: Floats, asked: NDArray[np.bool_], workers: int
    ) -> Floats:
        """The scores of queries that all ask the same attributes."""
        scores, waiting = np.zeros(len(isolations)), np.arange(len(isolations))
        for size in STAGES[-1:] if asked.all() else STAGES:
            scale = self.scale(engine, asked, size, workers)
            scores[waiting], count = scale.scores(isolations[waiting]), len(scale.isolations)
            if count < size:
                break
            waiting = waiting[count - scale.less_isolated(isolations[waiting]) < ENOUGH_BEYOND]
            if not len(waiting):
                break
        return scores

    def scores(
        self, engine: CaseBase, size: int, table: dict[Hashable, Values], workers: int
    ) -> Floats:
        scores, known = np.zeros(size), self.known_in(size, table)
        if not self.names:
            return scores
        # The search refuses bad values even if nothing is stored, but needs a column to ask.
        distances = self.search(engine, size, {self.names[0]: [None] * size} | table, workers)
        if len(engine) < 2 or not size:
            return scores
        isolations = self.of_matches(distances)
        for rows in rows_by_blanks(known):
            if (asked := known[rows[0]]).any():
                scores[rows] = self.scores_alike(engine, isolations[rows], asked, workers)
        return scores


def hidden(cells: Cells, rows: NDArray[np.bool_]) -> Cells:
    forms = np.where(rows, np.uint8(Form.NONE), cells.forms)
    originals = {row: value for row, value in cells.originals.items() if not rows[row]}
    return Cells(cells.values, forms, cells.categories, originals)
