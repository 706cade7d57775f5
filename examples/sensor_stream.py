"""Learn a pump's state from a drifting stream of readings, and carry on after a restart.

The readings are generated. From the fourth shift on, a worn bearing makes the pump shake more, so
what used to be a fault becomes normal. In the fifth, its cooling fails. The library is not told.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dacl

random = np.random.default_rng(0)


def readings(shift):
    heat = 50 if shift == 5 else 0
    wear = 1.5 if shift >= 4 else 0.0
    for _ in range(1_000):
        load, strain = random.uniform(0, 1), random.normal(0, 1)
        yield {
            "load": load,
            "vibration": 3 + 2 * load + wear + strain,
            # This sensor drops one reading in ten.
            "temperature": random.normal(50 + heat + 20 * load, 2)
            if random.random() < 0.9
            else None,
            "state": "fault" if strain > 0.7 else "normal",
        }


def work(path, shifts):
    """Every change is written to the file as it happens, so there is nothing to save."""
    with dacl.open(path) as pump:
        print(f"Opened with {len(pump):,} cases, of {pump.arrivals:,} seen.")
        pump.on_event = lambda event: print(
            f"  reading {event.arrivals:,}: regime {event.meta_case} {event.kind}"
        )
        for shift in shifts:
            result = pump.test_then_train(readings(shift))
            print(f"  shift {shift}: {result.score:.1%} right (majority {result.majority:.1%})")
        print(pump.meta_case_table())
        pump.on_event = None  # A file holds no code, and would ask for the callback again.


with TemporaryDirectory() as folder:
    path = Path(folder) / "pump.dacl"
    dacl.DACL(target="state", max_cases=2_000).save(path)
    work(path, [1, 2, 3, 4])
    work(path, [5, 6])  # as a new process would: it has nothing but the file
