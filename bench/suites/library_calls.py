"""Every call of CaseLibrary, on a mixed table, through each interface, at three sizes.

The peers of a prediction only retrieve, and from rows that are already encoded. The neighbours are
checked here; the vote is left to the tests.
"""

import copy
import pickle
from functools import lru_cache

import numpy as np
import pandas as pd
import pytest

import dacl
from bench.harness import plain
from bench.harness.interfaces import FROM_PANDAS, to_pandas
from bench.harness.problems import IDS, SECOND, generated_cases
from bench.harness.race import Peer, Run, cells, once

K = 5


@pytest.fixture(scope="module", params=(100, 10_000, 1_000_000), ids="n{}".format)
def cases(request):
    return generated_cases("mixed", request.param)


@lru_cache(maxsize=1)
def scratch(cases):
    """A library to change, plain columns to change, and new cases: no more than are stored."""
    new = cases.queries.assign(label="class0")[: len(cases.stored)]
    return copy.copy(cases.library), plain.Columns(cases.stored, len(new)), new


def has_all(cases):
    return plain.equals([len(cases.stored)])


def versus(name, call, items, *args, **options):
    return [Peer(name, lambda: Run(call, items, args, **options))]


@cells(form=FROM_PANDAS)
def test_build(race, cases, form):
    source = FROM_PANDAS[form](cases.stored)
    target = source.shape[1] - 1 if form == "array" else "label"
    ours = once(lambda table: dacl.CaseLibrary(table, target=target), source, answer=len)
    race("wide", ours, [cases.build_peer(source, to_pandas)], has_all(cases))


@cells(call=("retrieve_many", "predict_many", "predict_proba_many"), form=FROM_PANDAS)
def test_batch(race, cases, call, form):
    answer = SECOND if call == "retrieve_many" else None
    ours = Run(getattr(cases.library, call), cases.queries, (K,), True, answer, FROM_PANDAS[form])
    race("wide", ours, cases.nearest_peers(K, True), cases.check(K))


@cells(call=("retrieve", "predict", "predict_proba", "reuse"))
def test_single(race, cases, call):
    answer = {"retrieve": IDS, "reuse": lambda prediction: prediction.matches.ids}.get(call)
    ours = Run(getattr(cases.library, call), cases.dicts, (K,), answer=answer)
    race("wide", ours, cases.nearest_peers(K, False), cases.check(K))


@cells(option=("weights", "where", "partial"))
def test_option(race, cases, option):
    """What an index over encoded rows cannot do."""
    weights = {"x": 5, "kind": 0.2} if option == "weights" else None
    where = {"age": (None, 40)} if option == "where" else None
    passing = cases.stored["age"].to_numpy() <= 40 if where else None
    queries = cases.dicts
    if option == "partial":
        queries = cases.queries[["x", "colour"]].to_dict("records")
    rows = [cases.scan.distances(query, weights) for query in queries[:4]]
    check = plain.is_nearest([np.where(passing, r, np.inf) for r in rows] if where else rows, K)
    ours = cases.retrieve(K, weights=weights, where=where)
    ours.items = queries
    race("wide", ours, versus("numpy", cases.scan.nearest, queries, K, weights, passing), check)


def test_radius(race, cases):
    radius = float(np.median(cases.library.retrieve_many(cases.queries, K)[0][:, -1])) * 1.001
    ours = cases.retrieve(None, radius=radius)
    ours.answer = lambda matches: sorted(matches.ids)
    expected = [np.flatnonzero(row <= radius).tolist() for row in cases.distances]
    race("wide", ours, cases.within_peers(radius), plain.equals(expected))


@cells(reading=("cases", "explain", "to_frame"))
def test_matches(race, cases, reading):
    """A query and then a reading of its matches, against a scan and rows from pandas."""
    read = {"cases": lambda matches: matches.cases}.get(reading) or getattr(dacl.Matches, reading)
    ours = Run(lambda query: read(cases.library.retrieve(query, K)), cases.dicts)
    stored, nearest = cases.stored, cases.scan.nearest
    race("wide", ours, versus("numpy", lambda q: stored.take(nearest(q, K)), cases.dicts))


def test_lookup(race, cases):
    ids = np.random.default_rng(0).integers(len(cases.stored), size=1_000).tolist()
    ours = Run(cases.library.__getitem__, ids, answer=dict)
    check = plain.equals(cases.stored.take(ids[:16]).to_dict("records"))
    race("floor", ours, versus("numpy", scratch(cases)[1].__getitem__, ids), check)


def test_retain(race, cases):
    library, columns, new = scratch(cases)
    dicts = new.to_dict("records")
    ours = Run(library.retain, dicts, undo=library.forget)
    race("floor", ours, versus("numpy", columns.retain, dicts))
    assert len(library) == len(cases.stored)


@cells(form=FROM_PANDAS)
def test_retain_many(race, cases, form):
    library, columns, new = scratch(cases)
    options = {"batch": True, "before": FROM_PANDAS[form], "least": len(new)}
    ours = Run(library.retain_many, new, undo=library.forget, **options)
    race(
        "floor", ours, versus("numpy", lambda t: columns.retain_many(to_pandas(t)), new, **options)
    )
    assert len(library) == len(cases.stored)


def test_revise(race, cases):
    library, columns, new = scratch(cases)
    rng = np.random.default_rng(0)

    def edits(ids):
        return [(row, {"x": x}) for row, x in zip(ids, rng.random(len(ids)).tolist(), strict=True)]

    ids = range(len(new))
    ours = Run(lambda edit: library.revise(*edit), ids, before=edits)
    race("floor", ours, versus("numpy", lambda edit: columns.revise(*edit), ids, before=edits))


@cells(mode=("single", "batch"))
def test_forget(race, cases, mode):
    library, columns, new = scratch(cases)
    batch = mode == "batch"
    before = library.retain_many if batch else lambda rows: library.retain_many(rows).tolist()
    ours = Run(library.forget, new, batch=batch, before=before)
    race("floor", ours, versus("numpy", columns.forget, np.arange(len(new)), batch=batch))
    assert len(library) == len(cases.stored)


@cells(backend=("pandas", "polars", "pyarrow"))
def test_to_frame(race, cases, backend):
    convert = FROM_PANDAS[backend.removeprefix("py")]
    columns = FROM_PANDAS["columns"](cases.stored)
    peer = versus("numpy", lambda columns: convert(pd.DataFrame(columns)), [columns])
    race("floor", once(cases.library.to_frame, backend, answer=len), peer, has_all(cases))


def test_items(race, cases):
    ours = once(lambda library: list(library.items()), cases.library, answer=len)
    race("floor", ours, versus("pandas", cases.stored.to_dict, ["records"]), has_all(cases))


def test_pickle(race, cases):
    def round_trip(value):
        return pickle.loads(pickle.dumps(value))

    ours = once(round_trip, cases.library, answer=len)
    race("floor", ours, versus("pandas", round_trip, [cases.stored]), has_all(cases))


@cells(call=("save", "load"))
def test_file(race, cases, call, tmp_path):
    pytest.importorskip("dacl.storage")
    ours, theirs = tmp_path / "cases.dacl", tmp_path / "cases.parquet"
    if call == "save":
        race(
            "floor",
            once(cases.library.save, ours),
            versus("Parquet", cases.stored.to_parquet, [theirs]),
        )
    else:
        cases.library.save(ours)
        cases.stored.to_parquet(theirs)
        peer = versus("Parquet", pd.read_parquet, [theirs])
        race("floor", once(dacl.load, ours, answer=len), peer, has_all(cases))
