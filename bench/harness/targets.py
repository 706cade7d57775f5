"""What the figures are meant to reach."""

from statistics import geometric_mean
from typing import NamedTuple


class Target(NamedTuple):
    """A bound on a figure of a group of cells: on the worst of them, or on their `mean`."""

    group: str
    work: str
    figure: str
    least: float | None = None
    most: float | None = None
    mean: bool = False

    def judge(self, cells):
        """The measured value, the cell that sets it, and whether it holds; None if not measured."""
        values = {
            c["name"]: c["figures"].get(self.figure) for c in cells if c["group"] == self.group
        }
        if not values or None in values.values():
            return None
        worst = (min if self.most is None else max)(values, key=values.get)
        value = geometric_mean(values.values()) if self.mean else values[worst]
        holds = value >= self.least if self.most is None else value <= self.most
        return value, f"{len(values)} cells" if self.mean else worst, holds


SPEEDUP, COST = "speed-up", "cost"  # the other's time over dacl's, and its inverse

TARGETS = (
    Target("given", "Numeric tables as given (the headline)", SPEEDUP, 5, mean=True),
    Target("given", "Numeric tables as given (the headline)", SPEEDUP, 2),
    Target("given", "Numeric tables as given, stretch", SPEEDUP, 8, mean=True),
    Target("given", "Numeric tables as given, stretch", SPEEDUP, 3),
    Target("scaled", "Numeric tables scaled by range", SPEEDUP, 5, mean=True),
    Target("scaled", "Numeric tables scaled by range", SPEEDUP, 2),
    Target("uniform", "Uniform points", SPEEDUP, 2),
    Target("mixed", "Mixed tables, from a raw dict", SPEEDUP, 10, mean=True),
    Target("build", "Build", SPEEDUP, 1),
    Target("build", "Build, stretch", SPEEDUP, 2),
    Target("adds", "Single adds", SPEEDUP, 2),
    Target("adds", "Single adds", "worst add, ms", most=1),
    Target("after adds", "Queries after single adds, over a fresh build", COST, most=1.3),
    Target("memory", "Memory, over the float64 input", "resident", most=2.2),
    Target("cbrkit", "Catalogue search, against CBRkit", SPEEDUP, 1_000),
    Target("filters", "A filtered query, over an unfiltered one", COST, most=3),
    Target("ties", "A query with thousands of ties", "read / tied", most=1),
    Target("predict", "predict, over retrieve", "extra, µs", most=1),
    Target("wide", "Builds and queries: each interface, shape and measure", SPEEDUP, 1),
    Target("floor", "Changes and copies, against peers that do no index work", SPEEDUP, 1),
    Target("unprunable", "Exact search that cannot prune, over our scan", COST, most=1.2),
    Target("bulk growth", "Bulk work at ten times the cases", COST, most=20),
    Target("single growth", "A single call at ten times the cases", COST, most=4),
)

# Groups in which dacl is set against itself, so that cost reads better than speed-up.
BY_COST = {"after adds", "filters", "predict", "unprunable", "bulk growth", "single growth"}
TITLES = {target.group: target.work for target in reversed(TARGETS)} | {
    "limits": "Distance to the limit of call overhead and memory bandwidth",
}
