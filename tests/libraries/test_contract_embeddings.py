"""Libraries that are large enough for outlines and seeds give the answers of a plain scan."""

import pickle

import numpy as np
import pytest
from oracle import scan

import dacl

SIZE = 5000


def embeddings(rng, count, width, spread):
    """Vectors in a narrow cone, which vary along `spread` axes and a little along the rest."""
    axes = np.random.default_rng(0).normal(size=(spread + 1, width))
    vectors = rng.normal(size=(count, spread)) @ axes[1:] / spread**0.5 + 2 * axes[0]
    vectors += rng.normal(0, 0.2, (count, width))
    vectors[::50] = vectors[1]
    return vectors.astype(np.float32)


def local_distances(vectors, query, attribute):
    vectors, query = vectors.astype(float), query.astype(float)
    if attribute.span:
        return np.minimum(1, np.linalg.norm(vectors - query, axis=1) / attribute.span)
    return (1 - vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)) / 2


def assert_nearest(found_distances, found_ids, distances, ids, k):
    best = np.argsort(distances.round(11), kind="stable")[:k]
    assert found_ids.tolist() == ids[best].tolist()
    assert found_distances == pytest.approx(distances[best], abs=1e-10, rel=1e-10)


@pytest.mark.parametrize(
    ("width", "spread", "attribute", "metric"),
    [
        (256, 40, dacl.Vector(), "manhattan"),
        (300, 3, dacl.Vector("euclidean", span=30), "euclidean"),
        (770, 300, dacl.Vector(), "euclidean"),
        (256, 2000, dacl.Vector(), "manhattan"),
    ],
)
def test_vectors_alone_filtered_and_with_fields(make, width, spread, attribute, metric):
    rng = np.random.default_rng(width)
    vectors, power = embeddings(rng, SIZE, width, spread), 1 + (metric == "euclidean")
    vectors[7] *= 1e12
    shops, prices = rng.integers(9, size=SIZE), rng.random(SIZE)
    table = {"v": vectors, "shop": shops.astype(str), "price": prices, "y": shops % 2 == 0}
    attributes = {"v": attribute, "price": dacl.Numeric(span=1)}
    first = {name: values[:4000] for name, values in table.items()}
    library = make(first, target="y", attributes=attributes, metric=metric)
    for row in range(4000, SIZE):
        library.retain({name: values[row] for name, values in table.items()})
    library.forget(np.arange(0, SIZE, 7)[2:])
    vectors[3] = embeddings(rng, 3, width, spread)[2]
    library.revise(3, {"v": vectors[3]})
    ids = library.ids
    queries = [*embeddings(rng, 5, width, spread)[2:], vectors[1], -vectors[9], vectors[7]]
    libraries = (library, pickle.loads(pickle.dumps(library)))
    for turn, (query, k) in enumerate(zip(queries * 2, [1, 10, 70, 300] * 3, strict=True)):
        local = local_distances(vectors[ids], query, attribute)
        ask = libraries[turn % 5 % 2].retrieve
        found = ask({"v": query}, k)
        assert_nearest(found.distances, found.ids, local, ids, k)
        found, passing = ask({"v": query}, k, where={"price": (0.3, None)}), prices[ids] >= 0.3
        assert_nearest(found.distances, found.ids, local[passing], ids[passing], k)
        found = ask({"v": query, "shop": "4", "price": 0.5}, k, weights={"v": 18})
        total = 18 * local**power + (shops[ids] != 4) + np.abs(prices[ids] - 0.5) ** power
        assert_nearest(found.distances, found.ids, (total / 20) ** (1 / power), ids, k)


def test_only_vectors_that_vary_along_few_axes_get_outlines():
    rng = np.random.default_rng(0)
    few, many = (dacl.CaseLibrary({"v": embeddings(rng, SIZE, 384, n)}) for n in (40, 4000))
    assert 64 * SIZE < few.nbytes - many.nbytes < 0.1 * many.nbytes


@pytest.mark.parametrize("directions", [1, 2])
def test_vectors_that_lie_on_a_line(directions):
    rng = np.random.default_rng(0)
    vectors = rng.random((SIZE, 1)) * rng.normal(size=(2, 800))[np.arange(SIZE) % directions]
    found = dacl.CaseLibrary({"v": vectors}).retrieve({"v": vectors[2]}, 3)
    assert found.distances == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_kdtree_of_embeddings(scale):
    rng = np.random.default_rng(0)
    points = embeddings(rng, SIZE, 260, 60).astype(float) * scale
    tree, ids = dacl.KDTree(points[:4500]), np.arange(1500, SIZE)
    tree.add(points[4500:])
    tree.remove(np.arange(1500))
    for query, k in zip(points[[1, 2, 3000, 4999]], (40, 1, 10, 300), strict=True):
        distances, found = map(np.atleast_1d, tree.query(query, k))
        scanned = np.linalg.norm(points[ids] - query, axis=1)
        assert_nearest(distances / scale, found, scanned / scale, ids, k)


@pytest.mark.parametrize("k", [1, 10, 40, 300])
def test_words_that_are_common_and_rare(make, k):
    rng = np.random.default_rng(k)
    texts = [" ".join(f"w{i}" for i in rng.zipf(1.4, rng.integers(1, 14))) for _ in range(2006)]
    cases = [{"title": text, "y": len(text) % 3 == 0} for text in texts[6:]]
    library = make(cases, target="y", attributes={"title": dacl.Words()})
    library.forget(range(0, 2000, 9))
    library.retain_many(cases[:200:3])
    stored = {i: library[i] for i in library.ids.tolist()}
    for text in texts[:6]:
        distances, ids = scan(stored, library.attributes, {"title": text}, k)
        found = library.retrieve({"title": text}, k)
        assert found.ids.tolist() == list(ids)
        assert found.distances == pytest.approx(distances, abs=1e-12)
