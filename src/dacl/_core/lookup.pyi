from typing import Any

from numpy.typing import NDArray

from dacl._core.retrieval import Retrieval

def identical(library: Retrieval, case: Any) -> NDArray[Any]: ...
