"""Queries from C, Cython and numba, without the GIL."""

import ctypes
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.engine.callers import QUERY_ADDRESS, Caller, PointCaller, TableCaller
from dacl.checks import positive_integer
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.kdtree import KDTree
from dacl.options import QueryOptions, copy_of_options
from dacl.results.read_only import ReadOnly
from dacl.tables.inference import as_names

__all__ = ["Searcher", "query"]

MOST_MATCHES = 10_000_000
# `dacl_query` as numba can call it: with a searcher's address, and three arrays' `ctypes`.
query = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_size_t, *[ctypes.c_void_p] * 3)(QUERY_ADDRESS)


class Searcher:
    """The memory and the options for one thread's compiled queries on a library.

    A query has a float64 for each column, and NaN leaves one out. A time is in seconds, and a date
    in seconds since 1970, in UTC if it has a zone. Tags, words, texts, vectors, places, functions
    and `relative` measures cannot be asked, so leave them out of `columns`. A query is a
    `DACL_BAD_QUERY` if a value is infinite or names no category, if a point has a NaN, or if it
    asks nothing. It is `DACL_FAILED` once the searcher no longer fits its library, as after
    `alter`.

    A query takes no memory and no GIL, with these exceptions:

    - It waits while a change is being made. After about a millisecond it takes the GIL for a
      moment, to join the queue.
    - The first query after a change to the weights or the columns prepares the searcher again, with
      the GIL. So does the first after any change, if there is a `where`, `exclude` or `probe`, or
      it names a category that no case has.
    - A filter needs the GIL to tell apart values that float64 cannot, such as long integers.
    - Memory for a probe, or for the sketches of wide points, is taken again once the library has
      outgrown it.

    Args:
        library: A `KDTree`, or a `CaseLibrary` of any class.
        k: The most matches that a query gives.
        columns: The attributes of a table that a query gives, in order. By default they are all.
        categories: By column, the values that a query can name by their place in this list. By
            default they are those that the library has now.
        **options: Of the `QueryOptions`, any but `prefer`, `distinct` and `diversity`.

    Example:
        >>> searcher = dacl.compiled.Searcher(dacl.KDTree([[0, 0], [3, 4]]), k=1)
        >>> searcher([3, 3])
        (array([1.]), array([1]))
    """

    _caller: Caller

    def __init__(
        self,
        library: KDTree | CaseLibrary,
        k: int = 1,
        *,
        columns: Iterable[Hashable] | None = None,
        categories: Mapping[Any, Iterable[Any]] | None = None,
        **options: Unpack[QueryOptions],
    ) -> None:
        if hasattr(self, "_caller"):
            raise RuntimeError("a Searcher cannot be initialised twice")
        if not isinstance(library, KDTree | CaseLibrary):
            raise TypeError(
                f"a KDTree or a library of cases is needed, not {type(library).__name__}"
            )
        if positive_integer("k", k) > MOST_MATCHES:
            raise ValueError(f"k can be at most {MOST_MATCHES:,}")
        # The options are read again after a change to the library.
        given = copy_of_options({n: v for n, v in options.items() if v is not None})
        self._library, self._categories = library, dict[Any, tuple[Any, ...]]()
        if isinstance(library, KDTree):
            if columns is not None or categories is not None or given.keys() - {"search"}:
                raise TypeError("a KDTree takes only k and search")
            self._columns: tuple[Hashable, ...] = tuple(range(library.width))
            self._caller = PointCaller(library._engine, k, library.width, given.get("search"))
        else:
            library.while_unchanged(self._start, library, k, columns, dict(categories or {}), given)

    def _start(
        self,
        library: CaseLibrary,
        k: int,
        columns: Iterable[Hashable] | None,
        categories: dict[Any, Iterable[Any]],
        options: dict[str, Any],
    ) -> None:
        if refused := options.keys() & {"prefer", "distinct", "diversity"}:
            raise TypeError(f"a compiled query cannot take {refused.pop()}")
        self._columns = tuple(library.attributes) if columns is None else as_names(columns)
        if not self._columns or len(set(self._columns)) < len(self._columns):
            raise ValueError(f"columns must name some attributes, each once, not {self._columns!r}")
        for name in self._columns:
            if library._schema.column(name).holds == "category":
                listed = categories.pop(name) if name in categories else library.categories(name)
                self._categories[name] = tuple(listed)
        if categories:
            raise ValueError(f"{next(iter(categories))!r} is not an asked column of categories")
        width = len(self._columns)
        self._caller = TableCaller(
            library._engine, k, width, self._columns, self._categories, options
        )

    @property
    def address(self) -> int:
        """That of its `dacl_searcher`, which is valid for as long as this object lives."""
        return self._caller.address

    @property
    def k(self) -> int:
        """The most matches that a query gives."""
        return self._caller.k

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """What each value of a query stands for."""
        return self._columns

    @property
    def categories(self) -> dict[Any, tuple[Any, ...]]:
        """By column, the categories that a query names by 0, 1 and so on."""
        return ReadOnly(self._categories)

    @property
    def error(self) -> BaseException | None:
        """Why the latest query that gave `DACL_FAILED` did so."""
        return self._caller.error

    def own_ids(self, ids: ArrayLike) -> NDArray[Any]:
        """Give the ids that a library's own column has for some that queries gave.

        It raises `KeyError` for a case that has been forgotten since.

        Args:
            ids: Those of stored cases, in an array of any shape.
        """
        numbers = np.asarray(ids, np.int64)
        if isinstance(self._library, KDTree):
            return numbers
        return self._library.while_unchanged(self._library._engine.user_ids, numbers)

    def __call__(self, values: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Make one query as compiled code would, to check it from Python.

        Args:
            values: A number for each of `columns`.

        Returns:
            The distances and the ids.
        """
        given = np.ascontiguousarray(values, np.float64)
        if given.shape != (len(self._columns),):
            raise ValueError(
                f"a query has {len(self._columns)} values, not the shape {given.shape}"
            )
        distances, ids = np.empty(self.k), np.empty(self.k, np.int64)
        count = query(self.address, given.ctypes, distances.ctypes, ids.ctypes)
        self._caller.check(count)
        return distances[:count], ids[:count]

    def __reduce__(self) -> Any:
        raise TypeError("a Searcher cannot be copied or pickled; make another")
