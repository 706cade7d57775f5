from collections.abc import Callable, Hashable, Sequence
from typing import Any

def transpose(
    rows: list[Any], names_for: Callable[[int], Sequence[Hashable]]
) -> dict[Hashable, Any]: ...
