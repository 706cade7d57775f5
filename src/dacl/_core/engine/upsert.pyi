from collections.abc import Hashable, Mapping
from typing import Any, final

from numpy.typing import NDArray

from dacl._core.engine.changes import Changes

def upsert_table(
    changes: Changes, size: int, table: Mapping[Hashable, Any], hints: Mapping[Hashable, Any]
) -> NDArray[Any]: ...

@final
class Upsert: ...
