"""Kill a writer at random moments, and check its file each time.

    python tests/support/kills.py [KILLS]

A child takes numbered steps and reports each one that has returned. The file must then hold what
the last reported step left, or the step after it.
"""

import itertools
import mmap
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from subjects import SUBJECTS

import dacl
from dacl.storage import compaction, snapshots

SIZE = 120
PHASES = ("writing", "compacting", "compacting in place", "saving", "closing")
DONE = 0


def take_step(subject, library, step):
    """Even steps add three cases, and odd steps remove the oldest three."""
    first = step // 2 * 3
    if step % 2:
        subject.remove(library, [first, first + 1, first + 2])
    else:
        subject.add_many(library, [subject.case(SIZE + first + i) for i in range(3)])


def after(subject, steps):
    return {n: subject.case(n) for n in range(steps // 2 * 3, SIZE + (steps + 1) // 2 * 3)}


def work(subject, path, phase, step, report):
    if phase.startswith("compacting"):
        # Small blocks and no least waste keep a compaction under way much of the time.
        compaction.LEAST_WASTE, snapshots.BLOCK_CELLS = 0, 0
        compaction.CHANGE_COST = 1 << 20
    if phase == "compacting in place":
        os.link(path, f"{path}-link")
    while True:
        library = dacl.load(path) if phase == "saving" else dacl.open(path)
        for _ in range(1) if phase in ("saving", "closing") else itertools.count():
            take_step(subject, library, step)
            if phase == "saving":
                library.save(path)
            step = report[DONE] = step + 1
        library.close()


def kill_once(subject, path, phase, step, delay):
    """Returns the number of steps in the file, and whether the kill left a draft."""
    report = memoryview(mmap.mmap(-1, 8)).cast("q")
    report[DONE] = step
    child = os.fork()
    if child == 0:
        try:
            work(subject, path, phase, step, report)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    # One kill in five may come while the file is being opened or recovered.
    deadline = time.monotonic() + 20
    while delay > 0.005 and report[DONE] == step and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the writer failed by itself"
    found, done = subject.contents(dacl.load(path)), report[DONE]
    assert found in (after(subject, done), after(subject, done + 1)), (subject.name, phase, done)
    Path(f"{path}-link").unlink(missing_ok=True)
    return done + (found != after(subject, done)), any(path.parent.glob(f"{path.name}-*"))


def run(kills, folder, seed=0):
    """Each class keeps one file throughout, so every writer starts from the last one's wreck."""
    rng, tally, steps = random.Random(seed), Counter(), dict.fromkeys(SUBJECTS, 0)
    for name, subject in SUBJECTS.items():
        subject.new(SIZE).save(folder / name)
    turns = list(itertools.product(SUBJECTS, PHASES))
    for kill in range(kills):
        if kill % len(turns) == 0:
            rng.shuffle(turns)
        name, phase = turns[kill % len(turns)]
        steps[name], draft = kill_once(
            SUBJECTS[name], folder / name, phase, steps[name], rng.uniform(0, 0.025)
        )
        tally.update({phase: 1, "with a draft left": draft})
    for name in SUBJECTS:
        dacl.open(folder / name).close()
    assert sorted(os.listdir(folder)) == sorted(SUBJECTS), "a draft was not cleared away"
    return tally, sum(steps.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        count = int(sys.argv[1]) if sys.argv[1:] else 200
        tally, changes = run(count, Path(scratch))
    print(f"{count} kills ({', '.join(f'{n} {what}' for what, n in sorted(tally.items()))})")
    print(f"{changes:,} changes made; none that had returned was lost, and every file loaded")
