"""Many meta-cases of vectors, which are found by the sketches of their means."""

import pickle

import numpy as np
import pytest

import dacl
from dacl.policies import Adaptive, Real

MEASURES = {"cosine": dacl.Vector(), "euclidean": dacl.Vector(metric="euclidean", span=60)}


def topics(size, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    centres = 1 + rng.normal(size=(60, dimensions))
    labels = rng.integers(60, size=size)
    return centres[labels] + 0.7 * rng.normal(size=(size, dimensions)), labels


def distances(vectors, query, metric):
    if metric == "euclidean":
        return np.minimum(1, np.linalg.norm(vectors - query, axis=1) / 60)
    return (1 - vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)) / 2


def check_probes(library, vectors, queries, metric, k=7):
    groups = library.meta_cases
    centres = np.array([group.centre["v"] for group in groups])
    for query in queries:
        order = np.argsort(distances(centres, query, metric), kind="stable")
        assert library.meta_case_of({"v": query}) == groups[order[0]].id
        for probe in (1, 5, 40, 1000):
            enough = np.searchsorted(np.cumsum([groups[i].size for i in order]), k) + 1
            ids = np.sort(np.concatenate([groups[i].ids for i in order[: max(probe, enough)]]))
            expected = ids[np.argsort(distances(vectors[ids], query, metric), kind="stable")[:k]]
            assert library.retrieve({"v": query}, k, probe=probe).ids.tolist() == expected.tolist()


@pytest.mark.parametrize("metric", MEASURES)
@pytest.mark.parametrize(("size", "dimensions"), [(300, 5), (900, 150), (4500, 256)])
def test_probe_finds_the_best_under_the_nearest_meta_cases(metric, size, dimensions):
    vectors, _ = topics(size + 10, dimensions)
    library = dacl.DACL({"v": vectors[:size]}, attributes={"v": MEASURES[metric]}, max_libraries=80)
    check_probes(library, vectors, vectors[size - 2 :], metric)
    library.forget(library.ids[::3])
    check_probes(library, vectors, vectors[size:], metric)
    check_probes(pickle.loads(pickle.dumps(library)), vectors, vectors[size:], metric)


def test_meta_cases_are_found_while_a_library_grows_and_after_it_was_empty():
    library = dacl.DACL(attributes={"v": dacl.Vector()}, max_libraries=50, max_cases=400)
    for dimensions in (40, 200):
        vectors, _ = topics(1500, dimensions)
        for vector in vectors[library.arrivals :][:700]:
            library.retain({"v": vector})
        check_probes(library, vectors, vectors[-5:], "cosine")
        library.forget(library.ids)


def test_a_vector_that_several_groups_share_counts_only_where_it_is_probed():
    vectors, labels = topics(600, 100)
    table = {"v": [*vectors, *vectors[:50], None], "group": [*labels, *labels[50:100], labels[0]]}
    library = dacl.MCL(table, group_by="group", ignore=["group"])
    nearest = library.meta_case(library.meta_case_of({"v": vectors[0]}))
    found = library.retrieve({"v": vectors[0]}, nearest.size, probe=1)
    assert sorted(found.ids) == nearest.ids.tolist()
    assert (found.ids[-1], found.distances[-1]) == (650, 1)
    batch = library.retrieve_many({"v": vectors[:20]}, 3, probe=2, workers=2)[1]
    assert batch.tolist() == [
        library.retrieve({"v": vector}, 3, probe=2).ids.tolist() for vector in vectors[:20]
    ]


def test_fields_and_filters_count_in_a_probe():
    vectors, labels = topics(800, 100)
    size = labels + np.random.default_rng(1).normal(size=800)
    library = dacl.MCL({"v": vectors, "size": size, "g": labels}, group_by="g", ignore=["g"])
    centres = dacl.CaseLibrary(
        list(library.centres.values()), attributes={"size": dacl.Numeric(span=np.ptp(size))}
    )
    for vector, wanted in zip(vectors[:10], size[10:], strict=False):
        query = {"v": vector, "size": wanted}
        probed = [list(library.centres)[i] for i in centres.retrieve(query, 6).ids]
        for where in ({}, {"size": {">": wanted - 1}}):
            expected = library.retrieve(query, 3, where=where | {"g": probed}).ids.tolist()
            assert library.retrieve(query, 3, where=where, probe=6).ids.tolist() == expected


def test_sketches_do_not_change_where_cases_go():
    """As 64 columns the vectors have no sketches, and all distances are an eighth as long."""
    vectors, _ = topics(500, 64)
    columns = {str(i): dacl.Numeric(span=60) for i in range(64)}
    table = dict(zip(columns, vectors.T, strict=True))
    for routing, scaled in [(Adaptive(split_gain=0),) * 2, (Real(0.16), Real(0.02))]:
        sketched = dacl.DACL(
            {"v": vectors},
            attributes={"v": MEASURES["euclidean"]},
            max_libraries=40,
            routing=routing,
        )
        plain = dacl.DACL(
            table, attributes=columns, metric="euclidean", max_libraries=40, routing=scaled
        )
        assert len(sketched.sizes) == 40
        assert sketched.sizes == plain.sizes
