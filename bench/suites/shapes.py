"""Awkward data, against the peers and, where a tree cannot prune, against dacl's own scan."""

from bench.harness.problems import generated_cases, generated_points
from bench.harness.race import cells, own

SIZES = (1_000, 50_000)
NUMERIC = ("clustered", "skewed", "duplicates", "attributes100")
WORK = ("build", "k1-batch", "k10-single", "k10-batch", "k100-batch")


def question(work):
    k, mode = work.split("-")
    return int(k[1:]), mode == "batch"


@cells(shape=NUMERIC, n=SIZES, work=WORK)
def test_tree(race, shape, n, work):
    points = generated_points(shape, n)
    if work == "build":
        ours, check = points.build()
        race("wide", ours, points.build_peers(), check)
    else:
        k, batch = question(work)
        race("wide", points.query(k, batch), points.nearest_peers(k, batch), points.check(k))


@cells(
    shape=(*NUMERIC, "missing", "nominal", "categories10000"),
    n=SIZES,
    work=("build", "k5-single", "k100-batch"),
)
def test_library(race, shape, n, work):
    cases = generated_cases(shape, n)
    if work == "build":
        ours, check = cases.timed_build()
        race("wide", ours, [cases.build_peer(cases.stored)], check)
    else:
        k, batch = question(work)
        ours = cases.retrieve_many(k) if batch else cases.retrieve(k)
        race("wide", ours, cases.nearest_peers(k, batch), cases.check(k))


@cells(shape=("noise32", "noise100"), n=SIZES, k=(1, 100))
def test_tree_scan(race, shape, n, k):
    points = generated_points(shape, n)
    scan = own("our scan", points.query(k, True, "scan"))
    race("unprunable", points.query(k, True), [scan], points.check(k))


@cells(shape=("noise32", "nominal40", "missing"), n=SIZES, k=(5,))
def test_library_scan(race, shape, n, k):
    cases = generated_cases(shape, n)
    scan = own("our scan", cases.retrieve_many(k, search="scan"))
    race("unprunable", cases.retrieve_many(k), [scan], cases.check(k))
