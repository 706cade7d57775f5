"""Sub-libraries by class, and their meta-cases."""

import datetime as dt
import pickle
import statistics
from collections import Counter

import numpy as np
import pytest
from oracle import scan

import dacl


def draw(rng):
    kind = int(rng.integers(4))
    return {
        "x": float(rng.normal(kind)),
        "y": None if rng.random() < 0.2 else int(rng.integers(9)),
        "colour": f"c{rng.integers(3 + kind)}",
        "kind": f"k{kind}",
    }


@pytest.fixture
def library():
    rng = np.random.default_rng(0)
    return dacl.MCL([draw(rng) for _ in range(300)], target="kind")


def distance(library, cases, query, case):
    distances, ids = scan(cases | {-1: case}, library.attributes, query)
    return distances[ids.index(-1)]


def test_meta_cases_follow_adds_edits_and_removals(library):
    rng = np.random.default_rng(1)
    for _ in range(5):
        library.retain_many([draw(rng) for _ in range(20)])
        library.retain(draw(rng))
        library.forget(rng.choice(library.ids, 50, replace=False))
        for case_id in rng.choice(library.ids, 30).tolist():
            library.revise(case_id, draw(rng))
        cases, meta_cases = dict(library.items()), library.meta_cases
        assert {m.id for m in meta_cases} == {case["kind"] for case in cases.values()}
        for row, meta in zip(library.meta_case_distances(), meta_cases, strict=True):
            own = {i: case for i, case in cases.items() if case["kind"] == meta.id}
            assert (meta.ids.tolist(), meta.solution) == (list(own), meta.id)
            assert (meta.first_arrival, meta.last_arrival) == (min(own), max(own))
            scaled = []
            for name in "xy":
                mean = statistics.mean(c[name] for c in own.values() if c[name] is not None)
                assert meta.centre[name] == pytest.approx(mean, rel=1e-15)
                values = [c[name] for c in cases.values() if c[name] is not None]
                scaled.append((mean - min(values)) / np.ptp(values))
            colours = Counter(case["colour"] for case in own.values())
            assert colours[meta.centre["colour"]] == max(colours.values())
            found, ids = scan(cases, library.attributes, meta.centre, where={"kind": meta.id})
            assert (meta.real, meta.radius) == (ids[0], found[-1])
            assert (meta.mean_distance, meta.std_distance, meta.relative_distance) == pytest.approx(
                (np.mean(found), np.std(found), sum(found) / np.hypot(*scaled))
            )
            apart = {m.id: distance(library, cases, meta.centre, m.centre) for m in meta_cases}
            assert row.tolist() == list(apart.values())
            del apart[meta.id]
            assert meta.sibling == min(apart, key=apart.get)
            assert meta.sibling_distance == min(apart.values())
        assert pickle.loads(pickle.dumps(library)).meta_cases == meta_cases


def test_a_new_class_opens_a_sub_library_and_an_emptied_one_goes(library):
    case_id = library.retain({"x": 50.0, "kind": "new"})
    assert library.sizes["new"] == 1
    assert library.meta_case_of({"x": 40}) == "new"
    library.revise(case_id, {"kind": None})
    assert "new" not in library.sizes
    assert library.meta_case(None).ids.tolist() == [case_id]
    library.forget(library.ids)
    assert library.meta_cases == []
    assert library.meta_case_of({"x": 1}) is None


@pytest.mark.parametrize("probe", [1, 2, 4])
def test_probe_searches_the_nearest_sub_libraries(library, probe):
    cases, centres = dict(library.items()), library.centres
    rng = np.random.default_rng(2)
    for query in (draw(rng) for _ in range(20)):
        order = sorted(centres, key=lambda kind: distance(library, cases, query, centres[kind]))
        assert library.meta_case_of(query) == order[0]
        expected = scan(cases, library.attributes, query, 7, where={"kind": order[:probe]})
        assert library.retrieve(query, 7, probe=probe).ids.tolist() == expected[1]


def test_each_sub_library_may_have_its_own_index(library):
    before = library.retrieve({"x": 1.0}, 20).ids.tolist()
    library.set_index("k1", leaf_size=1, axis="cycle", split="median")
    assert library.tree_statistics("k1").leaves == library.sizes["k1"]
    assert library.tree_statistics("k2").leaves <= 2
    assert library.retrieve({"x": 1.0}, 20).ids.tolist() == before
    assert pickle.loads(pickle.dumps(library)).meta_case("k1").index["split"] == "median"
    with pytest.raises(KeyError, match="no meta-case has the id 'k9'"):
        library.set_index("k9", leaf_size=2)
    library.forget(library.meta_case("k1").ids)
    library.retain({"x": 0.0, "kind": "other"})
    assert library.meta_case("other").index["split"] == "niar"


def test_a_continuous_target_needs_a_grouping():
    homes = {"rooms": [1, 2, 3], "town": ["a", "b", "a"], "price": [1.5, 2.5, 4.0]}
    with pytest.raises(ValueError, match=r"'price' is continuous.*group_by="):
        dacl.MCL(homes, target="price")
    empty = dacl.MCL(target="price")
    with pytest.raises(ValueError, match="continuous"):
        empty.retain({"rooms": 1, "price": 2.5})
    assert (len(empty), empty.columns) == (0, ["price"])
    with pytest.raises(ValueError, match="needs a target"):
        dacl.MCL(homes)
    with pytest.raises(ValueError, match="did you mean 'town'"):
        dacl.MCL(homes, target="price", group_by="twon")
    assert dacl.MCL(homes, target="price", group_by="town").meta_case("a").solution == 2.75
    assert dacl.MCL(homes, group_by="rooms").sizes == {1: 1, 2: 1, 3: 1}
    with pytest.raises(ValueError, match="more than 10,000 different values"):
        dacl.MCL({"x": np.arange(10_001.0)}, group_by="x")


def test_an_ordinal_has_its_mean_rank():
    sizes = {"size": ["s", "s", "l", "l", "l"], "y": ["k"] * 5}
    library = dacl.MCL(sizes, target="y", attributes={"size": dacl.Ordinal(["s", "m", "l"])})
    assert library.centres == {"k": {"size": "m"}}
    assert library.meta_case("k").radius == pytest.approx(1.2 / 2)


def test_centres_are_readable():
    days = [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 3), dt.datetime(2020, 1, 2)]
    cases = {"day": days, "hour": [23, 1, 0], "same": [0.1] * 3, "tags": [{"a"}, {"b"}, {"b"}]}
    library = dacl.MCL(cases | {"y": ["k"] * 3}, target="y", attributes={"hour": dacl.Cyclic(24)})
    expected = {"day": days[2], "hour": 0, "same": 0.1, "tags": {"b"}}
    assert library.centres == {"k": expected}
    library.forget(library.retain({"same": 1e308, "y": "k"}))
    assert library.centres["k"] == expected | {"same": pytest.approx(0.1)}
