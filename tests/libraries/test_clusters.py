"""A DACL with no `max_libraries` finds its clusters, follows them, and tells of them."""

import copy
import pickle
import shutil
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest
from oracle import scan

import dacl


def blobs(rng, sizes, width, gap=10):
    """Clusters of unequal spread, `gap` times their mean deviation apart or more, in order."""
    spreads, centres, side = rng.uniform(0.5, 1.5, len(sizes)), [], gap
    while len(centres) < len(sizes):
        centre, side = rng.uniform(0, side, width), side * 1.01
        gaps = [np.linalg.norm(centre - other) for other in centres]
        if all(gaps > gap * (spreads[: len(centres)] + spreads[len(centres)]) / 2):
            centres.append(centre)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = rng.normal(size=(len(labels), width)) * spreads[labels, None]
    return np.array(centres)[labels] + noise, labels


def assert_finds(library, labels, purity=0.98):
    """`labels` is indexed by id."""
    commonest = [Counter(labels[m.ids].tolist()).most_common(1)[0] for m in library.meta_cases]
    assert sorted(label for label, _ in commonest) == sorted(set(labels[library.ids].tolist()))
    assert sum(count for _, count in commonest) >= purity * len(library)


def around(rng, centre, count):
    return rng.normal(centre, 1, (count, len(centre)))


def told(events):
    return [(event.kind, event.meta_case) for event in events]


@pytest.mark.parametrize("shuffled", [True, False])
@pytest.mark.parametrize(("count", "width"), [(2, 1), (3, 2), (7, 20), (12, 5), (30, 2), (30, 12)])
def test_the_number_of_separate_clusters(count, width, shuffled):
    rng = np.random.default_rng(count + width)
    points, labels = blobs(rng, rng.integers(50, 400, count), width)
    order = rng.permutation(len(labels)) if shuffled else np.arange(len(labels))
    library = dacl.DACL(points[order])
    assert_finds(library, labels[order])
    assert library.max_libraries is None
    for meta in library.meta_cases:
        assert np.allclose(
            list(meta.centre.values()), points[order][meta.ids].mean(axis=0), atol=0.5
        )
        assert library.meta_case_of(library[meta.real]) == meta.id


CLOUDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "whole numbers": lambda rng, shape: rng.integers(4, size=shape),
    "equal": lambda rng, shape: np.ones(shape),
}


@pytest.mark.parametrize("width", [1, 2, 6, 40])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_is_one_cluster_at_every_moment(cloud, width):
    events = []
    dacl.DACL(CLOUDS[cloud](np.random.default_rng(0), (4_000, width)), on_event=events.append)
    assert told(events) == [("opened", 0)]


def test_long_clusters_side_by_side():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=1_500)
    along, across = rng.normal(0, 10, 1_500), rng.normal(labels * 8)
    library = dacl.DACL({"x": along + across, "y": along - across})
    assert_finds(library, labels)
    # This end of a cluster is nearer to the centre of another.
    assert library.meta_case_of({"x": 24, "y": 8}) == library.meta_case_of({"x": 8, "y": -8})


def test_clusters_on_one_column_among_many_of_noise():
    rng = np.random.default_rng(0)
    labels, points = rng.integers(6, size=2_000), rng.normal(size=(2_000, 20))
    points[:, 0] += 10 * labels
    assert_finds(dacl.DACL(points), labels)


def mixed(seed, size=1_500):
    rng = np.random.default_rng(seed)
    points, labels = blobs(rng, [size // 2, size // 3, size // 6], 4)
    order = rng.permutation(len(labels))
    points, labels = points[order], labels[order]
    points[rng.random(points.shape) < 0.05] = np.nan
    kinds = np.where(rng.random(len(labels)) < 0.9, labels, rng.integers(3, size=len(labels)))
    table = {f"x{axis}": values for axis, values in enumerate(points.T)}
    table["kind"] = [None if rng.random() < 0.1 else f"k{kind}" for kind in kinds]
    return table | {"noise": rng.choice(list("abcd"), len(labels)).tolist()}, labels


def test_a_row_of_thirty_clusters():
    rng = np.random.default_rng(0)
    labels = rng.integers(30, size=3_000)
    assert_finds(dacl.DACL({"x": rng.normal(10 * labels), "y": rng.normal(size=3_000)}), labels)


def test_a_random_walk_is_not_a_string_of_regimes():
    walks = np.random.default_rng(0).normal(size=(5, 4_000, 3)).cumsum(axis=1)
    assert np.median([len(dacl.DACL(walk).sizes) for walk in walks]) == 1


@pytest.mark.parametrize("seed", range(4))
def test_categories_and_blanks(seed):
    table, labels = mixed(seed)
    assert_finds(dacl.DACL(table), labels, 0.97)


def test_categories_part_cases_only_where_they_agree():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=1_000)
    assert len(dacl.DACL({"x": rng.normal(size=1_000), "side": labels.astype(str)}).sizes) == 1
    votes = (labels[:, None] + (rng.random((1_000, 10)) < 0.05)) % 2
    assert_finds(dacl.DACL({n: votes[:, n].astype(str) for n in range(10)}), labels)


KINDS = {
    "hours": (dacl.Cyclic(24), lambda rng, side: rng.normal(12 * side) % 24),
    "places": (dacl.Location(), lambda rng, side: (rng.normal(20 * side), rng.normal(30))),
    "vectors": (dacl.Vector(), lambda rng, side: rng.normal(np.arange(100) % 2 == side, 0.5)),
    "words": (
        dacl.Words(),
        lambda rng, side: " ".join(f"w{side}{n}" for n in rng.integers(6, size=12)),
    ),
    "dates": (
        dacl.Numeric(),
        lambda rng, side: date(2020 + side, 1, 1) + timedelta(rng.integers(60).item()),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column(kind):
    (attribute, draw), rng = KINDS[kind], np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    cases = [{"v": draw(rng, side)} for side in labels.tolist()]
    library = dacl.DACL(cases, attributes={"v": attribute})
    assert_finds(library, labels)
    for meta in library.meta_cases:
        assert library.meta_case_of(cases[meta.real]) == meta.id
    assert all(
        bool(traits) == (kind != "vectors") for traits in library.meta_case_table().traits.values()
    )


def test_a_column_of_no_weight_parts_nothing():
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=600), "y": rng.normal(20 * rng.integers(2, size=600))}
    assert len(dacl.DACL(table, attributes={"y": dacl.Numeric(weight=0)}).sizes) == 1


def test_a_regime_begins_ends_resumes_and_is_forgotten():
    rng, events = np.random.default_rng(0), []
    library = dacl.DACL(max_cases=2_500, on_event=events.append)
    for centre, count in [((0, 0), 1_000), ((12, 0), 1_000), ((0, 0), 3_000)]:
        library.retain_many(around(rng, centre, count))
    assert told(events) == [
        ("opened", 0), ("opened", 1), ("ended", 0), ("resumed", 0), ("ended", 1), ("removed", 1)
    ]  # fmt: skip
    for event, cause in zip(events, [0, 1_000, 1_000, 2_000, 2_000, 4_500], strict=True):
        assert 0 <= event.arrivals - cause < 80


@pytest.mark.parametrize("seed", range(3))
def test_blanks_in_the_telling_column_raise_no_other_events(seed):
    rng, events = np.random.default_rng(seed), []
    points = np.vstack([around(rng, (x, 0, 0), 1_500) for x in (0, 15)])
    points[rng.random(3_000) < 0.1, 0] = np.nan
    dacl.DACL(points, on_event=events.append)
    assert told(events) == [("opened", 0), ("opened", 1), ("ended", 0)]


def test_a_regime_is_noticed_beside_a_large_cluster():
    rng, events = np.random.default_rng(0), []
    library = dacl.DACL(around(rng, (0, 0, 0), 40_000))
    library.on_event = events.append
    library.retain_many(around(rng, (12, 0, 0), 50))
    assert told(events)[0] == ("opened", 1)
    assert library.sizes == {0: 40_000, 1: 50}


def test_clusters_merge_as_they_drift_together_and_part_again():
    rng, events = np.random.default_rng(0), []
    library = dacl.DACL(max_age=600, on_event=events.append)
    counts = []
    for gaps in (
        np.full(1_000, 12),
        np.r_[np.linspace(12, 0, 2_000), np.zeros(1_000)],
        np.linspace(0, 14, 3_000),
    ):
        library.retain_many(
            {
                "x": rng.normal(gaps * rng.choice([-0.5, 0.5], len(gaps))),
                "y": rng.normal(size=len(gaps)),
            }
        )
        counts.append(len(library.sizes))
    assert counts == [2, 1, 2]
    assert [event.kind for event in events] == ["opened", "opened", "merged", "opened"]


def test_an_old_stream_still_follows_a_bridge_that_comes_and_goes():
    rng, library = np.random.default_rng(0), dacl.DACL(max_cases=400)
    for places, count, clusters in [((0, 12), 20_000, 2), (range(13), 600, 1), ((0, 12), 600, 2)]:
        library.retain_many({"x": rng.normal(rng.choice(places, count)), "y": rng.random(count)})
        assert len(library.sizes) == clusters


def test_forgetting_a_bridge_parts_a_large_cluster():
    rng = np.random.default_rng(0)
    x = rng.random(30_000)
    library = dacl.DACL({"x": x, "y": rng.random(30_000)})
    library.forget(np.flatnonzero((x > 0.3) & (x < 0.7)))
    more = rng.choice([0.15, 0.85], 3_000) + rng.uniform(-0.15, 0.15, 3_000)
    library.retain_many({"x": more, "y": rng.random(3_000)})
    assert_finds(library, np.r_[x, more] > 0.5, 1)


def test_a_large_cluster_in_much_doubt_is_sampled_within_the_limit():
    state = dacl.DACL(around(np.random.default_rng(0), (0, 0), 8_800))._state()
    state["settings"]["learned"]["watches"][2][:4] = 0, 0, 0, 99
    library = dacl.DACL._from_state(state)
    library.retain([0.0, 0.0])
    assert library.sizes == {0: 8_801}


def test_a_regime_is_noticed_during_a_long_sweep():
    rng, events = np.random.default_rng(0), []
    points = rng.random((60_000, 2))
    library = dacl.DACL(points)
    library.on_event = events.append
    for case_id in np.flatnonzero(abs(points[:, 0] - 0.5) < 0.2).tolist():
        library.forget(case_id)
        if events:
            break
    while not events:
        library.retain([rng.choice([0.15, 0.85]) + rng.uniform(-0.15, 0.15), rng.random()])
    assert min(library.sizes.values()) < 10_000
    library.retain_many(rng.random((50, 2)) / 10 + 3)
    assert 50 in library.sizes.values()


def shifting_cases():
    table, _ = mixed(0, 2_400)
    table["x0"][1_200:1_700] += 40
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def members(library):
    return {meta.id: meta.ids.tolist() for meta in library.meta_cases}


def test_results_depend_only_on_the_sequence_of_changes(tmp_path):
    cases, path = shifting_cases(), tmp_path / "a.dacl"
    events, resumed_events = [], []
    whole = dacl.DACL(max_cases=700, on_event=events.append)
    whole.retain_many(cases)
    library = dacl.DACL(max_cases=700)
    for start in range(0, len(cases), 151):
        library.save(path)
        with dacl.open(path) as opened:
            for case in cases[start : start + 100]:
                opened.retain(case)
            shutil.copy(path, tmp_path / "killed.dacl")
        killed = dacl.load(tmp_path / "killed.dacl")
        library.on_event = resumed_events.append
        for case in cases[start : start + 100]:
            library.meta_case_of(case), library.retain(case)
        assert killed._learned()["watches"] == library._learned()["watches"]
        library = pickle.loads(pickle.dumps(killed))
        library.on_event = resumed_events.append
        library.retain_many(cases[start + 100 : start + 151])
        library.on_event = None
    assert len(events) > 6
    assert (resumed_events, members(library)) == (events, members(whole))
    matches = library.retrieve(cases[0], 9)
    expected = scan(dict(library.items()), library.attributes, cases[0], 9)
    assert (matches.distances.tolist(), matches.ids.tolist()) == expected


def test_clusters_survive_alter_and_follow_new_columns():
    table, labels = mixed(1)
    library = dacl.DACL(table)
    before = members(library)
    library.alter(drop=["noise"], add={"late": dacl.Numeric()})
    assert members(library) == before
    library.retain_many(
        {name: table[name] for name in library.columns if name != "late"}
        | {"late": np.ones(len(labels))}
    )
    assert members(library).keys() == before.keys()
    assert_finds(library, np.r_[labels, labels], 0.97)
    library.alter(drop=["x0", "x1", "x2", "x3", "kind"])
    library.retain_many({"late": np.ones(100)})
    assert len(library.sizes) == 1


def test_extreme_values_and_wild_ones():
    rng = np.random.default_rng(0)
    points, labels = blobs(rng, [300, 300], 3)
    order = rng.permutation(600)
    points, labels = points[order], labels[order]
    assert_finds(dacl.DACL(points * [1e-100, 1e100, 1] + [0, 0, 1.7e9]), labels)
    points[[5, 100, 400], 0] = 1e308, -1e308, 9_999
    assert_finds(dacl.DACL(points), labels)


@pytest.mark.parametrize("territory", [b"odd", b"\0" * 40 * 7, "text"])
def test_a_forged_territory_is_refused(territory):
    state = dacl.DACL(around(np.random.default_rng(0), (0, 0), 99))._state()
    state["settings"]["progress"]["territories"] = [(0, territory)]
    with pytest.raises((TypeError, ValueError)):
        dacl.DACL._from_state(state)


@pytest.mark.parametrize("figure", [0, -1, 2**30, -(2**30)])
@pytest.mark.parametrize("number", [np.nan, np.inf, 0, -1])
def test_forged_figures_cannot_crash(figure, number):
    points = blobs(np.random.default_rng(0), [200, 200], 2)[0]
    state = copy.deepcopy(dacl.DACL(points)._state())
    watches = state["settings"]["learned"]["watches"]
    watches[:] = [[figure] * len(figures) for figures in watches]
    state["settings"]["progress"]["territories"] = [(0, np.full(5, number).tobytes())]
    library = dacl.DACL._from_state(state)
    library.retain_many(points)
    assert sum(library.sizes.values()) == 800


def test_the_table_tells_what_sets_each_apart():
    rng = np.random.default_rng(0)
    side = np.arange(1_000) >= 600
    heat = rng.normal(50 + 30 * side)
    table = {
        "heat": heat,
        "noise": rng.normal(size=1_000),
        "<b>": np.where(side, "on\n", "off").tolist(),
        "gauge": np.where(side, np.nan, rng.normal(size=1_000)),
        "y": side * 2.0,
    }
    found = dacl.MCL(
        table | {"side": side}, group_by="side", target="y", ignore=["side"]
    ).meta_case_table()
    assert (found.sizes, found.solutions) == ({False: 600, True: 400}, {False: 0, True: 2})
    traits = {trait.column: trait for trait in found.traits[True]}
    assert traits.keys() == {"heat", "<b>", "gauge"}
    assert traits["heat"].value == pytest.approx(np.quantile(heat[side], [0.1, 0.9]), abs=0.1)
    assert traits["heat"].others == pytest.approx(np.quantile(heat[~side], [0.1, 0.9]), abs=0.1)
    assert str(traits["gauge"]) == "gauge missing in 100% (others 0%)"
    assert r"<b> on\n in 100% (others 0%)" in repr(found)
    assert "<b>" not in found._repr_html_()


def test_tables_of_no_cluster_and_of_one():
    assert len(dacl.DACL().meta_case_table()) == len(dacl.DACL().timeline()) == 0
    library = dacl.DACL({"x": [1]})
    assert library.meta_case_table().traits == {0: []}
    assert library.timeline().spells == [(0, 0, 0, 1)]


def test_the_timeline_lists_spells():
    rng = np.random.default_rng(0)
    library = dacl.DACL(np.vstack([around(rng, (x, 0), 300) for x in (0, 15, 0)]))
    assert library.timeline().spells == [(0, 0, 299, 300), (1, 300, 599, 300), (0, 600, 899, 300)]
    assert library.timeline().to_columns()["first_arrival"] == [0, 300, 600]
