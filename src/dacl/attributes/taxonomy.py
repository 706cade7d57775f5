"""Similarity in a tree of categories (Wu and Palmer 1994)."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.attributes.measure import Attribute, Measure

MAX_DEPTH = 1_000
MAX_CATEGORIES = 1_000_000
GROUPS = (Mapping, list, tuple, set, frozenset)


@dataclass(frozen=True)
class Taxonomy(Attribute):
    """Compare categories by their places in a tree. A value outside it matches only itself.

    The similarity is twice the depth of the deepest common ancestor, over the sum of both depths.
    The root has depth 0. Several tops are given a common root.

    Args:
        tree: `{parent: children}`, nested or flat; `{child: parent}`; or nested
            `{"name": ..., "children": [...]}`.
        weight, unknown: As for `Attribute`.

    Example:
        >>> base = dacl.Taxonomy({"pasta": ["penne", "fusilli"], "rice": ["basmati"]})
        >>> dishes = dacl.CaseLibrary({"base": ["penne", "basmati"]}, attributes={"base": base})
        >>> dishes.retrieve({"base": "fusilli"}).similarities
        array([0.5, 0. ])
    """

    tree: Mapping[Any, Any] | Collection[Any]

    def _check(self) -> None:
        self._set("tree", parents_in(self.tree))
        self.measure()

    def measure(self) -> Measure:
        tree: Any = self.tree  # `_check` has made this `{child: parent}`.
        levels, depths, parents = depth_first(tree)
        # In depth-first order a category's descendants follow it without a break.
        ends = np.arange(1, len(levels) + 1)
        for position in range(len(levels) - 1, -1, -1):
            if parents[position] >= 0:
                ends[parents[position]] = max(ends[parents[position]], ends[position])

        def distances(level: int) -> NDArray[np.float64]:
            shared, line = np.zeros(len(levels)), [level]
            while parents[line[-1]] >= 0:
                line.append(parents[line[-1]])
            for ancestor in reversed(line):
                shared[ancestor : ends[ancestor]] = depths[ancestor]
            result: NDArray[np.float64] = 1 - 2 * shared / np.maximum(1, depths + depths[level])
            result[level] = 0
            return result

        return Measure("table", "category", 1, levels=(*levels,), function=distances)


def parents_in(tree: Any) -> dict[Hashable, Hashable]:
    """Any of the accepted forms as `{child: parent}`, with None above the tops."""
    if not isinstance(tree, GROUPS) or not tree:
        raise TypeError(f"Taxonomy: the tree must be a dict of categories, not {tree!r}")
    parents: dict[Hashable, Hashable] = {}

    def link(child: Hashable, parent: Hashable) -> None:
        if parent is not None and parents.get(child) not in (None, parent):
            raise ValueError(
                f"Taxonomy: {child!r} has two parents, {parents[child]!r} and {parent!r}, "
                "or lies on a cycle"
            )
        if parent is not None or child not in parents:
            parents[child] = parent

    waiting: list[tuple[Any, Hashable, int]] = [(tree, None, 0)]
    for part, parent, nesting in waiting:
        if nesting > 2 * MAX_DEPTH + 2 or len(waiting) > 3 * MAX_CATEGORIES:
            raise ValueError(
                f"Taxonomy: the tree has a cycle, or more than {MAX_DEPTH:,} levels "
                f"or {MAX_CATEGORIES:,} categories"
            )
        if not isinstance(part, GROUPS):
            link(part, parent)
        elif not isinstance(part, Mapping):
            waiting.extend((child, parent, nesting + 1) for child in part)
        elif isinstance(part.get("name"), str) and set(part) <= {"name", "children", "weight"}:
            link(part["name"], parent)
            waiting.append((part.get("children") or (), part["name"], nesting + 1))
        else:
            for name, below in part.items():
                link(name, parent)
                if isinstance(below, GROUPS):
                    waiting.append((below, name, nesting + 1))
                elif below is not None:
                    link(below, None)
                    link(name, below)
    return parents


def depth_first(
    parents: Mapping[Hashable, Hashable],
) -> tuple[list[Hashable], NDArray[np.float64], list[int]]:
    """The categories in depth-first order, their depths, and the positions of their parents."""
    children: dict[Hashable, list[Hashable]] = {}
    for child, parent in parents.items():
        children.setdefault(parent, []).append(child)
    tops = children.get(None, [])
    top_depth = 1 if len(tops) > 1 else 0  # Several tops lie under an implied root.
    waiting = [(top, -1, top_depth) for top in tops]
    levels: list[Hashable] = []
    depths, above = [], []
    while waiting:
        name, position, depth = waiting.pop()
        if depth > MAX_DEPTH or len(levels) == MAX_CATEGORIES:
            raise ValueError(
                f"Taxonomy: at most {MAX_DEPTH:,} levels and {MAX_CATEGORIES:,} categories"
            )
        waiting.extend((child, len(levels), depth + 1) for child in children.get(name, ()))
        levels.append(name)
        depths.append(depth)
        above.append(position)
    if len(levels) < len(parents):
        reached = set(levels)
        name = next(name for name in parents if name not in reached)
        while name not in reached:
            reached.add(name)
            name = parents[name]
        raise ValueError(f"Taxonomy: {name!r} lies on a cycle, as its own ancestor")
    return levels, np.array(depths, float), above
