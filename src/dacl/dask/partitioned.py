"""A library for each partition of a Dask DataFrame, which together answer as one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.coded import Cells
from dacl.attributes import Attribute
from dacl.dask import partitions
from dacl.dask.scoring import check_frame
from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary
from dacl.results.matches import Matches, Prediction
from dacl.tables.columns import Values

distributed = require("distributed", "dask")

# A batch goes out in pieces that bring back about this many cells.
CELLS_PER_TRIP = 8_000_000
QUERY_CELLS_PER_TRIP = 500_000


class PartitionedLibrary:
    """The cases of a Dask DataFrame, indexed partition by partition on the workers of a cluster.

    It takes the options of `CaseLibrary`, and answers as one built on the whole frame would, ties
    and ids included. Its cases cannot change. A partition that is lost is built again.
    """

    def __init__(self, frame: Any, *, client: Any = None, **options: Any) -> None:
        check_frame(frame)
        CaseLibrary(frame._meta, **options)  # refuses bad options before any work starts
        self._client = client or distributed.get_client()
        encoded = [
            self._submit(partial(partitions.encode, options, number), part)
            for number, part in enumerate(self._client.compute(frame.to_delayed()))
        ]
        summaries = self._client.gather([self._submit(partitions.summary_of, e) for e in encoded])
        columns = partitions.shared_columns(summaries)
        settings = summaries[0].settings | {"columns": columns}
        # Holds no case: it checks queries, and knows the columns.
        self._blank = partitions.assemble(settings, [])
        if settings["id"] is not None:
            self._check_ids(frame, settings["id"])
        settings["columns"] = [partitions.with_ranges(column, summaries) for column in columns]
        sizes = [summary.size for summary in summaries]
        self._libraries = [
            self._submit(partial(partitions.build, settings, end - size, size), part)
            for part, size, end in zip(encoded, sizes, accumulate(sizes), strict=True)
        ]
        self._size, self._settings = sum(sizes), settings
        self._classes = list(dict.fromkeys(c for summary in summaries for c in summary.classes))
        with suppress(TypeError):
            self._classes = sorted(self._classes)
        self._unsolved = any(summary.unsolved for summary in summaries)
        self._on_each(len)  # waits, and raises what a build raised

    def _submit(self, function: Callable[..., Any], *futures: Any) -> Any:
        return self._client.submit(function, *futures, pure=False)

    def _check_ids(self, frame: Any, key: Any) -> None:
        counts = frame[key].value_counts()
        for repeated in self._client.compute(counts[counts > 1]).result().index[:1].tolist():
            raise ValueError(f"column {key!r}: the id {repeated!r} is a duplicate")

    def _on_each(self, function: Callable[..., Any], **options: Any) -> list[Any]:
        if not self._libraries:
            raise ValueError("the library is closed")
        # Inside a partial, no text of the user's can be taken for a task's key.
        task = partial(function, **options)
        answers: list[Any] = self._client.gather(
            self._client.map(task, self._libraries, pure=False)
        )
        return answers

    def close(self) -> None:
        """Free the workers' memory."""
        self._libraries = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return int(self._size)

    def __repr__(self) -> str:
        return f"PartitionedLibrary({len(self):,} cases in {len(self._libraries)} partitions)"

    def __getitem__(self, case_id: Any) -> dict[Any, Any]:
        for found in filter(None, self._on_each(partitions.case_by_id, case_id=case_id)):
            return dict(found[0])
        raise KeyError(f"no case has the id {case_id!r}")

    def __contains__(self, case_id: object) -> bool:
        return any(self._on_each(partitions.case_by_id, case_id=case_id))

    __iter__ = None

    @property
    def attributes(self) -> Mapping[Any, Attribute]:
        """How each compared column is measured."""
        return self._blank.attributes

    @property
    def classes(self) -> list[Any]:
        """The solutions that can be voted for, sorted if they can be."""
        return list(self._classes)

    def _nearby(self, table: Any, k: int | None, options: dict[str, Any], votes: bool) -> Any:
        """A local library of each partition's best cases, among which are the best of all."""
        asks, target = [options], self._blank.target
        if votes:
            k = self._blank.k if k is None else k
        if votes and self._unsolved:
            # If none of the nearest has a solution, the nearest that do will vote.
            asks.append(options | {"where": {target: (None, None), **(options.get("where") or {})}})
        found = self._on_each(partitions.candidates, table=table, k=k, asks=asks)
        index = self._settings["index"] | {"search": "exact"}
        return partitions.assemble(self._settings | {"index": index}, found)

    def _answer(self, verb: str, query: Any, k: int | None, options: dict[str, Any]) -> Any:
        getattr(self._blank, verb)(query, k, **options)
        table = [self._blank.retrieve(query, weights=options.get("weights")).query]
        nearby = self._nearby(table, k, options, verb != "retrieve")
        return getattr(nearby, verb)(query, k, **options | {"search": None})

    def retrieve(self, query: Any, k: int | None = None, **options: Any) -> Matches:
        """The nearest cases, as `CaseLibrary.retrieve` gives them."""
        matches: Matches = self._answer("retrieve", query, k, options)
        return matches

    def predict(self, query: Any, k: int | None = None, **options: Any) -> Any:
        """The vote or mean of the nearest cases."""
        return self._answer("predict", query, k, options)

    def predict_proba(self, query: Any, k: int | None = None, **options: Any) -> dict[Any, float]:
        """Each class's share of the vote."""
        return dict(self._answer("predict_proba", query, k, options))

    def reuse(self, query: Any, k: int | None = None, **options: Any) -> Prediction:
        """A prediction, with the class probabilities and the cases behind it."""
        return Prediction(*self._answer("reuse", query, k, options))

    def _pieces(self, verb: str, table: Any, k: Any, options: dict[str, Any]) -> Iterator[Any]:
        size, columns, _ = self._blank._read(table)
        getattr(self._blank, verb)(columns, k, **options)
        width = len(self._blank.columns)
        brought = (k or self._blank.k) * width * max(1, len(self._libraries))
        step = max(1, min(CELLS_PER_TRIP // brought, QUERY_CELLS_PER_TRIP // width))
        for start in range(0, size or 1, step):
            yield {name: rows(values, start, start + step) for name, values in columns.items()}

    def retrieve_many(self, table: Any, k: int | None = None, **options: Any) -> tuple[Any, Any]:
        """Distances and ids for each row of a local table, as `CaseLibrary.retrieve_many`."""
        ragged = options.get("radius") is not None
        limit = 5 if k is None and not ragged else k
        merged: list[tuple[Any, Any]] = []
        for piece in self._pieces("retrieve_many", table, k, options):
            found = self._on_each(CaseLibrary.retrieve_many, table=piece, k=k, **options)
            distances, ids = zip(*found, strict=True)
            if ragged:
                by_row = zip(zip(*distances, strict=True), zip(*ids, strict=True), strict=True)
                merged += [merge(*row, limit) for row in by_row]
            else:
                merged.append(merge(distances, ids, limit))
        join: Any = list if ragged else np.concatenate
        return join([each[0] for each in merged]), join([each[1] for each in merged])

    def _vote(
        self, verb: str, table: Any, k: int | None, options: dict[str, Any]
    ) -> Iterator[tuple[CaseLibrary, NDArray[Any]]]:
        for piece in self._pieces(verb, table, k, options):
            nearby = self._nearby(piece, k, options, True)
            yield nearby, getattr(nearby, verb)(piece, k, **options | {"search": None})

    def predict_many(self, table: Any, k: int | None = None, **options: Any) -> NDArray[Any]:
        """A prediction for each row of a local table."""
        found = [values for _, values in self._vote("predict_many", table, k, options)]
        alike = len({values.dtype for values in found}) == 1
        return np.concatenate(found, dtype=None if alike else object)

    def predict_proba_many(
        self, table: Any, k: int | None = None, **options: Any
    ) -> NDArray[np.float64]:
        """The shares of the vote for each row, with a column for each of `classes`."""
        places = {name: place for place, name in enumerate(self._classes)}
        found = []
        for nearby, shares in self._vote("predict_proba_many", table, k, options):
            found.append(np.zeros((len(shares), len(places))))
            found[-1][:, [places[name] for name in nearby.classes]] = shares
        return np.concatenate(found)


def rows(values: Values, start: int, end: int) -> Values:
    if isinstance(values, Cells):
        return values._replace(values=values.values[start:end], forms=values.forms[start:end])
    return values[start:end]


def merge(distances: Any, ids: Any, k: int | None) -> tuple[Any, Any]:
    """The best of each partition's matches. They come in order, so ties go to the earlier case."""
    distances, ids = np.concatenate(distances, axis=-1), np.concatenate(ids, axis=-1)
    order = np.argsort(distances, axis=-1, kind="stable")[..., :k]
    return np.take_along_axis(distances, order, -1), np.take_along_axis(ids, order, -1)
