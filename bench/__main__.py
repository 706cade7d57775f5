"""Time dacl beside its peers on one thread, check the answers, and print Markdown tables."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from bench.harness import arguments
from bench.harness.against import compare_builds
from bench.harness.report import print_report
from bench.harness.runs import run_pytest, seconds_by_name
from bench.harness.settings import ROOT

SETS = {
    "default": [
        *("numeric", "uniform", "unpruned", "mixed", "build", "adds", "memory"),
        *("limits", "reasoning", "cbrkit"),
    ],
    "wide": ["tree_calls", "library_calls", "shapes", "measures", "growth"],
}
SETS["all"] = SETS["default"] + SETS["wide"]
ON_EVERY_VARIANT = ("numeric", "uniform", "mixed", "shapes")


def interpreter(text):
    if (found := shutil.which(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a program")
    # Following the link would leave the interpreter's virtual environment.
    return Path(found).absolute()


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
    add("--against", type=interpreter, metavar="PYTHON", help="compare with its build of dacl")
    add("--rounds", type=int, default=3, metavar="N", help="of each build, with --against")
    options = parser.parse_intermixed_args()
    if options.against and (options.variants or options.json or options.load or options.chart):
        parser.error("--against does not go with --variants, --json, --load or --chart")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    names = options.suites or ["all" if options.quick else "default"]
    options.suites = list(dict.fromkeys(s for name in names for s in SETS.get(name, [name])))
    for name in set(options.suites) - set(SETS["all"]):
        parser.error(f"no suite {name!r}; choose from {', '.join([*SETS, *SETS['all']])}")
    return options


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
    if options.against:
        return compare_builds(options)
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
