from collections.abc import Hashable
from typing import Any

from dacl.attributes.measure import Attribute, Measure

class Column:
    def __new__(
        cls,
        name: Hashable,
        role: str,
        holds: str | None,
        attribute: Attribute | None = None,
        measure: Measure | None = None,
    ) -> Column: ...
    @property
    def name(self) -> Hashable: ...
    @property
    def role(self) -> str: ...
    @property
    def holds(self) -> str | None: ...
    @property
    def attribute(self) -> Attribute | None: ...
    @property
    def categories(self) -> list[Any]: ...
    def _adopt(self, attribute: Attribute) -> None: ...
