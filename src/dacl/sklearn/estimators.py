"""The classifier, the regressor and the transformer."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted

from dacl.checks import choice
from dacl.options import Learner, Metric, Task
from dacl.sklearn.base import MODES, CaseEstimator
from dacl.tables import is_missing


def solutions(y: Any, task: str) -> NDArray[Any]:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    dtype = np.float64 if task == "regression" else None
    column: NDArray[Any] = column_or_1d(y, dtype=dtype, warn=True)
    if column.dtype == object:
        missing = np.flatnonzero(np.frompyfunc(is_missing, 1, 1)(column))
        if len(missing):
            raise ValueError(f"y is missing in row {missing[0]}")
    assert_all_finite(column, input_name="y")
    if task == "classification":
        check_classification_targets(column)
    return column


class CasePredictor(CaseEstimator):
    def _predict(self, X: Any) -> Any:
        table, library = self._table(X), self.library_
        if type(table) is list and len(table) == 1:
            return [library.predict(table[0])]
        return library.predict_many(table, workers=self._workers())


class CaseClassifier(ClassifierMixin, CasePredictor):  # type: ignore[misc]
    """A distance-weighted vote of the nearest cases, on raw columns with missing values.

    `fit` learns attribute weights, and `n_neighbors` unless it is given. `tune` may be False or
    name a method of `CaseLibrary.tune`. `attributes`, `ignore` and `metric` are the library's.
    Fitting sets `library_`, `tuning_` (the report, or None) and `classes_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Store the cases, and tune."""
        labels = solutions(y, "classification")
        self._build(X, labels, "classification")
        self.classes_ = np.unique(labels)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Store more cases, and tune again whenever they have doubled. New classes may come."""
        labels, fitted = solutions(y, "classification"), hasattr(self, "library_")
        known = [self.classes_] if fitted else []
        if classes is not None:
            known.append(classes)
        every = unique_labels(labels, *known)
        if fitted:
            self._extend(X, labels)
        else:
            self._build(X, labels, "classification")
        self.classes_ = every
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that wins each row's vote. A tie goes to the nearer cases."""
        return np.asarray(self._predict(X), self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The shares of each row's vote, in the order of `classes_`."""
        table = self._table(X)
        found = self.library_.predict_proba_many(table, workers=self._workers())
        if found.shape[1] == len(self.classes_):
            return found
        shares = np.zeros((len(found), len(self.classes_)))
        shares[:, self.classes_.searchsorted(self.library_.classes)] = found
        return shares


class CaseRegressor(RegressorMixin, CasePredictor):  # type: ignore[misc]
    """A distance-weighted mean of the nearest cases. Takes the parameters of `CaseClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:
        """Store the cases, and tune."""
        self._build(X, solutions(y, "regression"), "regression")
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Store more cases, and tune again whenever they have doubled."""
        if not hasattr(self, "library_"):
            return self.fit(X, y)
        self._extend(X, solutions(y, "regression"))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The mean for each row."""
        return np.asarray(self._predict(X), np.float64)


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CaseEstimator):  # type: ignore[misc]
    """Rows as a sparse graph of their nearest cases, for estimators with metric="precomputed".

    In "distance" mode a row has `n_neighbors + 1` entries, as those estimators expect, since a
    fitted row finds itself. With `tune`, `fit` needs y, and learns the weights from it.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        tune: bool | Learner = False,
        attributes: Mapping[Any, Any] | None = None,
        ignore: list[Any] | None = None,
        metric: Metric = "manhattan",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_neighbors,
            tune=tune,
            attributes=attributes,
            ignore=ignore,
            metric=metric,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.mode = mode

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the cases. If tuning, a y of floats is taken for numbers, any other for classes."""
        choice("mode", self.mode, MODES)
        if self.tune:
            task: Task = "regression" if np.asarray(y).dtype.kind == "f" else "classification"
            self._build(X, solutions(y, task), task)
        else:
            self._build(X, None, None)
        self.n_samples_fit_ = self._n_features_out = len(self.library_)
        return self

    def transform(self, X: Any) -> Any:
        """A sparse matrix with a row for each of X and a column for each fitted case."""
        check_is_fitted(self, "library_")
        k = self.library_.k
        if self.mode == "distance":
            k += 1  # A fitted row finds itself, which the next estimator does not count.
        return self.kneighbors_graph(X, k, self.mode)
