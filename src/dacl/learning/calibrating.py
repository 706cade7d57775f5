"""Keeping a library's intervals true as its cases and settings change."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl.learning.partial import often_blank
from dacl.results.intervals import Calibration
from dacl.reuse.settings import Reuse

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
            it learned from. Independent errors add up as the sides of a right triangle do.
        tuned_at: The arrival id of the first case that it did not learn from.
        kept: By kind, a calibration and the count of the library's edits to which it lasts.
    """

    groups: Hashable | None = None
    time: Hashable | None = None
    optimism: float = 0.0
    tuned_at: int = 0
    kept: Mapping[Kind, tuple[Calibration, int]] = field(default_factory=dict)

    def outdated(self) -> Self:
        return replace(self, kept={})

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
        from dacl.learning.cases import Solved, if_still_dividing
        from dacl.learning.evaluation import answers_on
        from dacl.learning.reusing import Choice

        groups = if_still_dividing(engine, "groups", self.groups)
        time = if_still_dividing(engine, "time", self.time)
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
        optimism = max(self.optimism * seen, reuse.given_optimism)
        return widened(calibration._replace(often_blank=often_blank(known)), optimism)

    def state(self, engine: CaseBase) -> dict[str, Any]:
        # A library that is loaded counts its revisions from 0 again.
        revisions = engine.edits - (2 * engine.next_id - len(engine))
        kept = [
            [*kind, *each, lasts_to - revisions] for kind, (each, lasts_to) in self.kept.items()
        ]
        return vars(self) | {"kept": kept}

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
