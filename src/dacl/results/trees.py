"""Figures about a tree and about one search in it."""

from typing import Any, NamedTuple, TypeAlias

# A split is (axis, value, left, right), and a leaf is the ids in it.
Subtree: TypeAlias = "tuple[int, float, Subtree, Subtree] | list[int]"


class TreeStatistics(NamedTuple):
    """The shape of a tree, counted in binary splits.

    Attributes:
        depth: The level of the deepest leaf, with the root on level 0.
        nodes_per_level: How many splits and leaves each level has.
        leaves: How many leaves there are.
    """

    depth: int
    nodes_per_level: list[int]
    leaves: int


class Visits(NamedTuple):
    """The work of one search.

    Attributes:
        nodes: How many inner nodes it entered. Each folds up to fifteen binary splits.
        cases: How many cases it measured.
        leaves: The ids in each leaf, in order of visit.
    """

    nodes: int
    cases: int
    leaves: list[list[Any]]
