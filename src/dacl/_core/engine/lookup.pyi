from typing import Any

from numpy.typing import NDArray

from dacl._core.engine.case_base import Retrieval

def identical(library: Retrieval, case: Any) -> NDArray[Any]: ...
