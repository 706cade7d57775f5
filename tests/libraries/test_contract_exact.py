"""Every library answers as a plain scan does, to the last bit, through any edits."""

import numpy as np
import pytest
from generate import COMPOSITE, EVERY, PLAIN, RICH, draw_case, draw_options, draw_query
from oracle import scan


def check(library, cases, names, rng, metric):
    query = draw_query(rng, names)
    options = draw_options(rng, names, query)
    k = int(rng.choice([1, 3, 10, 40, 300]))
    expected = scan(cases, library.attributes, query, k, metric=metric, **options)
    if COMPOSITE.keys() & names:
        # The scan adds up their many numbers in another order.
        expected = pytest.approx(expected[0], abs=1e-11), expected[1]
    for search in ("exact", "scan"):
        matches = library.retrieve(query, k, search=search, **options)
        assert (matches.distances.tolist(), matches.ids.tolist()) == expected, (query, options)
    distances, ids = library.retrieve_many([query] * 3, k, workers=2, **options)
    assert (distances[2].tolist(), ids[2].tolist()) == expected


def run(make, names, seed, rounds):
    rng = np.random.default_rng(seed)
    metric = ["manhattan", "euclidean"][seed % 2]
    cases = {i: draw_case(rng, names) for i in range(int(rng.choice([1, 60, 700])))}
    library = make(
        list(cases.values()),
        target="label",
        ignore=["stock"],
        attributes={name: EVERY[name][0] for name in names},
        metric=metric,
        leaf_size=int(rng.choice([1, 6, 128])),
    )
    for _ in range(rounds):
        for _ in range(3):
            check(library, cases, names, rng, metric)
        new = [draw_case(rng, names) for _ in range(rng.integers(120))]
        ids = library.retain_many(new) if rng.random() < 0.5 else map(library.retain, new)
        cases.update(zip(map(int, ids), new, strict=True))
        for case_id in rng.permutation(list(cases))[: len(cases) // 5].tolist():
            if rng.random() < 0.7:
                library.forget(case_id)
                del cases[case_id]
            else:
                changes = dict(list(draw_case(rng, names).items())[rng.integers(2) :: 2])
                library.revise(case_id, changes)
                cases[case_id] = cases[case_id] | changes
    assert list(library) == list(cases)
    assert repr(library[max(cases)].get("label")) == repr(cases[max(cases)]["label"])


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("seed", range(2))
def test_each_measure_alone(make, name, seed):
    run(make, [name], 2 * list(EVERY).index(name) + seed, 4)


@pytest.mark.parametrize("seed", range(12))
def test_plain_mixtures(make, seed):
    names = np.random.default_rng(seed).choice(list(PLAIN), 2 + seed % 5, replace=False)
    run(make, names.tolist(), seed, 5)


@pytest.mark.parametrize("seed", range(12))
def test_rich_mixtures(make, seed):
    rng = np.random.default_rng(seed)
    names = [*rng.choice(list(RICH), 1 + seed % 3, replace=False), *rng.choice(list(PLAIN), 1)]
    run(make, list(map(str, names)), seed, 5)


@pytest.mark.parametrize("seed", range(16))
def test_composite_mixtures(make, seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(list(COMPOSITE), 1 + seed % 3, replace=False).tolist()
    run(make, names + rng.choice(list(PLAIN | RICH), seed % 4, replace=False).tolist(), seed, 3)


def test_a_batch_that_the_tree_cannot_prune(make):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((30, 3000)) < 0.1, np.nan, rng.random((30, 3000)))
    columns = {f"x{i}": column for i, column in enumerate(values)}
    library = make(columns | {"label": rng.choice(list("abc"), 3000)}, target="label")
    queries, where = rng.random((80, 30)), {"label": ["a", "c"], "x0": (0.1, None)}
    distances, ids = library.retrieve_many(queries, 4, where=where)
    for row, query in enumerate(queries):
        alone = library.retrieve(query, 4, where=where)
        assert (alone.distances.tolist(), alone.ids.tolist()) == (
            distances[row].tolist(),
            ids[row].tolist(),
        )
