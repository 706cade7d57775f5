"""`dacl serve` as a process, and a library with every kind of value to serve."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import dacl

TOKEN = "a-token-for-the-tests"


def flats(kind=dacl.CaseLibrary, **options):
    rows = [
        {
            "name": f"F{n}",
            "area": 30 + 7 * n,
            "fee": Decimal(n) / 4,
            "view": ["yard", "park", "Park"][n % 3],
            "grade": "ABC"[n % 3],
            "lift": n % 2 == 0,
            "built": date(1990 + n, 1 + n % 12, 3),
            "seen": datetime(2024, 1, 1 + n, 12, tzinfo=UTC),
            "opens": time(n % 24, 30),
            "commute": timedelta(minutes=5 * n),
            "extras": {"bath", "cellar"} if n % 2 else {"garden"},
            "place": (52 + n / 50, 13.4),
            "photo": [1.0, n / 10, 0.5],
            "about": f"bright flat number {n}",
            "rent": 400 + 50 * n + n % 4 * 15,
        }
        for n in range(20)
    ]
    attributes = {
        "grade": dacl.Ordinal(list("ABC")),
        "commute": dacl.Numeric(span=timedelta(hours=2)),
        "place": dacl.Location(curve=dacl.Exponential(20)),
        "photo": dacl.Vector(),
        "about": dacl.Words(),
    }
    return kind(rows, **{"id": "name", "target": "rent", "attributes": attributes} | options)


@contextmanager
def serving(path, *flags, workers=1, token=None):
    """Run the command on a free port of loopback, and give its address."""
    environment = {name: value for name, value in os.environ.items() if name != "DACL_TOKEN"}
    environment |= {"DACL_TOKEN": token} if token else {}
    command = [sys.executable, "-m", "dacl", "serve", path, "--port=0", f"--workers={workers}"]
    with subprocess.Popen(
        [*command, *flags], env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            log = ""
            while log.count("startup complete") < workers or "running on" not in log:
                log += (line := server.stderr.readline())
                assert line, log
            yield re.search(r"http://\S+", log)[0]
        finally:
            server.terminate()
            log = server.communicate(timeout=60)[1]
        assert "Traceback" not in log, log
