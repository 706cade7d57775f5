"""Stored rows and held-out queries, with dacl's index, the peers' and the right answers."""

from functools import cached_property, lru_cache, partial
from operator import attrgetter, itemgetter

import numpy as np
import pandas as pd

import dacl
from bench.harness import inputs, peers, plain
from bench.harness.race import Peer, Run, once
from bench.harness.settings import size

SECOND = itemgetter(1)
IDS = attrgetter("ids")
MAX_ONE_HOT = 1_000
LARGE = 500_000
ONE_HOT_TREES = {f"one-hot {name}": tree for name, tree in peers.trees(1).items()}


class Points:
    """With `shortlist`, a large set meets only the peers and settings that win at that size."""

    def __init__(self, stored, queries, p=2, shortlist=False):
        self.stored, self.queries = np.ascontiguousarray(stored), np.ascontiguousarray(queries)
        self.p, self.shortlist = p, shortlist and len(stored) >= LARGE
        self._indexes, self._peers, self._checks, self._typed = {}, {}, {}, {}

    @cached_property
    def tree(self):
        return dacl.KDTree(self.stored, "euclidean" if self.p == 2 else "manhattan")

    @cached_property
    def distances(self):
        """From each checked query to every point."""
        gaps = (self.stored - query for query in plain.checked(self.queries, self.stored))
        if self.p == 1:
            return [np.abs(gap).sum(axis=1) for gap in gaps]
        return [np.sqrt(np.einsum("ij,ij->i", gap, gap)) for gap in gaps]

    def check(self, k):
        if k not in self._checks:
            self._checks[k] = plain.is_nearest(self.distances, k)
        return self._checks[k]

    def query(self, k, batch, *search, tree=None):
        items = self.queries if batch else list(self.queries)
        return Run((tree or self.tree).query, items, (k, *search), batch, SECOND)

    def typed(self, dtype):
        """The points and queries in a peer's type, so that it is not timed converting them."""
        if dtype not in self._typed:
            self._typed[dtype] = [a.astype(dtype, copy=False) for a in (self.stored, self.queries)]
        return self._typed[dtype]

    def index(self, builder, dtype="float64", **setting):
        key = (builder, dtype, *sorted(setting.items()))
        if key not in self._indexes:
            self._indexes[key] = builder(self.typed(dtype)[0], self.p, **setting)
        return self._indexes[key]

    def peers(self, rivals, question, argument, batch, answer=None):
        def make(builder, dtype="float64", **setting):
            index, queries = self.index(builder, dtype, **setting), self.typed(dtype)[1]
            call, args = getattr(index, question)(argument)
            if not batch:
                queries = list(queries if index.takes_vector else queries[:, None])
            return Run(call, queries, args, batch, answer, least=index.least_batch)

        if self.shortlist:
            rivals = peers.shortlist(rivals)
        elif len(self.stored) >= LARGE:
            rivals = peers.narrowed(rivals)
        return [Peer(name, partial(make, b), options) for name, (b, options) in rivals.items()]

    def nearest_peers(self, k, batch, rivals=None):
        if rivals is None:
            scans = peers.BATCH_SCANS if batch and self.p == 2 else {}
            rivals = peers.trees(self.p) | peers.SCANS | scans
        key = (k, batch, *rivals)
        if key not in self._peers:
            self._peers[key] = self.peers(rivals, "nearest", k, batch, SECOND)
        return self._peers[key]

    def build(self, source=None):
        """dacl's build, and a check of the tree that it gives."""
        source = self.stored if source is None else source
        run = once(dacl.KDTree, source, answer=lambda tree: tree.query(self.queries[0], 1)[1])
        return run, self.check(1)

    def build_peers(self, source=None):
        """Each tree with leaves as large as dacl's, which is the setting that builds fastest."""

        def make(builder, dtype="float64", **setting):
            def build(rows):
                return builder(np.ascontiguousarray(rows, dtype), self.p, 128, **setting)

            return once(build, self.typed(dtype)[0] if source is None else source)

        options = {"scipy": {"compact": (False,)}, "scikit-learn": {}}
        return [
            Peer(name, partial(make, builder), options.get(name, {"dtype": peers.BOTH}))
            for name, (builder, _) in peers.trees(self.p).items()
        ]


def with_wild_values(table):
    """Measures that cover a table's wild values, which the peers' scaling also does."""
    # `--against` may run this on 0.1.0, which has no `ranges` and counts every value.
    ranges = getattr(dacl.CaseLibrary(table, target=table.columns[-1]), "ranges", {})
    ends = {name: (table[name].min(), table[name].max()) for name in ranges}
    return {name: dacl.Numeric(bounds=ends[name]) for name in ranges if ranges[name] != ends[name]}


class Cases:
    """A table with its target last. The peers are given encoded rows, and dacl raw dicts."""

    def __init__(self, stored, queries, attributes=None, measures=None):
        self.stored, self.queries = stored, queries
        self.attributes, self.measures = attributes or with_wild_values(stored), measures
        self.dicts = queries.to_dict("records")
        self.compared = stored[queries.columns]
        self.complete = not queries.isna().any(axis=None)
        self._checks = {}

    def build(self, table):
        return dacl.CaseLibrary(table, target=self.stored.columns[-1], attributes=self.attributes)

    def timed_build(self):
        """dacl's build, and a check of the library that it gives."""
        run = once(self.build, self.stored, answer=lambda new: new.retrieve(self.dicts[0], 1).ids)
        return run, self.check(1)

    @cached_property
    def library(self):
        return self.build(self.stored)

    @cached_property
    def scan(self):
        return plain.Scan(self.compared, self.measures)

    @cached_property
    def distances(self):
        return [self.scan.distances(query) for query in plain.checked(self.dicts, self.stored)]

    check = Points.check

    def retrieve(self, k, **options):
        retrieve = self.library.retrieve
        if options:
            return Run(lambda query: retrieve(query, k, **options), self.dicts, answer=IDS)
        return Run(retrieve, self.dicts, (k,), answer=IDS)

    def retrieve_many(self, k, **options):
        return Run(partial(self.library.retrieve_many, **options), self.queries, (k,), True, SECOND)

    def encoded(self, encode, p, shortlist=True):
        rows = encode(pd.concat([self.compared, self.queries]))
        return Points(rows[: len(self.stored)], rows[len(self.stored) :], p, shortlist)

    @cached_property
    def one_hot(self):
        """The rows for a Manhattan tree, or None if they would be too wide or have holes."""
        levels = sum(c.nunique() for _, c in self.compared.items() if not plain.is_number(c))
        return self.encoded(plain.one_hot, 1) if self.complete and levels <= MAX_ONE_HOT else None

    @cached_property
    def gower(self):
        return self.encoded(plain.gower_coded, "gower")

    def numpy_peer(self, k):
        return Peer("numpy", lambda: Run(self.scan.nearest, self.dicts, (k,), answer=list))

    def nearest_peers(self, k, batch):
        if not self.complete:
            return [self.numpy_peer(k)]
        found = self.gower.nearest_peers(k, batch, {"faiss Gower": peers.SCANS["faiss"]})
        if self.one_hot:
            return found + self.one_hot.nearest_peers(k, batch, ONE_HOT_TREES)
        return [*found, self.numpy_peer(k)]

    def within_peers(self, radius):
        return self.one_hot.peers(ONE_HOT_TREES, "within", radius * self.queries.shape[1], False)

    def build_peer(self, source, to_pandas=pd.DataFrame):
        """What the peers need before their first query: an encoding, and a tree if one can work."""

        def build(table, builder):
            frame = to_pandas(table).iloc[:, :-1]
            return builder(plain.one_hot(frame).astype("float32"), 1, 128)

        if self.one_hot is None:
            return Peer("numpy, no index", lambda: once(lambda t: plain.Scan(to_pandas(t)), source))
        trees = {"napf": peers.napf_tree, "flannrust": peers.flannrust_tree}
        return Peer("one-hot", lambda tree: once(build, source, trees[tree]), {"tree": [*trees]})


def table_size(problem):
    """The rows of a named table, with those held out as queries, and the columns compared."""
    return {"rows": len(problem.stored) + len(problem.queries), "columns": problem.queries.shape[1]}


@lru_cache(maxsize=1)
def generated_points(shape, count, *width, queries=2_000):
    rows = inputs.points(shape, size(count) + size(queries), *width)
    return Points(rows[: size(count)], rows[size(count) :], shortlist=shape != "uniform")


@lru_cache(maxsize=1)
def generated_cases(shape, count):
    frame = inputs.table(shape, size(count) + size(1_000))
    held = np.arange(len(frame)) >= size(count)
    return Cases(*inputs.split_table(frame, held, complete=shape != "missing"))


@lru_cache(maxsize=1)
def named_points(name, scaling):
    """The numeric attributes of a table, "given" as they are or "scaled" by their ranges."""
    frame = inputs.named(name).iloc[:, :-1].select_dtypes("number").dropna()
    rows = frame.to_numpy(float) if scaling == "given" else plain.one_hot(frame)
    held = inputs.hold_out(len(rows))
    return Points(rows[~held], np.random.default_rng(0).permutation(rows[held]))


@lru_cache(maxsize=1)
def named_cases(name):
    frame = inputs.named(name)
    return Cases(*inputs.split_table(frame, inputs.hold_out(len(frame))))
