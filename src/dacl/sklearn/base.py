"""What the estimators share: reading X, keeping a tuned library, and finding neighbours."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args, overload

import numpy as np
from joblib import effective_n_jobs  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from dacl.checks import choice, positive_integer, suggestion
from dacl.learning.tuning import FEWEST_CASES, METHODS
from dacl.libraries.case_library import CaseLibrary
from dacl.options import Learner, Metric, Task
from dacl.results.display import unused_name
from dacl.sklearn.rows import Rows
from dacl.tables.columns import read
from dacl.tables.inference import Declared
from dacl.tables.suggested import SEQUENCES

Mode: TypeAlias = Literal["distance", "connectivity"]
Seed: TypeAlias = int | np.random.RandomState | None
Neighbours: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int64]]
MODES: tuple[str, ...] = get_args(Mode)


def has_names(table: Any) -> bool:
    if isinstance(table, list) and table:
        return isinstance(table[0], Mapping)
    return hasattr(table, "columns") or type(table) is dict


def unmasked(row: Any) -> Any:
    """Put None in the masked cells of a row, since an array made of rows drops their masks.

    Args:
        row: One item of a sequence, which may be a masked array.
    """
    return row.tolist() if isinstance(row, np.ma.MaskedArray) else row


def whole_cells(row: Any) -> Any:
    """Keep numpy from taking the vectors or the places in a row for a third dimension.

    Args:
        row: One item of a sequence of rows.
    """
    if isinstance(row, list | tuple) and row and isinstance(row[0], SEQUENCES):
        return np.fromiter(row, object, len(row))
    return row


def as_table(table: Any) -> Any:
    """A table with names as it is, and anything else as a checked 2-D array."""
    if has_names(table):
        return table
    if type(table) is np.ndarray and table.ndim == 2 and table.size and table.dtype.kind in "fiub":
        return table
    if isinstance(table, np.ma.MaskedArray):  # `check_array` would drop the mask
        return np.ma.array(as_table(table.data), mask=np.ma.getmaskarray(table))
    dtype = None
    if isinstance(table, Sequence) and not isinstance(table, str):
        # Left to itself, numpy would turn the numbers of a mixed list into text.
        table, dtype = [whole_cells(unmasked(row)) for row in table], object
    return check_array(table, dtype=dtype, ensure_all_finite=False)


class CaseEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        tune: bool | Learner = True,
        attributes: Declared | None = None,
        ignore: Iterable[Hashable] | None = None,
        metric: Metric = "manhattan",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.tune = tune
        self.attributes = attributes
        self.ignore = ignore
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _reuse_options(self) -> dict[str, Any]:
        """The library's keywords on reuse. Where only neighbours are wanted, nothing is adapted."""
        return {"adaptation": False}

    def _build(self, X: Any, rows: Rows | None, task: Task | None) -> None:
        """Start afresh. After an error the estimator is as it was."""
        if not isinstance(self.tune, bool | np.bool_):
            choice("tune", self.tune, METHODS)
        rows = rows or Rows()
        size, columns, hints = read(as_table(X), range)
        if not size or not columns:
            raise ValueError(f"X has {size} rows and {len(columns)} columns; it needs one of each")
        ignore = [self.ignore] if isinstance(self.ignore, str) else list(self.ignore or ())
        declared = {n: hints[n] for n in hints if n not in ignore} | dict(self.attributes or {})
        added = {field: unused_name(field, columns) for field in rows.given()}
        table = columns | rows.columns(size, added)
        library = self._library_of(table, added, task, ignore, declared)
        if len(weightless := rows.weightless()) == size:
            raise ValueError("every row's weight is zero; at least one must be above zero")
        if len(weightless):
            # The others are stored afresh, so that those rows have no say in what is wild.
            kept = np.delete(library.ids, weightless)
            cases, library = library.to_columns(kept), library.empty_copy()
            library.retain_many(cases, ids=kept)
        self._tune(library, added)
        self.library_, self._added, self._row_count = library, added, size
        self._names, self.n_features_in_ = list(columns), len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.array(self._names, object)

    def _library_of(
        self,
        table: Any,
        added: Mapping[str, Hashable],
        task: Task | None,
        ignore: Iterable[Hashable],
        attributes: Declared,
    ) -> CaseLibrary:
        return CaseLibrary(
            table,
            target=added.get("target"),
            task=task,
            ignore=[*ignore, added["groups"]] if "groups" in added else ignore,
            attributes=attributes,
            metric=self.metric,
            k=5 if self.n_neighbors is None else positive_integer("n_neighbors", self.n_neighbors),
            case_weight=added.get("sample_weight"),
            **self._reuse_options(),
        )

    def _extend(self, X: Any, rows: Rows) -> None:
        library, first = self.library_, self._row_count
        size, columns, _ = read(self._table(X), range)
        added = {field: unused_name(field, self._names) for field in rows.given()} | self._added
        if added != self._added:
            library = self._with_columns(added)
        table = columns | rows.columns(size, added)
        library.retain_many(table, ids=np.arange(first, first + size))
        library.forget(first + rows.weightless())
        self._row_count += size
        if library is not self.library_ or len(library) >= 2 * self._tuned_at:
            self._tune(library, added)
        self.library_, self._added = library, added

    def _with_columns(self, added: Mapping[str, Hashable]) -> CaseLibrary:
        """The same cases in a library that also takes weights or groups, which they are without."""
        old = self.library_
        cases = {name: [None] * len(old) for name in added.values()} | old.to_columns()
        ignore = [name for name in old.options["ignore"] if name in self._names]
        library = self._library_of(cases, added, old.task, ignore, old.attributes).empty_copy()
        library.retain_many(cases, ids=old.ids)
        return library

    def _tune(self, library: CaseLibrary, added: Mapping[str, Hashable]) -> None:
        report = None
        if self.tune and library.target is not None and len(library) >= FEWEST_CASES:
            report = library.tune(
                self.tune if isinstance(self.tune, str) else None,
                k=self.n_neighbors,
                groups=added.get("groups"),
                seed=check_random_state(self.random_state).randint(2**31 - 1),
                workers=self._workers(),
            )
        self.tuning_, self._tuned_at = report, len(library)

    def _workers(self) -> int:
        return 1 if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _table(self, X: Any) -> Any:
        """X checked against the columns that were fitted, in a form that is quick to read."""
        if "library_" not in self.__dict__:
            check_is_fitted(self, "library_")
        table, fitted = as_table(X), self._names
        if isinstance(table, list):
            return table  # Dicts may leave out columns, so their names are not checked here.
        if isinstance(table, np.ndarray):
            if table.shape[1] != len(fitted):
                raise ValueError(
                    f"X has {table.shape[1]} features, but {type(self).__name__} "
                    f"is expecting {len(fitted)} features as input"
                )
            return from_rows(table, fitted)
        found = read(table, range)
        columns = found.columns
        if list(columns) == fitted:
            return found
        if fitted == list(range(len(columns))) and columns.keys() != set(fitted):
            return dict(zip(fitted, columns.values(), strict=True))
        check_names(columns, fitted, self.library_.attributes)
        return columns

    @overload
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: Literal[True] = True
    ) -> Neighbours: ...
    @overload
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, *, return_distance: Literal[False]
    ) -> NDArray[np.int64]: ...
    @overload
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Neighbours | NDArray[np.int64]: ...
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Neighbours | NDArray[np.int64]:
        """Find the fitted cases nearest to each row.

        Args:
            X: The queries, with the columns that were fitted. By default each fitted case is one,
                and does not find itself.
            n_neighbors: How many to find for each: by default the fitted library's `k`.
            return_distance: Whether to give the distances too.

        Returns:
            A matrix of distances and one of row numbers, nearest first, or only the second. A
            blank row has infinite distances, and the row numbers -1.
        """
        check_is_fitted(self, "library_")
        library, workers = self.library_, self._workers()
        k = library.k if n_neighbors is None else positive_integer("n_neighbors", n_neighbors)
        if X is not None:
            distances, ids = library.retrieve_many(self._table(X), k, workers=workers)
        else:
            found = library.similar_many(library.ids, k, workers=workers)
            # A row of weight 0 is not stored, but the later rows must keep their places.
            shape = self._row_count, found[1].shape[1]
            distances, ids = np.full(shape, np.inf), np.full(shape, -1)
            distances[library.ids], ids[library.ids] = found
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: Mode = "connectivity"
    ) -> csr_matrix:
        """Give what `kneighbors` finds as a sparse matrix, with a column for each fitted case.

        Args:
            X, n_neighbors: As for `kneighbors`.
            mode: "connectivity" for entries of 1, or "distance" for the distances.
        """
        choice("mode", mode, MODES)
        distances, ids = self.kneighbors(X, n_neighbors)
        matched = ids >= 0  # a blank row has no neighbours
        values = distances[matched] if mode == "distance" else np.ones(matched.sum())
        starts = np.concatenate([[0], matched.sum(axis=1).cumsum()])
        return csr_matrix((values, ids[matched], starts), (len(ids), self._row_count))


def from_rows(rows: NDArray[Any], names: list[Any]) -> Any:
    if len(rows) == 1 and rows.dtype.kind not in "mM":
        return [dict(zip(names, rows[0].tolist(), strict=True))]
    return dict(zip(names, rows.T, strict=True))


def check_names(names: Collection[Any], fitted: list[Any], compared: Mapping[Any, Any]) -> None:
    """Columns may come in any order, but a frame that lacks one is probably a mistake."""
    for name in names:
        if name not in fitted:
            raise ValueError(f"X has the unknown column {name!r}; {suggestion(name, fitted)}")
    for name in compared:
        if name not in names:
            raise ValueError(f"X lacks the column {name!r}; fill it with None to leave it unasked")
