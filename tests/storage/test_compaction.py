"""An open file stays small and whole, and keeps its names, its owner and its permissions."""

import _thread
import errno
import os
import stat
import tempfile
from pathlib import Path

import kills
import pytest
from forging import changes_in
from processes import NOBODY, as_ordinary_user, can_fork, kill_after
from subjects import SUBJECTS

import dacl
from dacl.storage import FileInUse, system

CASES = SUBJECTS["CaseLibrary"]
pytestmark = [can_fork, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]


def churn(library, steps=60):
    for number in range(steps):
        library.forget(library.retain(CASES.case(number)))


def until_drafting(library, path):
    for _ in range(500):
        library.revise(0, {"n": 0})
        if Path(f"{path}-compacting").exists():
            return
    pytest.fail("no compaction began")


@pytest.mark.parametrize("way", ["draft", "synced", "no thread", "in place"])
def test_the_file_is_current_and_claimed_at_every_step(subject, way, path, eager, monkeypatch):
    if way == "no thread":
        monkeypatch.setattr(_thread, "start_new_thread", lambda *_: None)
    with dacl.open(path, create=lambda: subject.new(kills.SIZE), sync=way == "synced") as library:
        if way == "in place":
            os.link(path, path.with_name("link"))
        counts = []
        for step in range(130):
            kills.take_step(subject, library, step)
            assert subject.contents(dacl.load(path)) == kills.after(subject, step + 1)
            counts.append(changes_in(path))
        assert counts != sorted(counts)
        with pytest.raises(FileInUse):
            dacl.open(path)
    assert changes_in(path) == 1
    assert {*os.listdir(path.parent)} - {"link"} == {path.name}
    assert subject.answer(dacl.load(path), 1) == subject.answer(library, 1)


def test_a_long_stream_keeps_the_file_small(path):
    with dacl.open(path, create=lambda: CASES.new(100)) as library:
        for number in range(100, 15_000):
            library.retain(CASES.case(number))
            library.forget(number - 100)
            assert path.stat().st_size < 1_600_000
        assert dict(dacl.load(path).items()) == {n: CASES.case(n) for n in range(14_900, 15_000)}


@pytest.mark.parametrize("note", ["", "word " * 2_000], ids=["short", "long"])
def test_no_change_writes_much_of_a_large_library(note, path, monkeypatch):
    size = 600 if note else 150_000
    table = {"x": range(size), "note": [f"{note}{n % 600}" for n in range(size)]}
    written, write_at = [], system.write_at

    def counted(descriptor, data, offset):
        written[-1] += len(data)
        write_at(descriptor, data, offset)

    with dacl.open(path, create=lambda: dacl.CaseLibrary(table, ignore=["note"])) as library:
        first = path.stat()
        with monkeypatch.context() as counting:
            counting.setattr(system, "write_at", counted)
            while os.path.samestat(first, path.stat()) and len(written) < 50_000:
                written.append(0)
                library.revise(len(written) % size, {"x": -len(written)})
        assert len(written) < 50_000
        assert max(written) < 700_000 < first.st_size / 5
        assert dacl.load(path).to_columns()["x"].tolist() == library.to_columns()["x"].tolist()


def test_a_catalogue_comes_through(path, eager):
    catalogue = {"a": range(30_000), "b": [f"b{n % 9}" for n in range(30_000)]}
    with dacl.open(path, create=lambda: dacl.PreferenceLibrary(catalogue=catalogue)) as library:
        first, best, other = path.stat(), {"a": 29_999, "b": "b2"}, {"a": 0, "b": "b0"}
        while os.path.samestat(first, path.stat()):
            library.retain({"x": len(library)}, best, [(best, other)], learn=False)
        assert dacl.load(path)[len(library) - 1].solution == best


@pytest.mark.parametrize("linked", [False, True])
def test_forgotten_cases_leave_no_trace_after_close(linked, path):
    table = {"x": range(40_000), "name": [f"secret{n}" for n in range(39_990)] + ["kept"] * 10}
    with dacl.open(path, create=lambda: dacl.CaseLibrary(table)) as library:
        if linked:
            os.link(path, path.with_name("link"))
        library.forget(range(39_990))
    library.save(path.with_name("saved"))
    assert path.stat().st_size == path.with_name("saved").stat().st_size < 2_000
    assert b"secret" not in path.read_bytes()


def test_a_file_shrinks_while_open(path):
    with dacl.open(path, create=lambda: dacl.CaseLibrary({"x": range(200_000)})) as library:
        library.forget(range(10, 200_000))
        for number in range(20_000):
            library.revise(0, {"x": number})
            if path.stat().st_size < 500_000:
                break
        assert path.stat().st_size < 500_000


def test_a_library_that_outgrew_its_file_is_rewritten_in_place(path):
    with dacl.open(path, create=dacl.CaseLibrary) as library:
        os.link(path, path.with_name("link"))
        library.retain_many({"x": range(500)})
        library.retain({f"c{number}": number for number in range(50)})
    assert dict(dacl.load(path.with_name("link")).items()) == dict(library.items())
    assert changes_in(path) == 1


def test_a_name_that_comes_during_a_compaction_stays_a_name(path, eager):
    link = path.with_name("link")
    with dacl.open(path, create=lambda: CASES.new(100)) as library:
        until_drafting(library, path)
        os.link(path, link)
        churn(library)
        with pytest.raises(FileInUse):
            dacl.open(link)
    assert link.samefile(path)


def test_a_file_that_cannot_be_renamed_over_is_compacted(path, eager, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    with dacl.open(path, create=CASES.new) as library:
        monkeypatch.setattr(os, "replace", refuse)
        churn(library, 200)
        assert changes_in(path) < 200
    assert (os.listdir(path.parent), len(dacl.load(path))) == ([path.name], 20)


def test_links_owners_and_permissions_are_kept(path, eager):
    CASES.new(100).save(path)
    link = path.with_name("link")
    link.symlink_to(path)
    if os.getuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    before = path.stat()
    with dacl.open(link) as library:
        until_drafting(library, path)
        path.chmod(0o604)
        churn(library)
    after = path.stat()
    assert link.is_symlink()
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)
    assert stat.S_IMODE(after.st_mode) == 0o604


def test_extended_attributes_are_kept(path):
    CASES.new().save(path)
    try:
        os.setxattr(path, "user.colour", b"red")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    dacl.open(path).close()
    assert os.getxattr(path, "user.colour") == b"red"


@pytest.mark.parametrize("mode", [0o555, 0o777, 0o1777], ids=oct)
def test_a_file_of_another_user_or_in_a_closed_folder(mode, eager):
    def work():
        with dacl.open(path) as library:
            churn(library)
            library.forget(0)
            assert changes_in(path) < 100

    with tempfile.TemporaryDirectory() as folder:
        CASES.new().save(path := Path(folder, "cases.dacl"))
        path.chmod(0o666)
        path.parent.chmod(mode)
        as_ordinary_user(work)
        assert (os.listdir(folder), path.stat().st_uid) == ([path.name], os.getuid())
        assert (changes_in(path), len(dacl.load(path))) == (1, 19)


@pytest.mark.parametrize("verb", ["open", "save"])
def test_drafts_that_a_kill_left_are_cleared_away(verb, path, eager):
    CASES.new(100).save(path)
    kill_after(lambda library: until_drafting(library, path), path)
    Path(f"{path}-saving").write_bytes(b"half")
    library = dacl.load(path)
    assert (len(library), len(os.listdir(path.parent))) == (100, 3)
    if verb == "open":
        dacl.open(path)
    else:
        library.save(path)
    assert os.listdir(path.parent) == [path.name]


def test_a_library_that_is_dropped_takes_its_draft_along(path, eager):
    until_drafting(dacl.open(path, create=lambda: CASES.new(100)), path)
    assert os.listdir(path.parent) == [path.name]


def test_a_draft_that_is_removed_costs_nothing(path, eager):
    with dacl.open(path, create=lambda: CASES.new(100)) as library:
        until_drafting(library, path)
        os.unlink(f"{path}-compacting")
        churn(library)
        assert dict(dacl.load(path).items()) == dict(library.items())


def test_a_compaction_that_fails_refuses_no_change(path, eager):
    note = ["fine"]
    with dacl.open(path, create=lambda: dacl.CaseLibrary(ignore=["note"])) as library:
        library.retain(CASES.case(30) | {"note": note})
        library[0]["note"].append(object())
        churn(library)
        library.forget(0)
        library.retain(CASES.case(1))
    assert [case for _, case in dacl.load(path).items()] == [CASES.case(1)]
