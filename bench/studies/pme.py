"""What PME gains and loses against exact search, on uniform points."""

from __future__ import annotations

from functools import partial

import numpy as np

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.timing import best_of, print_table


def main() -> None:
    command = parser(__doc__)
    command.add_argument("--points", type=int, default=1_000_000)
    size = parse(command, points=2_000).points
    rng = np.random.default_rng(0)
    rows = []
    for width in (4, 8, 16, 32):
        tree, queries = dacl.KDTree(rng.random((size, width))), rng.random((500, width))
        searches = [partial(tree.query, queries, search=search) for search in ("exact", "pme")]
        exact, pme = (1e6 * best_of(search, 3) / len(queries) for search in searches)
        least, found = (search()[0] for search in searches)
        recall, excess = np.mean(found == least), np.mean(found / least) - 1
        rows.append([width, exact, pme, exact / pme, 100 * recall, 100 * excess])
    header = ["Coordinates", "Exact µs", "PME µs", "Speed-up", "Recall %", "Distance over least %"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
