"""Figures about a tree and about one search in it."""

from typing import Any, NamedTuple


class TreeStatistics(NamedTuple):
    """Counted in binary splits, with the root on level 0."""

    depth: int
    nodes_per_level: list[int]
    leaves: int


class Visits(NamedTuple):
    nodes: int  # inner nodes entered, each of which folds up to fifteen binary splits
    cases: int
    leaves: list[list[Any]]  # the ids in each leaf, in order of visit
