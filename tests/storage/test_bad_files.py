"""Files that are foreign, cut, altered or forged, and a short run of the fuzzers."""

import json
import os
import pickle
import struct

import fuzz
import pytest
from forging import CASES, FIXED, HEADER_SIZE, SETTINGS, file_of, forge, records_in
from processes import can_cap_memory, run_alone
from subjects import SUBJECTS

import dacl
from dacl.storage import BadFile, system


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


@pytest.mark.parametrize("data", [b"x,y\n1,2\n", pickle.dumps([1]), bytes(8192), b"x"], ids=len)
def test_foreign_files(data, path):
    path.write_bytes(data)
    refused(path, "foreign", "not a dacl file")


@pytest.mark.parametrize("kept", [0, 5, 95, 96, 100, 4096, -4096, -1])
def test_truncated_files(kept, path):
    path.write_bytes(path.read_bytes()[:kept])
    refused(path, "truncated")


def test_a_newer_format(path):
    path.write_bytes(file_of([(9, 1, b"more")], version=3))
    refused(path, "newer", "newer release")


@pytest.mark.parametrize("old", [struct.pack("<d", 177), b'"c3"', b"manhattan"])
def test_one_altered_byte(old, path):
    data = bytearray(path.read_bytes())
    data[data.index(old) + 1] ^= 1
    path.write_bytes(data)
    refused(path, "damaged", "checksum")


def test_a_saved_file_is_laid_out_as_the_manual_says(path):
    records = records_in(path.read_bytes())
    assert [record[:2] for record in records] == [[FIXED, 0], [SETTINGS, 0], [CASES, 1]]
    assert file_of(records) == path.read_bytes()


@pytest.mark.parametrize("kinds", [(), (FIXED, SETTINGS), (FIXED, CASES), (SETTINGS, CASES), (9,)])
def test_missing_and_unknown_records(kinds, path):
    data = {kind: data for kind, _, data in records_in(path.read_bytes())}
    path.write_bytes(file_of([(kind, 1, data.get(kind, b"")) for kind in kinds]))
    refused(path, "damaged")


@pytest.fixture
def states(path):
    """The bytes of an open file, less the zeros at its end, with 0 to 3 cases."""
    found = []
    path.unlink()
    with dacl.open(path, create=lambda: dacl.CaseLibrary([{"x": "a"}])) as library:
        library.forget(0)
        for number in range(4):
            data = path.read_bytes()
            found.append(data[: len(file_of(records_in(data)))])
            library.retain({"x": f"v{number}"})
    return found


def test_no_cut_of_an_open_file_gives_a_shorter_library(states, path):
    for kept in range(len(states[-1])):
        path.write_bytes(states[-1][:kept])
        with pytest.raises(BadFile, match="is truncated"):
            dacl.load(path)


def latest_mark(data):
    first = max(32, 64, key=lambda place: struct.unpack_from("<Q", data, place))
    return range(first, first + 32)


def test_damage_to_a_change_and_to_its_mark(states, path):
    """Found by fuzzing: the older mark vouched for the library before that change."""
    data = bytearray(states[-1])
    data[latest_mark(data)[0]] ^= 1
    data[-1] ^= 1
    path.write_bytes(data)
    refused(path, "damaged", "checksum")


def test_no_altered_byte_of_an_open_file_gives_another_library(states, path):
    for place in range(len(states[-1])):
        data = bytearray(states[-1])
        data[place] ^= 16
        path.write_bytes(data)
        if place in latest_mark(states[-1]):  # a reader may meet this one half written
            assert len(dacl.load(path)) == 3
        else:
            with pytest.raises(BadFile, match=r"damaged|not a dacl file"):
                dacl.load(path)


def test_a_change_that_a_kill_tore_is_left_out(states, path):
    before, after = states[-2:]
    for kept in range(len(before), len(after) + 1):
        path.write_bytes(before + after[len(before) : kept])
        assert len(dacl.load(path)) == (3 if kept == len(after) else 2)
    path.write_bytes(before + after[len(before) : -1])
    with dacl.open(path) as library:
        library.retain({"x": "new"})
        assert [case["x"] for _, case in dacl.load(path).items()] == ["v0", "v1", "new"]


@pytest.mark.parametrize("lost", [b"", bytes(4096)], ids=["short", "zeros"])
def test_a_loss_of_power_leaves_an_earlier_state_and_says_so(lost, path, monkeypatch):
    def leave(data):
        with path.open("r+b") as file:
            file.truncate(file.write(data))

    subject, synced = SUBJECTS["CaseLibrary"], path.stat().st_size
    with monkeypatch.context() as earlier:
        earlier.setattr(system, "boot_stamp", lambda: 7)
        library = dacl.open(path)
        subject.add_many(library, [subject.case(200)])
        subject.add_many(library, [subject.case(number) for number in range(201, 260)])
        del library
    data = path.read_bytes()
    leave(data[: synced - 9] + lost)
    with pytest.raises(BadFile):
        dacl.load(path)
    path.with_name("copy").write_bytes(data[: synced + 900] + lost)
    with pytest.raises(BadFile):
        dacl.load(path.with_name("copy"))
    leave(data[: synced + 900] + lost)
    with pytest.warns(RuntimeWarning, match="holds an earlier state"):
        library = dacl.open(path)
    with library:
        assert subject.add(library, subject.case(201)) == 201
        assert len(dacl.load(path)) == 202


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

    forge(path, SETTINGS, add)
    refused(path, "damaged")


def test_an_id_column_that_claims_to_hold_numbers(path):
    """Found by fuzzing: the keys were looked up in a vocabulary that such a column lacks."""
    dacl.CaseLibrary([{"x": 1, "key": 7}], id="key").save(path)
    forge(path, SETTINGS, lambda data: data.replace(b'"category"', b'"number"'))
    refused(path, "damaged", "to be the id")


def test_a_prediction_rule_with_too_few_counts(path):
    """Found by fuzzing: the last count was read from beyond the end of their list."""
    dacl.DACL(target="y").save(path)
    forge(path, SETTINGS, lambda data: data.replace(b'"counts",[-1,0,', b'"counts",[-1,'))
    refused(path, "damaged", "values to unpack")


def test_a_column_of_both_categories_and_packed_values(path):
    dacl.CaseLibrary({"word": ["a", "b"], "tags": [{"c"}, {"d"}]}).save(path)
    forge(path, CASES, lambda data: data.replace(bytes([12, 12, 20, 20]), bytes([12, 20, 20, 20])))
    refused(path, "damaged", "both categories and packed values")


def test_endless_nesting(path):
    forge(path, SETTINGS, lambda _: b"[" * 1_000_000)
    refused(path, "damaged")


@can_cap_memory
def test_declared_sizes_are_refused_in_little_memory(path):
    def patched(offset, layout, value):
        return lambda data: data[:offset] + struct.pack(layout, value) + data[offset + 4 :]

    groups = 32 + 200 * 8 * 6
    paths = [path.with_name(str(at)) for at in (4, 8, 12, 16, 20, 28, groups)]
    for copy in paths:
        copy.write_bytes(path.read_bytes())
        forge(copy, CASES, patched(int(copy.name), "<i", 2**31 - 1))
    with path.open("r+b") as file:
        file.seek(HEADER_SIZE)
        file.write(struct.pack("<Q", 2**40))
    run_alone(
        """
        cap_memory(60)
        for path in sys.argv[1:]:
            with pytest.raises(dacl.storage.BadFile):
                dacl.load(path)
        """,
        path,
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


@can_cap_memory
def test_a_billion_empty_rows_are_refused_before_they_are_listed():
    run_alone("""
        from dacl.storage.values import Decoder, Encoder
        library = dacl.CaseLibrary({"x": [1, 2], "kind": ["a", "b"]})
        cap_memory(100)
        for kind in (float, "f4", object):
            rows = np.empty((10**9, 0), kind)
            for options in ({"where": {"x": rows}}, {"where": {"kind": rows}}, {"exclude": rows}):
                with pytest.raises(ValueError, match="rows with no values"):
                    library.retrieve({"x": 1}, **options)
            with pytest.raises(TypeError, match="empty rows"):
                Encoder().encode(rows)
        for text in (b'{"array":["<f8",[1000000000,0],""]}', b'{"objects":[[50000,50000,0],[]]}'):
            with pytest.raises(ValueError, match="empty rows"):
                Decoder().decode(text)
        assert Decoder().decode(b'{"array":["<f8",[3,0],""]}').shape == (3, 0)
    """)
