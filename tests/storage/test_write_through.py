"""dacl.open: each change is in the file when its call returns, whatever goes wrong."""

import copy
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import kills
import pytest
from subjects import SUBJECTS

import dacl
from dacl.storage import FileInUse, journal, snapshots

CASES = SUBJECTS["CaseLibrary"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(params=SUBJECTS)
def subject(request):
    return SUBJECTS[request.param]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cases.dacl"


@pytest.fixture
def eager_folds(monkeypatch):
    monkeypatch.setattr(journal, "LEAST_DEBT", 0)
    monkeypatch.setattr(snapshots, "BLOCK_CELLS", 0)


def count_rows(path, table):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_the_file_is_current_at_every_step_of_folding(subject, path, eager_folds):
    with dacl.open(path, create=lambda: subject.new(kills.SIZE)) as library:
        for step in range(70):
            kills.take_step(subject, library, step)
            assert subject.contents(dacl.load(path)) == kills.after(subject, step + 1)
        assert count_rows(path, "journal") < 35
    assert count_rows(path, "journal") == 0
    assert os.listdir(path.parent) == [path.name]
    assert subject.answer(dacl.load(path), 1) == subject.answer(library, 1)


def test_a_long_stream_keeps_the_file_small(path):
    with dacl.open(path, create=lambda: CASES.new(100)) as library:
        for number in range(100, 6_000):
            library.retain(CASES.case(number))
            library.forget(number - 100)
        assert count_rows(path, "journal") < 2_500
        assert dict(dacl.load(path).items()) == {n: CASES.case(n) for n in range(5_900, 6_000)}


def test_settings_are_written_through(make, path):
    with dacl.open(
        path, create=lambda: make([CASES.case(0)], target="label"), sync=True
    ) as library:
        library.set_weights({"x": 3})
        library.k = 2
        library.revise(0, {"label": "z"})
        twin = dacl.load(path)
    assert (twin.weights["x"], twin.k, twin[0]["label"]) == (3, 2, "z")


@posix
def test_kills(tmp_path):
    tally, changes = kills.run(20, tmp_path)
    assert changes > sum(tally.values())


def test_one_writer_at_a_time(subject, path):
    subject.new().save(path)
    with dacl.open(path) as library:
        for attempt in (dacl.open, library.save, subject.new().save):
            with pytest.raises(FileInUse, match="open for writing"):
                attempt(path)
        library.save(path.with_name("backup"))
    dacl.open(path)  # dropped at once, which frees the file
    dacl.open(path).close()


def test_another_process_may_read_but_not_write(path):
    code = "import dacl, sys; print(len(dacl.load(sys.argv[1]))); dacl.open(sys.argv[1])"
    with dacl.open(path, create=CASES.new) as library:
        library.retain(CASES.case(20))
        other = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert other.stdout == "21\n"
    assert "FileInUse" in other.stderr


def test_saves_take_turns_beside_readers(path):
    CASES.new().save(path)
    sizes = []

    def save_and_load(library):
        for _ in range(8):
            library.save(path)
            sizes.append(len(dacl.load(path)))

    threads = [threading.Thread(target=save_and_load, args=[CASES.new(n)]) for n in (30, 40, 50)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(sizes) == 24
    assert set(sizes) <= {30, 40, 50}


def test_a_closed_library_answers_but_does_not_change(subject, path):
    with dacl.open(path, create=subject.new) as library:
        answer = subject.answer(library, 1)
    library.close()
    with pytest.raises(ValueError, match="is closed"):
        subject.add(library, subject.case(20))
    assert subject.answer(library, 1) == answer
    assert subject.add(copy.copy(library), subject.case(20)) == 20


def test_what_a_file_cannot_hold_is_refused_first(make, path):
    def create():
        return make(target="y", task="classification", ignore=["note"])

    good, strange = {"x": "a", "y": "a", "note": "n"}, object()
    with dacl.open(path, create=create) as library:
        library.retain(good)
        for bad in ({"x": strange}, {"note": [strange]}, {"new": strange}, {strange: 1}):
            with pytest.raises(TypeError, match="a file cannot hold <object"):
                library.retain(good | bad)
            with pytest.raises(TypeError, match="a file cannot hold <object"):
                library.retain_many([good, good | bad])
            with pytest.raises(TypeError, match="a file cannot hold <object"):
                library.revise(0, bad)
        assert set(library.columns) == set(good)
        assert library.retain(good) == 1
        assert dict(library.items()) == dict(dacl.load(path).items()) == {0: good, 1: good}


@contextmanager
def files_at_most(size):
    """To a process, this is much like a full disk. Python ignores the signal that comes with it."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@posix
def test_a_full_disk_leaves_the_old_snapshot(path):
    CASES.new().save(path)
    before, large = path.read_bytes(), CASES.new(5_000)
    with files_at_most(50_000), pytest.raises(OSError, match="the file is as it was"):
        large.save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


@posix
def test_a_full_disk_stops_changes_until_the_file_catches_up(subject, path):
    with dacl.open(path, create=subject.new) as library:
        subject.add(library, subject.case(20))
        with files_at_most(os.path.getsize(f"{path}-wal")):
            with pytest.raises(OSError, match="made in memory only"):
                subject.add(library, subject.case(21))
            with pytest.raises(OSError, match="nothing was changed"):
                subject.add(library, subject.case(22))
        assert (len(library), len(dacl.load(path))) == (22, 21)
        subject.add(library, subject.case(22))
        assert subject.contents(dacl.load(path)) == {n: subject.case(n) for n in range(23)}


@pytest.mark.parametrize("verb", ["add", "add_many"])
def test_ctrl_c_at_any_line_of_the_journal_loses_nothing(verb, path, eager_folds):
    def interrupt(frame, event, _):
        nonlocal lines
        # A generator that is being discarded would swallow the exception.
        if "storage" not in frame.f_globals.get("__name__", "") or "<gen" in frame.f_code.co_name:
            return None
        lines -= 1
        if lines == 0:
            raise KeyboardInterrupt
        return interrupt

    interrupted = 0
    with dacl.open(path, create=CASES.new) as library:
        for turn in range(1, 160):
            lines, cases = turn, [CASES.case(turn)] * 17
            sys.settrace(interrupt)
            try:
                getattr(CASES, verb)(library, cases if verb == "add_many" else cases[0])
            except KeyboardInterrupt:
                interrupted += 1
            finally:
                sys.settrace(None)
            library.forget(library.ids[:-20])
            assert dict(dacl.load(path).items()) == dict(library.items())
    assert interrupted > 20


def test_the_log_of_a_killed_writer_does_not_reach_a_new_snapshot(path, tmp_path):
    wreck = tmp_path / "wreck"
    with dacl.open(path, create=CASES.new) as library:
        library.retain(CASES.case(20))
        for suffix in ("", "-wal"):
            shutil.copy(f"{path}{suffix}", f"{wreck}{suffix}")
    assert len(dacl.load(wreck)) == 21
    CASES.new(3).save(wreck)
    assert len(dacl.load(wreck)) == 3


@posix
def test_a_forked_child_reads_and_leaves_the_file_to_its_parent(subject, path):
    with dacl.open(path, create=subject.new) as library:
        subject.add(library, subject.case(20))
        answer, child = subject.answer(library, 1), os.fork()
        if child == 0:
            status = 1
            try:
                with pytest.raises(ValueError, match="only the process that opened"):
                    subject.add(library, subject.case(21))
                library.close()
                status = subject.answer(library, 1) != answer or len(dacl.load(path)) != 21
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        with pytest.raises(FileInUse):
            dacl.open(path)
        subject.add(library, subject.case(21))
        assert len(dacl.load(path)) == 22


def test_a_library_left_open_is_closed_at_exit(path):
    CASES.new().save(path)
    code = "import dacl, sys; library = dacl.open(sys.argv[1]); library.forget(0)"
    subprocess.run([sys.executable, "-c", code, path], check=True)
    assert os.listdir(path.parent) == [path.name]
    assert (count_rows(path, "journal"), len(dacl.load(path))) == (0, 19)
