"""Mutation fuzzing of the file loader and of query encoding.

    python tests/support/fuzz.py [ROUNDS] [SEED]

Run it on the checked build. A finding is a crash, a sanitizer's report or a failed assertion.
"""

import contextlib
import json
import random
import sqlite3
import struct
import sys
import tarfile
import tempfile
import warnings
import zlib
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import forging
import numpy as np
from generate import EVERY, PLAIN, RICH, draw_case
from subjects import SUBJECTS

import dacl
from dacl.storage import BadFile

INTEGERS = [0, 1, -1, 2, 255, 256, 10_001, 2**24, 2**31 - 1, -(2**31), 2**53, 2**63 - 1, -(2**63)]
FLOATS = [0.5, -0.0, 5e-324, 1e-300, 1e39, 1.7e308, -1.7e308, float("inf"), float("nan"), 2.0**53]
JSON_VALUES = [
    *(*INTEGERS, *FLOATS, None, True, "", "x", "number", "category", "tags", "date", [], [[]]),
    *({"tuple": []}, {"dict": []}, {"set": [1]}, {"free_weight": "nan"}, {"free_weight": "-1"}),
    {"instance": ["attributes", "Tags", []]},
    *({"floats": ""}, {"floats": "AAAA"}, {"floats": "AAAAAAAA+H8="}, list(range(5_000))),
    {"array": ["<f8", [0, 2**40], ""]},
    {"array": ["<i8", [1], "/////////38="]},
    {"array": ["<f8", [1], "AAAAAAAA+H8="]},
]
FORMAT1 = Path(__file__).parents[1] / "fixtures" / "format1"
RICH_NAMES = [name for name in PLAIN | RICH if name != "own"]
COMPOSITE_NAMES = ["spiky", "spot", "world", "near", "title", "name", "tags"]
REFUSALS = (ValueError, TypeError, KeyError, ArithmeticError)


def rich_library(kind, names=RICH_NAMES):
    rng = np.random.default_rng(0)
    cases = [
        draw_case(rng, names) | {"key": f"k{n}", "day0": date(2020, 1, 1 + n), "note": (n,)}
        for n in range(24)
    ]
    attributes = {name: EVERY[name][0] for name in names}
    return kind(
        cases, target="label", id="key", ignore=["note"], attributes=attributes, leaf_size=4
    )


def adapting_libraries():
    """One with effects on numbers, one with effects on classes, and one with rules, by name."""
    rng = np.random.default_rng(0)
    points, colour = rng.random((6, 200)), rng.choice(["c0", "c1", "c2"], 200)
    table = dict(zip("xabcde", points, strict=True)) | {"colour": colour, "w": 1 + points[0]}
    numbers = points.sum(axis=0) + (colour == "c1")
    found = {}
    for name, label in (("effects", numbers), ("class_effects", numbers > 3.3), ("rules", numbers)):
        found[name] = dacl.CaseLibrary(table | {"label": label}, target="label", case_weight="w")
        assert found[name].tune().adapted
    found["rules"].adaptation = {"x": dacl.Proportion(), "colour": {"c0": 0, "c1": 1, "c2": 0}}
    return found


def seed_files(folder):
    """The bytes of a file of each class, as it is while open and after some changes."""
    libraries = [subject.new(30) for subject in SUBJECTS.values()]
    libraries += [rich_library(type(it)) for it in libraries if isinstance(it, dacl.CaseLibrary)]
    libraries += [rich_library(dacl.MCL, COMPOSITE_NAMES), *adapting_libraries().values()]
    libraries.append(dacl.PreferenceLibrary(catalogue={"a": [1, 2, 4], "b": [*"xyx"]}, seed=0))
    for number in range(4):
        libraries[-1].solve({"x": number}, lambda a, b: a, 2)
    files = []
    for number, library in enumerate(libraries):
        library.save(path := folder / f"seed{number}")
        with dacl.open(path) as opened:
            subject = SUBJECTS[type(library).__name__]
            subject.remove(opened, list(subject.contents(opened))[:2])
            if number < len(SUBJECTS):
                subject.add(opened, subject.case(30))
            files.append(path.read_bytes().rstrip(b"\0") + bytes(400))
    return files


def old_files():
    """The bytes of files of format 1, each with those of its log."""
    names = [*SUBJECTS, "measures", "policies1", "catalogue"]
    files = [((FORMAT1 / f"{name}.dacl").read_bytes(), b"") for name in names]
    with tarfile.open(FORMAT1 / "killed.tar.xz") as archive:
        for name in SUBJECTS:
            parts = (archive.extractfile(f"{name}.dacl{ending}") for ending in ("", "-wal"))
            files.append(tuple(part.read() for part in parts))
    return files


def mutate_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(data), rng.choice([32, 256, len(data)])))
        match rng.randrange(5):
            case 0:
                data[at] ^= 1 << rng.randrange(8)
            case 1:
                data[at] = rng.randrange(16)
            case 2:
                data[at & ~7 : (at & ~7) + 8] = struct.pack("<d", rng.choice(FLOATS))
            case 3:
                data[at & ~7 : (at & ~7) + 8] = struct.pack("<q", rng.choice(INTEGERS))
            case 4:
                data[at & ~3 : (at & ~3) + 4] = struct.pack("<q", rng.choice(INTEGERS))[:4]
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.03 else data)


def mutate_json(rng, data):
    places, waiting = [], [root := [json.loads(data)]]
    for node in waiting:
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                waiting.append(node[key])
    if rng.random() < 0.15:
        # What a column holds decides how the core reads it, so these get more than their share.
        holds = ["number", "category", "tags", "date", None]
        node, key = rng.choice([(n, k) for n, k in places if n[k] in holds[:4]] or places)
        node[key] = rng.choice(holds)
        return json.dumps(root[0]).encode()
    (node, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if rng.random() < 0.15 and node is not root:
        del node[key]
    else:
        new = rng.choice(JSON_VALUES) if rng.random() < 0.7 else other[other_key]
        node[key] = json.loads(json.dumps(new))
    return json.dumps(root[0]).encode()


def forge(rng, path):
    """Change a file and put its checksums right, so that the change reaches the parsers."""
    data = path.read_bytes()
    records, header = forging.records_in(data), forging.HEADER_SIZE
    record = rng.choice(records)
    match rng.randrange(12):
        case 0:
            changed = mutate_bytes(rng, data[:header]).ljust(header) + data[header:]
            path.write_bytes(forging.resealed(changed))
            return
        case 1:
            record[rng.randrange(2)] = rng.randrange(6)
        case 2:
            records.remove(record)
        case 3:
            records.insert(rng.randrange(len(records) + 1), record)
        case _:
            record[2] = (mutate_bytes if record[0] == forging.CASES else mutate_json)(
                rng, record[2]
            )
    path.write_bytes(forging.file_of(records))


def forge_old(rng, path):
    """The same for format 1. The change goes into the log, if the file has one."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        rows = [
            (table, number, data)
            for table in ("head", "blocks", "journal")
            for number, _, data in connection.execute(f"SELECT * FROM {table}")
        ]
        table, number, data = rng.choice(rows)
        data = (mutate_json if table == "head" and number else mutate_bytes)(rng, data)
        row = number, zlib.crc32(data, number), data
        connection.execute(f"REPLACE INTO {table} VALUES (?, ?, ?)", row)
        left = {each: each.read_bytes() for each in (path, log_of(path)) if each.exists()}
    for each, data in left.items():
        each.write_bytes(data)


def log_of(path):
    return Path(f"{path}-wal")


def use(library):
    """A forged library may hold nonsense and refuse any call. It may not crash or hang."""
    subject = SUBJECTS[type(library).__name__]
    calls = [
        lambda: subject.contents(library),
        lambda: subject.answer(library, 1),
        lambda: [library.reuse(case).matches.explain() for _, case in list(library.items())[:3]],
        lambda: library.predict_many([case for _, case in library.items()]),
        lambda: library.reuse(library[library.ids[0]]).as_dict(),
        lambda: library.meta_cases,
        lambda: [subject.add(library, subject.case(n)) for n in range(3)],
        lambda: library.retain(library[library.ids[0]] | {"key": "new"}),
        lambda: library.solve({"x": 1}, lambda a, b: a, 1),
        lambda: subject.remove(library, list(subject.contents(library))[::2]),
        lambda: subject.answer(library, 2),
    ]
    for call in calls:
        with contextlib.suppress(Exception):
            call()


def fuzz_files(rounds, folder, seed=0):
    """Returns how many of the changed files were refused."""
    rng, path, refused = random.Random(seed), folder / "fuzzed", 0
    new, old = [(data, b"") for data in seed_files(folder)], old_files()
    for _ in range(rounds):
        is_old, forged = rng.random() < 0.2, rng.random() < 0.8
        original, log = rng.choice(old if is_old else new)
        log_of(path).write_bytes(log)
        path.write_bytes(original if forged else mutate_bytes(rng, original))
        if forged:
            (forge_old if is_old else forge)(rng, path)
        before = path.read_bytes()
        try:
            library = dacl.load(path)
        except BadFile:
            refused += 1
            assert path.read_bytes() == before
            continue
        if forged:
            use(library)
        else:
            # Bytes that mean nothing may change unnoticed; then so must the cases be unchanged.
            path.write_bytes(original)
            contents = SUBJECTS[type(library).__name__].contents
            assert repr(contents(library)) == repr(contents(dacl.load(path)))
    return refused


class Hostile:
    def __init__(self, error):
        self.error = error

    def __hash__(self):
        if self.error is TypeError:
            raise TypeError("no hash")
        return hash("c1")

    def __eq__(self, other):
        raise self.error("no comparison")

    def __float__(self):
        raise self.error("no number")


ODD_VALUES = [
    *(*INTEGERS, *FLOATS, 10**400, None, ..., True, 1j, "", "c1", "m", "gas", "\ud800", b"c1"),
    *([], [None], [[1]], (), (1, 2), (2, 1), (None, None), (1, "a"), {}, {1: 2}, set(), {"t1", 2}),
    *(date.min, datetime.max, datetime(1, 1, 1, tzinfo=UTC), time.max, timedelta.min, range(3)),
    *(Decimal("NaN"), Decimal("1e999"), np.float16("inf"), np.datetime64("NaT", "s"), np.ma.masked),
    *(np.timedelta64(1, "Y"), np.array(1.0), np.zeros((2, 2)), np.array(["t1"]), object()),
    *(Hostile(TypeError), Hostile(ValueError)),
]


def odd_array(rng):
    shape = [rng.choice([0, 1, 3, 3, 3, 40]) for _ in range(rng.choice([0, 1, 1, 2, 2, 2, 3]))]
    values = np.resize(rng.choices([*FLOATS, 1, 2, 3], k=rng.choice([1, 5])), shape)
    array = values.astype(rng.choice(["f8", "f8", ">f8", "f4", "i8", "u1", "?", "O", "U4", "c16"]))
    return rng.choice(
        [array, array.T, np.flip(array), np.ma.masked_equal(array, 1), array.tolist()]
    )


def fuzz_queries(rounds, seed=0):
    """Returns how many of the calls were refused."""
    rng, refused = random.Random(seed), 0
    names = [*RICH_NAMES, "day0", "label", "note", "nothing"]
    empty = [subject.empty() for subject in SUBJECTS.values()]
    libraries = [rich_library(type(it)) for it in empty if isinstance(it, dacl.CaseLibrary)]
    tree = SUBJECTS["KDTree"].new(300)

    def odd_dict():
        chosen = rng.sample(names, rng.randrange(1, 3))
        return {n: rng.choice(rng.choice([ODD_VALUES, FLOATS])) for n in chosen}

    def sometimes(**makers):
        return {name: make() for name, make in makers.items() if rng.random() < 0.15}

    def odd():
        return rng.choice(ODD_VALUES)

    def odd_name():
        return rng.choice([*names, odd()])

    def odd_condition():
        operator = rng.choice(
            ["<", "<=", ">", ">=", "in", "not", "not", "all", "missing", "within"]
        )
        return {operator: rng.choice([odd, odd, odd_condition, lambda: [odd(), odd()]])()}

    def odd_filter():
        alternatives = [{rng.choice(names): odd_condition()} for _ in range(rng.randrange(3))]
        return rng.choice([alternatives, *alternatives])

    def ask(library):
        options = sometimes(k=odd, where=odd_dict, weights=odd_dict, radius=odd, probe=odd)
        options |= sometimes(where=odd_filter, exclude=odd, diversity=odd, distinct=odd_name)
        options |= sometimes(prefer=lambda: {odd_name(): rng.choice(["low", "high", odd()])})
        found = library.retrieve(odd_dict(), **options)
        assert ((found.distances >= 0) & (found.distances <= 1 + 1e-9)).all()
        assert len(set(found.ids.tolist())) == len(found.cases)

    def change(library):
        case_id = library.retain(odd_dict() | {"key": rng.random(), "label": "k1"})
        try:
            library.revise(case_id, odd_dict())
            ask(library)
        finally:
            library.forget(case_id)

    calls = [
        ask,
        change,
        lambda it: it.next_question(odd_dict(), **sometimes(where=odd_filter)),
        lambda it: it.similar(rng.choice([odd(), *it.ids]), **sometimes(distinct=odd_name)),
        lambda it: it.predict_many([odd_dict(), odd_dict()], **sometimes(k=odd, workers=odd)),
        lambda it: it.retrieve_many({rng.choice(names): np.ravel(odd_array(rng))}),
        lambda it: rng.choice([it.retrieve, it.retrieve_many, it.__getitem__, it.forget])(odd()),
        lambda _: tree.query(odd_array(rng), **sometimes(k=odd, search=odd, workers=odd)),
        lambda _: tree.query_radius(odd_array(rng), rng.choice(FLOATS)),
        lambda _: tree.remove(tree.add(odd_array(rng))),
    ]
    for _ in range(rounds):
        try:
            rng.choice(calls)(rng.choice(libraries))
        except REFUSALS:
            refused += 1
    assert [len(library) for library in [*libraries, tree]] == [24] * len(libraries) + [300]
    return refused


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rounds, seed = (int(word) for word in [*sys.argv[1:], *["5000", "0"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{rounds:,} files, {fuzz_files(rounds, Path(scratch), seed):,} refused", flush=True)
    print(f"{10 * rounds:,} calls, {fuzz_queries(10 * rounds, seed):,} refused")
