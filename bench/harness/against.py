"""Two builds of dacl side by side: this interpreter's, and another's."""

import os
import sys
from statistics import geometric_mean

from bench.harness.runs import run_pytest, seconds_by_name
from bench.harness.timing import duration, print_table

SLOWER = 0.05


def compare_builds(options):
    """Prints the comparison and returns the exit status."""
    # This process's PYTHONPATH may hold its own build, which would hide the other.
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    sides = [{"python": sys.executable}, {"python": options.against, "inherited": clean}]
    best, packages, status = [{}, {}], ["", ""], 0
    for _ in range(options.rounds):
        for side, times in enumerate(best):
            cells, machine, failed = run_pytest(
                options.suites, options, **sides[side], BENCH_ALONE="1"
            )
            packages[side], status = (
                f"{machine['package']} ({machine['variant']})",
                status or failed,
            )
            for name, seconds in seconds_by_name(cells).items():
                times[name] = min(seconds, times.get(name, seconds))
    print(f"# Two builds\n\n- This: {packages[0]}\n- Other: {packages[1]}\n")
    if options.quick:
        print("**A quick run: the inputs are tiny and the figures mean nothing.**\n")
    if status:
        print("**Some cells failed. Those that a build never finished are left out.**\n")
    print_ratios(*best)
    return status


def print_ratios(ours, theirs):
    ratios = {name: ours[name] / theirs[name] for name in ours if name in theirs}
    if not ratios:
        raise SystemExit("no cell was timed under both builds")
    rows = [
        [name, duration(ours[name]), duration(theirs[name]), f"{ratios[name]:.3f}"]
        for name in sorted(ratios, key=ratios.get, reverse=True)
    ]
    print_table(["Cell", "This", "Other", "This / other"], rows)
    slower = sum(ratio > 1 + SLOWER for ratio in ratios.values())
    print(f"Geometric mean: {geometric_mean(ratios.values()):.3f}")
    print(f"More than {SLOWER:.0%} slower in this build: {slower} of {len(ratios)} cells")
