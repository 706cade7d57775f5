"""One run of some suites, in a pytest process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness.settings import ROOT

THREADS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "RAYON_NUM", "POLARS_MAX")


def run_pytest(suites, options, python=sys.executable, inherited=os.environ, **environment):
    """Cells, machine and exit status. Threads and variant are fixed at import, hence a process."""
    environment = {
        **inherited,
        **{f"{pool}_THREADS": "1" for pool in THREADS},
        "BENCH_DATA": str(options.data or ""),
        "BENCH_QUICK": "1" * options.quick,
        "BENCH_ALONE": "1" * options.alone,
        **environment,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        command = [python, "-m", "pytest", "-q", "--tb=short", "-k", options.k]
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
