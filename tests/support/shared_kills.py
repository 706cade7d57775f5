"""Four processes change one shared file, while one after another is killed and replaced.

    python tests/support/shared_kills.py [KILLS]

Each notes in a log of its own when a change is about to be made, and when it has returned. In the
end all must hold the cases of the file, with every change that returned.
"""

import itertools
import os
import pickle
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from subjects import SUBJECTS

import dacl
from dacl.storage import compaction

PROCESSES = 4


def work(subject, path, worker, folder):
    compaction.LEAST_WASTE = 50_000  # so that some kills come in the middle of a compaction
    rng, own = random.Random(worker), []
    log = os.open(folder / f"{worker}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    library = dacl.open(path, shared=True)
    for number in itertools.count(1_000_000 * (worker + 1), 2):
        if (folder / "stop").exists():
            break
        if len(own) > 20:
            case_id = own.pop(rng.randrange(len(own)))
            os.write(log, f"removing {case_id} 0\n".encode())
            subject.remove(library, [case_id])
            os.write(log, f"removed {case_id} 0\n".encode())
        else:
            ids = subject.add_many(library, [subject.case(number), subject.case(number + 1)])
            os.write(log, "".join(f"added {c} {number + i}\n" for i, c in enumerate(ids)).encode())
            own += ids
    (folder / f"{worker}.idle").touch()
    wait_until((folder / "report").exists)
    expected = subject.contents(dacl.load(path))
    wait_until(lambda: subject.contents(library) == expected)
    (folder / f"{worker}.cases").write_bytes(pickle.dumps(subject.contents(library)))
    library.close()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def start(*arguments):
    child = os.fork()
    if child == 0:
        try:
            work(*arguments)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return child


def run(name, kills, folder, seed=0):
    """Returns how many changes had returned."""
    subject, path, rng = SUBJECTS[name], folder / "cases.dacl", random.Random(seed)
    subject.new(30).save(path)
    children = {worker: start(subject, path, worker, folder) for worker in range(PROCESSES)}
    try:
        for worker in range(PROCESSES, PROCESSES + kills):
            time.sleep(rng.uniform(0, 0.1))
            victim = children.pop(rng.choice(list(children)))
            os.kill(victim, signal.SIGKILL)
            assert os.WIFSIGNALED(os.waitpid(victim, 0)[1]), "a process failed by itself"
            children[worker] = start(subject, path, worker, folder)
        (folder / "stop").touch()
        wait_until(lambda: all((folder / f"{worker}.idle").exists() for worker in children))
        (folder / "report").touch()
        while children:
            assert os.waitpid(children.popitem()[1], 0)[1] == 0
    finally:
        for child in children.values():
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    return check(subject, path, folder)


def check(subject, path, folder):
    found = subject.contents(dacl.load(path))
    reports = [pickle.loads(report.read_bytes()) for report in folder.glob("*.cases")]
    assert reports == [found] * PROCESSES
    assert [each.name for each in folder.glob("cases.dacl*")] == ["cases.dacl"]
    lines = [line.split() for log in folder.glob("*.log") for line in log.read_text().splitlines()]
    added, removing, removed = (
        [(int(case_id), int(number)) for what, case_id, number in lines if what == kind]
        for kind in ("added", "removing", "removed")
    )
    assert len(dict(added)) == len(added), "an id was given twice"
    assert not dict(removed).keys() & found.keys()
    for case_id in dict(added).keys() - dict(removing).keys():
        assert case_id in found
    assert all(found[c] == subject.case(number) for c, number in added if c in found)
    return len(added) // 2 + len(removed)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    for kind in ("KDTree", "CaseLibrary", "MCL", "PreferenceLibrary"):
        with tempfile.TemporaryDirectory() as scratch:
            changes = run(kind, count, Path(scratch))
        print(f"{kind}: {count} kills, and none of {changes:,} changes that had returned was lost")
