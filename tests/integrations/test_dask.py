"""Libraries and queries spread over a local cluster, against one library in this process."""

import datetime as dt
import os
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from generate import COMPOSITE, EVERY, draw_case, draw_options, draw_query

import dacl

pd = pytest.importorskip("pandas")
dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

CUTS = [0, 0, 70, 72, 72, 200, 300]  # two partitions are empty, and one has fewer than k rows
OPTIONS = [
    {},
    {"k": 1},
    {"k": 400},
    {"k": 7, "weights": {"size": 3, "when": 0}, "where": {"colour": ["red", "pink"]}},
    {"where": {"size": 99}},
]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def cases(size=300, seed=0):
    """Few distinct values, so that ties cross partitions, and ranges that differ between them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.integers(3, size=size) + np.arange(size) // 100,
            "depth": rng.integers(3, size=size) / 7,
            "colour": rng.choice(["red", "blue", None], size),
            "when": pd.Timestamp("2024-01-01", tz="UTC")
            + pd.to_timedelta(np.arange(size) // 90, "D"),
            "label": rng.choice(["a", "b", "c", None, None], size),
            "price": np.where(rng.random(size) < 0.6, np.nan, rng.random(size)),
            "name": [f"n{number}" for number in rng.permutation(size)],
        }
    )
    frame.loc[:69, ["depth", "colour", "label"]] = None
    return frame.astype({"label": "string"})  # whose missing marker is pandas.NA


def spread(frame, cuts=CUTS):
    parts = [frame[start:end] for start, end in pairwise(cuts)]
    return dd.from_delayed([dask.delayed(part) for part in parts], frame[:0], verify_meta=False)


QUERIES = cases(400, seed=1).drop(columns="name")[::16]


@pytest.fixture(
    scope="module",
    params=[
        {"target": "label", "ignore": ["name", "price"]},
        {
            "target": "price",
            "id": "name",
            "metric": "euclidean",
            "k": 2,
            "attributes": {"depth": dacl.Numeric(tolerance=0.1, bounds=(-1, 0))},
        },
    ],
    ids=["classes", "numbers"],
)
def pair(request, client):
    with dacl.dask.PartitionedLibrary(spread(cases()), **request.param) as partitioned:
        yield partitioned, dacl.CaseLibrary(cases(), **request.param)


def listed(found):
    return [[row.tolist() for row in part] for part in found]


@pytest.mark.parametrize("options", [*OPTIONS, {"radius": 0.3}, {"radius": 0.3, "k": 2}])
def test_matches_equal_one_librarys(pair, options):
    partitioned, single = pair
    found, expected = (library.retrieve_many(QUERIES, **options) for library in pair)
    assert listed(found) == listed(expected)
    query = {"size": 2, "colour": "red"}
    matches = partitioned.retrieve(query, **options)
    assert repr(matches.explain()) == repr(single.retrieve(query, **options).explain())
    assert matches.ids.tolist() == single.retrieve(query, **options).ids.tolist()


@pytest.mark.parametrize("options", OPTIONS)
def test_predictions_equal_one_librarys(pair, options):
    partitioned, single = pair
    np.testing.assert_equal(*(library.predict_many(QUERIES, **options) for library in pair))
    query = {"size": 0}  # whose nearest cases have no class
    assert partitioned.reuse(query, **options)[:2] == single.reuse(query, **options)[:2]
    if single.classes:
        np.testing.assert_equal(*(each.predict_proba_many(QUERIES, **options) for each in pair))


def test_batches_in_pieces_and_empty_ones(pair, monkeypatch):
    monkeypatch.setattr("dacl.dask.partitioned.QUERY_CELLS_PER_TRIP", 70)
    for queries in (QUERIES, QUERIES[:0], QUERIES.to_dict("records")):
        np.testing.assert_equal(*(library.retrieve_many(queries) for library in pair))
        np.testing.assert_equal(*(library.predict_many(queries) for library in pair))


def test_it_knows_its_cases(pair):
    partitioned, single = pair
    assert (len(partitioned), partitioned.classes) == (300, single.classes)
    assert partitioned.attributes == single.attributes
    case_id = single.ids.tolist()[250]
    assert partitioned[case_id]["name"] == single[case_id]["name"]
    assert case_id in partitioned
    with pytest.raises(KeyError, match="300"):
        partitioned[300]
    with pytest.raises(ValueError, match="did you mean 'size'"):
        partitioned.predict({"sise": 1})


def test_tuples_as_ids(client):
    frame = pd.DataFrame({"key": [(1, 2), (1, 3), (2, 1), (1, 2)], "x": [1, 2, 3, 4]})
    with dask.config.set({"dataframe.convert-string": False}):
        with dacl.dask.PartitionedLibrary(dd.from_pandas(frame[:3], 2), id="key") as library:
            assert library.retrieve({"x": 3}, 1).ids.tolist() == [(2, 1)]
        with pytest.raises(ValueError, match=r"\(1, 2\) is a duplicate"):
            dacl.dask.PartitionedLibrary(dd.from_pandas(frame, 2), id="key")


def test_bad_tables_are_refused(client):
    build, frame = dacl.dask.PartitionedLibrary, cases()
    with pytest.raises(TypeError, match="from_pandas"):
        build(frame)
    with pytest.raises(ValueError, match="did you mean 'label'"):
        build(spread(frame), target="lable")
    frame.loc[[0, 299], "name"] = "twin"
    with pytest.raises(ValueError, match="'twin' is a duplicate"):
        build(spread(frame), id="name")
    frame.loc[203, "depth"] = np.inf
    with pytest.raises(ValueError, match="partition 5: row 3, column 'depth'"):
        build(spread(frame))
    mixed = pd.DataFrame({"x": pd.Series(["a", "b", 1, 2], dtype=object)})
    with (
        dask.config.set({"dataframe.convert-string": False}),
        pytest.raises(ValueError, match=r"^column 'x': 1 is a number, but 'a' is not"),
    ):
        build(spread(mixed, [0, 2, 4]))


def test_a_closed_library_says_so(client):
    with dacl.dask.PartitionedLibrary(spread(cases(), [0, 300])) as library:
        pass
    with pytest.raises(ValueError, match="closed"):
        library.retrieve({"size": 1})


@pytest.mark.parametrize("options", [{"k": 3}, {"where": {"size": 99}}, {"radius": 0.3}])
def test_scoring_a_large_table(client, make, options):
    library = make(cases(), target="label", id="name")
    queries = spread(QUERIES, [0, 10, 10, 25])
    distances, ids = library.retrieve_many(QUERIES, **options)
    lazy = dacl.dask.retrieve(library, queries, **options)
    if "radius" not in options:
        found = dacl.dask.predict(library, queries, **options).compute()
        assert found.index.equals(QUERIES.index)
        assert found.to_numpy(object, na_value=None).tolist() == list(
            library.predict_many(QUERIES, **options)
        )
    library.forget(library.ids)
    assert list(lazy.compute().itertuples(name=None)) == [
        (label, rank, *match)
        for label, *row in zip(QUERIES.index, ids, distances, strict=True)
        for rank, match in enumerate(zip(*row, strict=True))
    ]


@pytest.mark.parametrize("spread_out", ["cases", "queries"])
def test_a_worker_killed_midway(client, tmp_path, spread_out):
    fuse, tester = tmp_path / "fuse", os.getpid()

    def similarity(a, b):
        """Ends the first worker to call it once the fuse is set."""
        if os.getpid() != tester:
            try:
                fuse.unlink()
            except FileNotFoundError:
                return float(a == b)
            os._exit(1)
        return float(a == b)

    options = {"target": "label", "id": "name", "attributes": {"size": similarity}}
    single = dacl.CaseLibrary(cases(), **options)
    client.wait_for_workers(2)
    if spread_out == "cases":
        partitioned = dacl.dask.PartitionedLibrary(spread(cases()), **options)
        fuse.touch()
        ids = partitioned.retrieve_many(QUERIES)[1]
    else:
        fuse.touch()
        ids = dacl.dask.retrieve(single, spread(QUERIES, [0, 5, 15, 25])).compute()["id"]
    assert not fuse.exists()
    assert np.ravel(ids).tolist() == single.retrieve_many(QUERIES)[1].ravel().tolist()


@pytest.mark.parametrize("size", [300, 70_000])
def test_wild_values_are_those_of_the_whole_table(client, size):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"tails": rng.standard_cauchy(size), "junk": rng.random(size)})
    frame.loc[70:71, "junk"] = 888_888  # all that their partition holds
    whole = dacl.CaseLibrary(frame)
    with dacl.dask.PartitionedLibrary(spread(frame, [*CUTS[:-1], size])) as parts:
        assert parts.ranges == whole.ranges
        assert parts.ranges["junk"][1] < 1
        queries = pd.concat([frame[60:80], frame[:1] * np.nan])
        assert listed(parts.retrieve_many(queries)) == listed(whole.retrieve_many(queries))


OBJECTS = {
    "booleans": [True, None, False, True],
    "dates": [dt.date(2030, 1, day) for day in (1, 2, 9, 30)],
    "decimals": [Decimal(text) for text in ("1", "2", "9.5", "30.25")],
    "whole decimals": [Decimal(100), Decimal(200), None, Decimal(400)],
    "integers": [1, 2, None, 40],
    "floats": [1e-7, 2e-7, None, 1e22],
    "fractions": [Fraction(1, 3), Fraction(2, 3), None, Fraction(7, 2)],
    "durations": [dt.timedelta(days=days) for days in (-1, 0.5, 2, 30)],
    "frozen tags": [frozenset(word) for word in ("a", "ab", "", "c")],
    "tags": [{"a"}, {"a", "b"}, set(), {"c"}],
    "arrays": [*np.random.default_rng(0).normal(size=(3, 2000)).astype(np.float32), None],
    "lists": [[1.0, 2.0, 3.0], None, [0.5, 0.0, 1.0], [-1.0, 2.0, 0.0]],
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_objects_that_dask_has_made_text_are_refused(client, kind):
    frame = pd.DataFrame({"v": pd.Series(OBJECTS[kind], dtype=object), "y": [1.0, 2.0, 3.0, 4.0]})
    whole = dacl.CaseLibrary(frame, target="y")
    with pytest.raises(ValueError, match=r"'v'.*convert-string"):
        dacl.dask.PartitionedLibrary(dd.from_pandas(frame, 2), target="y")
    with pytest.raises(ValueError, match=r"'v'.*convert-string"):
        dacl.dask.predict(whole, dd.from_pandas(frame, 2)).compute()
    with dask.config.set({"dataframe.convert-string": False}):
        parts = dacl.dask.PartitionedLibrary(dd.from_pandas(frame, 2), target="y")
    np.testing.assert_equal(parts.predict_many(frame), whole.predict_many(frame))


@pytest.mark.parametrize(
    "options",
    [{"target": "v"}, {"target": "v", "task": "regression"}, {"attributes": {"v": dacl.Numeric}}],
)
@pytest.mark.parametrize("values", [[Decimal(1), Decimal(2), None, Decimal(4)], [1, 2, "n/a", 4]])
def test_numbers_that_dask_has_made_text_are_refused_in_any_role(client, options, values):
    frame = dd.from_pandas(pd.DataFrame({"x": [1.0, 2, 3, 4], "v": values}), 2)
    # The setting comes too late for a frame that is already made.
    for setting in (None, False):
        with (
            dask.config.set({"dataframe.convert-string": setting}),
            pytest.raises(ValueError, match=r"'v'.*convert-string"),
        ):
            dacl.dask.PartitionedLibrary(frame, **options)


@pytest.mark.filterwarnings("error:column")
def test_text_that_looks_like_numbers_can_be_declared(client):
    codes = ["10115", "80331", "10115", "50667"]
    table = pd.DataFrame({"zip": codes, "key": list("1234"), "y": list("1212")})
    frame, roles = dd.from_pandas(table, 2), {"target": "y", "id": "key"}
    whole = dacl.CaseLibrary(table, **roles)
    typed = dacl.dask.PartitionedLibrary(frame.astype("category"), **roles)
    with pytest.warns(UserWarning, match="convert-string") as caught:
        declared = dacl.dask.PartitionedLibrary(
            frame, attributes={"zip": dacl.Nominal()}, task="classification", **roles
        )
    assert [str(each.message).split()[1] for each in caught] == ["'key'", "'y'"]
    expected = whole.predict_many(table).tolist()
    assert dacl.dask.predict(whole, frame).compute().tolist() == expected
    for library in (typed, declared):
        assert library.predict_many(table).tolist() == expected


def test_a_partition_that_comes_back_with_other_rows_is_refused():
    from dacl.dask.partitions import build, encode

    blank = dacl.CaseLibrary(cases()).empty_copy()
    first, again, other = (encode(blank, 0, cases(seed=seed)) for seed in (0, 0, 1))
    assert len(build(0, 300, first[1].digest, blank, again)) == 300
    with pytest.raises(RuntimeError, match="other rows"):
        build(0, 300, first[1].digest, blank, other)


DIGEST = """
import numpy as np, dacl
from dacl.dask.partitions import encode
table = {"v": np.ones((2, 2000)), "kept": np.ones((2, 2000)), "at": np.ones((2, 2))}
table |= {"tags": [set("abcdefgh"), {"x", "y", "z", 1, (2, "b"), (3, "c")}], "t": ["a b", "c"]}
declared = {"at": dacl.Location(), "t": dacl.Words()}
blank = dacl.CaseLibrary(table, attributes=declared, ignore=["kept"]).empty_copy()
print(encode(blank, 0, table)[1].digest)
for name, place in [("v", 900), ("kept", 900), ("at", 1)]:
    table[name][1, place] += 1e-12
    print(encode(blank, 0, table)[1].digest)
"""


def test_a_digest_sees_every_number_and_is_the_same_in_any_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", DIGEST], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )
    assert (first, len(set(first))) == (second, 4)


def test_matches_with_text_ids_go_to_parquet(client, tmp_path):
    library = dacl.CaseLibrary({"name": ["a", "b"], "x": [0, 9]}, id="name")
    queries = dd.from_pandas(pd.DataFrame({"x": [8, None, 1]}), 2)
    dacl.dask.retrieve(library, queries, 1).to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["id"].to_dict() == {0: "b", 2: "a"}


@pytest.fixture
def objects():
    with dask.config.set({"dataframe.convert-string": False}):
        yield


@pytest.mark.parametrize("seed", range(len(COMPOSITE)))
def test_vectors_places_and_words_equal_one_librarys(client, objects, seed):
    rng = np.random.default_rng(seed)
    drawn = [list(COMPOSITE)[seed], *rng.choice([*COMPOSITE, "real", "tags"], seed % 4).tolist()]
    names = list(dict.fromkeys(drawn))
    frame = pd.DataFrame([draw_case(rng, names) for _ in range(300)])
    frame.loc[:69, names[0]] = None
    options = {
        "target": "label",
        "ignore": ["stock"],
        "metric": ["manhattan", "euclidean"][seed % 2],
    }
    options["attributes"] = {name: EVERY[name][0] for name in names}
    whole = dacl.CaseLibrary(frame, **options)
    queries = pd.DataFrame([draw_query(rng, names) for _ in range(30)])
    with dacl.dask.PartitionedLibrary(spread(frame), **options) as parts:
        assert (parts.attributes, parts.ranges) == (whole.attributes, whole.ranges)
        assert listed(parts.retrieve_many(queries)) == listed(whole.retrieve_many(queries))
        np.testing.assert_equal(
            parts.predict_proba_many(queries), whole.predict_proba_many(queries)
        )
        for _ in range(3):
            query = draw_query(rng, names)
            asked = draw_options(rng, names, query)
            found, expected = (each.retrieve(query, 7, **asked) for each in (parts, whole))
            assert found.distances.tolist() == expected.distances.tolist()
            assert repr(found.explain()) == repr(expected.explain())
    scored = dacl.dask.retrieve(whole, spread(queries, [0, 10, 10, 30])).compute()
    assert scored["id"].tolist() == whole.retrieve_many(queries)[1].ravel().tolist()


@pytest.mark.parametrize("size", [300, 70_000])
def test_wild_places_are_those_of_the_whole_table(client, objects, size):
    places = np.random.default_rng(0).random((size, 2)) / 10 + (52, 13)
    places[70:72] = 0  # all that their partition holds
    frame, options = pd.DataFrame({"at": list(places)}), {"attributes": {"at": dacl.Location()}}
    whole = dacl.CaseLibrary(frame, **options)
    with dacl.dask.PartitionedLibrary(spread(frame, [*CUTS[:-1], size]), **options) as parts:
        assert parts.ranges == whole.ranges
        assert parts.ranges["at"][1] < 20
        assert listed(parts.retrieve_many(frame[60:80])) == listed(
            whole.retrieve_many(frame[60:80])
        )


SENTENCES = [f"printer number {number} jams" for number in range(3000)]
# In each, some partition alone would come to another choice than the whole table.
UNEVEN = {
    "sentences that repeat": (SENTENCES[:70] * 5, dacl.Nominal),
    "sentences after one that repeats": (SENTENCES[:1] * 72 + SENTENCES[:300], dacl.Words),
    "sentences after blanks": ([None] * 150 + SENTENCES, dacl.Words),
    "sentences in the sampled rows": ([s for s in SENTENCES[:900] for s in (s, "x")], dacl.Words),
    "sentences in the other rows": ([s for s in SENTENCES[:900] for s in ("x", s)], dacl.Nominal),
    "sentences and a boolean": ([*SENTENCES[:299], True], dacl.Nominal),
    "whole numbers in vectors": ([[1, 2, 3]] * 72 + [[0.5, n, 1] for n in range(228)], dacl.Vector),
    "vectors after blanks": (
        [None] * 150 + [np.array([n, 1.0, 2]) for n in range(150)],
        dacl.Vector,
    ),
    "tags of one length": ([[1, 2]] * 72 + [[n] for n in range(228)], dacl.Tags),
}


@pytest.mark.parametrize("name", UNEVEN)
def test_a_measure_is_inferred_once_for_the_whole_table(client, objects, name):
    values, kind = UNEVEN[name]
    frame = pd.DataFrame({"x": pd.Series(values, dtype=object)})
    whole, queries = dacl.CaseLibrary(frame), frame[60:260:9]
    with dacl.dask.PartitionedLibrary(spread(frame, [*CUTS[:-1], len(frame)])) as parts:
        assert parts.attributes == whole.attributes == {"x": kind()}
        assert listed(parts.retrieve_many(queries)) == listed(whole.retrieve_many(queries))


def test_vectors_have_one_length_in_all_partitions(client, objects):
    frame = pd.DataFrame({"v": [np.ones(3)] * 200 + [np.ones(4)] * 100})
    with pytest.raises(ValueError, match=r"partition 5: column 'v'.*3 numbers.*has 4"):
        dacl.dask.PartitionedLibrary(spread(frame))
    with (
        dacl.dask.PartitionedLibrary(spread(frame[:200])) as parts,
        pytest.raises(ValueError, match="3 numbers, but this has 4"),
    ):
        parts.retrieve({"v": np.ones(4)})


@pytest.mark.parametrize("container", [tuple, list, np.array])
@pytest.mark.parametrize("attribute", [dacl.Location(), dacl.Vector()])
def test_declared_numbers_that_dask_has_made_text_are_refused(client, container, attribute):
    frame = pd.DataFrame({"v": [container([52.5, float(n)]) for n in range(4)]})
    converted, options = dd.from_pandas(frame, 2), {"attributes": {"v": attribute}}
    with pytest.raises(ValueError, match=r"'v'.*convert-string"):
        dacl.dask.PartitionedLibrary(converted, **options)
    with pytest.raises(ValueError, match=r"'v'.*convert-string"):
        dacl.dask.retrieve(dacl.CaseLibrary(frame, **options), converted).compute()


def test_words_that_look_like_lists_can_be_declared(client):
    frame = pd.DataFrame({"t": [f"[bug] printer {n} jams (again)" for n in range(9)]})
    whole, converted = dacl.CaseLibrary(frame), dd.from_pandas(frame, 2)
    with pytest.raises(ValueError, match=r"dacl.Words\(\)"):
        dacl.dask.PartitionedLibrary(converted)
    with dacl.dask.PartitionedLibrary(converted, attributes={"t": dacl.Words()}) as parts:
        assert listed(parts.retrieve_many(frame)) == listed(whole.retrieve_many(frame))
    assert dacl.dask.retrieve(whole, converted, 1).compute()["id"].tolist() == list(range(9))


def test_lists_from_parquet_stay_lists_on_arrow(client, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    frame = pd.DataFrame({"v": list(vectors), "at": list(vectors[:, :2]), "t": SENTENCES[:60]})
    frame[:25].to_parquet(tmp_path / "0.parquet")
    frame[25:].to_parquet(tmp_path / "1.parquet")
    options = {"attributes": {"at": dacl.Location()}}
    whole, read = (
        dacl.CaseLibrary(frame, **options),
        dd.read_parquet(tmp_path, dtype_backend="pyarrow"),
    )
    with dacl.dask.PartitionedLibrary(read, **options) as parts:
        assert listed(parts.retrieve_many(frame)) == listed(whole.retrieve_many(frame))
        assert parts[30]["v"].dtype == np.float32
    assert dacl.dask.retrieve(whole, read, 1).compute()["id"].tolist() == list(range(60))


def test_a_column_with_no_value_has_no_measure(client, objects):
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "blank": None})
    with dacl.dask.PartitionedLibrary(spread(frame, [0, 2, 4])) as parts:
        assert parts.attributes == dacl.CaseLibrary(frame).attributes


ORDERED = ["real", "whole", "size", "spanned", "bounded", "decay", "share", "percent", "tolerant"]
CONDITIONS = [
    {"label": {"missing": True}},
    {"label": {"not": ["k0"]}},
    {"label": {"not": {"missing": False}}, "stock": {"<": 70}},
    {"label": ["k1", "k2"]},
    {"stock": {">": 20, "<=": 90, "not": [50]}},
    {"stock": [3, 4]},
    {"marks": {"all": ["a", "b"]}},
    {"brand": {"missing": False, "not": "b1"}},
    {},
]


def draw_shop(rng, names):
    """Cases of which many are unsolved, with wild values on both sides in a few partitions."""
    frame = pd.DataFrame([draw_case(rng, names) for _ in range(300)])
    if names[0] != "size":
        frame.loc[[71, 250], names[0]] = 1e6, -1e6
    frame["label"] = frame["label"].mask(rng.random(300) < rng.choice([0.3, 0.9]), None)
    frame["brand"] = rng.choice([None, *(f"b{n}" for n in range(12))], 300)
    frame["marks"] = [set(rng.choice(list("abc"), 2).tolist()) for _ in range(300)]
    frame["sku"] = [f"A{n}" for n in rng.permutation(300)]
    return frame


def draw_asking(rng, names, whole, query):
    conditions = [CONDITIONS[i] for i in rng.integers(len(CONDITIONS), size=rng.integers(4))]
    options = {
        "where": conditions[0] if len(conditions) == 1 else conditions,
        "exclude": whole.retrieve(query, 8).ids[:: rng.integers(1, 4)],
        "prefer": {name: str(rng.choice(["low", "high"])) for name in names if name in ORDERED},
        "distinct": str(rng.choice(["label", "stock", "brand", names[0]])),
        "diversity": float(rng.choice([0.3, 0.7, 1])),
        "weights": {names[0]: 2.5},
        "k": int(rng.choice([1, 3, 12])),
    }
    return {name: given for name, given in options.items() if rng.random() < 0.5}


def assert_same_matches(found, expected):
    assert (found.ids.tolist(), found.distances.tolist()) == (
        expected.ids.tolist(),
        expected.distances.tolist(),
    )
    assert repr(found.explain()) == repr(expected.explain())


@pytest.mark.parametrize("seed", range(len(ORDERED)))
def test_options_in_combination_equal_one_librarys(client, objects, seed):
    rng = np.random.default_rng(seed)
    drawn = [ORDERED[seed % len(ORDERED)], *rng.choice(list(EVERY), 1 + seed % 3).tolist()]
    names = list(dict.fromkeys(drawn))
    frame, has_ids = draw_shop(rng, names), seed % 2
    roles = {
        "target": "label",
        "id": "sku" if has_ids else None,
        "ignore": ["stock", "brand", "marks", *["sku"] * (not has_ids)],
        "metric": ["manhattan", "euclidean"][seed % 3 == 0],
        "attributes": {n: replace(EVERY[n][0], unknown=rng.choice([0, 0.3, 1])) for n in names},
        "k": 2,
    }
    whole = dacl.CaseLibrary(frame, **roles)
    with dacl.dask.PartitionedLibrary(spread(frame, [0, 0, 70, 72, 200, 300]), **roles) as parts:
        both = parts, whole
        assert (parts.attributes, parts.ranges) == (whole.attributes, whole.ranges)
        for turn in range(6):
            query = draw_query(rng, names)
            asked = draw_asking(rng, names, whole, query)
            query = {} if "prefer" in asked and turn % 2 else query
            table = [query, {}, draw_query(rng, names)]
            assert parts.reuse(query, **asked)[:2] == whole.reuse(query, **asked)[:2]
            np.testing.assert_equal(*(each.predict_proba_many(table, **asked) for each in both))
            asked |= {"radius": 0.4321} if turn % 3 == 0 else {}
            assert_same_matches(*(each.retrieve(query, **asked) for each in both))
            case_id = whole.ids[rng.choice(frame[names[0]].dropna().index)]
            assert_same_matches(*(each.similar(case_id, **asked) for each in both))
            found, expected = (listed(each.retrieve_many(table, **asked)) for each in both)
            assert found == expected
            scored = dacl.dask.retrieve(whole, spread(pd.DataFrame(table), [0, 1, 3]), **asked)
            assert scored.compute()["id"].tolist() == [
                i for row in zip(*expected, strict=True) for d, i in zip(*row, strict=True) if d < 2
            ]


@pytest.mark.parametrize("options", [{}, {"distinct": "colour"}, {"diversity": 0.5}])
def test_pieces_of_blank_rows_and_rows_with_no_columns(pair, options, monkeypatch):
    monkeypatch.setattr("dacl.dask.partitioned.QUERY_CELLS_PER_TRIP", 1)
    few = {"where": {"name": ["n1", "n2"]}}
    for table, asked in [
        ({"size": [None, 1]}, few),
        ({"size": [None]}, few),
        ({"size": [1, None]}, {"where": []}),
        ([{}, {}], {"prefer": {"when": "high"}}),
    ]:
        found, expected = (each.retrieve_many(table, **asked, **options) for each in pair)
        assert listed(found) == listed(expected)
        np.testing.assert_equal(*(each.predict_many(table, **asked, **options) for each in pair))


def test_options_may_be_iterators(pair):
    partitioned, single = pair
    query, table = {"size": 1}, pd.DataFrame({"size": [1]})
    nearest = single.retrieve(query, where={"colour": "red"}).ids.tolist()

    def options():
        return {"exclude": iter(nearest), "where": [{"colour": {"in": iter(["red"])}}]}

    expected = single.retrieve(query, **options()).ids.tolist()
    assert partitioned.retrieve(query, **options()).ids.tolist() == expected
    assert partitioned.retrieve_many(table, **options())[1].tolist() == [expected]
    scored = dacl.dask.retrieve(single, dd.from_pandas(table, 1), **options())
    assert scored.compute()["id"].tolist() == expected


def test_similar_refuses_what_one_library_does(pair):
    partitioned, single = pair
    with pytest.raises(KeyError, match="300"):
        partitioned.similar(300)
    with pytest.raises(ValueError, match="from 0 to 1"):
        partitioned.similar(single.ids[0], diversity=2)


def homes(size=300):
    rng = np.random.default_rng(0)
    area, kind = rng.uniform(30, 200, size), rng.choice(["flat", "house"], size)
    price = 10 * area + 300 * (kind == "house") + rng.normal(0, 40, size)
    frame = pd.DataFrame({"area": area, "kind": kind, "noise": rng.random(size), "price": price})
    frame["band"] = pd.Series(np.digitize(price, [600, 1900])).map(dict(enumerate("cab")))
    frame.loc[::7, ["price", "band"]] = None
    frame.loc[3, ["area", "kind", "noise"]] = None
    return frame.assign(trust=rng.uniform(0.5, 3, size), key=[f"h{n}" for n in range(size)])


def reusing_pair(frame, options, tuned):
    if tuned:
        library = dacl.CaseLibrary(frame, **options)
        assert library.tune().adapted or library.classes
        options = library.options
    return dacl.dask.PartitionedLibrary(spread(frame), **options), dacl.CaseLibrary(
        frame, **options
    )


@pytest.mark.parametrize(
    ("options", "tuned"),
    [
        ({"voting": "uniform", "adaptation": {"area": 10, "kind": {"flat": 0, "house": 300}}}, 0),
        ({"case_weight": "trust", "id": "key", "ignore": ["band"]}, 1),
    ],
)
def test_adjustments_and_intervals_equal_one_librarys(client, options, tuned, monkeypatch):
    monkeypatch.setattr("dacl.dask.partitioned.QUERY_CELLS_PER_TRIP", 1000)
    frame = homes()
    roles = {"target": "price", "ignore": ["band", "trust", "key"]}
    parts, whole = both = reusing_pair(frame, roles | options, tuned)
    for asked in ({}, {"k": 2, "where": {"kind": "flat"}}):
        found, expected = (each.reuse({"area": 90, "kind": "house"}, **asked) for each in both)
        assert found.adjustments == expected.adjustments
        assert found.interval(0.8) == pytest.approx(expected.interval(0.8))
        ends = [each.predict_interval_many(frame[:9], 0.8, **asked) for each in both]
        np.testing.assert_allclose(*ends)
        assert np.isnan(ends[0][0]).tolist() == [row == 3 for row in range(9)]
    scored = dacl.dask.predict_interval(whole, spread(frame[:9], [0, 4, 9]), 0.8, **asked)
    np.testing.assert_equal(scored.compute()[["low", "high"]].to_numpy().T, np.array(ends[1]))
    gaps = frame[:9].assign(area=[None, 50, 70] * 3).drop(columns="noise")
    np.testing.assert_allclose(*(each.predict_interval_many(gaps) for each in both))
    late = parts.reuse({"area": 90}, k=3)
    parts.close()
    with pytest.raises(ValueError, match="closed"):
        late.interval()


def test_intervals_cover_on_a_table_that_was_imported_twice(client):
    frame = homes(2000)[["area", "kind", "price"]].dropna()
    stored, new = pd.concat([frame[:400]] * 2, ignore_index=True), frame[400:]
    with dacl.dask.PartitionedLibrary(spread(stored, [0, 300, 800]), target="price") as parts:
        low, high = parts.predict_interval_many(new)
    assert 0.85 < new["price"].between(low, high).mean() < 0.95


@pytest.mark.parametrize("apart", [{"groups": "kind"}, {"time": "area"}])
def test_intervals_that_need_groups_or_times_are_refused(client, apart):
    frame = homes()[["area", "kind", "price"]].dropna()
    options = {"target": "price", "voting": dacl.Voting(**apart)}
    with dacl.dask.PartitionedLibrary(spread(frame, [0, 20, len(frame)]), **options) as parts:
        assert len(parts.predict_many(frame[:2])) == 2
        with pytest.raises(ValueError, match="too narrow"):
            parts.predict_interval_many(frame[:2])


def test_intervals_cover_when_only_a_sample_calibrates(client):
    frame = homes(4000)[["area", "kind", "price"]].dropna()
    stored, new = frame[:2400].sort_values("price"), frame[2400:]
    with dacl.dask.PartitionedLibrary(spread(stored, [0, 200, 2400]), target="price") as parts:
        low, high = parts.predict_interval_many(new)
    assert 0.86 < new["price"].between(low, high).mean() < 0.94


@pytest.mark.parametrize("ordered", [False, True])
def test_the_prior_is_that_of_the_whole_table(client, ordered):
    frame = homes().drop(columns=["price", "key"]).sort_values("band", ignore_index=True)
    if ordered:
        frame["band"] = pd.Categorical(frame["band"], list("cabz"), ordered=True)
    options = {"target": "band", "class_weight": "balanced", "case_weight": "trust"}
    parts, whole = both = reusing_pair(frame, options, tuned=ordered)
    assert parts.classes == whole.classes
    for asked in ({}, {"where": {"band": ("a", None) if ordered else ["a", "b"]}}):
        np.testing.assert_allclose(*(each.predict_proba_many(frame[::9], **asked) for each in both))
    with pytest.raises(ValueError, match="no interval"):
        parts.predict_interval_many(frame[:1])


@pytest.mark.parametrize("measure", [dacl.Nominal(), dacl.Table({"flat": {"hut": 0.5}})])
def test_a_category_that_no_voter_has_keeps_its_effect(client, measure):
    worths = dacl.reuse.Effect("kind", "category", (), ("flat", "house"), (0, 300, 0, 0))
    options = {"target": "price", "attributes": {"kind": measure}}
    options["adaptation"] = dacl.reuse.Effects((worths,), (), (0.0,), 1.0)
    for library in reusing_pair(homes()[["area", "kind", "price"]], options, tuned=False):
        found = library.reuse({"area": 90, "kind": "house"}, where={"kind": "flat"})
        assert [line.by_attribute for line in found.adjustments] == [{"kind": 300}] * 5
