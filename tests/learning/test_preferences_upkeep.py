"""A catalogue that gains and loses items, in memory and in a file; and `max_cases`."""

import copy
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from generate import EVERY, draw_case
from test_preferences_library import BOUNDS, ITEMS, SEARCHES, contents, train, trained

import dacl
from dacl.storage import compaction
from dacl.storage.settings import holds_code


def sweeter(a, b):
    return max(a, b, key=lambda item: item["sugar"])


def wine(name, sugar=5.0):
    return {"name": name, "sugar": sugar, "acid": 0.5, "colour": "r"}


def cellar(**options):
    return dacl.PreferenceLibrary(catalogue=ITEMS, id="name", seed=0, **options)


def test_what_was_learned_holds_for_new_items_and_outlives_old_ones():
    library = cellar()
    for _ in range(25):
        library.solve({"x": 1}, sweeter)
    cases = contents(library)
    assert library.add_items([wine("dry", 0.0), wine("sweet", 14.0)]) == ["dry", "sweet"]
    assert library.start({"x": 1}).best()["name"] == "sweet"
    library.remove_items(library.catalogue({"sugar": {">": 8}}).keys())
    assert 7.5 < library.start({"x": 1}).best()["sugar"] <= 8
    assert contents(library) == cases
    library.maintain()
    assert library.add_items([wine("sweet", 20.0)]) == ["sweet"]
    assert library[library.retain({"x": 1}, {"name": "sweet"}, [])].solution["sugar"] == 20


def test_items_without_ids_are_numbered():
    library = dacl.PreferenceLibrary(catalogue={"a": [5, 6, 7]})
    library.remove_items(1)
    assert library.add_items({"a": np.array([8, 9])}) == [3, 4]
    assert library.add_items([]) == []
    library.remove_items(iter([np.int64(0), {"a": 9}]))
    assert library.catalogue() == {2: {"a": 7}, 3: {"a": 8}}
    assert repr(library) == "PreferenceLibrary(0 cases, a catalogue of 2 items)"
    library.remove_items(np.array([2, 3]))
    with pytest.raises(ValueError, match="no item left"):
        copy.copy(library).start({"x": 1})


@pytest.mark.parametrize("search", SEARCHES)
def test_an_open_episode_follows_the_catalogue(search):
    library = cellar(search=search)
    episode = library.start({"x": 1})
    for _ in range(6):
        episode.tell(sweeter(*episode.ask()))
    pair, saved = episode.ask(), episode.as_dict()
    gone = {item["name"] for item in (*pair, *episode.shortlist(20))}
    library.remove_items(gone)
    episode.tell(pair[0])  # The person was looking at it already.
    for each in (episode, library.resume(saved)):
        for _ in range(4):
            assert not gone & {item["name"] for item in (*each.ask(), *each.shortlist(9))}
            each.tell(sweeter(*each.ask()))
        assert library[each.finish()].solution["name"] not in gone


def test_an_episode_can_end_with_an_item_that_has_been_sold():
    library = cellar()
    episode = library.start({"x": 1}, where={"name": ["n1", "n2"]})
    episode.tell(episode.ask()[0])
    library.remove_items(["n1", "n2"])
    assert not episode.can_ask
    with pytest.raises(ValueError, match="no item of the catalogue meets"):
        episode.finish()
    assert library[episode.finish({"name": "n2"})].solution == ITEMS[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.add_items([wine("a"), wine("n3")]), "row 1: another item has the id 'n3'"),
        (lambda it: it.add_items([wine("a"), wine("a")]), "row 1: another item has the id 'a'"),
        (lambda it: it.add_items([wine("a"), wine(None)]), "row 1: 'name' must hold an id"),
        (lambda it: it.add_items([wine("a"), wine("b", "much")]), "'sugar'.*'much'"),
        (lambda it: it.add_items([wine("a") | {"suger": 1}]), "did you mean 'sugar'"),
        (lambda it: it.add_items([wine("a") | {"note": 1}]), "no measure for 'note'"),
        (lambda it: it.add_items([wine(object())]), "column 'name'.*a file cannot hold"),
        (lambda it: it.remove_items(["n1", "nothing"]), "no item 'nothing'"),
        (lambda it: it.remove_items(["n1", ["n2"]]), r"no item \['n2'\]"),
        (lambda it: it.remove_items("n0"), "no item 'n0'"),
        (lambda it: it.remove_items({"name": "n0"}), "no item {'name': 'n0'}"),
    ],
)
def test_a_bad_change_changes_nothing(change, message, tmp_path):
    items = [item | {"note": None} for item in ITEMS[:5]]
    dacl.PreferenceLibrary(catalogue=items, id="name").save(path := tmp_path / "file")
    with dacl.open(path) as library:
        library.remove_items("n0")
        before = library.catalogue()
        with pytest.raises((KeyError, TypeError, ValueError), match=message):
            change(library)
        assert library.catalogue() == dacl.load(path).catalogue() == before


def test_ids_are_checked_from_the_start_and_a_box_has_no_items():
    with pytest.raises(ValueError, match="row 2: another item has the id 'r'"):
        dacl.PreferenceLibrary(catalogue=ITEMS, id="colour")
    with pytest.raises(ValueError, match="only a catalogue has items"):
        dacl.PreferenceLibrary(BOUNDS).add_items([{"sugar": 1}])


def churn(library, step):
    library.add_items([wine(f"new{step}", step / 10) | {"colour": f"c{step % 5}"}])
    library.remove_items(f"new{step - 3}" if step >= 3 else f"n{step}")


def test_copies_of_a_changed_catalogue_go_on_exactly_alike(tmp_path):
    cellar(prefer={"acid": "low"}, max_cases=4).save(path := tmp_path / "file")
    with dacl.open(path) as library:
        for step in range(6):
            churn(library, step)
            train(library, 1, step, comparisons=3)
        copies = [dacl.load(path), pickle.loads(pickle.dumps(library))]
        expected = train(library, 3, seed=9)
    for other in copies:
        assert train(other, 3, seed=9) == expected
        assert (contents(other), other.catalogue()) == (contents(library), library.catalogue())
    assert dacl.load(path).catalogue() == library.catalogue()


def test_added_items_of_every_kind_come_back_from_a_file(tmp_path):
    rng, attributes = np.random.default_rng(0), {name: kind for name, (kind, _) in EVERY.items()}
    items = [draw_case(rng, list(EVERY)) for _ in range(60)]
    options = {"attributes": attributes, "ignore": ["label", "stock"], "seed": 0}
    whole = dacl.PreferenceLibrary(catalogue=items, **options)
    dacl.PreferenceLibrary(catalogue=items[:30], **options).save(path := tmp_path / "file")
    own = {name: each for name, each in attributes.items() if holds_code(each)}
    with dacl.open(path, attributes=own) as library:
        for first in range(30, 60, 10):
            library.add_items(items[first : first + 10])
        loaded = dacl.load(path, attributes=own)
    assert repr(loaded.catalogue()) == repr(library.catalogue()) == repr(whole.catalogue())
    answers = [repr(it.solve({"x": 1}, lambda a, b: a, store=False)) for it in (loaded, whole)]
    assert answers[0] == answers[1]


def test_a_change_writes_nothing_of_the_rest_of_the_catalogue(tmp_path):
    written = []
    for size in (10, 50_000):
        table = {"a": range(size), "kind": [f"k{n // 3}" for n in range(size)]}
        dacl.PreferenceLibrary(catalogue=table).save(path := tmp_path / str(size))
        with dacl.open(path) as library:
            library.add_items(table)
            library.remove_items(range(size))
            writer = library._engine.journal.file.writer
            start = writer.tip.end
            library.remove_items(library.add_items([{"a": 1, "kind": "k1"}]))
            library.solve({"x": 1}, lambda a, b: a, 2)
            written.append(writer.tip.end - start)
    assert written[1] < written[0] + 100


@pytest.mark.parametrize("linked", [False, True])
def test_changes_come_through_compactions(linked, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_WASTE", 0)
    monkeypatch.setattr(compaction, "PACE", 0.05)
    cellar().save(path := tmp_path / "file")
    if linked:
        os.link(path, tmp_path / "link")
    with dacl.open(path) as library:
        file, tips = library._engine.journal.file, set()
        for step in range(60):
            churn(library, step)
            tips.add((path.stat().st_ino, file.writer.tip.generation))
            assert dacl.load(path).catalogue() == library.catalogue()
        assert len(tips) > 1


def test_a_change_whose_writing_was_interrupted_counts_once(tmp_path, monkeypatch):
    cellar().save(path := tmp_path / "file")
    with dacl.open(path) as library:
        file = library._engine.journal.file

        def append_and_stop(*arguments):
            type(file).append(file, *arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patched:
            patched.setattr(file, "append", append_and_stop)
            with pytest.raises(KeyboardInterrupt):
                library.add_items([wine("a"), wine("b")])
        library.add_items([wine("c")])
        assert list(dacl.load(path).catalogue())[-4:] == ["n199", "a", "b", "c"]


WRITER = """
import sys, dacl
from dacl.storage import compaction
compaction.LEAST_WASTE = 0
library = dacl.open(sys.argv[1])
while True:
    step = max(library.catalogue()) + 1
    library.add_items([{"a": step}])
    library.retain({"x": step}, {"a": step}, [], learn=False)
    library.remove_items([i for i in library.catalogue() if i < step - 2])
    print(step, flush=True)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_acknowledged_changes_survive_kills(tmp_path):
    dacl.PreferenceLibrary(catalogue={"a": range(3)}).save(path := tmp_path / "file")
    for steps in (1, 17, 60):
        command = [sys.executable, "-c", WRITER, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            try:
                last = [int(writer.stdout.readline()) for _ in range(steps)][-1]
            finally:
                writer.send_signal(signal.SIGKILL)
        library = dacl.load(path)
        items = library.catalogue()
        assert max(items) >= last
        assert min(items) >= last - 2
        assert all(item == {"a": number} for number, item in items.items())
        assert all(library[i].solution["a"] == library[i].problem["x"] for i in library)


def test_threads_may_change_the_catalogue_under_episodes():
    library = cellar()

    def work(job):
        return train(library, 6, job, 3) if job else [churn(library, step) for step in range(40)]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert (len(library), len(library.catalogue())) == (12, len(ITEMS))


@pytest.mark.parametrize("most", [1, 10])
def test_max_cases_holds_and_keeps_the_newest(most):
    library = trained(25, bounds=BOUNDS, max_cases=most)
    assert (len(library), library.ids[-1]) == (most, 24)


def test_max_cases_drops_empty_cases_first_and_keeps_rare_problems():
    library = dacl.PreferenceLibrary(BOUNDS, max_cases=6, seed=0)
    library.solve({"dish": "rare"}, sweeter, 2)
    library.solve({"dish": "unanswered"}, sweeter, 0)
    for _ in range(20):
        library.solve({"dish": "common"}, sweeter, 2)
    assert list(library) == [0, 17, 18, 19, 20, 21]
