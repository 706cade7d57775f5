"""Ids and tags find their own codes, whatever their hashes and however many have gone."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pytest

import dacl


@dataclass(frozen=True)
class Clashing:
    number: int

    def __hash__(self):
        return self.number // 8


IDS = {
    "integers": lambda i: i << 32,
    "texts": lambda i: "aé€😀"[i % 4] + str(i // 4),
    "equal hashes": Clashing,
    "dates after texts": lambda i: str(i) if i < 100 else dt.date.fromordinal(i),
}


@pytest.mark.parametrize("make", IDS.values(), ids=IDS)
@pytest.mark.parametrize("size", [60, 12_000])  # The larger table is parted into shards.
def test_ids_come_and_go(make, size):
    rng, stored = np.random.default_rng(0), set()
    library = dacl.CaseLibrary(id="id")
    for _ in range(4):
        new = [i for i in range(1, size) if i not in stored and rng.random() < 0.7]
        library.retain_many({"id": [make(i) for i in new], "x": new})
        gone = [i for i in stored.union(new) if rng.random() < 0.4]
        library.forget([make(i) for i in gone])
        stored = stored.union(new).difference(gone)
        assert {i for i in range(1, size) if make(i) in library} == stored
        assert all(library[make(i)]["x"] == i for i in stored)


def test_a_subclass_of_str_finds_the_plain_text():
    library = dacl.CaseLibrary({"id": ["one", np.str_("two")], "x": [1, 2]}, id="id")
    assert (library[np.str_("one")]["x"], library["two"]["x"]) == (1, 2)


def test_tags_that_differ_in_one_byte_stay_apart():
    tags = ["a" * size for size in range(100)]
    tags += [tag[:at] + "b" + tag[at + 1 :] for tag in tags for at in range(len(tag))]
    library = dacl.CaseLibrary({"tags": [{tag} for tag in tags]})
    library.forget(range(0, len(tags), 2))
    for case_id in range(1, len(tags), 2):
        found = library.retrieve({"tags": {tags[case_id]}}, radius=0)
        assert (found.ids.tolist(), found.cases) == ([case_id], [{"tags": {tags[case_id]}}])
