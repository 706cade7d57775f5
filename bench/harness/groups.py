"""The groups into which cells fall, and the figure by which each is read."""

SPEEDUP, COST = "speed-up", "cost"  # the other's time over dacl's, and its inverse

TITLES = {
    "given": "Numeric tables as given",
    "scaled": "Numeric tables scaled by range",
    "uniform": "Uniform points",
    "unpruned": "Large uniform tables that a tree prunes little",
    "mixed": "Mixed tables",
    "many columns": "Tables of 20 or more columns",
    "build": "Build",
    "adds": "Single adds",
    "after adds": "Queries after single adds, over a fresh build",
    "memory": "Memory, over the float64 input",
    "limits": "Distance to the limit of call overhead and memory bandwidth",
    "cbrkit": "Catalogue search, against CBRkit",
    "filters": "A filtered query, over an unfiltered one",
    "ties": "A query with thousands of ties",
    "predict": "predict, over retrieve",
    "wide": "Builds and queries: each interface, shape and measure",
    "floor": "Changes and copies, against peers that do no index work",
    "unprunable": "Exact search that cannot prune, over our scan",
    "bulk growth": "Bulk work at ten times the cases",
    "single growth": "A single call at ten times the cases",
}

# Groups in which dacl is set against itself, so that cost reads better than speed-up.
BY_COST = {"after adds", "filters", "predict", "unprunable", "bulk growth", "single growth"}
# The figure that sums up a group, where that is not the speed-up. Of these, less is better.
FIGURES = dict.fromkeys(BY_COST, COST) | {
    "memory": "resident",
    "limits": "time / limit",
    "ties": "read / tied",
}
# Groups of named tables, which are also summed up by the kind of call and the size of the table.
SPLIT = {"given", "scaled", "mixed", "many columns"}
