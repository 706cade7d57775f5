"""A DACL as a river classifier, regressor or clusterer.

A feature leaves with its last case, and the stored cases may have 10,000 between them. Cluster ids
are stable, and need not be consecutive. river's own memory figure does not see the cases, but
`model.library.nbytes` does.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from dacl.extras import require
from dacl.libraries.dacl import DACL
from dacl.options import Metric
from dacl.policies import Drift, Forgetting, Retention, Routing, Upkeep
from dacl.policies.choosing import ForgettingName, RetentionName, RoutingName, UpkeepName
from dacl.reuse.settings import Adapting, ClassWeight
from dacl.reuse.voting import Voting, VotingName
from dacl.tables import is_missing
from dacl.tables.inference import Declared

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
    _new_features = False  # whether the last query had some that no case has

    def __init__(
        self,
        k: int | None = None,
        max_cases: int | None = 5_000,
        max_age: int | None = None,
        max_libraries: int | None = None,
        attributes: Declared | None = None,
        metric: Metric = "manhattan",
        drift: Drift | bool | None = True,
        routing: Routing | RoutingName | None = None,
        retention: Retention | RetentionName | None = None,
        forgetting: Forgetting | ForgettingName | None = None,
        upkeep: Upkeep | UpkeepName | None = None,
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        class_weight: ClassWeight = None,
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

    def _ask(self, verb: Callable[[Features], Any], x: Features) -> Any:
        """In river features come and go, so ask with those that can be compared, if any."""
        query = x
        if self._new_features:
            # Being refused costs more than looking, since the error seeks a similar name.
            known = set(self.library.columns)
            query = {name: value for name, value in x.items() if name in known}
            self._new_features = len(query) < len(x)
        try:
            return verb(query) if query else None
        except ValueError:
            self._new_features = True
        weights = self.library.weights
        query = {n: value for n, value in x.items() if weights.get(n) and not is_missing(value)}
        return verb(query) if query else None


class Predictor(Adapter):
    def _case(self, x: Features, y: Any) -> Features:
        if TARGET in x:
            raise ValueError(f"a feature cannot be named {TARGET!r}")
        return {**x, TARGET: y}

    def debug_one(self, x: Features) -> str:
        """Give the cases behind a prediction, as the text of a table.

        Args:
            x: As for `predict_one`.
        """
        prediction = self._ask(self.library.reuse, x)
        return "No case can be compared." if prediction is None else repr(prediction.matches)


class CaseClassifier(Predictor, base.Classifier):  # type: ignore[misc]
    """The vote of the nearest cases, on raw features of any kind.

    Args:
        max_cases: Above this size, the case of least worth is forgotten. None keeps every case.
        k, max_age, max_libraries, attributes, metric, drift: As for `DACL`.
        routing, retention, forgetting, upkeep: The policies, as for `DACL`.
        voting, adaptation, class_weight: As for `CaseLibrary`.

    Attributes:
        library: The `DACL` that holds the cases, with y in the column `dacl.river.TARGET`.

    Example:
        >>> from dacl.river import CaseClassifier
        >>> model = CaseClassifier(max_cases=1_000)
        >>> model.learn_one({"sky": "clear", "wind": 3}, "walk")
        >>> model.learn_one({"sky": "rain", "wind": 30}, "bus")
        >>> model.predict_one({"sky": "rain", "wind": 22})
        'bus'
    """

    _TARGET_OPTIONS: ClassVar = {"target": TARGET, "task": "classification"}
    _multiclass = True
    # river wants a probability for every label ever seen, which the library may have forgotten.
    _zeros: dict[Any, float] = {}  # noqa: RUF012 (replaced, never changed)

    def learn_one(self, x: Features, y: Any) -> None:
        """Offer a case to the library.

        Args:
            x: The features by name. One that is left out counts as unknown, and not as zero.
            y: Its label.
        """
        self._retain(self._case(x, y))
        if y not in self._zeros and not is_missing(y):
            self._zeros = self._zeros | {y: 0.0}

    def predict_one(self, x: Features, **keywords: Any) -> Any:
        """Give the label that wins the vote, or None if no case can be compared.

        Args:
            x: The features by name. One that no case has shown is left out.
            **keywords: What a river pipeline may pass along. They are not used.
        """
        return self._ask(self.library.predict, x)

    def predict_proba_one(self, x: Features, **keywords: Any) -> dict[Any, float]:
        """Give each label's probability, or an empty dict if no case can be compared.

        Args:
            x: As for `predict_one`.
            **keywords: What a river pipeline may pass along. They are not used.
        """
        shares = self._ask(self.library.predict_proba, x)
        return self._zeros | shares if shares else {}


class CaseRegressor(Predictor, base.Regressor):  # type: ignore[misc]
    """The weighted mean of the nearest cases, on raw features of any kind.

    Args:
        max_cases: Above this size, the case of least worth is forgotten. None keeps every case.
        k, max_age, max_libraries, attributes, metric, drift: As for `DACL`.
        routing, retention, forgetting, upkeep: The policies, as for `DACL`.
        voting, adaptation: As for `CaseLibrary`.
        class_weight: It must be None, since there are no classes.

    Attributes:
        library: The `DACL` that holds the cases, with y in the column `dacl.river.TARGET`.
    """

    _TARGET_OPTIONS: ClassVar = {"target": TARGET, "task": "regression"}

    def learn_one(self, x: Features, y: float) -> None:
        """Offer a case to the library.

        Args:
            x: The features by name. One that is left out counts as unknown, and not as zero.
            y: The number to predict.
        """
        self._retain(self._case(x, y))

    def predict_one(self, x: Features, **keywords: Any) -> float:
        """Give the weighted mean. If no case can be compared it is 0.0, as river expects.

        Args:
            x: The features by name. One that no case has shown is left out.
            **keywords: What a river pipeline may pass along. They are not used.
        """
        return self._ask(self.library.predict, x) or 0.0


class CaseClusterer(Adapter, base.Clusterer):  # type: ignore[misc]
    """Clusters of raw features of any kind. It finds their number, unless given `max_libraries`.

    Args:
        max_cases: Above this size, the case of least worth is forgotten. None keeps every case.
        k, max_age, max_libraries, attributes, metric, drift: As for `DACL`.
        routing, retention, forgetting, upkeep: The policies, as for `DACL`.
        voting, adaptation, class_weight: Leave these out, since no solution is predicted.

    Attributes:
        library: The `DACL` that holds the cases.
    """

    def learn_one(self, x: Features) -> None:
        """Offer a case to the library, unless it has no features.

        Args:
            x: The features by name. One that is left out counts as unknown, and not as zero.
        """
        if x:
            self._retain(x)

    def predict_one(self, x: Features, **keywords: Any) -> int:
        """Give the id of the cluster that a case lies in, or 0 if none can be compared.

        Args:
            x: The features by name. One that no case has shown is left out.
            **keywords: What a river pipeline may pass along. They are not used.
        """
        return self._ask(self.library.meta_case_of, x) or 0

    @property
    def centers(self) -> dict[int, Features]:
        """Each cluster's centre, by id."""
        return self.library.centres
