"""A large table of queries against one library, which each worker receives once.

The library is pickled at the call, and travels in the task graph, where the loss of a worker cannot
lose it. Dask warns of a large graph if it is over 10 MB.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import numpy as np

from dacl.dask.converted import check_queries
from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary
from dacl.options import QueryOptions, copy_of_options, with_query_options

dask = require("dask", "dask")
dd = require("dask.dataframe", "dask")
pd = require("pandas", "dask")
cloudpickle = require("cloudpickle", "dask")


def check_frame(frame: Any) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(
            f"this takes a Dask DataFrame, not a {type(frame).__module__}.{type(frame).__name__}; "
            "dask.dataframe.from_pandas makes one"
        )


@with_query_options
def predict(
    library: CaseLibrary,
    queries: Any,
    k: int | None = None,
    *,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> Any:
    """Make a lazy Dask Series of predictions, on the index of the queries.

    Args:
        library: A library of any class, which is used as it is at this call.
        queries: A Dask DataFrame.
        k: How many cases vote: by default the library's `k`.
        workers: How many threads each partition uses.
        **options: Any of the `QueryOptions`.
    """
    check_library(library)
    dtype = float if library.task == "regression" else class_type(library.classes)
    asked = copy_of_options({"workers": workers, **options})
    return score(partial(predictions, k, asked, dtype), library, queries)


@with_query_options
def predict_interval(
    library: CaseLibrary,
    queries: Any,
    coverage: float = 0.9,
    k: int | None = None,
    *,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> Any:
    """Make a lazy Dask DataFrame with the `low` and `high` end of each query's interval.

    Args:
        library, queries, k, workers: As for `predict`.
        coverage: The share of queries whose true number should lie in their interval.
        **options: Any of the `QueryOptions`.
    """
    check_library(library)
    asked = copy_of_options({"coverage": coverage, "workers": workers, **options})
    return score(partial(intervals, k, asked), library, queries)


@with_query_options
def retrieve(
    library: CaseLibrary,
    queries: Any,
    k: int | None = None,
    *,
    radius: float | None = None,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> Any:
    """Make a lazy Dask DataFrame with a row for each match: its `rank` from 0, `id` and `distance`.

    Args:
        library: A library of any class, which is used as it is at this call.
        queries: A Dask DataFrame. Each match has the index of its query.
        k: How many cases to find for each: by default 5, or all within `radius`.
        radius: The greatest distance, from 0 to 1.
        workers: How many threads each partition uses.
        **options: Any of the `QueryOptions`.
    """
    asked = copy_of_options({"radius": radius, "workers": workers, **options})
    check_library(library)
    ids = library.ids
    # Parquet cannot tell what a column of objects will hold.
    dtype = class_type(ids.tolist()) if ids.dtype == object else ids.dtype
    return score(partial(matches, k, asked, dtype), library, queries)


def class_type(classes: list[Any]) -> Any:
    """Nullable, since a filter may leave no case to vote."""
    return pd.Series(classes, dtype=object).convert_dtypes().dtype


def check_library(library: Any) -> None:
    if not isinstance(library, CaseLibrary):
        raise TypeError(
            f"this takes a library that fits one machine, not a {type(library).__name__}"
        )


def score(answer: Callable[[Any, CaseLibrary], Any], library: CaseLibrary, queries: Any) -> Any:
    check_frame(queries)
    meta = answer(queries._meta, library)  # also checks the columns and the options at once
    # As a task, unlike scattered data, the library outlives any worker that holds it.
    shared = dask.delayed(pickle.loads, pure=False)(cloudpickle.dumps(library))
    return queries.map_partitions(answer, shared, meta=meta)


def predictions(k: Any, options: Any, dtype: Any, queries: Any, library: CaseLibrary) -> Any:
    check_queries(queries, library)
    found = library.predict_many(queries, k, **options)
    return pd.Series(found, queries.index, dtype, library.target)


def intervals(k: Any, options: Any, queries: Any, library: CaseLibrary) -> Any:
    check_queries(queries, library)
    low, high = library.predict_interval_many(queries, k=k, **options)
    return pd.DataFrame({"low": low, "high": high}, queries.index)


def matches(k: Any, options: Any, dtype: Any, queries: Any, library: CaseLibrary) -> Any:
    check_queries(queries, library)
    distances, ids = library.retrieve_many(queries, k, **options)
    if isinstance(ids, list):
        counts = np.fromiter(map(len, ids), np.int64, len(ids))
        distances, ids = np.concatenate([[], *distances]), np.concatenate([counts[:0], *ids])
    else:
        matched = distances < np.inf  # a blank query has none
        counts, distances, ids = matched.sum(axis=1), distances[matched], ids[matched]
    index = queries.index.repeat(counts)
    ranks = np.arange(len(index)) - np.repeat(counts.cumsum() - counts, counts)
    found = pd.DataFrame({"rank": ranks, "id": ids, "distance": distances}, index)
    return found.astype({"id": dtype})
