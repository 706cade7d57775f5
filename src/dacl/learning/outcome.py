"""The end of every kind of tuning: weigh the evidence, change the library, and report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from dacl.arrays import Floats
from dacl.attributes import Attribute
from dacl.learning.calibrating import Calibrations
from dacl.learning.reports import Predictions, Tuning
from dacl.options import Learner
from dacl.reuse.effects import Effects
from dacl.reuse.settings import Reuse

# What was learned is rejected only if it does worse by more than this many standard errors.
MOST_STANDARD_ERRORS = 2


def standard_error(gains: Floats) -> float:
    unit = float(np.abs(gains).max(initial=1))  # The square of a wild gain would overflow.
    return float((gains / unit).std() / np.sqrt(max(1, gains.size - 1))) * unit


def is_clear_gain(before: Floats, after: Floats, errors: float = 1) -> bool:
    """Whether some losses fall by more than so many standard errors."""
    return float((before - after).mean()) > errors * standard_error(before - after)


class Tunable(Protocol):
    """What tuning reads and changes in a library."""

    k: int
    _reusing: Reuse

    @property
    def attributes(self) -> Mapping[Any, Attribute]: ...
    @property
    def weights(self) -> dict[Any, float]: ...
    def set_weights(self, weights: Mapping[Any, float], *, fixed: bool) -> None: ...
    def _set_reuse(self, reuse: Reuse, calibrations: Calibrations | None = None) -> None: ...


class Scores(NamedTuple):
    """The scores by measure, the main one first, and each loss by which tuning chooses."""

    by_measure: dict[str, float]
    losses: Floats


class Outcome(NamedTuple):
    """What was learned, and how it did on cases or judgements that were held out from learning.

    Attributes:
        weights: The new weights of the attributes that were not fixed.
        k: The new k, or None to leave it alone.
        method: The name of the learner.
        forced: Whether to adopt it even if it predicts worse, as the user gave a k, an order or
            judgements.
        before: How the library did as it was.
        after: How it did with what was learned without that case or judgement.
        gains: The gain on each by the main measure.
        baselines: The scores of always giving the same answer.
        unit: What a gain is multiplied by to give it in the target's units.
        predictions: The answers that `after` scores.
        reuse: The new vote and adaptation, or None to leave them alone.
        calibrations: What intervals need.
    """

    weights: dict[Any, float]
    k: int | None
    method: Learner
    forced: bool
    before: Scores
    after: Scores
    gains: Floats
    baselines: dict[str, float]
    unit: float = 1.0
    predictions: Predictions | None = None
    reuse: Reuse | None = None
    calibrations: Calibrations | None = None

    def adopt(self, library: Tunable) -> Tuning:
        """Change the library unless that does harm, and report. The caller holds the lock.

        What is fixed is read again, since another thread may have fixed something after learning.
        """
        weights, k = library.weights, library.k
        fixed = [name for name, each in library.attributes.items() if each.weight_is_fixed]
        harms = is_clear_gain(self.after.losses, self.before.losses, MOST_STANDARD_ERRORS)
        adopted = self.forced or not harms
        if adopted:
            free = {name: self.weights[name] for name in self.weights.keys() - set(fixed)}
            library.set_weights(free, fixed=False)
            if self.k is not None:
                library.k = self.k
            if self.reuse is not None:
                library._set_reuse(learned_into(library._reusing, self.reuse), self.calibrations)
        measure, reuse = next(iter(self.after.by_measure)), library._reusing
        return Tuning(
            method=self.method,
            weights=library.weights,
            k=library.k,
            voting=reuse.voting,
            adapted=isinstance(reuse.adaptation, Effects),
            previous_weights=weights,
            previous_k=k,
            fixed=fixed,
            measure=measure,
            before=self.before.by_measure[measure],
            after=self.after.by_measure[measure],
            baseline=self.baselines[measure],
            scores=self.after.by_measure,
            previous_scores=self.before.by_measure,
            baselines=self.baselines,
            gain=float(self.gains.mean()) * self.unit,
            gain_error=standard_error(self.gains) * self.unit,
            held_out=self.gains.size,
            adopted=adopted,
            predictions=self.predictions,
        )


def learned_into(present: Reuse, learned: Reuse) -> Reuse:
    voting = present.voting if present.voting_is_fixed else learned.voting
    voting = replace(voting, groups=learned.voting.groups, time=learned.voting.time)
    present = replace(present, voting=voting)
    if present.may_learn_effects and learned.may_learn_effects:
        present = replace(present, adaptation=learned.adaptation, learned_at=learned.learned_at)
    return present
