"""A file that several processes share: what a query and a change cost, and how a worker starts."""

from __future__ import annotations

import gc
import multiprocessing
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import numpy as np

import dacl
from bench.harness.arguments import run_parts
from bench.harness.timing import duration, latencies, percentiles, print_table, time_each

START = """
import sys, time
start = time.perf_counter()
import dacl
shop = dacl.open(sys.argv[1], shared=True)
shop.retrieve({"price": 20.0, "brand": "brand 1", "tags": {"tag 1", "tag 2"}}, k=10)
took = time.perf_counter() - start
status = dict(line.split(":") for line in open("/proc/self/status"))
print(took, *(int(status[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM")))
"""


def items(size: int) -> dict[str, list | np.ndarray]:
    """A shop's items, with text ids, two categories, three numbers and about five of 2,000 tags."""
    rng = np.random.default_rng(0)
    tags = [f"tag {number}" for number in range(2000)]
    return {
        "sku": [f"item-{number:08}" for number in range(size)],
        "brand": [f"brand {number}" for number in rng.zipf(1.3, size) % 5000],
        "kind": [f"kind {number}" for number in rng.integers(40, size=size)],
        "price": rng.lognormal(3, 1, size).round(2),
        "weight": rng.lognormal(0, 1, size),
        "rating": rng.integers(10, 51, size) / 10,
        "tags": [{tags[t] for t in row} for row in (rng.zipf(1.2, (size, 6)) % 2000).tolist()],
    }


def start(arguments: Namespace) -> None:
    rows = []
    for size in (100_000 // arguments.shrink, 1_000_000 // arguments.shrink):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "shop.dacl")
            dacl.CaseLibrary(items(size), id="sku").save(path)
            command = [sys.executable, "-c", START, str(path)]
            runs = [list(map(float, subprocess.check_output(command).split())) for _ in range(3)]
            took, *memory = min(runs)
            rows.append([f"{size:,}", path.stat().st_size / 1e6, duration(took), *memory])
    print_table(["Items", "File, MB", "Import, open and ask", "Resident, MB", "At most"], rows)


def write_now_and_then(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    with dacl.open(path, shared=True) as shop:
        for number in range(count):
            time.sleep(rng.uniform(0.02, 0.04))
            shop.retain({"sku": f"new {number}", "weight": time.time() % 1000})


def delays_of(shop: dacl.CaseLibrary, path: Path, count: int, pause: float) -> np.ndarray:
    """From just before a change in another process until a query here can find it."""
    context = multiprocessing.get_context("spawn")
    writer, delays = context.Process(target=write_now_and_then, args=(path, count)), []
    writer.start()
    for sku in [f"new {number}" for number in range(count)]:
        while sku not in shop:
            if pause:
                time.sleep(pause)
            else:
                shop.retrieve({"price": 20.0})
        delays.append((time.time() - shop[sku]["weight"]) % 1000)
    writer.join()
    shop.forget([f"new {number}" for number in range(count)])
    return np.array(delays)


def costs(arguments: Namespace) -> None:
    table = items(100_000 // arguments.shrink)
    queries = [{"price": price, "rating": 4.0} for price in table["price"][:2000].tolist()]
    changes = [(sku, {"price": 9.99}) for sku in table["sku"][: 5000 // arguments.shrink]]
    gc.freeze()  # or the collector's walks over the input would count as delays
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("alone.dacl", "shared.dacl")]
        for path in paths:
            dacl.CaseLibrary(table, id="sku").save(path)
        with dacl.open(paths[0]) as alone, dacl.open(paths[1], shared=True) as shared:
            asks = time_each([alone.retrieve, shared.retrieve], queries, 20)
            writes = [
                percentiles(latencies(lambda change, shop=shop: shop.revise(*change), changes))
                for shop in (alone, shared)
            ]
            print_table(
                ["File", "Query", "Change, p50", "p99"],
                (
                    [name, *map(duration, (ask, *write))]
                    for name, ask, write in zip(["Owned", "Shared"], asks, writes, strict=True)
                ),
            )
            delays = {
                name: delays_of(shared, paths[1], 300 // arguments.shrink, pause)
                for name, pause in {"Mostly idle": 0.0005, "Querying without a pause": 0}.items()
            }
    print_table(
        ["A process that is", "Sees a change after, p50", "p99", "At worst"],
        ([name, *map(duration, (*percentiles(d), d.max()))] for name, d in delays.items()),
    )


if __name__ == "__main__":
    run_parts(__doc__, {"costs": costs, "start": start})
