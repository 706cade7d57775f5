"""Keeping a library's intervals true as its cases and settings change."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl.results.intervals import Calibration
from dacl.reuse.settings import Reuse

SAMPLE = 1000
STALE_SHARE = 0.25  # of the cases, that may come, go or change before a calibration is made again
MOST_KEPT = 8


class Calibrations:
    """One for each k that has been asked for. It is made on first use, unless `tune` has left one.

    Args:
        optimism: By how much `tune` found the errors on unseen cases to exceed those on the stored
            ones, which the weights and the effects were learned from.
    """

    def __init__(self, optimism: float = 1.0) -> None:
        self.optimism = optimism
        self.kept: dict[
            int, tuple[Calibration, int]
        ] = {}  # each with the count of edits it lasts to

    def keep(self, engine: CaseBase, k: int, calibration: Calibration) -> None:
        # Several readers may be here at once, so the dict is replaced and never changed.
        latest = dict(list(self.kept.items())[1 - MOST_KEPT :])
        self.kept = latest | {k: (calibration, engine.edits + int(STALE_SHARE * len(engine)))}

    def get(self, engine: CaseBase, k: int, reuse: Reuse) -> Calibration:
        """The caller holds the lock."""
        calibration, lasts_to = self.kept.get(k, (None, -1))
        if calibration is None or engine.edits > lasts_to:
            calibration = leave_one_out(engine, k, reuse)
            calibration = calibration._replace(scores=calibration.scores * self.optimism)
            self.keep(engine, k, calibration)
        return calibration

    def state(self, engine: CaseBase) -> dict[str, Any]:
        # A library that is loaded counts its revisions from 0 again.
        revisions = engine.edits - (2 * engine.next_id - len(engine))
        kept = [
            [k, *calibration, lasts_to - revisions]
            for k, (calibration, lasts_to) in self.kept.items()
        ]
        return {"optimism": self.optimism, "kept": kept}

    @classmethod
    def from_state(cls, state: Mapping[str, Any] | None) -> Self:
        restored = cls() if state is None else cls(float(state["optimism"]))
        for k, scores, *usual, lasts_to in () if state is None else state["kept"]:
            scores = np.array(scores, np.float64).ravel()
            restored.kept[int(k)] = Calibration(scores, *map(float, usual)), int(lasts_to)
        return restored


def leave_one_out(engine: CaseBase, k: int, reuse: Reuse, weights: Any = None) -> Calibration:
    from dacl.learning.cases import Solved
    from dacl.learning.evaluation import answers_on
    from dacl.learning.reusing import Choice

    cases = Solved(engine, np.random.default_rng(0), workers=1)
    return answers_on(cases, cases.rows[:SAMPLE], Choice(k, reuse), weights=weights).calibration(
        cases
    )
