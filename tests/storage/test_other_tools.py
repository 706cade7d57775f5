"""An open library is one file, which other programs copy, archive, move, delete and restore."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import as_ordinary_user, can_fork, in_child, kill_after
from subjects import SUBJECTS

import dacl
from dacl.storage import BadFile, FileInUse

CASES = SUBJECTS["CaseLibrary"]
pytestmark = [can_fork, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]


@contextmanager
def loading_elsewhere(path):
    """Another process loads all the while, and fails if the library is ever shorter than it was."""
    code = """if True:
        import dacl, select, sys
        size = len(dacl.load(sys.argv[1]))
        print(flush=True)
        while not select.select([sys.stdin], [], [], 0)[0]:
            size, before = len(dacl.load(sys.argv[1])), size
            assert size >= before
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as reader:
        reader.stdout.readline()
        yield
    assert reader.returncode == 0


@pytest.mark.parametrize("linked", [False, True])
def test_a_closed_file_holds_everything_whoever_reads_it(linked, path):
    CASES.new().save(path)
    if linked:
        os.link(path, path.with_name("link"))
    with loading_elsewhere(path):
        for number in range(20, 60):
            with dacl.open(path) as library:
                library.retain(CASES.case(number))
            assert len(dacl.load(shutil.copy(path, path.with_name("copy")))) == number + 1


def test_another_process_loads_through_compactions(path, eager):
    with dacl.open(path, create=CASES.new) as library, loading_elsewhere(path):
        library.retain(CASES.case(20))
        for number in range(3_000):
            library.revise(0, {"n": number})
        assert dacl.load(path)[0]["n"] == 2_999


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_writer_archives_its_own_folder_and_goes_on(kind, subject, tmp_path):
    (folder := tmp_path / "live").mkdir()
    path = folder / "cases.dacl"

    def other():
        assert len(dacl.load(path)) == 21
        with pytest.raises(FileInUse):
            dacl.open(path)

    with dacl.open(path, create=subject.new) as library:
        subject.add(library, subject.case(20))
        archive = shutil.make_archive(str(tmp_path / "backup"), kind, folder)
        in_child(other)
        subject.add(library, subject.case(21))
    options = {"filter": "data"} if kind == "tar" else {}
    shutil.unpack_archive(archive, tmp_path / "restored", **options)
    assert os.listdir(tmp_path / "restored") == [path.name]
    assert (len(dacl.load(tmp_path / "restored" / path.name)), len(dacl.load(path))) == (21, 22)


def test_a_slow_copy_holds_all_that_came_before_it(path, eager):
    copy = path.with_name("copy")
    with dacl.open(path, create=lambda: CASES.new(60)) as library:
        for turn in range(12):
            before, data = dict(library.items()), b""
            with path.open("rb", buffering=0) as source:
                while part := source.read(500 + 90 * turn + len(data) // 4):
                    data += part
                    library.retain(CASES.case(turn))
                    library.revise(0, CASES.case(0))
            copy.write_bytes(data)
            assert dict(dacl.load(copy).items()).items() >= before.items()


def test_an_archiver_may_take_the_size_before_the_bytes(path):
    with dacl.open(path, create=CASES.new) as library:
        library.retain(CASES.case(20))
        with tarfile.open(fileobj=io.BytesIO(), mode="w") as archive:
            size = archive.gettarinfo(path).size
        for number in range(21, 200):
            library.retain(CASES.case(number))
        path.with_name("copy").write_bytes(path.read_bytes()[:size])
    assert len(dacl.load(path.with_name("copy"))) == 200


def overwrite_within(path, _):
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(700)
        file.write(b"junk")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1))


def overwrite_keeping_the_time(path, backup):
    before = path.stat()
    shutil.copyfile(backup, path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


MISHAPS = {
    "deleted": lambda path, _: path.unlink(),
    "moved": lambda path, _: path.rename(path.with_name("elsewhere")),
    "replaced": lambda path, backup: backup.replace(path),
    "overwritten": lambda path, backup: shutil.copyfile(backup, path),
    "overwritten with its time kept": overwrite_keeping_the_time,
    "overwritten within": overwrite_within,
    "emptied": lambda path, _: path.write_bytes(b""),
}


def bytes_at(path):
    return path.read_bytes() if path.exists() else None


@pytest.fixture
def library(path):
    """An open library of 22 cases, with a backup from when it had 21."""
    library = dacl.open(path, create=CASES.new)
    library.retain(CASES.case(20))
    shutil.copy(path, path.with_name("backup"))
    library.retain(CASES.case(21))
    return library


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_lost_file_refuses_changes_and_the_library_can_be_saved(mishap, library, path):
    MISHAPS[mishap](path, path.with_name("backup"))
    left = bytes_at(path)
    for _ in range(2):
        with pytest.raises(OSError, match=r"nothing was changed.*save it"):
            library.retain(CASES.case(22))
    assert (len(library), bytes_at(path)) == (22, left)
    library.save(path)
    with pytest.raises(OSError, match="still in memory"):
        library.close()
    assert dict(dacl.load(path).items()) == dict(library.items())


@pytest.mark.parametrize("mishap", MISHAPS)
def test_closing_a_lost_file_raises_and_leaves_the_path_alone(mishap, library, path):
    MISHAPS[mishap](path, path.with_name("backup"))
    left = bytes_at(path)
    with pytest.raises(OSError, match="still in memory"):
        library.close()
    assert bytes_at(path) == left


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_file_that_is_lost_during_a_change_is_not_written(mishap, path):
    def meanwhile(_):
        MISHAPS[mishap](path, path.with_name("backup"))
        left.append(bytes_at(path))

    left, stream = [], dacl.open(path, create=dacl.DACL)
    shutil.copy(path, path.with_name("backup"))
    stream.on_event = meanwhile
    with pytest.raises(OSError, match="in memory only"):
        stream.retain({"x": 1})
    assert left == [bytes_at(path)]
    with pytest.raises(OSError, match="still in memory"):
        stream.close()


def test_what_leaves_the_bytes_alone_does_not_stop_the_writer(library, path):
    os.utime(path, (1, 1))
    library.retain(CASES.case(22))
    path.chmod(0o600)
    path.write_bytes(path.read_bytes())
    library.retain(CASES.case(23))
    path.rename(path.with_name("away")).rename(path)
    library.retain(CASES.case(24))
    assert len(dacl.load(path)) == 25


@pytest.mark.parametrize("naming", [os.link, os.symlink, os.rename])
def test_a_second_name_gives_no_second_writer(naming, library, path):
    def other():
        for verb in (dacl.open, CASES.new().save):
            with pytest.raises(FileInUse):
                verb(path.with_name("second"))

    naming(path, path.with_name("second"))
    in_child(other)
    assert len(dacl.load(path.with_name("second"))) == len(library)


def test_of_many_who_create_a_file_none_loses_a_case(path):
    def add():
        while True:
            try:
                with dacl.open(path, create=dacl.CaseLibrary) as library:
                    return library.retain({"x": 1})
            except FileInUse:
                continue

    threads = [threading.Thread(target=lambda: [add() for _ in range(10)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(dacl.load(path)), os.listdir(path.parent)) == (40, [path.name])


def test_a_backup_over_a_killed_library_is_the_backup(path, eager):
    CASES.new(100).save(path)
    backup = shutil.copy(path, path.with_name("backup"))
    kill_after(lambda library: [library.forget(number) for number in range(40)], path)
    shutil.copyfile(backup, path)
    assert len(dacl.load(path)) == len(dacl.open(path)) == 100


@pytest.mark.parametrize("mode", [0o555, 0o1777], ids=oct)
@pytest.mark.parametrize("end", ["dropped", "forked"])
def test_a_reader_needs_no_right_to_write_and_leaves_nothing(end, mode):
    def read():
        assert len(dacl.load(path)) == 19

    with tempfile.TemporaryDirectory() as folder:
        library = dacl.open(path := Path(folder, "cases.dacl"), create=CASES.new)
        library.forget(0)
        if end == "dropped":
            del library
        path.chmod(0o444)
        path.parent.chmod(mode)
        as_ordinary_user(read)
        assert os.listdir(folder) == [path.name]


def test_a_copy_whose_header_is_newer_than_its_records_is_refused(library, path):
    backup = path.with_name("backup")
    backup.write_bytes(path.read_bytes()[:512] + backup.read_bytes()[512:])
    with pytest.raises(BadFile):
        dacl.load(backup)
