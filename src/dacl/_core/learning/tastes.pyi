from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Singles: TypeAlias = NDArray[np.float32]
_Items: TypeAlias = NDArray[np.int64]
_Tastes: TypeAlias = tuple[_Items, _Items, NDArray[np.uint8], _Singles, _Singles]

@final
class Gauge:
    def __new__(
        cls,
        positions: _Singles,
        caps: _Singles,
        unknowns: _Singles,
        table_of: NDArray[np.intc],
        tables: NDArray[np.uint16],
    ) -> Gauge: ...
    def distances(
        self, wanted: _Singles, weights: _Singles, items: _Items, summed: bool = False
    ) -> _Singles: ...
    def log_likelihoods(
        self, wanted: _Singles, weights: _Singles, pairs: _Items, lapse: float
    ) -> _Singles: ...

@final
class Sampler:
    def __new__(
        cls, gauge: Gauge, totals: _Singles, levels: _Singles, ends: _Singles, ideals: _Items
    ) -> Sampler: ...
    def draw(self, kinds: _Items, seed: int | np.int64) -> _Tastes: ...
    def move(
        self,
        tastes: _Tastes,
        pairs: _Items,
        own: int,
        trusts: _Singles,
        lapse: float,
        steps: int,
        seed: int | np.int64,
    ) -> None: ...
