"""`upsert` and `alter` on a library that is open on a file."""

import errno
import os
import random
import signal
import time

import pytest

import dacl
from dacl.storage import drafts, system

SIZE = 60


def rows(turn):
    return [{"n": n, "x": turn, "y": "ab"[(n + turn) % 2]} for n in range(SIZE + turn)]


def contents(library):
    return list(library.items()), library.options, library.next_id, getattr(library, "sizes", None)


@pytest.fixture(params=["by a draft", "in place"])
def shop(request, make, path):
    make(rows(0), id="n", target="y").save(path)
    if request.param == "in place":
        os.link(path, f"{path}-link")
    return path


def test_the_file_has_each_change_at_once(shop, eager):
    with dacl.open(shop) as library:
        for turn in range(1, 5):
            for change in (
                lambda: library.alter(add={"at": dacl.Location(), "size": dacl.Nominal()}),
                lambda: library.upsert([{"n": 1, "at": (1, 2)}, {"n": -1, "size": "S"}]),
                lambda: library.upsert(rows(turn)),  # noqa: B023
                lambda: library.alter(drop=["at"], ignore=["size"], metric="euclidean"),
                lambda: library.forget(-1),
                lambda: library.alter(drop=["size"]),
            ):
                change()
                assert contents(dacl.load(shop)) == contents(library)
    assert contents(dacl.load(shop)) == contents(library)
    with pytest.raises(ValueError, match="closed"):
        library.alter(metric="manhattan")


def test_rows_that_change_nothing_write_nothing(shop):
    with dacl.open(shop) as library:
        library.upsert(rows(0)[:3])
        before = shop.read_bytes()
        library.upsert(rows(0)[:3])
        assert shop.read_bytes() == before


def test_a_full_disk_or_a_measure_that_no_file_holds_changes_nothing(shop, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with dacl.open(shop) as library:
        library.upsert(rows(1))
        before = contents(library)
        with monkeypatch.context() as patch:
            patch.setattr(system, "write_at", full)
            with pytest.raises(OSError, match="nothing was changed"):
                library.alter(add={"at": dacl.Location()})
        with pytest.raises(TypeError, match="column 'odd'"):
            library.alter(add={"odd": dacl.Ordinal([object()])})
        assert contents(library) == contents(dacl.load(shop)) == before
        library.upsert(rows(2))
        assert contents(dacl.load(shop)) == contents(library)


@pytest.mark.skipif(os.name == "nt", reason="Windows rewrites an open file in place, by no draft")
@pytest.mark.parametrize("step", [(drafts.Draft, "take_place"), (system, "sync_name")])
def test_ctrl_c_once_the_file_is_altered_takes_it_back(make, path, monkeypatch, step):
    original = getattr(*step)

    def interrupted(*arguments):
        monkeypatch.undo()
        original(*arguments)
        raise KeyboardInterrupt

    with dacl.open(path, create=lambda: make(rows(0), id="n", target="y")) as library:
        before = contents(library)
        monkeypatch.setattr(*step, interrupted)
        with pytest.raises(KeyboardInterrupt):
            library.alter(add={"at": dacl.Location()})
        assert contents(library) == contents(dacl.load(path)) == before
        library.upsert(rows(1))
        assert contents(dacl.load(path)) == contents(library)


def change_for_ever(path, report):
    library = dacl.open(path)
    while True:
        library.upsert(rows(len(library) - SIZE + 1))
        if "at" in library.columns:
            library.alter(drop=["at"], metric="manhattan")
        else:
            library.alter(add={"at": dacl.Location()}, metric="euclidean")
        os.write(report, b".")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_kill_leaves_the_old_library_or_the_new(shop):
    rng, turns = random.Random(0), 0
    for _ in range(8):
        hear, report = os.pipe()
        if (child := os.fork()) == 0:
            try:
                change_for_ever(shop, report)
            finally:
                os._exit(1)
        os.close(report)
        with open(hear, "rb", buffering=0) as reports:
            assert reports.read(1)
            time.sleep(rng.uniform(0, 0.02))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            done = turns + 1 + len(reports.read())
        library = dacl.load(shop)
        turns = len(library) - SIZE
        assert turns in (done, done + 1)
        assert [case for _, case in library.items()] == rows(turns)
        assert ("at" in library.columns) == (library.metric == "euclidean")
