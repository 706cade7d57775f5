"""The classifier, the regressor and the transformer."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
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
from dacl.reuse.settings import Adapting, ClassWeight
from dacl.reuse.voting import Voting, VotingName
from dacl.sklearn.base import MODES, CaseEstimator, Mode, Seed, unmasked
from dacl.sklearn.rows import Rows, check_classes, checked_groups, checked_weights, weights_by_class
from dacl.tables import is_missing
from dacl.tables.inference import Declared


def solutions(y: Any, task: Task) -> NDArray[Any]:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if np.ma.is_masked(y):
        # The cases stay, with no solution, as those of a library do.
        blank = column_or_1d(np.ma.getmaskarray(y))
        known = solutions(np.ravel(y.data)[~blank], task)
        masked: Any = np.ma.array(np.zeros(len(blank), known.dtype), mask=True)
        masked[~blank] = known
        return masked  # type: ignore[no-any-return]
    if isinstance(y, Sequence) and not isinstance(y, str):
        y = list(map(unmasked, y))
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


def rows_of(y: Any, task: Task, sample_weight: ArrayLike | None, groups: ArrayLike | None) -> Rows:
    known = solutions(y, task)
    return Rows(known, checked_weights(sample_weight, len(known)), checked_groups(groups))


class CasePredictor(CaseEstimator):
    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        tune: bool | Learner = True,
        attributes: Declared | None = None,
        ignore: Iterable[Hashable] | None = None,
        metric: Metric = "manhattan",
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        random_state: Seed = 0,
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
        self.voting = voting
        self.adaptation = adaptation

    def _reuse_options(self) -> dict[str, Any]:
        return {"voting": self.voting, "adaptation": self.adaptation}

    def _predict(self, X: Any) -> Any:
        table, library = self._table(X), self.library_
        if type(table) is list and len(table) == 1:
            with suppress(ValueError):  # a batch names the row, and allows it to be blank
                return [library.predict(table[0])]
        found = library.predict_many(table, workers=self._workers())
        blank = np.equal(found, np.array(None)) if found.dtype == object else found != found
        if blank.any():
            found[blank] = self._without_evidence()
        return found

    def _solved(self) -> tuple[Any, NDArray[np.float64]]:
        """The cells of the stored solutions, and the weight of each."""
        target, weight = self.library_.target, self._added.get("sample_weight")
        cases = self.library_.to_columns(columns=[target, weight] if weight else [target])
        solved = cases[target].present()
        weights = np.nan_to_num(cases[weight].values, nan=1) if weight else np.ones(len(solved))
        return cases[target][solved], weights[solved]

    def _without_evidence(self) -> Any:
        """The answer for a blank row."""
        raise NotImplementedError


class CaseClassifier(ClassifierMixin, CasePredictor):  # type: ignore[misc]
    """A weighted vote of the nearest cases, on raw columns with missing values.

    Args:
        n_neighbors: How many cases vote. By default it is learned, or 5 if there is no tuning.
        tune: Whether `fit` learns the weights of the attributes. It may also name a method of
            `CaseLibrary.tune`. Fewer than four cases are not tuned.
        attributes, ignore, metric, voting, adaptation: As for `CaseLibrary`.
        class_weight: "balanced" to answer as if all classes were equally common, or a dict of
            weights by class, by which the sample weights are multiplied.
        random_state: The seed for tuning.
        n_jobs: How many threads share tuning and batches, or -1 for one on each processor.

    Attributes:
        library_: The fitted `CaseLibrary`, which can give the reasons for a prediction.
        tuning_: The report of the latest tuning, or None if there was none.
        classes_: The classes, sorted.
        n_features_in_: How many columns were fitted.
        feature_names_in_: Their names. It is set only if all of them are strings.

    Example:
        >>> from dacl.sklearn import CaseClassifier
        >>> X = {"kg": [4, 5, 30, 35], "coat": ["short", None, "long", "short"]}
        >>> model = CaseClassifier(1, tune=False).fit(X, ["cat", "cat", "dog", "dog"])
        >>> model.predict([{"kg": 28, "coat": "long"}]).tolist()
        ['dog']
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        tune: bool | Learner = True,
        attributes: Declared | None = None,
        ignore: Iterable[Hashable] | None = None,
        metric: Metric = "manhattan",
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        class_weight: ClassWeight | Mapping[Any, float] = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_neighbors,
            tune=tune,
            attributes=attributes,
            ignore=ignore,
            metric=metric,
            voting=voting,
            adaptation=adaptation,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def _reuse_options(self) -> dict[str, Any]:
        named = None if isinstance(self.class_weight, Mapping) else self.class_weight
        return {"voting": self.voting, "adaptation": self.adaptation, "class_weight": named}

    def _weighted(self, rows: Rows) -> Rows:
        if not isinstance(self.class_weight, Mapping):
            return rows
        own = 1.0 if rows.sample_weight is None else rows.sample_weight
        return rows._replace(sample_weight=own * weights_by_class(self.class_weight, rows.target))

    def _frequencies(self) -> dict[Any, float]:
        totals: dict[Any, float] = defaultdict(float)
        for label, weight in zip(*(each.tolist() for each in self._solved()), strict=True):
            totals[label] += weight
        if self.library_.class_weight == "balanced":
            totals = dict.fromkeys(sorted(totals, key=lambda label: -totals[label]), 1.0)
        total = sum(totals.values())
        return {label: weight / total for label, weight in totals.items()}

    def _without_evidence(self) -> Any:
        frequencies = self._frequencies()
        return max(frequencies, key=frequencies.__getitem__)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Store the cases in a new library, and tune it.

        Args:
            X: A data frame, a dict of columns, a list of dicts or a 2-D array.
            y: The class of each row.
            sample_weight: How much each row counts in votes and in tuning. A row of weight 0 is
                left out, and the others keep their row numbers.
            groups: A label for each row, such as a person. In tuning, rows with the same one do
                not predict each other.
        """
        rows = rows_of(y, "classification", sample_weight, groups)
        classes = np.unique(np.ma.compressed(rows.target))
        if isinstance(self.class_weight, Mapping):
            check_classes(self.class_weight, classes.tolist())
        self._build(X, self._weighted(rows), "classification")
        self.classes_ = classes
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Store more cases, and tune again whenever their number has doubled.

        Args:
            X, y, sample_weight, groups: As for `fit`. They may bring new classes.
            classes: Classes to list in `classes_` even before a case has them.
        """
        rows = self._weighted(rows_of(y, "classification", sample_weight, groups))
        fitted = hasattr(self, "library_")
        known: list[ArrayLike] = [self.classes_] if fitted else []
        if classes is not None:
            known.append(classes)
        every = unique_labels(np.ma.compressed(rows.target), *known)
        if fitted:
            self._extend(X, rows)
        else:
            self._build(X, rows, "classification")
        self.classes_ = every
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the class that wins each row's vote. A tie goes to the nearer cases.

        Args:
            X: The queries, with the columns that were fitted. A missing value is not compared.
                A blank row gets the commonest class.
        """
        return np.asarray(self._predict(X), self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give the probabilities for each row, with a column for each of `classes_`.

        Args:
            X: As for `predict`.
        """
        table = self._table(X)
        found = self.library_.predict_proba_many(table, workers=self._workers())
        if (blank := ~found.any(axis=1)).any():
            frequencies = self._frequencies()
            found[blank] = [frequencies.get(each, 0.0) for each in self.library_.classes]
        if found.shape[1] == len(self.classes_):
            return found
        shares = np.zeros((len(found), len(self.classes_)))
        shares[:, self.classes_.searchsorted(self.library_.classes)] = found
        return shares


class CaseRegressor(RegressorMixin, CasePredictor):  # type: ignore[misc]
    """A weighted mean of the nearest cases' adapted solutions, on raw columns with missing values.

    Args:
        n_neighbors, tune, attributes, ignore, metric, random_state, n_jobs: As for
            `CaseClassifier`.
        voting, adaptation: As for `CaseLibrary`.

    Attributes:
        library_, tuning_, n_features_in_, feature_names_in_: As for `CaseClassifier`.

    Example:
        >>> from dacl.sklearn import CaseRegressor
        >>> model = CaseRegressor(2, tune=False).fit({"area": [50, 70, 200]}, [600, 800, 2500])
        >>> model.predict({"area": [60]})
        array([700.])
    """

    def _without_evidence(self) -> Any:
        cells, weights = self._solved()
        return np.average(cells.values, weights=weights)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Store the cases in a new library, and tune it.

        Args:
            X: A data frame, a dict of columns, a list of dicts or a 2-D array.
            y: The number to predict for each row.
            sample_weight, groups: As for `CaseClassifier.fit`.
        """
        self._build(X, rows_of(y, "regression", sample_weight, groups), "regression")
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Store more cases, and tune again whenever their number has doubled.

        Args:
            X, y, sample_weight, groups: As for `fit`.
        """
        if not hasattr(self, "library_"):
            return self.fit(X, y, sample_weight, groups)
        self._extend(X, rows_of(y, "regression", sample_weight, groups))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Give the weighted mean of the nearest cases' solutions for each row.

        Args:
            X: The queries, with the columns that were fitted. A missing value is not compared.
                A blank row gets the mean of all solutions.
        """
        return np.asarray(self._predict(X), np.float64)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """Give a matrix with the low and the high end of each row's interval.

        Args:
            X: As for `predict`. The interval of a blank row has no ends.
            coverage: The share of rows whose true number should lie in their interval.
        """
        table = self._table(X)
        ends = self.library_.predict_interval_many(table, coverage, workers=self._workers())
        return np.where(np.isnan(ends).T, [-np.inf, np.inf], np.transpose(ends))


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CaseEstimator):  # type: ignore[misc]
    """Rows as a sparse graph of their nearest cases, for estimators with metric="precomputed".

    Args:
        n_neighbors: How many neighbours each row has. In "distance" mode it gets one entry more, as
            those estimators expect, since a fitted row finds itself.
        mode: "distance" for the distances, or "connectivity" for entries of 1.
        tune: Whether `fit` learns the weights of the attributes, for which it needs y. It may also
            name a method of `CaseLibrary.tune`.
        attributes, ignore, metric, random_state, n_jobs: As for `CaseClassifier`.

    Attributes:
        n_samples_fit_: How many cases were fitted.
        library_, tuning_, n_features_in_, feature_names_in_: As for `CaseClassifier`.

    Example:
        >>> from dacl.sklearn import NeighborsTransformer
        >>> NeighborsTransformer(1).fit_transform({"x": [0, 1, 4]}).toarray()
        array([[0.  , 0.25, 0.  ],
               [0.25, 0.  , 0.  ],
               [0.  , 0.75, 0.  ]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: Mode = "distance",
        tune: bool | Learner = False,
        attributes: Declared | None = None,
        ignore: Iterable[Hashable] | None = None,
        metric: Metric = "manhattan",
        random_state: Seed = 0,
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

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Store the cases in a new library.

        Args:
            X: A data frame, a dict of columns, a list of dicts or a 2-D array.
            y: The solutions, which only tuning uses. Floats are numbers, and all else is classes.
        """
        choice("mode", self.mode, MODES)
        if self.tune:
            task: Task = "regression" if np.asarray(y).dtype.kind == "f" else "classification"
            self._build(X, Rows(solutions(y, task)), task)
        else:
            self._build(X, None, None)
        self.n_samples_fit_ = self._n_features_out = len(self.library_)
        return self

    def transform(self, X: Any) -> csr_matrix:
        """Give a sparse matrix with a row for each query and a column for each fitted case.

        Args:
            X: The queries, with the columns that were fitted. A missing value is not compared.
        """
        check_is_fitted(self, "library_")
        k = self.library_.k
        if self.mode == "distance":
            k += 1  # A fitted row finds itself, which the next estimator does not count.
        return self.kneighbors_graph(X, k, self.mode)
