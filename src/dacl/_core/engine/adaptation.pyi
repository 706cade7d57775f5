from collections.abc import Callable, Sequence
from typing import Any, Self

from dacl._core.encoding.schema import Schema

FORMULAS: tuple[str, ...]

class Adaptation:
    @property
    def names(self) -> list[Any]: ...
    def settled(self, predictor: Any, cases: Any) -> None: ...

class Rules(Adaptation):
    def __new__(cls, compile_for: Callable[[Schema], Sequence[tuple[Any, ...]]]) -> Self: ...
