"""Attribute weights from triplets (Cheng and Hüllermeier 2008).

"a is more like b than c" gives the vector t of local distances d(a, c) - d(a, b), and asks for
weights w with w.t > 0. The weights learned here are non-negative and sum to 1.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.learning.triplets import least_squared_hinge, perceptron_steps
from dacl.arrays import Floats
from dacl.checks import choice, positive_integer, suggestion
from dacl.options import TRIPLET_METHODS, TripletMethod

__all__ = ["learner", "solve"]

REGULARISATION = 10  # This is multiplied by the mean squared length of a triplet.
STEPS_PER_TRIPLET = 3


class TripletLearner:
    """Weights that are learned from a stream of triplets. `learner` makes one.

    Args:
        size, order, capacity: As for `learner`.

    Attributes:
        method: "direct" or "perceptron".
        triplets: The triplets that count at present, with the oldest in the first row.
    """

    method: ClassVar[TripletMethod]

    def __init__(self, size: int, order: ArrayLike = (), capacity: int = 2000) -> None:
        self.triplets: Floats = np.empty((0, positive_integer("size", size)))
        self.order = np.array(order, np.intp).reshape(-1, 2)
        self.capacity = positive_integer("capacity", capacity)
        if not ((self.order >= 0) & (self.order < size)).all():
            raise ValueError(f"the order must be pairs of positions below {size}, not {order!r}")

    def add(self, triplets: ArrayLike) -> Self:
        """Take in more triplets. Past the capacity, the oldest are dropped.

        Args:
            triplets: A matrix with a row for each, as for `solve`. Rows of zeros are left out.

        Returns:
            This learner.
        """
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
        """Give the weights, which sum to 1. They are equal until the triplets favour some."""
        found = self._direction() if len(self.triplets) else np.zeros(self.triplets.shape[1])
        found = raised_to_order(found, self.order)
        return found / found.sum() if found.any() else np.full(len(found), 1 / len(found))

    def state(self) -> dict[str, Any]:
        """Give plain values from which `restore` makes a learner that goes on in the same way."""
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


LEARNERS = {kind.method: kind for kind in (DirectSolver, Perceptron)}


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


def learner(
    method: TripletMethod, size: int, order: ArrayLike = (), capacity: int = 2000
) -> TripletLearner:
    """Make a learner that takes triplets as they come, and gives weights at any time.

    Args:
        method: "direct" solves afresh at each call of `weights`. "perceptron" learns in `add`.
        size: The number of attributes.
        order: As for `solve`.
        capacity: How many of the latest triplets count, which bounds the cost of a call.

    Example:
        >>> from dacl.learning.triplets import learner
        >>> online = learner("perceptron", size=2)
        >>> online.weights()
        array([0.5, 0.5])
        >>> online.add([[0.5, -0.2]]).weights()
        array([1., 0.])
    """
    choice("method", method, TRIPLET_METHODS)
    return LEARNERS[method](size, order, capacity)


def restore(state: dict[str, Any]) -> TripletLearner:
    """The learner that `state()` described."""
    size = state["triplets"].shape[1]
    restored = learner(state["method"], size, state["order"], state["capacity"])
    for name in vars(restored).keys() - {"order", "capacity"}:
        setattr(restored, name, np.array(state[name], np.float64, order="C"))
    return restored


def solve(triplets: ArrayLike, method: TripletMethod = "direct", order: ArrayLike = ()) -> Floats:
    """Learn attribute weights from a whole matrix of triplets.

    Args:
        triplets: A row for each judgement that a is more like b than like c. For each attribute
            it holds the difference of local distances, `d(a, c) - d(a, b)`.
        method: "direct" minimises a squared hinge loss. "perceptron" takes one triplet at a time.
        order: Pairs of positions (i, j). Each keeps weight i at least as large as weight j.

    Returns:
        A weight for each attribute. None is negative, and they sum to 1.

    Example:
        >>> from dacl.learning.triplets import solve
        >>> solve([[0.5, -0.2], [0.3, -0.1]])
        array([1., 0.])
    """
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
