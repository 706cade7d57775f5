from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar, Unpack

from dacl._core.encoding.column import Column
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.changes import Changes
from dacl._core.engine.matches import Found
from dacl._core.engine.placement import Placement
from dacl._core.engine.predictor import Predictor
from dacl.options import Metric, QueryOptions

_Matches = TypeVar("_Matches", bound=Found)

class Library(Generic[_Matches]):
    @property
    def _engine(self) -> CaseBase: ...
    @property
    def _placement(self) -> Placement: ...
    @property
    def _predictor(self) -> Predictor: ...
    @property
    def _changes(self) -> Changes: ...
    def _start(
        self,
        *,
        columns: Iterable[Column],
        width: int,
        departed: Iterable[Any],
        infer_columns: Callable[[tuple[Column, ...], Any, Any], list[Column]],
        growing: bool,
        metric: Metric,
        index: dict[str, Any],
        placement: Placement,
        predictor: Predictor,
        matches_type: type[_Matches],
    ) -> None: ...
    def _become(self, other: Library[_Matches]) -> None: ...
    def __class_getitem__(cls, matches_type: type) -> type: ...
    def __len__(self) -> int: ...
    def __getitem__(self, case_id: Any, /) -> dict[Any, Any]: ...
    def retrieve(
        self,
        query: Any,
        k: int | None = None,
        *,
        radius: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> _Matches:
        """Find the cases most like a query. Of cases at one distance, the earlier comes first.

        Args:
            query: A dict of values by attribute. Those that it leaves out are not compared.
            k: How many cases to find: by default 5, or all within `radius`.
            radius: The greatest distance, from 0 to 1.
            **options: Any of the `QueryOptions`.

        Returns:
            The matches, nearest first. `explain()` on them says why each one matches.

        Example:
            >>> cars = dacl.CaseLibrary({"year": [2011, 2015, 2012], "fuel": ["oil", "gas", "gas"]})
            >>> cars.retrieve({"year": 2011}, k=2).ids
            array([0, 2])
            >>> cars.retrieve({"year": 2011}, k=1, where={"fuel": "gas"}).cases
            [{'year': 2012, 'fuel': 'gas'}]
        """
    def similar(
        self,
        case_id: Any,
        k: int | None = None,
        *,
        radius: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> _Matches:
        """Find the other cases most like a stored one.

        Args:
            case_id: The id of the case, whose attributes are the query.
            k: How many cases to find: by default 5, or all within `radius`.
            radius: The greatest distance, from 0 to 1.
            **options: Any of the `QueryOptions`.

        Example:
            >>> dacl.CaseLibrary({"year": [2011, 2015, 2012]}).similar(0, k=1).cases
            [{'year': 2012}]
        """
    def predict(self, query: Any, k: int | None = None, **options: Unpack[QueryOptions]) -> Any:
        """Reuse the nearest cases' solutions: the likeliest class, or their adapted mean.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
            k: How many cases vote: by default the library's `k`.
            **options: Any of the `QueryOptions`.

        Returns:
            The solution, or None if no case that passes the filters has one.

        Example:
            >>> homes = {"area": [50, 70, 200], "rent": [600, 800, 2500]}
            >>> dacl.CaseLibrary(homes, target="rent").predict({"area": 60}, k=2)
            700.0
        """
    def predict_proba(
        self, query: Any, k: int | None = None, **options: Unpack[QueryOptions]
    ) -> dict[Any, float]:
        """Give the probability of each class that has any, the likeliest first.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
            k: How many cases vote: by default the library's `k`.
            **options: Any of the `QueryOptions`.
        """
    def _reuse(self, query: Any, k: int | None, options: QueryOptions) -> tuple[Any, _Matches]: ...
    def retain(self, case: Any) -> Any:
        """Store a case. It can be retrieved at once.

        Args:
            case: A dict of values by column. Those that it leaves out are missing.

        Returns:
            Its id, or None if the retention policy of a DACL declines it.

        Example:
            >>> library = dacl.CaseLibrary(target="fault")
            >>> library.retain({"noise": "hum", "fault": "fan"})
            0
        """
    def revise(self, case_id: Any, changes: Any) -> None:
        """Change some values of a stored case. It keeps its id, and its place among ties.

        Args:
            case_id: The id of the case.
            changes: A dict of the new values by column. None makes a value missing.
        """
    def forget(self, ids: Any) -> None:
        """Remove cases. If an id is unknown, none is removed.

        Args:
            ids: One id, or a collection of them.
        """
