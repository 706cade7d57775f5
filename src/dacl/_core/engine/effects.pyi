from collections.abc import Callable
from typing import Any, Self, final

from dacl._core.encoding.column import Column
from dacl._core.engine.adaptation import Adaptation

LEAST_CHANCE: float
MOST_CLASSES: int
MOST_KNOTS: int

def shape_of(column: Column) -> str | None: ...
def period_of(column: Column) -> float: ...

@final
class LearnedEffects(Adaptation):
    def __new__(
        cls,
        model: Any,
        first_unseen: int | None = None,
        review: Callable[[Any, Any], int] | None = None,
    ) -> Self: ...

@final
class Levels: ...
