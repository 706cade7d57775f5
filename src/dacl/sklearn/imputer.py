"""`CaseLibrary.impute` as a scikit-learn transformer."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from dacl.options import Metric
from dacl.sklearn.base import CaseEstimator, as_table
from dacl.tables.columns import read
from dacl.tables.inference import Declared


class CaseImputer(OneToOneFeatureMixin, TransformerMixin, CaseEstimator):  # type: ignore[misc]
    """Fill blank numbers, dates and categories from the most similar fitted rows.

    A column is learned when it first has a blank to fill. One that had no value in any fitted row
    stays blank.

    Args:
        attributes: How to compare some columns, by name or by position, as for `CaseLibrary`.
        ignore: Columns that are filled, but say nothing about the others.
        metric: "manhattan" or "euclidean".
        n_jobs: How many threads share the work, or -1 for one on each processor.

    Attributes:
        library_: The `CaseLibrary` of the fitted rows.
        n_features_in_: How many columns were fitted.
        feature_names_in_: Their names, if all are text.
        tune, n_neighbors, random_state, tuning_: False or None, since `library_` has no target.

    Example:
        >>> from dacl.sklearn import CaseImputer
        >>> imputer = CaseImputer().fit([[4, "cat"], [5, "cat"], [30, "dog"], [32, "dog"]])
        >>> imputer.transform([[31, None]]).tolist()
        [[31, 'dog']]
    """

    tune, n_neighbors, random_state = False, None, None

    def __init__(
        self,
        *,
        attributes: Declared | None = None,
        ignore: Iterable[Hashable] | None = None,
        metric: Metric = "manhattan",
        n_jobs: int | None = None,
    ) -> None:
        self.attributes = attributes
        self.ignore = ignore
        self.metric = metric
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows to fill from.

        Args:
            X: A frame, an array or a list of dicts, which may have blanks.
            y: Not used, so that the target cannot leak into the features.
        """
        self._build(X, None, None)
        return self

    def transform(self, X: Any) -> Any:
        """Give a copy of X with its blanks filled, and its columns in the fitted order.

        Args:
            X: Rows with the columns that were fitted.

        Returns:
            A frame of the same kind for a frame, so that its columns keep their types, and
            otherwise an array. `set_output` can ask for a frame instead.
        """
        checked = self._table(X)
        table, names, library = as_table(X), self._names, self.library_
        if isinstance(table, np.ndarray):
            filled = library.impute(table, workers=self._workers())
            return filled if filled.dtype != object else as_array(filled.T.tolist())
        if hasattr(table, "columns") and list(read(table, range).columns) == names:
            return library.impute(table, workers=self._workers())
        if hasattr(table, "columns") and set(read(table, range).columns) == set(names):
            ordered = table.select(names) if hasattr(table, "column_names") else table[names]
            return library.impute(ordered, workers=self._workers())
        size, columns, _ = read(checked, range)
        # A key that a dict leaves out is a blank, and so is an ignored column that X lacks.
        given = {name: [None] * size for name in names} | {
            name: [None if value is ... else value for value in values]
            for name, values in columns.items()
        }
        return as_array(list(library.impute(given, workers=self._workers()).values()))


def as_array(columns: list[list[Any]]) -> Any:
    """Columns as a matrix: of numbers if they hold nothing else, and otherwise of objects."""
    matrix = np.column_stack([np.fromiter(values, object, len(values)) for values in columns])
    kinds = {type(value) for values in columns for value in values}
    return matrix.astype(np.float64) if kinds <= {int, float, np.float64, type(None)} else matrix
