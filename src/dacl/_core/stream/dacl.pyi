from typing import Any

from dacl._core.stream.forecasting import Forecasting

class Stream(Forecasting):
    _on_event: Any
    @property
    def _arrivals(self) -> int: ...
    def _govern(
        self,
        routing: Any,
        retention: Any,
        forgetting: Any,
        upkeep: Any,
        horizon: float,
        groups: int,
        cases: int,
        age: int,
    ) -> None: ...
    def _feedback(self, case_id: Any, helped: bool) -> None: ...
    def _progress(self) -> dict[str, Any]: ...
    def _resume(self, progress: dict[str, Any]) -> None: ...
    def _resumed(self) -> None: ...
    def _id_array(self, ids: list[Any]) -> Any: ...
