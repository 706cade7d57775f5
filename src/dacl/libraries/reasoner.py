"""What the verbs in the files beside this one need of the `CaseLibrary` whose methods they are."""

from typing import Any, Protocol

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.changes import Changes
from dacl._core.engine.predictor import Predictor
from dacl.learning.calibrating import Calibrations
from dacl.learning.outcome import Tunable
from dacl.options import QueryOptions
from dacl.results.matches import Matches
from dacl.tables.columns import Read


class Reasoner(Tunable, Protocol):
    _calibrations: Calibrations
    _imputer: Any
    _isolation: Any

    @property
    def _engine(self) -> CaseBase: ...
    @property
    def _predictor(self) -> Predictor: ...
    @property
    def _changes(self) -> Changes: ...
    @property
    def classes(self) -> list[Any]: ...
    @staticmethod
    def _plain(table: Any, **options: Any) -> Any: ...
    def _read(self, table: Any) -> Read: ...
    def _reuse(self, query: Any, k: int | None, options: QueryOptions) -> tuple[Any, Matches]: ...
