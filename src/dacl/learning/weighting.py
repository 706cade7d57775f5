"""The weights that learning may change, beside those that the user fixed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl.arrays import Floats
from dacl.learning.triplets import order_positions, raised_to_order

LEAST_WEIGHT = 1e-4  # This is above 0, so that a query may still ask for any attribute alone.
MOST_CELLS = 20_000_000  # At most this many local distances are in memory at a time.


class Weighting:
    """Free weights always average 1, as they do at first, so fixed ones keep their share."""

    def __init__(self, engine: CaseBase, order: Iterable[Sequence[Any]]) -> None:
        attributes = engine.schema.attributes
        self.weights = {name: float(each.weight) for name, each in attributes.items()}
        self.squared = engine.metric == "euclidean"
        self.fixed = [name for name in attributes if attributes[name].weight_is_fixed]
        self.free = [name for name in attributes if not attributes[name].weight_is_fixed]
        self.is_free = np.array([not each.weight_is_fixed for each in attributes.values()], bool)
        pairs = np.array(order_positions(order, attributes), np.intp).reshape(-1, 2)
        if len(fixed := pairs[~self.is_free[pairs]]):
            raise ValueError(f"order: the weight of {list(attributes)[fixed[0]]!r} is fixed")
        self.order = (self.is_free.cumsum() - 1)[pairs]

    def most_pairs(self) -> int:
        """For how many pairs of cases the local distances fit in memory."""
        return MOST_CELLS // len(self.weights)

    def features(self, distances: NDArray[np.float32]) -> NDArray[np.float32]:
        """From local distances, what each free weight multiplies: the fixed part is shared out."""
        if self.squared:
            distances = np.square(distances)
        if not self.fixed:
            return distances
        fixed = np.array([self.weights[name] for name in self.fixed]) / len(self.free)
        scale = max(1.0, fixed.max())  # Dividing by this keeps any weight within float32.
        shared = distances[..., ~self.is_free] @ (fixed / scale).astype(np.float32)
        return distances[..., self.is_free] * np.float32(1 / scale) + shared[..., None]  # type: ignore[no-any-return]

    def named(self, shares: Floats) -> dict[Any, float]:
        """Free weights in these proportions, to three digits."""
        shares = raised_to_order(shares, self.order)
        weights = np.maximum(shares / shares.mean(), LEAST_WEIGHT) if self.free else shares
        return {name: float(f"{w:.3g}") for name, w in zip(self.free, weights, strict=True)}
