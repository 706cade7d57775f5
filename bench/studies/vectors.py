"""Embeddings, searched exactly: alone, filtered, with fields and in batches, beside the peers."""

from __future__ import annotations

from argparse import Namespace
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import faiss
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from usearch.index import MetricKind, search

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.packages import embeddings, held_out, packages, unit
from bench.harness.timing import best_in_turns, duration, latencies, print_table, time_each, timed

K = 10


class Split(NamedTuple):
    """The packages to store and those to ask for, each with their embeddings."""

    frame: pd.DataFrame
    vectors: np.ndarray
    asked: pd.DataFrame
    queries: np.ndarray
    shrink: int


def top(distances: np.ndarray) -> np.ndarray:
    """The places of the K least along the last axis, in order."""
    best = np.argpartition(distances, K)[..., :K]
    return np.take_along_axis(best, np.take_along_axis(distances, best, -1).argsort(), -1)


def flat_index(vectors: np.ndarray) -> faiss.Index:
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def check(ask: Callable, distances_from: Callable, queries: Sequence) -> None:
    """Stop unless dacl's distances are those of a scan."""
    for query in queries[:10]:
        scanned = distances_from(query)
        np.testing.assert_allclose(ask(query).distances, scanned[top(scanned)], atol=1e-6)


def alone(name: str, vectors: np.ndarray, queries: np.ndarray) -> list:
    library, tree = dacl.CaseLibrary({"v": vectors}), dacl.KDTree(vectors, metric="cosine")
    flat = flat_index(vectors)
    check(lambda q: library.retrieve({"v": q}, K), lambda q: (1 - vectors @ q) / 2, queries)
    ways = [
        lambda q: library.retrieve({"v": q}, K).ids,
        lambda q: tree.query(q, K),
        lambda q: flat.search(q[None], K),
        lambda q: top(vectors @ -q),
        lambda q: search(vectors, q, K, MetricKind.IP, exact=True, threads=1),
    ]
    times = time_each(ways, queries)
    return [name, *map(duration, times), min(times[2:]) / times[0]]


def sizes(split: Split) -> None:
    rng, vectors, queries = np.random.default_rng(1), split.vectors, split.queries

    def others(count: int) -> np.ndarray:
        return vectors[rng.integers(len(vectors), size=count)]

    def inputs():
        yield vectors[np.sort(rng.permutation(len(vectors))[: 10_000 // split.shrink])], queries
        yield vectors, queries
        yield (unit(np.hstack([each, others(len(each))])) for each in (vectors, queries))
        yield np.vstack([unit(vectors + others(len(vectors))) for _ in range(10)]), queries[:20]

    print_table(
        ["Vectors", "dacl", "`KDTree`", "faiss flat", "numpy", "usearch exact", "Gain"],
        (alone("{:,} x {}".format(*stored.shape), stored, asked) for stored, asked in inputs()),
    )


def mixed(split: Split) -> None:
    frame, vectors, queries = split.frame, split.vectors, split.queries
    sections, names = pd.factorize(frame["section"])
    size = frame["size"].to_numpy(np.float32)
    library = dacl.CaseLibrary({"v": vectors, "section": frame["section"], "size": size})
    library.set_weights({"v": 4})
    wanted = np.abs(np.bincount(sections) / len(frame) - 0.07).argmin()
    passing, where = sections == wanted, {"section": names[wanted]}
    flat, bitmap = flat_index(vectors), np.packbits(passing, bitorder="little")
    only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(len(frame), faiss.swig_ptr(bitmap)))
    low, high = library.ranges["size"]
    codes = {name: code for code, name in enumerate(names)}

    def filtered(query: np.ndarray) -> dacl.Matches:
        return library.retrieve({"v": query}, K, where=where)

    def scan(query: dict) -> np.ndarray:
        gaps = np.abs(size - np.float32(query["size"])) / np.float32(high - low)
        others = sections != codes.get(query["section"], -1)
        return (2 - vectors @ (2 * query["v"]) + gaps + others) / 6

    def with_fields(rows: pd.DataFrame) -> np.ndarray:
        fields = rows[["section", "size"]].to_dict("records")
        asked = [{"v": query} | each for query, each in zip(queries, fields, strict=True)]
        check(lambda query: library.retrieve(query, K), scan, asked)
        return time_each([lambda q: library.retrieve(q, K).ids, lambda q: top(scan(q))], asked)

    check(filtered, lambda q: (1 - vectors[passing] @ q) / 2, queries)
    batch = [lambda: library.retrieve_many({"v": queries}, K), lambda: top(-queries @ vectors.T)]
    races = {
        (f"A filter that passes {passing.mean():.0%}", "faiss with a ready bitmap"): time_each(
            [lambda q: filtered(q).ids, lambda q: flat.search(q[None], K, params=only)], queries
        ),
        ("Two fields in the ranking", "numpy"): with_fields(split.asked),
        ("The same, with another package's fields", "numpy"): with_fields(split.asked[::-1]),
        (f"A batch of {len(queries)}", "numpy"): best_in_turns(batch, 3),
    }
    print_table(
        ["Work", "dacl", "Peer", "Its time", "Gain"],
        [
            (work, duration(ours), peer, duration(theirs), theirs / ours)
            for (work, peer), (ours, theirs) in races.items()
        ],
    )


def approximate(split: Split) -> None:
    """`probe` and faiss HNSW, each at the least breadth of search that reaches a recall."""
    # A recall needs more queries than a time does.
    stored, asked = held_out(len(split.vectors), max(10, 1000 // split.shrink))
    vectors, queries = split.vectors[stored], split.vectors[asked]
    last = flat_index(vectors).search(queries, K)[0][:, -1:]

    def meta_cases(count: int) -> Callable:
        library = dacl.DACL({"v": vectors}, max_libraries=count)
        return lambda breadth: lambda q: library.retrieve({"v": q}, K, probe=breadth).ids

    def graph(links: int) -> Callable:
        index = faiss.IndexHNSWFlat(vectors.shape[1], links, faiss.METRIC_INNER_PRODUCT)
        index.add(vectors)

        def with_breadth(breadth: int) -> Callable:
            options = faiss.SearchParametersHNSW(efSearch=breadth)
            return lambda q: index.search(q[None], K, params=options)[1][0]

        return with_breadth

    def recall_of(ask: Callable) -> float:
        found = np.array([vectors[ask(query)] @ query for query in queries])
        return float((found >= last - 1e-6).mean())

    built = {f"`max_libraries={n}`": timed(meta_cases, n) for n in (256, 384, 512)}
    built |= {f"faiss HNSW, M = {links}": timed(graph, links) for links in (16, 32, 64)}
    breadths = np.unique(np.geomspace(4, 1024, 100).astype(int)).tolist()
    ways, rows = [], []
    for name, (build, with_breadth) in built.items():
        rows.append([name, duration(build)])
        for recall in (0.9, 0.94, 0.99):
            first = bisect_left(breadths[:-1], recall, key=lambda b: recall_of(with_breadth(b)))
            ways.append((with_breadth(breadths[first]), breadths[first], rows[-1], recall))
    exact = dacl.CaseLibrary({"v": vectors})
    *times, exact_time = time_each(
        [*(way[0] for way in ways), lambda q: exact.retrieve({"v": q}, K).ids], queries, 3
    )
    for (ask, breadth, row, recall), time in zip(ways, times, strict=True):
        row.append(f"{duration(time)} ({breadth})" if recall_of(ask) >= recall else "not reached")
    rows.append(["Exact", "", "", "", duration(exact_time)])
    print_table(["Index", "Build", "Recall 0.9", "0.94", "0.99"], rows)


def upkeep(split: Split) -> None:
    vectors = split.vectors
    (build,) = best_in_turns([lambda: dacl.CaseLibrary({"v": vectors})], 2)
    share = dacl.CaseLibrary({"v": vectors}).nbytes / vectors.nbytes
    growing = dacl.CaseLibrary({"v": vectors[:1]})
    adds = latencies(growing.retain, [{"v": vector} for vector in vectors[1:]])
    print_table(
        ["Build", "Memory over the input's", "`retain`, mean", "`retain`, worst"],
        [(duration(build), share, duration(adds.mean()), duration(adds.max()))],
    )


PARTS = {part.__name__: part for part in (sizes, mixed, approximate, upkeep)}


def run(arguments: Namespace) -> None:
    frame = packages(arguments)
    vectors = embeddings(arguments, len(frame))
    stored, asked = held_out(len(frame), max(10, 200 // arguments.shrink))
    frame = frame.assign(size=np.log1p(frame["installed_kb"].fillna(0)))
    split = Split(
        frame.iloc[stored], vectors[stored], frame.iloc[asked], vectors[asked], arguments.shrink
    )
    for name in [arguments.only] if arguments.only else PARTS:
        PARTS[name](split)


if __name__ == "__main__":
    command = parser(__doc__, data=True)
    command.add_argument("--embeddings", metavar="FILE", help="a .npy file, a row for each package")
    command.add_argument("--only", choices=PARTS)
    with threadpool_limits(1):
        run(parse(command))
