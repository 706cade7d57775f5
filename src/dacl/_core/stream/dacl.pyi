from collections.abc import Callable, Mapping
from typing import Any, Self

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.predictor import Predictor
from dacl._core.mcl.sub_libraries import SubLibraries
from dacl._core.stream.arrival import Arrival, Candidate
from dacl._core.stream.growth import Growth

class ByStream(SubLibraries):
    listener: Callable[[str, int, int | None, int], object] | None
    def __new__(
        cls,
        cases: CaseBase,
        predictor: Predictor,
        *,
        keep: Callable[[Arrival], bool] | None,
        route: Callable[[Arrival], Candidate | None],
        revisits: Callable[[float, int], float] | None,
        horizon: float,
        worth: Callable[[Arrival], float] | None,
        reappraise: Callable[[float, Arrival], float] | None,
        feedback: Callable[[float, bool, int], float] | None,
        recheck: bool,
        review: Callable[[Growth], Mapping[str, Any] | None] | None,
        max_libraries: int,
        max_cases: int,
        max_age: int,
    ) -> Self: ...
    @property
    def arrivals(self) -> int: ...
    def report(self, case_id: Any, helped: bool) -> None: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
    def numbering(self) -> list[int]: ...
    def restore_numbering(self, numbering: list[int]) -> None: ...
    def loaded(self) -> None: ...
    def followed(self) -> None: ...
    def remeasured(self) -> None: ...
