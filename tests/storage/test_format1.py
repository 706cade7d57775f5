"""Files of dacl 0.1.0, also as a kill left them. tests/fixtures/make_killed.py wrote those."""

import os
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from fuzz import FORMAT1
from processes import as_ordinary_user, can_fork, in_child, run_alone
from subjects import ODD_NAME, SUBJECTS
from test_bad_files import refused

import dacl
from dacl.storage import BadFile, FileInUse

CASES = SUBJECTS["CaseLibrary"]
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def unpack(name, folder):
    """A file of the archive, with its side files."""
    with tarfile.open(FORMAT1 / "killed.tar.xz") as archive:
        for member in archive:
            if member.name.startswith(name):
                Path(folder, member.name).write_bytes(archive.extractfile(member).read())
    return Path(folder, name)


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copyfile(FORMAT1 / "CaseLibrary.dacl", tmp_path / ODD_NAME))


@pytest.mark.parametrize("name", [*SUBJECTS, "long"])
def test_a_killed_file_loads_untouched_and_opens_converted(name, tmp_path):
    subject, first = SUBJECTS.get(name, CASES), 1_100 if name == "long" else 5
    cases = {number: subject.case(number) for number in range(first, first + 20)}
    path = unpack(f"{name}.dacl", tmp_path)
    before = files_in(tmp_path)
    assert subject.contents(dacl.load(path)) == cases
    assert files_in(tmp_path) == before
    with dacl.open(path) as library:
        assert os.listdir(tmp_path) == [path.name]
        assert subject.contents(dacl.load(path)) == cases
        assert subject.add(library, subject.case(0)) == first + 20
    assert path.read_bytes().startswith(b"\x89dacl")


def test_texts_and_tags_open_whole_and_answer_as_they_did(tmp_path):
    """tests/fixtures/make_texts.py wrote the file, and what that release found in it."""
    pytest.importorskip("rapidfuzz")
    cases, answers = eval((FORMAT1 / "texts.txt").read_text())
    path = shutil.copy(FORMAT1 / "texts.dacl", tmp_path)
    old = dacl.load(path)
    dacl.open(path).close()
    for library in (old, dacl.load(path)):
        assert dict(library.items()) == cases
        assert all(type(library[i]["tags"]) is type(cases[i]["tags"]) for i in cases)
        assert library.attributes["alias"] == dacl.Text("jaro_winkler", ignore_case=True)
        for query, where, ids, distances in answers:
            found = library.retrieve(query, 8, where=where)
            assert (found.ids.tolist(), found.distances.tolist()) == (ids, pytest.approx(distances))


def test_many_cases_that_gained_many_columns(tmp_path):
    library = dacl.load(unpack("wide.dacl", tmp_path))
    assert (len(library), library[49_999], library[50_000]["c1999"]) == (50_001, {"x": 9}, 1999)


@can_fork
@pytest.mark.parametrize(("name", "size"), [("restored.dacl", 26), ("dropped.backup", 21)])
def test_loading_from_a_read_only_folder(name, size):
    def read():
        assert len(dacl.load(path)) == size

    with tempfile.TemporaryDirectory() as folder:
        path = unpack(name, folder)
        read()  # Python's own files may be closed to the other user, so it imports them now
        for each in (*path.parent.iterdir(), path.parent):
            each.chmod(0o555)
        as_ordinary_user(read)


@pytest.mark.parametrize("backup", ["saved", "format 2"])
def test_a_stale_log_is_not_applied(backup, tmp_path):
    path = unpack("restored.dacl", tmp_path)
    source = unpack("saved.backup", tmp_path)
    if backup == "format 2":
        CASES.new().save(source)
    source.replace(path)
    assert len(dacl.load(path)) == len(dacl.open(path)) == 20
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("name", ["restored", "long"])
@pytest.mark.parametrize(("backup", "size"), [("dropped", 21), ("copied", 22)])
def test_a_stale_log_beside_a_backup_that_expects_one_is_an_error(name, backup, size, tmp_path):
    path = unpack(f"{name}.dacl", tmp_path)
    unpack(f"{backup}.backup", tmp_path).replace(path)
    for verb in (dacl.load, dacl.open):
        with pytest.raises(BadFile, match=r"restored from a backup, remove .*-wal"):
            verb(path)
    os.unlink(f"{path}-wal")
    assert len(dacl.load(path)) == size


def test_one_altered_byte_does_not_hide_the_log(tmp_path):
    """Found by fuzzing: SQLite says twice that a file has a log, and only one was read."""
    data = bytearray((path := unpack("restored.dacl", tmp_path)).read_bytes())
    data[18] = 1
    path.write_bytes(data)
    assert len(dacl.load(path)) == 26


def test_a_save_supersedes_a_killed_file(tmp_path):
    CASES.new(3).save(path := unpack("restored.dacl", tmp_path))
    assert (len(dacl.load(path)), os.listdir(tmp_path)) == (3, [path.name])


@can_fork
def test_a_file_that_the_old_release_is_writing_is_read_but_not_converted(tmp_path):
    import fcntl

    path = unpack("restored.dacl", tmp_path)
    before = path.read_bytes()
    with Path(f"{path}-lock").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for verb in (dacl.open, CASES.new().save):
            with pytest.raises(FileInUse):
                verb(path)
        assert len(dacl.load(path)) == 26
        assert (path.read_bytes(), len(os.listdir(tmp_path))) == (before, 4)


@can_fork
@pytest.mark.parametrize("linked", [False, True])
def test_a_conversion_may_stop_at_any_write(linked, tmp_path):
    def convert():
        def stopping(function):
            def call(*arguments, **options):
                calls.append(function)
                if len(calls) > stop:
                    os._exit(0)
                return function(*arguments, **options)

            return call

        calls, tempfile.tempdir = [], str(tmp_path)
        dacl.storage.system.pwrite = stopping(os.pwrite)
        os.replace, os.unlink, os.ftruncate = map(stopping, (os.replace, os.unlink, os.ftruncate))
        dacl.open(path)

    for stop in range(24):
        (folder := tmp_path / str(stop)).mkdir()
        path = unpack("restored.dacl", folder)
        if linked:
            os.link(path, tmp_path / f"link{stop}")
        in_child(convert)
        is_done = os.listdir(folder) == [path.name]
        assert len(dacl.load(path)) == len(dacl.open(path)) == 26
        assert os.listdir(folder) == [path.name]
    assert is_done


def test_an_open_that_fails_converts_nothing(tmp_path):
    path = unpack("restored.dacl", tmp_path)
    with pytest.raises(TypeError, match="holds a CaseLibrary"):
        dacl.open(path, cls=dacl.KDTree)
    assert path.read_bytes().startswith(b"SQLite")
    assert len(dacl.load(path)) == 26


@pytest.mark.parametrize("kept", [5, 99, 100, 4096, 10_000, -4096, -1])
def test_truncated_files(kept, path):
    path.write_bytes(path.read_bytes()[:kept])
    refused(path, "truncated")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA application_id = 7", "foreign"),
        ("PRAGMA user_version = 99", "damaged"),
        ("DELETE FROM blocks", "damaged"),
        ("DELETE FROM head WHERE number = 1", "damaged"),
        ("UPDATE blocks SET data = 'text'", "damaged"),
        ("UPDATE blocks SET checksum = checksum + 1", "damaged"),
        ("INSERT INTO journal SELECT 1, checksum, data FROM blocks", "damaged"),
        ("CREATE TRIGGER t AFTER INSERT ON journal BEGIN DELETE FROM blocks; END", "damaged"),
        (
            """DROP TABLE journal; CREATE VIEW journal AS WITH RECURSIVE r(n) AS
               (SELECT 0 UNION ALL SELECT n + 1 FROM r) SELECT n AS number, 0, 0 FROM r""",
            "damaged",
        ),
    ],
)
def test_altered_tables(script, cause, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    refused(path, cause)


def test_sqlite_loads_only_for_an_old_file(path):
    run_alone(
        """
        dacl.open(sys.argv[1] + "new", create=dacl.CaseLibrary).close()
        dacl.load(sys.argv[1] + "new")
        assert "sqlite3" not in sys.modules
        dacl.load(sys.argv[1])
        assert "sqlite3" in sys.modules
        """,
        path,
    )
