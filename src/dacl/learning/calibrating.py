"""Keeping a library's intervals true as its cases and settings change.

Up to 1,000 stored cases are predicted from the rest. Their errors, each divided by a guess at its
size, give the quantile that scales a new guess. After `tune` they are raised to the size of the
errors on the cases that it held out.

`tune` calibrates, and otherwise the first interval does. So does the first for another k or another
set of columns, and the first after a quarter of the cases have changed. `where` and `weights` widen
an interval only through the voters that they bring. A DACL calibrates on the plain vote, so its
intervals are wider than need be where its rule for drift does better.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl._core.learning.held_out import HeldOut, asked_cells
from dacl.arrays import Floats
from dacl.learning.partial import often_blank
from dacl.results.intervals import Calibration
from dacl.reuse.effects import Effects
from dacl.reuse.settings import Reuse

if TYPE_CHECKING:
    from dacl.learning.horizon import Horizon

SAMPLE = 1000
STALE_SHARE = 0.25  # of the cases, that may come, go or change before a calibration is made again
MOST_KEPT = 16
# A query that leaves attributes out has larger errors, so its kind is its k and their names.
Kind: TypeAlias = tuple[int, tuple[Hashable, ...]]


@dataclass
class Calibrations:
    """One for each kind of query. It is made on first use, unless `tune` has left one.

    Attributes:
        groups, time: The columns by which `tune` kept cases apart, as calibration then does too.
        optimism: The part of the mean error that `tune` found on unseen cases and not on those that
            it learned from. Independent errors add up as the sides of a right triangle do. It is
            a share of the solutions' spread, so that it follows a change of their unit.
        tuned_at: The arrival id of the first case that it did not learn from.
        kept: By kind, a calibration and the count of the library's edits to which it lasts.
        horizons: How errors grow with time, and the count of edits to which that lasts.
        latest: The time of the latest solved case, and the count of edits at which it was.
    """

    groups: Hashable | None = None
    time: Hashable | None = None
    optimism: float = 0.0
    tuned_at: int = 0
    kept: Mapping[Kind, tuple[Calibration, int]] = field(default_factory=dict)
    horizons: "tuple[list[Horizon], int] | None" = None
    latest: tuple[float, int] = (math.inf, -1)

    def outdated(self) -> Self:
        return replace(self, kept={}, horizons=None, latest=(math.inf, -1))

    def apart(self, engine: CaseBase, reuse: Reuse) -> tuple[Hashable | None, Hashable | None]:
        """The columns of groups and time: those of its own `tune`, or else of a given vote's."""
        told = self if self.tuned_at else reuse.voting
        if told.groups is None and told.time is None:
            return None, None  # Each interval asks, and the import takes longer than the rest.
        from dacl.learning.cases import if_still_dividing

        return (
            if_still_dividing(engine, "groups", told.groups),
            if_still_dividing(engine, "time", told.time),
        )

    def drifts(
        self, engine: CaseBase, k: int, reuse: Reuse, table: Mapping[Any, Any]
    ) -> Floats | None:
        """For each query, what its time adds to its error; or None if no time adds anything."""
        groups, time = self.apart(engine, reuse)
        if time is None or time not in table or engine.schema.target is None:
            return None
        column, (latest, edits) = engine.schema.column(time), self.latest
        if edits != engine.edits:
            held_out = HeldOut(engine)
            times = held_out.cells(column)[~np.isnan(held_out.cells(engine.schema.target))]
            latest = float(np.fmax.reduce(times, initial=math.nan))
            self.latest = latest, engine.edits
        ahead = np.fmax(asked_cells(column, list(table[time])) - latest, 0)
        if not ahead.any():
            return None
        known = self.horizons
        if known is None or engine.edits > known[1]:
            from dacl.learning.cases import Solved
            from dacl.learning.horizon import LATER_SHARES, Horizon
            from dacl.learning.reusing import Choice

            cases = Solved(engine, np.random.default_rng(0), 1, groups=groups, time=time)
            usual = self.get(engine, (k, ()), reuse)
            found = [Horizon.of(cases, Choice(k, reuse), usual, share) for share in LATER_SHARES]
            known = self.horizons = found, engine.edits + int(STALE_SHARE * len(engine))
        drifts: Floats = np.max([each.drift(ahead) for each in known[0]], axis=0)
        return drifts

    def keep(self, engine: CaseBase, kind: Kind, calibration: Calibration) -> None:
        # Several readers may be here at once, so the dict is replaced and never changed.
        # The first stays, since it may be that of `tune`.
        items = list(self.kept.items())
        latest = dict(items[:1] + items[2 - MOST_KEPT :])
        self.kept = latest | {kind: (calibration, engine.edits + int(STALE_SHARE * len(engine)))}

    def get(self, engine: CaseBase, kind: Kind, reuse: Reuse) -> Calibration:
        """The caller holds the lock."""
        calibration, lasts_to = self.kept.get(kind, (None, -1))
        if calibration is None or engine.edits > lasts_to:
            calibration = self.leave_one_out(engine, kind, reuse)
            self.keep(engine, kind, calibration)
        return calibration

    def leave_one_out(
        self, engine: CaseBase, kind: Kind, reuse: Reuse, weights: Any = None
    ) -> Calibration:
        from dacl.learning.cases import Solved
        from dacl.learning.evaluation import answers_on
        from dacl.learning.reusing import Choice

        groups, time = self.apart(engine, reuse)
        # The optimism of given effects includes what groups and time would show.
        if not self.tuned_at and isinstance(reuse.adaptation, Effects):
            groups = time = None
        cases = Solved(engine, np.random.default_rng(0), 1, groups=groups, time=time)
        # With time, the errors to come are most like those on the latest cases.
        rows = cases.draw(
            cases.rows if time is None else cases.rows[: len(cases.rows) // 2], SAMPLE
        )
        calibration = answers_on(
            cases, rows, Choice(kind[0], reuse), left_out=kind[1], weights=weights
        ).calibration(cases)
        seen = np.count_nonzero(engine.arrival_ids()[rows] < self.tuned_at) / max(1, len(rows))
        known = {
            name: ~np.isnan(cases.held_out.cells(engine.schema.column(name), rows))
            for name in engine.schema.attributes
        }
        optimism = max(self.optimism * cases.spread() * seen, reuse.given_optimism)
        return widened(calibration._replace(often_blank=often_blank(known)), optimism)

    def state(self, engine: CaseBase) -> dict[str, Any]:
        # A library that is loaded counts its revisions from 0 again.
        revisions = engine.edits - (2 * engine.next_id - len(engine))
        kept = [
            [*kind, *each[:-1], lasts_to - revisions]
            for kind, (each, lasts_to) in self.kept.items()
        ]
        saved = ("groups", "time", "optimism", "tuned_at")
        return {name: getattr(self, name) for name in saved} | {"kept": kept}

    @classmethod
    def from_state(cls, state: Mapping[str, Any] | None) -> Self:
        if state is None:
            return cls()
        kept = {
            (int(k), tuple(left_out)): (
                Calibration(
                    np.array(scores, np.float64).ravel(),
                    float(error),
                    float(reach),
                    float(floor),
                    tuple(blank),
                ),
                int(lasts_to),
            )
            for k, left_out, scores, error, reach, floor, blank, lasts_to in state["kept"]
        }
        return cls(
            state["groups"], state["time"], float(state["optimism"]), int(state["tuned_at"]), kept
        )


def optimism_of(unseen_error: float, seen_error: float) -> float:
    if unseen_error <= seen_error:
        return 0.0
    return unseen_error * math.sqrt(1 - (seen_error / unseen_error) ** 2)


def widened(calibration: Calibration, optimism: float) -> Calibration:
    factor = np.hypot(1, optimism / calibration.error) if calibration.error else 1
    return calibration._replace(scores=calibration.scores * factor)
