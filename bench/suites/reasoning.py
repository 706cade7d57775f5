"""The cost of filters, ties and prediction, each against another call of dacl's own."""

from functools import lru_cache

import numpy as np

import dacl
from bench.harness import inputs, plain
from bench.harness.problems import IDS, Cases, generated_cases, named_cases
from bench.harness.race import Run, cells, own

K = 5
SHARES = {"half": 0.5, "rare": 0.005}


@lru_cache(maxsize=1)
def catalogue():
    """50,000 cases, and their library with more columns to filter on, which are not compared."""
    cases = generated_cases("mixed", 50_000)
    price = np.random.default_rng(4).permutation(len(cases.stored)) / len(cases.stored)
    flags = {name: np.where(price < share, "yes", "no") for name, share in SHARES.items()}
    table = cases.stored.assign(price=price, **flags)
    return cases, table, dacl.CaseLibrary(table, target="label", ignore=["price", *flags])


@cells(passing=SHARES, on=("range", "category", "attribute"))
def test_filter(race, passing, on):
    """Filters that pass 50% or 0.5% of the cases."""
    cases, table, library = catalogue()
    if on == "category":
        where, mask = {passing: "yes"}, table[passing] == "yes"
    else:
        name = "price" if on == "range" else "x"
        high = table[name].quantile(SHARES[passing], "higher")
        where, mask = {name: (None, high)}, table[name] <= high
    k = min(K, int(mask.sum()))
    check = plain.is_nearest([np.where(mask, row, np.inf) for row in cases.distances], k)
    ours = Run(lambda query: library.retrieve(query, k, where=where), cases.dicts, answer=IDS)
    unfiltered = Run(lambda query: library.retrieve(query, k), cases.dicts)
    race("filters", ours, [own("no filter", unfiltered)], check)


@cells(attributes=("two-nominal",))
def test_ties(race, attributes):
    whole = generated_cases("mixed", 50_000)
    cases = Cases(whole.stored, whole.queries[["colour", "kind"]])
    scan = own("our scan", cases.retrieve(K, search="scan"))
    record = race("ties", cases.retrieve(K), [scan], cases.check(K))
    tied = np.mean([(row == row.min()).sum() for row in cases.distances])
    read = np.mean([cases.library.visits(q, K).cases for q in cases.dicts[: len(cases.distances)]])
    record["figures"] = {"tied cases": tied, "cases read": read, "read / tied": read / tied}


@cells(table=inputs.MIXED)
def test_predict(race, table):
    cases = named_cases(table)
    library = cases.library
    expected = [library.reuse(query, K).value for query in cases.dicts[: len(cases.distances)]]
    ours = Run(library.predict, cases.dicts, (K,), answer=lambda value: value)
    retrieve = own("retrieve", Run(library.retrieve, cases.dicts, (K,)))
    record = race("predict", ours, [retrieve], plain.equals(expected))
    record["figures"] = {"extra, µs": 1e6 * (record["seconds"] - record["peer_seconds"])}
