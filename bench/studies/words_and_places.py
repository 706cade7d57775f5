"""Words, names, places and tags, each beside the peers that search that kind of value alone."""

from __future__ import annotations

import gc
import re
import tempfile
from argparse import Namespace
from pathlib import Path

import bm25s
import numpy as np
import psutil
import tantivy
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from sklearn.neighbors import BallTree

import dacl
from bench.harness.arguments import run_parts
from bench.harness.datasets import load
from bench.harness.packages import held_out, packages
from bench.harness.timing import best_of, duration, print_table, time_each

K = 10


def texts_of(column: str, arguments: Namespace) -> tuple[list[str], list[str]]:
    texts = packages(arguments)[column].astype(str).to_numpy()
    stored, asked = held_out(len(texts), 500 // arguments.shrink)
    return texts[stored].tolist(), texts[asked].tolist()


def words(arguments: Namespace) -> None:
    texts, queries = texts_of("description", arguments)
    library = dacl.CaseLibrary({"text": texts}, attributes={"text": dacl.Words()})
    split = re.compile(r"[^\W_]+").findall
    sparse = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
    sparse.index([split(text.lower()) for text in texts], show_progress=False)
    schema = tantivy.SchemaBuilder().add_text_field("text", index_option="freq").build()
    inverted = tantivy.Index(schema)
    writer = inverted.writer(num_threads=1)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    inverted.reload()
    searcher = inverted.searcher()
    ways = [
        lambda text: library.retrieve({"text": text}, K).ids,
        lambda text: sparse.retrieve([split(text.lower())], k=K, show_progress=False, n_threads=1),
        lambda text: searcher.search(
            inverted.parse_query(" ".join(split(text.lower())), ["text"]), K, count=False
        ),
    ]
    times = time_each(ways, queries)
    print_table(
        ["`Words`", "dacl", "bm25s with numba", "tantivy", "Gain"],
        [(f"{len(texts):,} descriptions", *map(duration, times), min(times[1:]) / times[0])],
    )


def names(arguments: Namespace) -> None:
    texts, queries = texts_of("package", arguments)
    library = dacl.CaseLibrary({"name": texts}, attributes={"name": dacl.Text()})
    ways = [
        lambda text: library.retrieve({"name": text}, K).distances,
        lambda text: process.extract(text, texts, scorer=Levenshtein.normalized_distance, limit=K),
    ]
    for text in queries[:10]:
        np.testing.assert_allclose(ways[0](text), [hit[1] for hit in ways[1](text)], atol=1e-12)
    ours, theirs = time_each(ways, queries[:200])
    print_table(
        ["`Text`", "dacl", "rapidfuzz `extract`", "Gain"],
        [(f"{len(texts):,} names", duration(ours), duration(theirs), theirs / ours)],
    )


def places(arguments: Namespace) -> None:
    rng, count = np.random.default_rng(0), 3000 // arguments.shrink
    frame = load("world_cities", arguments.data)
    cities = rng.uniform([-60, -180], [70, 180], (70_000 // arguments.shrink, 2))
    if frame is not None:
        cities = frame[["latitude", "longitude"]].to_numpy()
    stored, asked = (cities[rows] for rows in held_out(len(cities), count))
    library = dacl.CaseLibrary({"at": stored}, attributes={"at": dacl.Location()})
    trees = [BallTree(np.radians(stored), size, metric="haversine") for size in (5, 15, 40)]
    sides = rng.choice([-1, 1], (count, 1))
    regions = {
        "At other cities": asked,
        "On the date line": rng.uniform([-60, 179.5], [60, 180], (count, 2)) * sides,
        "At the poles": rng.uniform([88, -180], [90, 180], (count, 2)) * sides,
    }
    lines = []
    for region, points in regions.items():
        queries = [(tuple(point.tolist()), np.radians(point)[None]) for point in points]
        ways = [lambda query: library.retrieve({"at": query[0]}, K).ids]
        ways += [lambda query, tree=tree: tree.query(query[1], K) for tree in trees]
        for query in queries[:10]:
            assert sorted(ways[0](query)) == sorted(ways[1](query)[1][0])
        ours, *theirs = time_each(ways, queries)
        lines.append((region, duration(ours), duration(min(theirs)), min(theirs) / ours))
    print_table([f"`Location`, {len(stored):,} cities", "dacl", "scikit-learn", "Gain"], lines)


def tags(arguments: Namespace) -> None:
    rng, size = np.random.default_rng(0), 1_000_000 // arguments.shrink
    known = np.array([f"tag{i}" for i in range(500)], object)
    drawn = np.sort(rng.integers(len(known) - 4, size=(size + 100, 5))) + np.arange(5)
    sets = [set(row) for row in known[drawn].tolist()]
    gc.collect()
    before = psutil.Process().memory_info().rss
    library = dacl.CaseLibrary({"tags": sets[:size]})
    resident = psutil.Process().memory_info().rss - before
    (query,) = time_each([lambda asked: library.retrieve({"tags": asked}, K).ids], sets[size:])
    bare = dacl.CaseLibrary({"x": rng.random(size)}).nbytes
    with tempfile.TemporaryDirectory() as folder:
        library.save(Path(folder) / "tags")
        loading = best_of(lambda: dacl.load(Path(folder) / "tags"), 2)
    sizes = (each / size for each in (library.nbytes, library.nbytes - bare, resident))
    print_table(
        ["5 of 500 `Tags`", "Query", "`nbytes` a case", "Over a number's", "Resident", "Load"],
        [(f"{size:,} cases", duration(query), *sizes, duration(loading))],
    )


# Tags come first, since memory that the others have freed would hide what is resident.
PARTS = {part.__name__: part for part in (tags, words, names, places)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
