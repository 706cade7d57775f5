"""The end of every kind of tuning: weigh the evidence, change the library, and report."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from dacl.attributes import Attribute
from dacl.learning.reports import Tuning
from dacl.learning.triplets import Floats
from dacl.options import Learner

# What was learned is rejected only if it does worse by more than this many standard errors.
MOST_STANDARD_ERRORS = 2


class Tunable(Protocol):
    """What tuning reads and changes in a library."""

    k: int

    @property
    def attributes(self) -> Mapping[Any, Attribute]: ...
    @property
    def weights(self) -> dict[Any, float]: ...
    def set_weights(self, weights: Mapping[Any, float], *, fixed: bool) -> None: ...


class Outcome(NamedTuple):
    """What was learned, and how it did on cases or judgements that were held out from learning.

    Attributes:
        weights: The new weights of the attributes that were not fixed.
        k: The new k, or None to leave it alone.
        method: The name of the learner.
        forced: Whether to adopt it even if it predicts worse, as the user gave a k, an order or
            judgements.
        measure: The name of the score.
        before: Each held-out loss under the old weights and k.
        after: The same under those that were learned without that case or judgement.
        unit: What a loss is multiplied by to give it in the target's units.
    """

    weights: dict[Any, float]
    k: int | None
    method: Learner
    forced: bool
    measure: str
    before: Floats
    after: Floats
    unit: float = 1.0

    def score(self, losses: Floats) -> float:
        mean = float(losses.mean())
        return mean * self.unit if self.measure.endswith("error") else 1 - mean

    def adopt(self, library: Tunable) -> Tuning:
        """Change the library unless that does harm, and report. The caller holds the lock.

        The fixed weights are read again, since another thread may have fixed one after learning.
        """
        gains = self.before - self.after
        gain = float(gains.mean()) * self.unit
        error = float(gains.std()) / max(1, gains.size - 1) ** 0.5 * self.unit
        weights, k = library.weights, library.k
        fixed = [name for name, each in library.attributes.items() if each.weight_is_fixed]
        adopted = self.forced or gain >= -MOST_STANDARD_ERRORS * error
        if adopted:
            free = {name: self.weights[name] for name in self.weights.keys() - set(fixed)}
            library.set_weights(free, fixed=False)
            if self.k is not None:
                library.k = self.k
        return Tuning(
            method=self.method,
            weights=library.weights,
            k=library.k,
            previous_weights=weights,
            previous_k=k,
            fixed=fixed,
            measure=self.measure,
            before=self.score(self.before),
            after=self.score(self.after),
            gain=gain,
            gain_error=error,
            held_out=gains.size,
            adopted=adopted,
        )
