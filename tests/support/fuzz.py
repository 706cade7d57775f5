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
import tempfile
import warnings
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
from generate import EVERY, draw_case
from subjects import SUBJECTS

import dacl
from dacl.storage import BadFile, database

INTEGERS = [0, 1, -1, 2, 255, 256, 10_001, 2**24, 2**31 - 1, -(2**31), 2**53, 2**63 - 1, -(2**63)]
FLOATS = [0.5, -0.0, 5e-324, 1e-300, 1e39, 1.7e308, -1.7e308, float("inf"), float("nan"), 2.0**53]
JSON_VALUES = [
    *(*INTEGERS, *FLOATS, None, True, "", "x", "number", "category", "tags", "date", [], [[]]),
    *({"tuple": []}, {"dict": []}, {"set": [1]}, {"free_weight": "nan"}, {"free_weight": "-1"}),
    {"instance": ["attributes", "Tags", []]},
    {"array": ["<f8", [0, 2**40], ""]},
    {"array": ["<i8", [1], "/////////38="]},
    {"array": ["<f8", [1], "AAAAAAAA+H8="]},
]
RICH_NAMES = [name for name in EVERY if name != "own"]
REFUSALS = (ValueError, TypeError, KeyError, ArithmeticError)


def rich_library(kind):
    rng = np.random.default_rng(0)
    cases = [
        draw_case(rng, RICH_NAMES) | {"key": f"k{n}", "day0": date(2020, 1, 1 + n), "note": (n,)}
        for n in range(24)
    ]
    attributes = {name: EVERY[name][0] for name in RICH_NAMES}
    return kind(
        cases, target="label", id="key", ignore=["note"], attributes=attributes, leaf_size=4
    )


def seed_files(folder):
    """The bytes of a file of each class, with entries in its journal."""
    libraries = [subject.new(30) for subject in SUBJECTS.values()]
    libraries += [rich_library(type(it)) for it in libraries if isinstance(it, dacl.CaseLibrary)]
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
            with contextlib.closing(sqlite3.connect(path)) as connection:
                image = bytearray(connection.serialize())
        image[18:20] = b"\1\1"  # no longer in WAL mode
        files.append(bytes(image))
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
    """Change one row and give it a right checksum, so that the change reaches the parsers."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        table = rng.choice(["head", "head", "blocks", "blocks", "journal"])
        number, _, data = rng.choice(connection.execute(f"SELECT * FROM {table}").fetchall())
        mutate = mutate_json if table == "head" and number else mutate_bytes
        database.put(connection, table, number, mutate(rng, data))


def use(library):
    """A forged library may hold nonsense and refuse any call. It may not crash or hang."""
    subject = SUBJECTS[type(library).__name__]
    calls = [
        lambda: subject.contents(library),
        lambda: subject.answer(library, 1),
        lambda: [library.reuse(case).matches.explain() for _, case in list(library.items())[:3]],
        lambda: library.predict_many([case for _, case in library.items()]),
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
    rng, path, files, refused = random.Random(seed), folder / "fuzzed", seed_files(folder), 0
    for _ in range(rounds):
        original, forged = rng.choice(files), rng.random() < 0.8
        path.write_bytes(original if forged else mutate_bytes(rng, original))
        if forged:
            forge(rng, path)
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

    def ask(library):
        options = sometimes(k=odd, where=odd_dict, weights=odd_dict, radius=odd, probe=odd)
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
