"""A library for each partition of a Dask DataFrame, which together answer as one."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import accumulate, chain
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl.arrays import Floats
from dacl.attributes import Attribute
from dacl.dask import converted, partitions
from dacl.dask.asks import Options, among_solved, exactly, for_each_partition, one_of_each, selects
from dacl.dask.calibrating import (
    MOST_COPIES,
    calibration_from,
    draw_solved,
    estimates,
)
from dacl.dask.inference import shared_columns
from dacl.dask.pooled import pinned, unpinned
from dacl.dask.scoring import check_frame
from dacl.extras import require
from dacl.learning.calibrating import Kind
from dacl.learning.partial import for_query, intervals_for_table
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.studying import held_out_with
from dacl.options import (
    DEFAULT_MATCHES,
    Axis,
    Metric,
    QueryOptions,
    Search,
    Split,
    Task,
    copy_of_options,
    with_query_options,
)
from dacl.results import Matches, Prediction, tie_keys
from dacl.results.intervals import Calibration, checked_coverage
from dacl.results.prediction import recalibrated
from dacl.reuse import Effects
from dacl.reuse.settings import Adapting, ClassWeight
from dacl.reuse.voting import Voting, VotingName
from dacl.tables.columns import Read, read
from dacl.tables.inference import Declared

distributed = require("distributed", "dask")

# A batch goes out in pieces that bring back about this many cells.
CELLS_PER_TRIP = 8_000_000
QUERY_CELLS_PER_TRIP = 500_000


class PartitionedLibrary:
    """The cases of a Dask DataFrame, indexed partition by partition on the workers of a cluster.

    It answers as a `CaseLibrary` built on the whole frame would, ties and ids included. Its cases
    cannot change. A partition that is lost is built again.

    - Few, large partitions are quickest, since each finds k cases of its own. For `distinct` and
      `diversity` those come to the client, and `diversity` needs four times as many.
    - The source must give the same rows in the same order when it is read again, or the query
      raises. Your own ids must be unique across the partitions.
    - Text that mostly looks like numbers, dates or lists is refused, since Dask may have made it of
      such values. Set `dataframe.convert-string` to False before making the frame, or read Parquet
      with `dtype_backend="pyarrow"`. If it is text, use `astype("category")` or declare its
      measure.
    - Intervals are calibrated on up to 1,000 solved cases. With more, they differ a little from
      those of one library. It refuses intervals that need the `groups` or `time` of a tuning.
    - If a column mixes types, `where` and `exclude` on it raise an error when a partition has only
      the other type.
    - For `Words`, the client and every worker hold the counts of the whole vocabulary.

    Args:
        frame: A Dask DataFrame.
        client: A `distributed.Client`. By default it is the current one.
        target, task, ignore, attributes, id, metric, k, split, axis, leaf_size, search: As for
            `CaseLibrary`.
        voting, adaptation, class_weight, case_weight: The same. It does not tune, but it takes the
            `options` of a library that was tuned on a sample.
    """

    def __init__(
        self,
        frame: Any,
        *,
        client: Any = None,
        target: Hashable | None = None,
        task: Task | None = None,
        ignore: Iterable[Hashable] | None = None,
        attributes: Declared | None = None,
        id: Hashable | None = None,
        metric: Metric = "manhattan",
        k: int = 5,
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        class_weight: ClassWeight = None,
        case_weight: Hashable | None = None,
        split: Split = "niar",
        axis: Axis = "spread",
        leaf_size: int = 128,
        search: Search = "exact",
    ) -> None:
        if isinstance(ignore, Iterator):
            ignore = list(ignore)  # It is read more than once.
        roles = {"target": target, "task": task, "ignore": ignore, "id": id}
        index = {"split": split, "axis": axis, "leaf_size": leaf_size, "search": search}
        options: dict[str, Any] = {"attributes": attributes, "metric": metric, "k": k}
        reusing = {"voting": voting, "adaptation": adaptation, "class_weight": class_weight}
        options |= roles | index | reusing | {"case_weight": case_weight}
        check_frame(frame)
        declared = CaseLibrary(frame._meta, **options)  # refuses bad options before any work starts
        self._client = client or distributed.get_client()
        parts = self._client.compute(frame.to_delayed())
        words = [self._submit(converted.words_of, part) for part in parts]
        tables = [self._submit(partitions.as_columns, part) for part in parts]
        del parts
        converted.check_cases(self._client.gather(words), declared)
        # This holds no case. It checks queries, and knows the columns.
        self._blank, of_classes = shared_columns(self._client, tables, options)
        encoded = [
            self._submit(partial(partitions.encode, self._blank, number), table)
            for number, table in enumerate(tables)
        ]
        del tables  # This lets the workers free each one as soon as it is encoded.
        summaries = self._client.gather([self._submit(partitions.summary_of, e) for e in encoded])
        if id is not None:
            self._check_ids(frame, id)
        sizes = [summary.size for summary in summaries]
        starts = [0, *accumulate(sizes)]
        self._pinned = pinned(self._client, self._blank, of_classes, encoded, summaries)
        self._unpinned = unpinned(self._pinned, summaries)
        # As a task of its own, a large vocabulary is sent once and not with each partition.
        shared = self._submit(partial(CaseLibrary.empty_copy, self._pinned))
        self._libraries = [
            self._submit(partial(partitions.build, start, each.size, each.digest), shared, part)
            for part, start, each in zip(encoded, starts[:-1], summaries, strict=True)
        ]
        self._size = sum(sizes)
        # This is the size of a case in cells of eight bytes, of which a vector takes many.
        packed = sum(summary.packed for summary in summaries)
        self._width = len(self._blank.columns) + packed // (8 * self._size or 1)
        self._solved = [summary.solved for summary in summaries]
        self._calibrations: dict[Kind, Calibration] = {}
        self._on_each(len)  # waits, and raises what a build raised

    def _submit(self, function: Callable[..., Any], *futures: Any) -> Any:
        return self._client.submit(function, *futures, pure=False)

    def _check_ids(self, frame: Any, key: Any) -> None:
        # Equal ids meet in one partition. Counting them would make tuples the levels of an index.
        ids = frame[[key]].shuffle(key, ignore_index=True, shuffle_method="tasks")[key]
        twice = ids.map_partitions(lambda part: part[part.duplicated()][:1], meta=ids)
        if repeated := self._client.compute(twice).result().tolist():
            raise ValueError(f"column {key!r}: the id {repeated[0]!r} is a duplicate")

    def _open_libraries(self) -> list[Any]:
        if not self._libraries:
            raise ValueError("the library is closed")
        return self._libraries

    def _on_each(self, function: Callable[..., Any], **options: Any) -> list[Any]:
        # Inside a partial, no text of the user's can be taken for a task's key.
        task = partial(function, **options)
        answers: list[Any] = self._client.gather(
            self._client.map(task, self._open_libraries(), pure=False)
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
        found = [c for each in self._on_each(partitions.case_by_id, case_id=case_id) for c in each]
        if not found:
            raise KeyError(f"no case has the id {case_id!r}")
        return dict(found[0])

    def __contains__(self, case_id: object) -> bool:
        return any(self._on_each(partitions.case_by_id, case_id=case_id))

    __iter__ = None

    @property
    def attributes(self) -> Mapping[Any, Attribute]:
        """How each compared column is measured."""
        return self._blank.attributes

    @property
    def ranges(self) -> Mapping[Any, tuple[Any, Any]]:
        """The (low, high) in force for each column that is scaled by its range."""
        return self._pinned.ranges

    @property
    def classes(self) -> list[Any]:
        """The solutions that can be voted for, sorted if they can be."""
        return self._pinned.classes

    def _count(self, verb: str, k: int | None, options: Options) -> int | None:
        """How many cases a verb takes, or None for all within the radius."""
        if k is not None or options.get("radius") is not None:
            return k
        return DEFAULT_MATCHES if verb.startswith("retrieve") else self._blank.k

    def _nearby(self, verb: str, table: Any, k: int | None, options: Options) -> CaseLibrary:
        """A local library of each partition's best cases, among which are the best of all."""
        ask = for_each_partition(self._count(verb, k, options), options)
        asks = [ask]
        if not verb.startswith("retrieve"):
            if sum(self._solved) < self._size:
                asks = [among_solved(ask, self._blank.target)]
            asks += [one_of_each(name, values, ask) for name, values in self._unpinned.items()]
        found = self._on_each(partitions.candidates, table=table, asks=asks)
        return partitions.assemble(self._pinned, found)

    def _answer(self, verb: str, query: Any, k: int | None, options: Options) -> Any:
        options = copy_of_options(options)
        getattr(self._blank, verb)(query, k, **options)
        measuring = {name: options.get(name) for name in ("weights", "prefer")}
        nearby = self._nearby(verb, [self._blank.retrieve(query, **measuring).query], k, options)
        return getattr(nearby, verb)(query, k, **exactly(options))

    @with_query_options
    def retrieve(
        self,
        query: Any,
        k: int | None = None,
        *,
        radius: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> Matches:
        """Find the cases most like a query.

        Args:
            query, k, radius: As for `CaseLibrary.retrieve`.
            **options: Any of the `QueryOptions`.
        """
        matches: Matches = self._answer("retrieve", query, k, {"radius": radius, **options})
        return matches

    @with_query_options
    def similar(
        self,
        case_id: Any,
        k: int | None = None,
        *,
        radius: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> Matches:
        """Find the other cases most like a stored one.

        Args:
            case_id, k, radius: As for `CaseLibrary.similar`.
            **options: Any of the `QueryOptions`.
        """
        case, asked = self[case_id], copy_of_options({"radius": radius, **options})
        self._blank.retrieve(case, k, **asked)
        ask = for_each_partition(self._count("retrieve", k, asked), asked)
        found = self._on_each(partitions.candidates_like, case_id=case_id, case=case, ask=ask)
        nearby = partitions.assemble(self._pinned, found)
        return nearby.similar(case_id, k, **exactly(asked))

    @with_query_options
    def predict(self, query: Any, k: int | None = None, **options: Unpack[QueryOptions]) -> Any:
        """Give the vote or the mean of the nearest cases.

        Args:
            query, k: As for `CaseLibrary.predict`.
            **options: Any of the `QueryOptions`.
        """
        return self._answer("predict", query, k, dict(options))

    @with_query_options
    def predict_proba(
        self, query: Any, k: int | None = None, **options: Unpack[QueryOptions]
    ) -> dict[Any, float]:
        """Give the probability of each class.

        Args:
            query, k: As for `CaseLibrary.predict_proba`.
            **options: Any of the `QueryOptions`.
        """
        return dict(self._answer("predict_proba", query, k, dict(options)))

    @with_query_options
    def reuse(
        self, query: Any, k: int | None = None, **options: Unpack[QueryOptions]
    ) -> Prediction:
        """Predict, and also give the voters, their adjustments, and how sure the solution is.

        The first interval for each k and set of attributes asks the workers, so the library must
        still be open then.

        Args:
            query, k: As for `CaseLibrary.reuse`.
            **options: Any of the `QueryOptions`.
        """
        prediction: Prediction = self._answer("reuse", query, k, dict(options))
        calibrate, asked = partial(self._calibration, k), prediction.matches.query
        return recalibrated(prediction, partial(for_query, calibrate, self.attributes, asked))

    def _calibration(self, k: int | None, left_out: tuple[Hashable, ...]) -> Calibration:
        """The errors on a sample of all the solved cases, each predicted from all the others."""
        k, voting = self._blank.k if k is None else int(k), self._blank.voting
        # Learned effects bring the error on unseen groups with them, but not its growth with time.
        has_effects = isinstance(self._blank.adaptation, Effects)
        if voting.time is not None or (voting.groups is not None and not has_effects):
            raise ValueError(
                "partitions cannot keep groups or times apart, so their intervals would be too "
                "narrow after such tuning; use dacl.dask.predict_interval with the tuned library"
            )
        if (k, left_out) not in self._calibrations:
            drawn = draw_solved(self._client, self._open_libraries(), self._solved)
            sample = partitions.assemble(self._pinned, drawn)
            asked = sample.to_columns() | {name: [None] * len(sample) for name in left_out}
            ids, found = sample.ids.tolist(), []
            # One more case is fetched than will vote, since each finds itself.
            for piece in self._pieces("predict_many", asked, k + 1, {}):
                nearby = self._nearby("predict_many", piece, k + 1, {})
                own, ids = ids[: piece.size], ids[piece.size :]
                apart = held_out_with(nearby, own)
                if any(len(each) > 1 for each in apart):
                    nearby = self._nearby("predict_many", piece, k + MOST_COPIES, {})
                    apart = held_out_with(nearby, own)
                found.append(estimates(nearby, piece, k, exactly({}), apart))
            self._calibrations[k, left_out] = calibration_from(sample, np.vstack(found))
        return self._calibrations[k, left_out]

    def _names_for(self, count: int) -> list[Any]:
        """The columns of an array: all of them, or the attributes."""
        schema = self._blank.schema
        names = [
            name for name in schema if count == len(schema) or schema[name].role == "attribute"
        ]
        if count != len(names):
            raise ValueError(f"expected a value for each of {len(names)} attributes, got {count}")
        return names

    def _pieces(self, verb: str, table: Any, k: int | None, options: Options) -> Iterator[Read]:
        # A table may have rows and no columns, if `prefer` is all that is asked.
        size, columns, _ = read(table, self._names_for)
        getattr(self._blank, verb)(Read(size, columns, {}), k=k, **options)
        count = for_each_partition(self._count(verb, k, options), options)["k"] or DEFAULT_MATCHES
        brought = count * self._width * max(1, len(self._libraries))
        step = max(1, min(CELLS_PER_TRIP // brought, QUERY_CELLS_PER_TRIP // self._width))
        for start in range(0, size or 1, step):
            piece = {name: values[start : start + step] for name, values in columns.items()}
            yield Read(min(step, size - start), piece, {})

    def _matches(self, piece: Read, k: int | None, options: Options) -> tuple[Any, Any]:
        """What `retrieve_many` gives for one piece of a table."""
        # Where nothing was found, only the partitions can tell the shape of the empty answer.
        if selects(options) and len(nearby := self._nearby("retrieve", piece, k, options)):
            return nearby.retrieve_many(piece, k, **exactly(options))
        found = self._on_each(CaseLibrary.retrieve_many, table=piece, k=k, **options)
        distances, ids = zip(*found, strict=True)
        count = self._count("retrieve", k, options)
        if options["radius"] is None:
            return merge(distances, ids, count)
        by_row = zip(zip(*distances, strict=True), zip(*ids, strict=True), strict=True)
        merged = [merge(*row, count) for row in by_row]
        return [each[0] for each in merged], [each[1] for each in merged]

    @with_query_options
    def retrieve_many(
        self,
        table: Any,
        k: int | None = None,
        *,
        radius: float | None = None,
        workers: int = 1,
        **options: Unpack[QueryOptions],
    ) -> tuple[Any, Any]:
        """Find the distances and ids of the cases most like each row of a local table.

        Args:
            table, k, radius: As for `CaseLibrary.retrieve_many`.
            workers: How many threads each partition uses.
            **options: Any of the `QueryOptions`.
        """
        asked = copy_of_options({"radius": radius, "workers": workers, **options})
        pieces = self._pieces("retrieve_many", table, k, asked)
        distances, ids = zip(*(self._matches(piece, k, asked) for piece in pieces), strict=True)
        if radius is not None:
            return list(chain(*distances)), list(chain(*ids))
        # A piece of blank rows alone is k wide, however few cases pass the filters.
        width = min(each.shape[1] for each in ids)
        return np.vstack([d[:, :width] for d in distances]), np.vstack([i[:, :width] for i in ids])

    def _vote(
        self, verb: str, table: Any, k: int | None, options: Options
    ) -> Iterator[NDArray[Any]]:
        options = copy_of_options(options)
        for piece in self._pieces(verb, table, k, options):
            nearby = self._nearby(verb, piece, k, options)
            yield getattr(nearby, verb)(piece, k, **exactly(options))

    @with_query_options
    def predict_many(
        self, table: Any, k: int | None = None, *, workers: int = 1, **options: Unpack[QueryOptions]
    ) -> NDArray[Any]:
        """Predict for each row of a local table.

        Args:
            table, k: As for `CaseLibrary.predict_many`.
            workers: How many threads each partition uses.
            **options: Any of the `QueryOptions`.
        """
        asked = {"workers": workers, **options}
        found = list(self._vote("predict_many", table, k, asked))
        alike = len({values.dtype for values in found}) == 1
        return np.concatenate(found, dtype=None if alike else object)

    @with_query_options
    def predict_proba_many(
        self, table: Any, k: int | None = None, *, workers: int = 1, **options: Unpack[QueryOptions]
    ) -> NDArray[np.float64]:
        """Give the probabilities for each row, with a column for each of `classes`.

        Args:
            table, k: As for `CaseLibrary.predict_proba_many`.
            workers: How many threads each partition uses.
            **options: Any of the `QueryOptions`.
        """
        asked = {"workers": workers, **options}
        return np.concatenate(list(self._vote("predict_proba_many", table, k, asked)))

    @with_query_options
    def predict_interval_many(
        self,
        table: Any,
        coverage: float = 0.9,
        k: int | None = None,
        *,
        workers: int = 1,
        **options: Unpack[QueryOptions],
    ) -> tuple[Floats, Floats]:
        """Give the low and the high ends of the interval for each row of a local table.

        Args:
            table, coverage, k: As for `CaseLibrary.predict_interval_many`.
            workers: How many threads each partition uses.
            **options: Any of the `QueryOptions`.
        """
        verb, coverage = "predict_many", checked_coverage(coverage)
        if self._blank.task == "classification":
            raise ValueError(f"{self._blank.target!r} holds classes, which have no interval")
        asked = copy_of_options({"workers": workers, **options})
        table = read(table, self._names_for)
        found = [
            estimates(self._nearby(verb, piece, k, asked), piece, k, exactly(asked))
            for piece in self._pieces(verb, table, k, asked)
        ]
        calibrate, preferred = partial(self._calibration, k), asked.get("prefer")
        return intervals_for_table(
            calibrate, self.attributes, table.columns, preferred, np.vstack(found), coverage
        )


def merge(distances: Any, ids: Any, k: int | None) -> tuple[Any, Any]:
    """The best of each partition's matches. They come in order, so ties go to the earlier case."""
    distances, ids = np.concatenate(distances, axis=-1), np.concatenate(ids, axis=-1)
    keys = distances.copy()
    tie_keys(keys.reshape(-1))
    order = np.argsort(keys, axis=-1, kind="stable")[..., :k]
    # Tied distances may differ in their last bits. As in one library, all take the first one's.
    is_first = np.diff(np.take_along_axis(keys, order, -1).view(np.int64), prepend=-1) != 0
    firsts = np.maximum.accumulate(is_first * np.arange(order.shape[-1]), -1)
    reported = np.take_along_axis(distances, np.take_along_axis(order, firsts, -1), -1)
    return reported, np.take_along_axis(ids, order, -1)
