from collections.abc import Callable, Sequence
from typing import Any, Self

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.predictor import Predictor

class DriftPredictor(Predictor):
    def __new__(
        cls,
        cases: CaseBase,
        k: int,
        *,
        ks: Sequence[int],
        recencies: Sequence[float],
        nearest: int,
        latest: int,
        decay: float,
        learning_rate: float,
        shrinkage: float,
        warm_up: int,
        eager: int,
        stride: int,
        prefers: Callable[[float, float, float], bool],
        is_surprised: Callable[[float, float, bool], bool],
    ) -> Self: ...
    @property
    def k_is_fixed(self) -> bool: ...
    def leading_rule(self) -> tuple[int, float, list[float]] | None: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
