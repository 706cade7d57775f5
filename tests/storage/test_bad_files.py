"""Files that are foreign, cut, altered or forged, and a short run of the fuzzers."""

import json
import os
import pickle
import sqlite3
import struct
from contextlib import closing

import fuzz
import pytest
from processes import can_cap_memory, run_alone
from subjects import SUBJECTS

import dacl
from dacl.storage import BadFile, database


@pytest.fixture
def path(tmp_path):
    SUBJECTS["CaseLibrary"].new(200).save(tmp_path / "cases")
    return tmp_path / "cases"


def refused(path, cause, match=None):
    before = path.read_bytes()
    for verb in (dacl.load, dacl.open):
        with pytest.raises(BadFile, match=match) as caught:
            verb(path)
        assert pickle.loads(pickle.dumps(caught.value)).cause == cause
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def forge(path, table, number, change):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        (data,) = database.rows(connection, table, number, number + 1)
        database.put(connection, table, number, change(data))


@pytest.mark.parametrize("data", [b"x,y\n1,2\n", pickle.dumps([1]), bytes(8192), b"x"], ids=len)
def test_foreign_files(data, path):
    path.write_bytes(data)
    refused(path, "foreign", "not a dacl file")


def test_another_database(path):
    path.unlink()
    execute(path, "CREATE TABLE head (number)")
    refused(path, "foreign", "other SQLite database")


@pytest.mark.parametrize("kept", [0, 5, 99, 100, 4096, 10_000, -4096, -1])
def test_truncated_files(kept, path):
    path.write_bytes(path.read_bytes()[:kept])
    refused(path, "truncated")


def test_a_newer_format(path):
    execute(path, "PRAGMA user_version = 99; CREATE TABLE more (x)")
    refused(path, "newer", "newer release")


@pytest.mark.parametrize("old", [struct.pack("<d", 177), b'"c3"', b"manhattan"])
def test_one_altered_byte(old, path):
    data = bytearray(path.read_bytes())
    data[data.index(old) + 1] ^= 1
    path.write_bytes(data)
    refused(path, "damaged", "checksum")


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM blocks",
        "DELETE FROM head WHERE number = 1",
        "UPDATE blocks SET data = 'text'",
        "INSERT INTO journal SELECT 1, checksum, data FROM blocks",
        "CREATE TRIGGER t AFTER INSERT ON journal BEGIN DELETE FROM blocks; END",
        """DROP TABLE journal; CREATE VIEW journal AS WITH RECURSIVE r(n) AS
           (SELECT 0 UNION ALL SELECT n + 1 FROM r) SELECT n AS number, 0, 0 FROM r""",
    ],
)
def test_altered_tables(script, path):
    execute(path, script)
    refused(path, "damaged")


@pytest.mark.parametrize(
    "value",
    [
        {"instance": ["attributes", "__builtins__", []]},
        {"instance": ["storage.files", "open", [["path", "x"]]]},
        {"instance": ["attributes", "Custom", [["similarity", "print"]]]},
        {"array": ["|O", [1], "AAAAAAAAAAA="]},
        {"numpy": ["<U1", [], "/////w=="]},
        {"array": ["<f8", [2**40], ""]},
        {"datetime": ["2020-01-01", "../../cases", 0]},
        {"pickle": "gAROLg=="},
    ],
    ids=str,
)
def test_a_file_builds_nothing_but_known_values(value, path):
    def add(data):
        name, settings = json.loads(data)
        return json.dumps([name, {"dict": [*settings["dict"], ["more", value]]}]).encode()

    forge(path, "head", database.SETTINGS, add)
    refused(path, "damaged")


def test_an_id_column_that_claims_to_hold_numbers(path):
    """Found by fuzzing: the keys were looked up in a vocabulary that such a column lacks."""
    dacl.CaseLibrary([{"x": 1, "key": 7}], id="key").save(path)
    forge(path, "head", database.SETTINGS, lambda data: data.replace(b'"category"', b'"number"'))
    refused(path, "damaged", "to be the id")


def test_endless_nesting(path):
    forge(path, "head", database.SETTINGS, lambda _: b"[" * 1_000_000)
    refused(path, "damaged")


@can_cap_memory
def test_declared_sizes_are_refused_in_little_memory(path):
    def patched(offset, layout, value):
        return lambda data: data[:offset] + struct.pack(layout, value) + data[offset + 4 :]

    def wider(data):
        columns = b"".join(b'{"tuple":[%d,null,null]},' % n for n in range(9_000))
        return data.replace(b'["columns",[', b'["columns",[' + columns)

    groups = 32 + 200 * 8 * 6
    changes = [("blocks", 0, patched(at, "<i", 2**31 - 1)) for at in (4, 8, 12, 16, 20, groups)]
    changes += [("head", 0, lambda _: struct.pack("<3q", 0, 2**60, 0))]
    paths = [path.with_name(str(number)) for number in range(len(changes) + 1)]
    for copy, change in zip(paths, changes, strict=False):
        copy.write_bytes(path.read_bytes())
        forge(copy, *change)
    dacl.CaseLibrary({"x": range(100_000)}).save(paths[-1])
    forge(paths[-1], "head", 1, wider)
    run_alone(
        """
        cap_memory(60)
        for path in sys.argv[1:]:
            with pytest.raises(dacl.storage.BadFile):
                dacl.load(path)
        """,
        *paths,
    )


# DACL_FUZZ_ROUNDS makes these longer, as the run under the sanitizers does.
ROUNDS = int(os.environ.get("DACL_FUZZ_ROUNDS", "150"))


@pytest.mark.filterwarnings("ignore")
def test_fuzzed_files(tmp_path):
    assert 0 < fuzz.fuzz_files(ROUNDS, tmp_path) < ROUNDS


@pytest.mark.filterwarnings("ignore")
def test_fuzzed_queries():
    assert 0 < fuzz.fuzz_queries(10 * ROUNDS) < 10 * ROUNDS
