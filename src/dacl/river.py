"""A DACL as a river classifier, regressor or clusterer."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from dacl.extras import require
from dacl.libraries.dacl import DACL
from dacl.tables import is_missing

if TYPE_CHECKING:
    from river import base
else:
    base = require("river.base", "river")

__all__ = ["TARGET", "CaseClassifier", "CaseClusterer", "CaseRegressor"]

TARGET = "__target__"  # This column of a model's `library` holds y.
Features = dict[Any, Any]


class Adapter:
    """The parameters and the library. river clones a model from attributes named as parameters."""

    _TARGET_OPTIONS: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        k: int | None = None,
        max_cases: int | None = 5_000,
        max_age: int | None = None,
        max_libraries: int | None = None,
        attributes: Mapping[Any, Any] | None = None,
        metric: str = "manhattan",
        drift: bool = True,
        routing: Any = None,
        retention: Any = None,
        forgetting: Any = None,
        upkeep: Any = None,
    ) -> None:
        parameters = {name: value for name, value in locals().items() if name != "self"}
        for name, value in parameters.items():
            setattr(self, name, value)
        self.library = DACL(**parameters, **self._TARGET_OPTIONS)

    def _retain(self, case: Features) -> None:
        """Store a case, even one with a new feature whose name is like that of an absent one.

        The library takes such a name for a misspelling, unless the case has the other one too.
        """
        try:
            self.library.retain(case)
        except ValueError:
            blank = dict.fromkeys(self.library.columns)
            if case.keys() <= blank.keys():
                raise
            self.library.retain(blank | case)

    def _ask_known(self, verb: Callable[[Features], Any], x: Features) -> Any:
        """In river features come and go, so ask again with those that can be compared, if any."""
        weights = self.library.weights
        query = {n: value for n, value in x.items() if weights.get(n) and not is_missing(value)}
        return verb(query) if query else None


class Predictor(Adapter):
    def _case(self, x: Features, y: Any) -> Features:
        if TARGET in x:
            raise ValueError(f"a feature cannot be named {TARGET!r}")
        return {**x, TARGET: y}

    def debug_one(self, x: Features) -> str:
        """The cases behind the prediction for `x`, as a table."""
        prediction = self._ask_known(self.library.reuse, x)
        return "No case can be compared." if prediction is None else repr(prediction.matches)


class CaseClassifier(Predictor, base.Classifier):  # type: ignore[misc]
    """The vote of the nearest cases, on raw features of any kind. The parameters are DACL's."""

    _TARGET_OPTIONS: ClassVar = {"target": TARGET, "task": "classification"}
    _multiclass = True
    # river wants a probability for every label ever seen, which the library may have forgotten.
    _zeros: dict[Any, float] = {}  # noqa: RUF012 (replaced, never changed)

    def learn_one(self, x: Features, y: Any) -> None:
        self._retain(self._case(x, y))
        if y not in self._zeros and not is_missing(y):
            self._zeros = self._zeros | {y: 0.0}

    def predict_one(self, x: Features) -> Any:
        """The winning label, or None if no case can be compared."""
        try:
            return self.library.predict(x)
        except ValueError:
            return self._ask_known(self.library.predict, x)

    def predict_proba_one(self, x: Features) -> dict[Any, float]:
        """Each label's share of the vote; empty if no case can be compared."""
        try:
            shares = self.library.predict_proba(x)
        except ValueError:
            shares = self._ask_known(self.library.predict_proba, x)
        return self._zeros | shares if shares else {}


class CaseRegressor(Predictor, base.Regressor):  # type: ignore[misc]
    """The mean of the nearest cases, on raw features of any kind. The parameters are DACL's."""

    _TARGET_OPTIONS: ClassVar = {"target": TARGET, "task": "regression"}

    def learn_one(self, x: Features, y: float) -> None:
        self._retain(self._case(x, y))

    def predict_one(self, x: Features) -> float:
        """The weighted mean, or 0.0, as river expects, if no case can be compared."""
        try:
            return self.library.predict(x) or 0.0
        except ValueError:
            return self._ask_known(self.library.predict, x) or 0.0


class CaseClusterer(Adapter, base.Clusterer):  # type: ignore[misc]
    """A cluster for each meta-case, at most `max_libraries`. The parameters are DACL's."""

    def learn_one(self, x: Features) -> None:
        if x:
            self._retain(x)

    def predict_one(self, x: Features) -> int:
        """The id of the nearest meta-case, or 0 if none can be compared."""
        try:
            return self.library.meta_case_of(x) or 0
        except ValueError:
            return self._ask_known(self.library.meta_case_of, x) or 0

    @property
    def centers(self) -> dict[int, Features]:
        """Each cluster's centre, by id."""
        return self.library.centres
