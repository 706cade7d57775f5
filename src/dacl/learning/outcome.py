"""The end of every kind of tuning: weigh the evidence, change the library, and report."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from dacl.attributes import Attribute
from dacl.learning.reports import Tuning
from dacl.learning.triplets import Floats

CLEARLY = 2  # standard errors


class Tunable(Protocol):
    """What tuning reads and changes in a library."""

    k: int

    @property
    def attributes(self) -> Mapping[Any, Attribute]: ...
    @property
    def weights(self) -> dict[Any, float]: ...
    def set_weights(self, weights: Mapping[Any, float], *, fixed: bool) -> None: ...


class Outcome(NamedTuple):
    """What was learned, and each held-out loss before and after learning without it."""

    weights: dict[Any, float]
    k: int | None  # None leaves it alone
    method: str
    demanded: bool  # what the user demands is adopted even if it predicts worse
    measure: str
    before: Floats
    after: Floats
    unit: float = 1.0  # of the losses

    def score(self, losses: Floats) -> float:
        mean = float(losses.mean())
        return mean * self.unit if self.measure.endswith("error") else 1 - mean

    def adopt(self, library: Tunable) -> Tuning:
        """The caller holds the lock. Another thread may have fixed a weight since learning."""
        gains = self.before - self.after
        gain = float(gains.mean()) * self.unit
        error = float(gains.std()) / max(1, gains.size - 1) ** 0.5 * self.unit
        weights, k = library.weights, library.k
        fixed = [name for name, each in library.attributes.items() if each.weight_is_fixed]
        adopted = self.demanded or gain >= -CLEARLY * error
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
