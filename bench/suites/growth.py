"""The same work on 50,000 and on 500,000 cases."""

from functools import lru_cache

import dacl
from bench.harness.problems import generated_cases, generated_points
from bench.harness.race import Run, cells, once, own

K = 10


def tree_work(points):
    tree, rows = points.tree, list(points.queries)
    return {
        "build": once(dacl.KDTree, points.stored),
        "query": Run(tree.query, rows, (K,)),
        "add": Run(tree.add, rows, undo=tree.remove),
        "remove": Run(tree.remove, points.queries, before=lambda new: tree.add(new).tolist()),
    }


def library_work(cases):
    library, new = cases.library, cases.queries.assign(label="class0")
    return {
        "build": once(cases.build, cases.stored),
        "query": Run(library.retrieve, cases.dicts, (K,)),
        "add": Run(library.retain, new.to_dict("records"), undo=library.forget),
        "remove": Run(library.forget, new, before=lambda rows: library.retain_many(rows).tolist()),
    }


@lru_cache(maxsize=1)
def at_both_sizes(shape):
    if shape in ("mixed", "categories10000"):
        return [library_work(generated_cases(shape, n)) for n in (50_000, 500_000)]
    return [tree_work(generated_points(shape, n)) for n in (50_000, 500_000)]


@cells(
    shape=("clustered", "skewed", "duplicates", "mixed", "categories10000"),
    work=("build", "query", "add", "remove"),
)
def test_tenfold(race, shape, work):
    small, large = at_both_sizes(shape)
    group = "bulk growth" if work == "build" else "single growth"
    race(group, large[work], [own("a tenth of the cases", small[work])])
