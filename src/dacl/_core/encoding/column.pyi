from collections.abc import Hashable
from typing import Any, Self

from dacl.options import Role

class Mean: ...

class Column:
    axis: int
    inferred: bool
    takes_any_type: bool
    def __new__(
        cls,
        name: Hashable,
        role: Role,
        holds: str | None,
        attribute: Any = None,
        measure: Any = None,
    ) -> Self: ...
    @property
    def name(self) -> Any: ...
    @property
    def role(self) -> Role: ...
    @property
    def holds(self) -> str | None: ...
    @property
    def attribute(self) -> Any: ...
    @property
    def number(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def categories(self) -> list[Any]: ...
    def reweigh(self, attribute: Any) -> None: ...
