from collections.abc import Hashable
from typing import Any, Self, final

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.engine import Engine

QUERY_ADDRESS: int

class Caller:
    @property
    def address(self) -> int: ...
    @property
    def k(self) -> int: ...
    @property
    def error(self) -> BaseException | None: ...
    def check(self, code: int) -> None: ...

@final
class PointCaller(Caller):
    def __new__(cls, engine: Engine, k: int, width: int, search: str | None) -> Self: ...

@final
class TableCaller(Caller):
    def __new__(
        cls,
        cases: CaseBase,
        k: int,
        width: int,
        names: tuple[Hashable, ...],
        categories: dict[Any, tuple[Any, ...]],
        options: dict[str, Any],
    ) -> Self: ...
