"""The pairs of every library are those of a plain scan in both directions."""

from dataclasses import replace

import numpy as np
import pytest
from generate import COMPOSITE, EVERY, PLAIN, draw_case, draw_options
from oracle import meets, missing, nearest_cases, scan

import dacl


def all_pairs(library, cases, metric, weights=None, where=None):
    """The greater distance of each two cases, which is infinite if either takes no part."""
    ids, attributes = np.array(list(cases)), library.attributes
    weighed = [name for name in attributes if (weights or {}).get(name, 1)]
    matrix = np.full((len(ids), len(ids)), np.inf)
    for row, case in enumerate(cases.values()):
        if meets(case, where or {}, attributes) and not all(missing(case[n]) for n in weighed):
            distances, found = scan(cases, attributes, case, metric=metric, weights=weights)
            matrix[row, np.searchsorted(ids, found)] = distances
    first, second = np.triu_indices(len(ids), 1)
    distances = np.maximum(matrix, matrix.T)[first, second]
    return distances[distances <= 1], np.c_[ids[first], ids[second]][distances <= 1]


def check(library, distances, ids, **options):
    # Each radius lies in a clear gap, where no rounding can decide.
    levels = np.unique(np.r_[0, distances.round(9), 1.0])
    for share in (0, 0.03, 0.4):
        place = int(share * (len(levels) - 1))
        radius = levels[place] * 0.63 + levels[place + 1] * 0.37
        expected, order = nearest_cases(distances, radius=radius)
        found, pairs = library.pairs(radius, workers=1 + place % 2, **options)
        assert found == pytest.approx(expected, abs=1e-11)
        assert sorted(pairs.tolist()) == sorted(ids[order].tolist())
        assert (np.lexsort((*pairs.T[::-1], found)) == np.arange(len(found))).all()
        measured = dict(zip(map(tuple, ids[order].tolist()), expected, strict=True))
        assert found == pytest.approx([measured[a, b] for a, b in pairs.tolist()], abs=1e-11)


def run(make, names, seed, size):
    rng = np.random.default_rng(seed)
    metric = ["manhattan", "euclidean"][seed % 2]
    drawn = [draw_case(rng, names, blank=[0.1, 0, 0.4][seed % 3]) for _ in range(size)]
    cases = dict(enumerate(drawn + drawn[:5]))
    library = make(
        list(cases.values()),
        target="label",
        ignore=["stock"],
        attributes={
            name: replace(EVERY[name][0], unknown=[1, 0.1, 0][seed % 5 // 2]) for name in names
        },
        metric=metric,
        leaf_size=int(rng.choice([1, 6, 128])),
        search=str(rng.choice(["exact", "descent"])),
    )
    for case_id in rng.permutation(size)[: seed % 4 * 3].tolist():
        library.forget(case_id)
        del cases[case_id]
    options = draw_options(rng, names, names)
    options.pop("radius", None)
    if seed % 3 == 1:
        options["where"] = [{"label": {"not": "k1"}}, {"stock": {"<": 30}}]
    check(library, *all_pairs(library, cases, metric, **options), **options)


@pytest.mark.parametrize("name", EVERY)
def test_each_measure_alone(make, name):
    run(make, [name], list(EVERY).index(name), 25 if name in COMPOSITE else 50)


@pytest.mark.parametrize("seed", range(18))
def test_mixtures(make, seed):
    pool = list(PLAIN if seed < 12 else EVERY)
    names = np.random.default_rng(seed).choice(pool, 2 + seed % 4, replace=False)
    run(make, names.tolist(), seed, 80 if seed < 12 else 30)


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_a_larger_table_with_blanks_and_wild_values(make, metric):
    rng, size = np.random.default_rng(0), 700
    values = np.c_[rng.random((size, 2)), 1.7e9 + rng.integers(50, size=size)]
    values[:4, 0], values[rng.random(values.shape) < 0.02] = [900, 901, -500, 1e6], np.nan
    kinds = rng.integers(35, size=size) ** 2 // 200
    table = dict(zip("abc", values.T, strict=True)) | {"kind": kinds.astype(str)}
    library = make(table, metric=metric, leaf_size=24)
    low, high = np.array([library.ranges[name] for name in "abc"]).T
    assert high[0] < 2
    scales = np.fmax(high, values) - np.fmin(low, values)
    local = np.fmin(1, abs(values[:, None] - values) / scales[:, None])
    asked, power = ~np.isnan(values), 1 + (metric == "euclidean")
    total = (local**power * asked[:, None]).sum(axis=2) + (kinds[:, None] != kinds)
    matrix = (total / (asked.sum(axis=1) + 1)[:, None]) ** (1 / power)
    first, second = np.triu_indices(size, 1)
    distances = np.maximum(matrix, matrix.T)[first, second]
    for radius in (0.0213, 0.31):
        expected, order = nearest_cases(distances, radius=radius)
        found, pairs = library.pairs(radius)
        np.testing.assert_array_equal(found, expected)
        np.testing.assert_array_equal(pairs, np.c_[first, second][order])


def test_pairs_have_the_users_ids_and_both_must_pass(make):
    table = {"sku": list("dcba"), "x": [0, 1, 2, 100], "shop": list("ppqq")}
    library = make(table, id="sku", target="shop")
    assert library.pairs(0.01)[1].tolist() == [["d", "c"], ["c", "b"]]
    assert library.pairs(1, where={"shop": "q"})[1].tolist() == [["b", "a"]]
    assert library.pairs(1, where={"shop": "none"})[1].shape == (0, 2)


def test_a_pair_on_the_radius_as_typed_is_inside(make):
    for measure in (dacl.Numeric(span=1), dacl.Cyclic(2)):
        library = make({"x": [0.25, 0.4], "y": ["a", "b"]}, target="y", attributes={"x": measure})
        assert library.pairs(0.15)[0].tolist() == [0.15]


def test_a_library_without_cases_has_no_pairs():
    assert dacl.CaseLibrary().pairs(1)[1].shape == dacl.DACL().pairs(1)[1].shape == (0, 2)


def test_bad_arguments_and_failing_measures_are_reported(make):
    measure = dacl.Custom(lambda a, b: 1 / (a != 2))
    library = make({"x": [1, 2, 3], "y": list("aab")}, target="y", attributes={"x": measure})
    with pytest.raises(ZeroDivisionError):
        library.pairs(1, workers=2)
    with pytest.raises(ValueError, match="radius"):
        library.pairs(-0.1)
    with pytest.raises(TypeError, match="radius"):
        library.pairs(None)
    with pytest.raises(ValueError, match="all zero"):
        library.pairs(1, weights={"x": 0})


@pytest.mark.parametrize("value", [1.5, {"a", "b"}])
def test_too_many_pairs_are_refused(value):
    library = dacl.CaseLibrary({"x": [value] * 100_000, "n": range(100_000)}, ignore=["n"])
    with pytest.raises(ValueError, match="more than 100,000,000 pairs"):
        library.pairs(0)
    assert len(library.pairs(0, where={"n": (0, 99)})[0]) == 4950
