"""Other libraries' indexes over points, each through its fastest public call."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple


class Index(NamedTuple):
    """`nearest(k)` and `within(radius)` give a function and its arguments after the query."""

    nearest: Callable
    within: Callable | None = None
    takes_vector: bool = False  # one query need not be a matrix
    least_batch: int = 16  # matrix products need many queries to reach their speed


def scipy_tree(points, p, leaf, balanced=False, compact=True):
    from scipy.spatial import cKDTree

    tree = cKDTree(points, leaf, compact_nodes=compact, balanced_tree=balanced)
    return Index(
        lambda k: (tree.query, (k, 0, p)),
        lambda radius: (tree.query_ball_point, (radius, p)),
        takes_vector=True,
    )


def sklearn_tree(points, p, leaf):
    from sklearn.neighbors import KDTree

    tree = KDTree(points, leaf, metric={1: "manhattan", 2: "euclidean"}[p])
    return Index(
        lambda k: (tree.query, (k,)), lambda r: (tree.query_radius, (r, True, False, True))
    )


def sklearn_brute(points, p):
    from sklearn.neighbors import NearestNeighbors

    model = NearestNeighbors(algorithm="brute", p=p).fit(points)
    return Index(lambda k: (model.kneighbors, (k,)), least_batch=256)


def pykdtree_tree(points, p, leaf):
    from pykdtree.kdtree import KDTree

    tree = KDTree(points, leaf)
    return Index(lambda k: (tree.query, (k, 0, None, True)))


def napf_tree(points, p, leaf):
    import napf

    tree = napf.KDT(points, p, leaf, 1).core_tree
    return Index(
        lambda k: (tree.knn_search, (k, 1)), lambda r: (tree.radius_search, (r**p, True, 1))
    )


def flannrust_tree(points, p, leaf, kernel="l2"):
    import flannrust

    tree = flannrust.KDTree(points, leaf, "l1" if p == 1 else kernel, 1)
    return Index(
        lambda k: (tree.query, (k,)), lambda r: (tree.query_radius, (r**p,)), takes_vector=True
    )


def faiss_flat(points, p, blas=False):
    import faiss

    metric = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, "gower": faiss.METRIC_GOWER}[p]
    index = faiss.IndexFlat(points.shape[1], metric)
    index.add(points)

    def search(queries, k):
        # The switch is global, and left alone it keeps small batches from BLAS.
        usual = faiss.cvar.distance_compute_blas_threshold
        faiss.cvar.distance_compute_blas_threshold = 0
        found = index.search(queries, k)
        faiss.cvar.distance_compute_blas_threshold = usual
        return found

    return Index(
        lambda k: (search if blas else index.search, (k,)), least_batch=256 if blas else 16
    )


LEAVES = (32, 16, 8, 64, 128)
BOTH = ("float32", "float64")
SINGLE = {"dtype": BOTH[:1]}

# A name, its builder, and the options to try.
TREES = {
    "flannrust": (flannrust_tree, {"dtype": BOTH, "kernel": ("l2", "l2_simple"), "leaf": LEAVES}),
    "napf": (napf_tree, {"dtype": BOTH, "leaf": LEAVES}),
    "pykdtree": (pykdtree_tree, {"dtype": BOTH, "leaf": LEAVES}),
    "scipy": (scipy_tree, {"balanced": (False, True), "leaf": LEAVES}),
    "scikit-learn": (sklearn_tree, {"leaf": LEAVES}),
}
SCANS = {"faiss": (faiss_flat, SINGLE)}
BATCH_SCANS = {
    "faiss BLAS": (partial(faiss_flat, blas=True), SINGLE),
    "scikit-learn brute": (sklearn_brute, {"dtype": BOTH}),
}


def trees(p):
    """The trees that have the Minkowski distance of order `p`."""
    if p == 2:
        return TREES
    return {
        name: (builder, {option: v for option, v in options.items() if option != "kernel"})
        for name, (builder, options) in TREES.items()
        if name != "pykdtree"
    }


def narrowed(rivals):
    """Every peer, at fewer settings: in float32 if it can be, and at three leaf sizes."""
    fewer = SINGLE | {"leaf": (32, 16, 64), "kernel": ("l2",), "balanced": (False,)}
    return {
        name: (builder, {option: fewer[option] for option in options})
        for name, (builder, options) in rivals.items()
    }


def shortlist(rivals):
    """The winners on a million points, where building every tree at every setting takes long."""
    winners = {flannrust_tree, napf_tree, pykdtree_tree}
    return {
        name: (builder, SINGLE | {"leaf": (16, 64)})
        for name, (builder, _) in rivals.items()
        if builder in winners
    }


def dynamic_tree(width, dtype="float32", leaf=32, kernel="l2"):
    import flannrust

    return flannrust.DynamicKDTree(width, dtype, leaf, kernel)
