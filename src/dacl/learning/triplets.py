"""Attribute weights from triplets (Cheng and Hüllermeier 2008).

"a is more like b than c" gives the vector t of local distances d(a, c) - d(a, b), and asks for
weights w with w.t > 0. The weights learned here are non-negative and sum to 1.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.learning.triplets import least_squared_hinge, perceptron_steps
from dacl.checks import choice, positive_integer, suggestion

Floats: TypeAlias = NDArray[np.float64]
REGULARISATION = 10  # This is multiplied by the mean squared length of a triplet.
STEPS_PER_TRIPLET = 3


class TripletLearner:
    """Learns `size` weights from the latest `capacity` triplets, which bounds the cost of a call.

    Each pair of positions (i, j) in `order` demands that weight i be at least weight j.
    """

    method: ClassVar[str]

    def __init__(self, size: int, order: ArrayLike = (), capacity: int = 2000) -> None:
        self.triplets: Floats = np.empty((0, positive_integer("size", size)))
        self.order = np.array(order, np.intp).reshape(-1, 2)
        self.capacity = positive_integer("capacity", capacity)
        if not ((self.order >= 0) & (self.order < size)).all():
            raise ValueError(f"the order must be pairs of positions below {size}, not {order!r}")

    def add(self, triplets: ArrayLike) -> Self:
        """Take in a matrix with a row for each new triplet. Rows of zeros say nothing."""
        new = np.asarray(triplets, np.float64)
        size = self.triplets.shape[1]
        if new.size and (new.ndim != 2 or new.shape[1] != size or not (abs(new) <= 1e100).all()):
            raise ValueError(f"triplets must be rows of {size} finite numbers")
        new = new.reshape(-1, size)
        new = new[(abs(new) > 1e-100).any(axis=1)][-self.capacity :]
        if len(new):
            self._take(new, max(0, len(self.triplets) + len(new) - self.capacity))
        return self

    def _take(self, new: Floats, dropped: int) -> None:
        self.triplets = np.concatenate([self.triplets[dropped:], new])

    def _direction(self) -> Floats:
        raise NotImplementedError

    def weights(self) -> Floats:
        """The weights so far: equal ones until the triplets favour some attribute."""
        found = self._direction() if len(self.triplets) else np.zeros(self.triplets.shape[1])
        found = raised_to_order(found, self.order)
        return found / found.sum() if found.any() else np.full(len(found), 1 / len(found))

    def state(self) -> dict[str, Any]:
        """Plain values from which `restore` makes a learner that goes on in the same way."""
        return {"method": self.method} | vars(self)


class DirectSolver(TripletLearner):
    """Minimises a squared hinge loss. `add` only stores; each call of `weights` solves afresh."""

    method = "direct"

    def _direction(self) -> Floats:
        return least_squared_hinge(self.triplets, self.order, regulariser_of(self.triplets)[0])


class Perceptron(TripletLearner):
    """Our reading of SoftDoubleMaxMinOver (Martinetz, Labusch and Schneegass 2009).

    Negative weights are zeroed after each step (Abdel-Aziz 2016). `add` does the work.
    """

    method = "perceptron"

    def __init__(self, size: int, order: ArrayLike = (), capacity: int = 2000) -> None:
        super().__init__(size, order, capacity)
        self.direction: Floats = np.zeros(size)
        self.counts: Floats = np.zeros(0)

    def _take(self, new: Floats, dropped: int) -> None:
        # Work on copies, so that Ctrl-C and states taken earlier both find the old ones whole.
        leaving = (self.counts[:dropped, None] * self.triplets[:dropped]).sum(axis=0)
        direction = np.maximum(self.direction - leaving, 0)
        counts = np.concatenate([self.counts[dropped:], np.zeros(len(new))])
        triplets = np.concatenate([self.triplets[dropped:], new])
        steps = STEPS_PER_TRIPLET * len(new)
        perceptron_steps(triplets, self.order, *regulariser_of(triplets), direction, counts, steps)
        self.triplets, self.direction, self.counts = triplets, direction, counts

    def _direction(self) -> Floats:
        return self.direction


LEARNERS = {"direct": DirectSolver, "perceptron": Perceptron}


def raised_to_order(weights: Floats, order: NDArray[np.intp]) -> Floats:
    """Weights that meet an order exactly, which solvers do only in the limit."""
    raised, (larger, smaller) = weights.copy(), order.T
    while (raised[larger] < raised[smaller]).any():
        np.maximum.at(raised, larger, raised[smaller])
    return raised


def regulariser_of(triplets: Floats) -> tuple[float, float]:
    """The regulariser, and the gap in margins past which the perceptron unlearns."""
    squares = np.einsum("ij,ij->i", triplets, triplets)
    regulariser = REGULARISATION * float(squares.mean())
    return regulariser, 4 * (float(squares.max()) + regulariser)


def learner(method: str, size: int, order: ArrayLike = (), capacity: int = 2000) -> TripletLearner:
    """A new "direct" or "perceptron" learner."""
    choice("method", method, tuple(LEARNERS))
    return LEARNERS[method](size, order, capacity)


def restore(state: dict[str, Any]) -> TripletLearner:
    """The learner that `state()` described."""
    size = state["triplets"].shape[1]
    restored = learner(state["method"], size, state["order"], state["capacity"])
    for name in vars(restored).keys() - {"order", "capacity"}:
        setattr(restored, name, np.array(state[name], np.float64, order="C"))
    return restored


def solve(triplets: ArrayLike, method: str = "direct", order: ArrayLike = ()) -> Floats:
    """Weights from a whole matrix of triplets at once."""
    count, size = np.shape(triplets)
    return learner(method, size, order, max(count, 1)).add(triplets).weights()


def order_positions(order: Iterable[Sequence[Any]], names: Iterable[Hashable]) -> list[list[int]]:
    """From chains of names, such as ("price", "colour"), most important first, to pairs."""
    positions = {name: position for position, name in enumerate(names)}
    pairs = []
    for chain in order:
        if not isinstance(chain, tuple | list) or len(chain) < 2:
            raise TypeError(f'order must be such as [("price", "colour")], but holds {chain!r}')
        if unknown := set(chain) - positions.keys():
            name = unknown.pop()
            raise ValueError(f"order: unknown attribute {name!r}; {suggestion(name, positions)}")
        pairs += [[positions[chain[i]], positions[chain[i + 1]]] for i in range(len(chain) - 1)]
    return pairs
