from typing import Any

from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase

def identical(cases: CaseBase, case: Any) -> NDArray[Any]: ...
