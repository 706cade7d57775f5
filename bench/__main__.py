"""Time dacl beside its peers on one thread, check the answers, and print Markdown tables."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import arguments
from bench.harness.report import print_report
from bench.harness.settings import ROOT

SETS = {
    "default": [
        *("numeric", "uniform", "mixed", "build", "adds", "memory"),
        *("limits", "reasoning", "cbrkit"),
    ],
    "wide": ["tree_calls", "library_calls", "shapes", "measures", "growth"],
}
SETS["all"] = SETS["default"] + SETS["wide"]
ON_EVERY_VARIANT = ("numeric", "uniform", "mixed", "shapes")
THREADS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "RAYON_NUM", "POLARS_MAX")


def parse():
    parser = arguments.parser(__doc__, data=True)
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        help="; ".join(f"{n}: {' '.join(SETS[n])}" for n in ("default", "wide")),
    )
    add("-k", metavar="EXPRESSION", default="", help="cells to run, such as 'letter and k10'")
    add("--alone", action="store_true", help="time dacl without its peers")
    add("--variants", action="store_true", help="repeat the queries on every instruction set")
    add("--json", type=Path, metavar="FILE", help="write the results")
    add("--load", type=Path, metavar="FILE", action="append", help="report saved results instead")
    picture = ROOT / "docs" / "images" / "speed.png"
    add("--chart", type=Path, metavar="FILE", nargs="?", const=picture, help="draw the chart")
    options = parser.parse_intermixed_args()
    names = options.suites or ["all" if options.quick else "default"]
    options.suites = list(dict.fromkeys(s for name in names for s in SETS.get(name, [name])))
    for name in set(options.suites) - set(SETS["all"]):
        parser.error(f"no suite {name!r}; choose from {', '.join([*SETS, *SETS['all']])}")
    return options


def run_pytest(suites, options, **environment):
    """Cells, machine and exit status. Threads and variant are fixed at import, hence a process."""
    environment = {
        **os.environ,
        **{f"{pool}_THREADS": "1" for pool in THREADS},
        "BENCH_DATA": str(options.data or ""),
        "BENCH_QUICK": "1" * options.quick,
        "BENCH_ALONE": "1" * options.alone,
        **environment,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-k", options.k]
        command += ["--benchmark-quiet", f"--benchmark-json={path}"]
        command += [f"bench/suites/{suite}.py" for suite in suites]
        status = subprocess.call(command, cwd=ROOT, env=environment, stdout=sys.stderr)
        if not path.exists() or not path.stat().st_size:
            raise SystemExit(status or "no cell ran")
        saved = json.loads(path.read_text("utf-8"))
    cells = [
        {"name": cell_name(entry), **entry["extra_info"]}
        for entry in saved["benchmarks"]
        if entry["extra_info"]
    ]
    return cells, saved["machine_info"], status


def cell_name(entry):
    suite = Path(entry["fullname"].partition("::")[0]).stem
    test = entry["name"].partition("[")[0].removeprefix("test_")
    return f"{suite} {test} {entry['param'] or ''}".strip()


def seconds_by_name(cells):
    return {cell["name"]: cell["seconds"] for cell in cells if "seconds" in cell}


def measure(options):
    cells, machine, status = run_pytest(options.suites, options)
    variants = {}
    repeated = [suite for suite in options.suites if suite in ON_EVERY_VARIANT]
    for variant in machine["variants"] if options.variants and repeated else ():
        # The default variant is repeated too, so that all are timed with no peer between rounds.
        again, _, failed = run_pytest(repeated, options, DACL_VARIANT=variant, BENCH_ALONE="1")
        variants[variant], status = seconds_by_name(again), status or failed
    conditions = (
        f"{machine['cpu'].get('brand_raw', machine['machine'])}, {machine['variant']}, "
        f"Python {machine['python_version']}, one thread, "
        f"{'public' if options.data else 'generated'} tables. "
        "A time is for one query, row or call, in the best round; "
        "p50 and p99 time calls one by one, so they include reading the clock."
        + " **A quick run: the inputs are tiny and the figures mean nothing.**" * options.quick
        + " **Some cells failed or did not run, and are left out.**" * bool(status)
    )
    return {"conditions": conditions, "cells": cells, "variants": variants}, status


def merge(paths):
    """Saved results as one. A cell in a later file replaces the same cell in an earlier one."""
    runs = [json.loads(path.read_text("utf-8")) for path in paths]
    variants = {}
    for run in runs:
        for variant, times in run["variants"].items():
            variants.setdefault(variant, {}).update(times)
    return {
        "conditions": "\n\n".join(dict.fromkeys(run["conditions"] for run in runs)),
        "cells": list({cell["name"]: cell for run in runs for cell in run["cells"]}.values()),
        "variants": variants,
    }


def main():
    options = parse()
    results, status = (merge(options.load), 0) if options.load else measure(options)
    print_report(results)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1), "utf-8")
    if options.chart:
        from bench.harness.chart import draw

        draw(results["cells"], options.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
