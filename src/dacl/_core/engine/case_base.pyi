from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.encoding.coded import Cells
from dacl._core.encoding.schema import Schema
from dacl._core.engine.engine import Engine
from dacl.results.matches import Matches

_ByName: TypeAlias = Mapping[Any, Any] | None

class Retrieval(Engine):
    _k: int
    def __getitem__(self, case_id: Any, /) -> dict[Any, Any]: ...
    def retrieve(
        self,
        query: Any,
        k: int | None = None,
        *,
        weights: _ByName = None,
        where: _ByName = None,
        radius: float | None = None,
        search: str | None = None,
        probe: int | None = None,
    ) -> Matches: ...
    def predict(
        self,
        query: Any,
        k: int | None = None,
        *,
        weights: _ByName = None,
        where: _ByName = None,
        search: str | None = None,
        probe: int | None = None,
    ) -> Any: ...
    def predict_proba(
        self,
        query: Any,
        k: int | None = None,
        *,
        weights: _ByName = None,
        where: _ByName = None,
        search: str | None = None,
        probe: int | None = None,
    ) -> dict[Any, float]: ...
    @property
    def _schema(self) -> Schema: ...
    @property
    def _next_id(self) -> int: ...
    def _use_matches_type(self, matches_type: type[Matches]) -> None: ...
    def _is_growing(self) -> bool: ...
    def _visits(self, query: Any, k: int, **options: Any) -> dict[str, Any]: ...
    def _reuse(
        self, query: Any, k: int | None, **options: Any
    ) -> tuple[Any, dict[Any, float], Matches]: ...
    def _retrieve_many(
        self,
        table: Any,
        k: int | None,
        weights: _ByName,
        where: _ByName,
        radius: float | None,
        search: str | None,
        probe: int | None,
        workers: int,
    ) -> tuple[Any, Any]: ...
    def _neighbours(
        self,
        ids: ArrayLike,
        k: int,
        weights: _ByName = None,
        where: _ByName = None,
        workers: int = 1,
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def _predict_many(
        self, table: Any, k: int | None, **options: Any
    ) -> list[Any] | NDArray[np.float64]: ...
    def _predict_proba_many(
        self, table: Any, classes: list[Any], k: int | None, **options: Any
    ) -> NDArray[np.float64]: ...
    def _arrival_ids(self, group: int = -1) -> NDArray[np.int64]: ...
    def _arrival_id(self, case_id: Any) -> int: ...
    def _user_ids(self, ids: NDArray[np.int64]) -> NDArray[Any]: ...
    def _cells(self, name: Hashable, ids: ArrayLike | None = None) -> Cells: ...
    def _all_cells(self, ids: ArrayLike | None = None) -> dict[Hashable, Cells]: ...
    def _placements(
        self, ids: ArrayLike | None = None
    ) -> tuple[NDArray[np.intc], NDArray[np.float64]]: ...
