"""dacl.open: each change is in the file when its call returns, whatever goes wrong."""

import copy
import inspect
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import kills
import numpy as np
import pytest
from forging import changes_in
from processes import can_fork, kill_after
from subjects import SUBJECTS
from test_files import POLICIES

import dacl
from dacl.storage import FileInUse, system

CASES = SUBJECTS["CaseLibrary"]
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_settings_are_written_through(make, path):
    with dacl.open(
        path, create=lambda: make([CASES.case(0)], target="label"), sync=True
    ) as library:
        library.set_weights({"x": 3})
        library.k = 2
        library.revise(0, {"label": "z"})
        twin = dacl.load(path)
    assert (twin.weights["x"], twin.k, twin[0]["label"]) == (3, 2, "z")


@can_fork
def test_kills(tmp_path):
    tally, changes = kills.run(25, tmp_path)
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


@can_fork
def test_a_full_disk_leaves_the_old_snapshot(path):
    CASES.new().save(path)
    before, large = path.read_bytes(), CASES.new(5_000)
    with files_at_most(50_000), pytest.raises(OSError, match="the file is as it was"):
        large.save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


@can_fork
def test_a_full_disk_stops_changes_until_the_file_catches_up(subject, path):
    with dacl.open(path, create=subject.new) as library:
        subject.add(library, subject.case(20))
        with files_at_most(100):
            with pytest.raises(OSError, match="made in memory only"):
                subject.add(library, subject.case(21))
            with pytest.raises(OSError, match="nothing was changed"):
                subject.add(library, subject.case(22))
        assert (len(library), len(dacl.load(path))) == (22, 21)
        subject.add(library, subject.case(22))
        assert subject.contents(dacl.load(path)) == {n: subject.case(n) for n in range(23)}


@can_fork
def test_a_disk_that_fills_slowly_refuses_a_change_before_it_is_made(path):
    def fill(library):
        for number in range(20, 2_000):
            library.retain(CASES.case(number))

    with dacl.open(path, create=CASES.new) as library:
        with files_at_most(40_000), pytest.raises(OSError, match="nothing was changed"):
            fill(library)
        assert len(dacl.load(path)) == len(library) > 100


@can_fork
def test_a_full_disk_at_close_and_at_open_leaves_every_case(path):
    library = dacl.open(path, create=CASES.new)
    library.forget(0)
    with files_at_most(500):
        with pytest.raises(OSError, match="whole, and has every case"):
            library.close()
        assert len(dacl.open(path)) == 19
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("linked", [False, True], ids=["by a draft", "in place"])
@pytest.mark.parametrize("verb", ["add", "add_many"])
# Some of those lines are in a `__del__`, where Python reports an exception and goes on.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_line_of_the_journal_loses_nothing(verb, linked, path, eager):
    def interrupt(frame, event, _):
        nonlocal lines
        name, code = frame.f_globals.get("__name__", ""), frame.f_code
        if not name.startswith("dacl.storage") or name.endswith(("values", "settings")):
            return None
        # A finaliser, or a generator that is being discarded, would swallow the exception.
        if code.co_flags & inspect.CO_GENERATOR or code.co_name == "close":
            return None
        # Python takes no signal between the last line of a `with` and the release of its lock.
        if name.endswith("chores"):
            return None
        lines -= 1
        if lines == 0:
            raise KeyboardInterrupt
        return interrupt

    interrupted = 0
    with dacl.open(path, create=CASES.new) as library:
        if linked:
            os.link(path, path.with_name("link"))
        for turn in range(900):
            lines, cases = 1 + turn // 2, [CASES.case(turn)] * 17
            sys.settrace(interrupt)
            try:
                getattr(CASES, verb)(library, cases if verb == "add_many" else cases[0])
            except KeyboardInterrupt:
                interrupted += 1
            finally:
                sys.settrace(None)
            library.forget(library.ids[:-20])
            assert dict(dacl.load(path).items()) == dict(library.items())
    assert 100 < interrupted < 900


def test_a_record_may_be_larger_than_one_call_of_the_system_takes(path, monkeypatch):
    monkeypatch.setattr(system, "MOST_AT_ONCE", 1_000)
    cases = [{"x": 1, "note": "long" * 9_000}, {"x": 2, "note": "short"}]
    with dacl.open(path, create=lambda: dacl.CaseLibrary(ignore=["note"])) as library:
        assert [library.retain(case) for case in cases] == [0, 1]
        assert dict(dacl.load(path).items()) == dict(enumerate(cases))


@can_fork
def test_many_cases_that_gain_many_columns_survive_a_kill(path):
    def widen(library):
        library.retain_many({"x": range(12_000)})
        library.retain({f"c{number}": number for number in range(3_500)})

    kill_after(widen, path, create=dacl.CaseLibrary)
    library = dacl.load(path)
    assert (len(library), library[11_999], library[12_000]["c3499"]) == (
        12_001,
        {"x": 11_999},
        3499,
    )


def test_a_stream_read_from_its_open_file_predicts_as_its_writer(path):
    rng = np.random.default_rng(3)
    queries = [{"u": u, "v": v} for u, v in rng.random((150, 2)).tolist()]
    with dacl.open(path, create=lambda: dacl.DACL(target="side")) as stream:
        for number, (u, v) in enumerate(rng.random((1_500, 2)).tolist()):
            stream.retain({"u": u, "v": v, "side": "lr"[(u > 0.4) != (number >= 1_150)]})
            if number % 97 == 0 or number == 1_499:
                twin = dacl.load(path)
                assert twin.prediction_rule == stream.prediction_rule
                assert list(map(twin.predict, queries)) == list(map(stream.predict, queries))
    assert np.mean([twin.predict(it) == "rl"[it["u"] > 0.4] for it in queries]) > 0.85


@pytest.mark.parametrize("policies", POLICIES, ids=lambda policies: "-".join(policies))
def test_a_stream_has_its_meta_cases_and_its_count_in_its_open_file(policies, path):
    def numbering(it):
        return it.arrivals, {meta.id: meta.ids.tolist() for meta in it.meta_cases}

    dacl.DACL(target="label", max_cases=30, **policies).save(path)
    with dacl.open(path) as stream:
        for number in range(150):
            stream.retain(CASES.case(number))
            assert numbering(dacl.load(path)) == numbering(stream)


@can_fork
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
    assert (changes_in(path), len(dacl.load(path))) == (1, 19)


@pytest.mark.skipif(os.name == "nt", reason="Windows renames no file that is open")
def test_a_close_that_fails_at_exit_is_reported_and_the_others_go_on(tmp_path):
    code = """if True:
        import dacl, os
        libraries = [dacl.open(name, create=dacl.CaseLibrary) for name in "abc"]
        for library in libraries:
            library.retain({"x": 1})
        os.rename("b", "moved")
    """
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "deleted or moved" in done.stderr
    assert [changes_in(tmp_path / name) for name in "ac"] == [1, 1]


@can_fork
def test_the_drive_is_flushed_where_fsync_does_not_do_that(path, monkeypatch):
    import fcntl

    calls = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    monkeypatch.setattr(os, "fsync", calls.append)
    CASES.new().save(path)
    assert calls == [51, 51]  # the file and its folder
    with dacl.open(path, sync=True) as library:
        calls.clear()
        library.forget(0)
        assert calls == [51]
