"""A tree over two coordinates, with the leaves that a search visited."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch, Polygon
from numpy.typing import ArrayLike, NDArray

from dacl.libraries.kdtree import KDTree
from dacl.options import Search
from dacl.plot.style import BLUE, GREY, ORANGE, frame, legend, new_axes

MOST_POINTS = 20_000
VISITED = "#cfe3f7"


def tree(
    index: KDTree,
    query: ArrayLike | None = None,
    k: int = 1,
    *,
    search: Search = "exact",
    ax: Axes | None = None,
) -> Axes:
    """Draw the leaves and the points of a tree, and what one search in it visits and finds.

    A search tests the tight box around each leaf's points, so it may skip a cell that the circle
    touches.

    Args:
        index: A `KDTree` of two coordinates. At most 20,000 of its points are drawn. Under
            the cosine they are drawn at length 1.
        query: The point to search for. Without one, only the tree is drawn.
        k: How many points the search asks for.
        search: As for `KDTree.query`.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The axes.
    """
    if not isinstance(index, KDTree):
        raise TypeError(f"expected a KDTree, not a {type(index).__name__}")
    if index.width != 2:
        raise ValueError(f"only a tree of 2 coordinates can be drawn, and this has {index.width}")
    asked = np.empty((0, 2)) if query is None else np.array(query, float).reshape(1, -1)

    def read() -> tuple[Any, ...]:
        if not len(index):
            raise ValueError("the tree has no points to draw")
        answer = None
        if len(asked):
            answer = (index.visits(asked, k, search), *index.query(asked, k, search))
        return index.points, index.ids, index.splits(), answer

    points, ids, roots, answer = index.while_unchanged(read)
    if index.metric == "cosine":
        # Such a tree parts its points at length 1, where 1 - cos is half the squared distance.
        points, asked = (each / np.hypot(*each.T)[:, None] for each in (points, asked))
    spanned = np.vstack([points, asked])
    margin = 0.03 * np.where(np.ptp(spanned, axis=0) > 0, np.ptp(spanned, axis=0), 1)
    box = np.array([spanned.min(axis=0) - margin, spanned.max(axis=0) + margin])
    cells = [cell for root in roots for cell in cells_under(root, box)]
    visited = {i for leaf in answer[0].leaves for i in leaf[:1]} if answer else set()

    ax = new_axes(6) if ax is None else ax
    shades = ["none" if visited.isdisjoint(leaf[:1]) else VISITED for _, leaf in cells]
    outlines = [[(a, b), (c, b), (c, d), (a, d)] for ((a, b), (c, d)), _ in cells]
    line = np.clip(15 / np.sqrt(len(cells)), 0.1, 0.5)
    ax.add_collection(PolyCollection(outlines, facecolors=shades, edgecolors=GREY, linewidths=line))
    some = points[np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]]
    ax.scatter(
        some[:, 0], some[:, 1], s=np.clip(6_000 / len(some), 0.7, 14), color="#3c4043", linewidths=0
    )
    title = f"{len(points):,} points in {len(cells):,} leaves"
    if answer:
        visits, distances, nearest = answer
        turn = np.linspace(0, 2 * np.pi, 4 if index.metric == "manhattan" else 120, endpoint=False)
        reach = np.sqrt(2 * distances.max()) if index.metric == "cosine" else distances.max()
        rim = asked + reach * np.column_stack([np.cos(turn), np.sin(turn)])
        ball = ax.add_patch(Polygon(rim, fill=False, edgecolor=BLUE, linewidth=1.2))
        near = points[np.isin(ids, nearest)]
        found = ax.scatter(near[:, 0], near[:, 1], s=18, color=BLUE)
        star = ax.scatter(
            asked[:, 0], asked[:, 1], s=130, marker="*", color=ORANGE, linewidths=0, zorder=3
        )
        marks = (star, found, ball, Patch(color=VISITED))
        names = ("query", f"{nearest.size:,} found", "out to the farthest", "visited")
        legend(ax, list(zip(marks, names, strict=True)))
        title += f"; {search} search visited {len(visits.leaves):,}"
    ax.set(xlim=box[:, 0], ylim=box[:, 1])
    sides = box[1] - box[0]
    if sides.max() < 4 * sides.min():
        ax.set_aspect("equal")
    frame(ax, title)
    return ax


def cells_under(root: Any, box: NDArray[np.float64]) -> Iterator[tuple[Any, list[int]]]:
    """The corners and the ids of each leaf."""
    waiting = [(root, box)]
    while waiting:
        node, box = waiting.pop()
        if isinstance(node, list):
            yield box, node
            continue
        axis, value, left, right = node
        below, above = box.copy(), box.copy()
        # A further axis parts equal points by arrival, and both sides then share the cell.
        if axis < 2:
            below[1, axis] = above[0, axis] = np.clip(value, *box[:, axis])
        waiting += [(right, above), (left, below)]
