"""`dacl.open(shared=True)`. Two libraries in one process take turns as two processes do."""

import errno
import os
import pickle
import random
import shutil
import threading
import warnings
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import shared_kills
from shared_kills import wait_until
from subjects import SUBJECTS

import dacl
from dacl.storage import FileInUse, compaction, following, sharing, system

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="Windows cannot share a file"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def share(path):
    opened = []

    def share(**options):
        opened.append(dacl.open(path, shared=True, **options))
        return opened[-1]

    yield share
    for library in opened:
        library.close()


@pytest.fixture
def loads(monkeypatch):
    """Each time that a follower has read the whole file, as a failed replay would make it."""
    calls, load = [], following.FollowedFile.load
    monkeypatch.setattr(following.FollowedFile, "load", lambda f: calls.append(f) or load(f))
    return calls


@pytest.fixture
def unwatched(monkeypatch):
    """No thread follows the file, so a test decides how many changes are taken in at once."""
    monkeypatch.setattr(sharing.SharedJournal, "start_watching", lambda journal: None)


def look(library):
    library._engine.journal.look(None)
    return library


def test_each_sees_the_changes_of_the_other_with_no_call(subject, path, share):
    subject.new(30).save(path)
    writer, other = share(), share()
    ids = subject.add_many(writer, [subject.case(n) for n in range(30, 35)])
    subject.remove(writer, ids[:2])
    wait_until(lambda: subject.contents(other) == subject.contents(writer))
    assert len(other) == 33
    assert subject.answer(other, 3) == subject.answer(writer, 3)


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_and_compactions_are_followed_without_a_load(
    subject, seed, path, share, loads, unwatched, monkeypatch
):
    monkeypatch.setattr(compaction, "LEAST_WASTE", 20_000)
    subject.new(40).save(path)
    rng, libraries, twin = random.Random(seed), [share(), share(), share()], dacl.load(path)
    inodes, inode = 0, os.stat(path).st_ino
    for number in range(40, 240):
        writer = libraries[0] if subject.name == "DACL" else rng.choice(libraries)
        ids, verb = list(subject.contents(twin)), rng.random()
        chosen = rng.sample(ids, 2)
        for library in (writer, twin):
            if verb < 0.5 or len(ids) < 10:
                cases = [subject.case(number), subject.case(1000 + number)]
                assert min(subject.add_many(library, cases)) > max(ids)
            elif verb < 0.7 and subject.revise:
                subject.revise(library, chosen[0], subject.case(number))
            else:
                subject.remove(library, chosen)
        was_compacted, inode = os.stat(path).st_ino != inode, os.stat(path).st_ino
        inodes += was_compacted
        if was_compacted or rng.random() < 0.1:
            for library in map(look, libraries):
                assert subject.contents(library) == subject.contents(twin)
                assert subject.answer(library, number) == subject.answer(twin, number)
    assert inodes > 1
    assert len(loads) == 3
    assert subject.contents(dacl.load(path)) == subject.contents(twin)


def catalogue(size, start=0):
    rng = np.random.default_rng(start)
    return {
        "sku": [f"A{i}" for i in range(start, start + size)],
        "price": rng.lognormal(size=size),
        "tags": [set(rng.choice(list("abcdef"), 2).tolist()) for _ in range(size)],
        "photo": rng.normal(size=(size, 8)),
        "title": [f"a fine thing number {i % 7} of {i}" for i in range(size)],
        "worth": rng.normal(size=size),
    }


def test_settings_are_followed_in_place_and_columns_by_a_load(path, share, loads, unwatched):
    dacl.CaseLibrary(catalogue(200), id="sku", target="worth").save(path)
    one, other, asked = share(), share(), catalogue(5, 900)
    del asked["sku"]

    def assert_alike():
        assert look(one).options == look(other).options
        assert (one.metadata, one.ranges) == (other.metadata, other.ranges)
        assert one.predict_many(asked).tolist() == other.predict_many(asked).tolist()
        assert one.retrieve_many(asked)[1].tolist() == other.retrieve_many(asked)[1].tolist()

    one.tune()
    other.set_weights({"price": 7})
    one.metadata, other.k = {"owner": "shop"}, 3
    other.upsert(catalogue(150, 150) | {"price": [1e9, *range(149)]})
    one.forget(["A0", "A299"])
    other.retain({"sku": "A0", "price": 2.0, "worth": 1.0})
    assert_alike()
    assert (len(loads), one.k, one.weights["price"], one["A0"]["price"]) == (2, 3, 7, 2.0)
    one.alter(drop=["title"])
    del asked["title"]
    other.revise("A7", {"price": 3.0})
    assert_alike()
    with pytest.raises(ValueError, match="duplicate"):
        one.retain({"sku": other.retain({"sku": "new", "price": 1.0})})


def test_a_follower_splits_its_tree_for_weights_that_another_has_learned(path, share, unwatched):
    points = np.random.default_rng(0).random((3000, 8))
    table = dict(zip("abcdefgh", points.T, strict=True))
    dacl.CaseLibrary(table | {"y": table["a"] > 0.5}, target="y", leaf_size=16).save(path)
    one, other, query = share(), share(), dict.fromkeys(table, 0.3)
    one.tune()
    other.catch_up()
    assert other.visits(query).cases == one.visits(query).cases


def test_a_library_that_starts_empty_takes_columns_from_each(share, unwatched):
    one, other = share(create=dacl.CaseLibrary), share(create=dacl.CaseLibrary)
    assert [one.retain({"a": 1}), other.retain({"b": "x"}), one.retain({"b": "y"})] == [0, 1, 2]
    assert dict(look(other).items()) == {0: {"a": 1}, 1: {"b": "x"}, 2: {"b": "y"}}


def test_classes_that_come_and_go_keep_their_sub_libraries(path, share, unwatched):
    dacl.MCL({"x": [0.0, 1.0], "y": ["a", "b"]}, target="y").save(path)
    rng, libraries = random.Random(0), [share(), share()]
    for _ in range(60):
        writer = look(rng.choice(libraries))
        for _ in range(rng.randrange(1, 6)):
            case = {"x": rng.random(), "y": rng.choice("abcdefgh")}
            writer.revise(rng.choice(writer.ids), {"y": rng.choice("abcdefgh")})
            writer.retain(case)
            writer.forget(writer.ids[: max(0, len(writer) - 4)])
        writer.set_index(case["y"], leaf_size=rng.randrange(1, 99))
        expected = {each.id: (each.ids.tolist(), each.index) for each in writer.meta_cases}
        for library in (*map(look, libraries), dacl.load(path)):
            assert {m.id: (m.ids.tolist(), m.index) for m in library.meta_cases} == expected


@pytest.mark.parametrize("options", [{}, {"max_libraries": 3, "forgetting": "least_useful"}])
def test_a_stream_has_one_writer_whose_followers_answer_as_it_does(
    options, path, share, loads, unwatched, monkeypatch
):
    monkeypatch.setattr(sharing, "BRIEF_PATIENCE", 0.01)
    rng, events = np.random.default_rng(0), []
    cases = [
        {"x": rng.normal(20 * (i // 150)), "z": rng.normal(), "y": bool(i // 90 % 2)}
        for i in range(900)
    ]
    dacl.DACL(cases[:40], target="y", max_cases=200, on_event=print, **options).save(path)
    writer, follower = share(on_event=None), share(on_event=events.append)
    for number, case in enumerate(cases[40:]):
        writer.retain(case)
        if number % 23 == 0:
            assert look(follower).centres == writer.centres
            assert follower.predict_proba(case) == writer.predict_proba(case)
            assert follower.meta_case_of(case) == writer.meta_case_of(case)
            assert follower.arrivals == writer.arrivals
    assert (len(loads), events) == (2, [])
    with pytest.raises(FileInUse, match="one writer at a time"):
        follower.retain(cases[0])
    twin = pickle.loads(pickle.dumps(writer))
    writer.close()
    for library in (follower, twin):
        library.retain_many(cases[:100])
    assert follower.centres == twin.centres
    assert events


def test_the_writer_of_a_stream_follows_a_file_that_takes_the_place_of_its_own(
    path, share, unwatched
):
    dacl.DACL({"x": [1.0]}).save(path)
    writer = share()
    writer.retain({"x": 2.0})
    for size in (5, 9):
        dacl.DACL({"x": range(size)}).save(path.with_suffix(".new"))
        os.replace(path.with_suffix(".new"), path)
        if size == 5:
            assert len(look(writer)) == size
        assert writer.retain({"x": 3.0}) == size


def test_an_episode_outlasts_the_changes_of_others(path, share, unwatched):
    teas = {"price": np.arange(30.0), "strength": np.arange(30) % 7}
    dacl.PreferenceLibrary(catalogue=teas, seed=0).save(path)
    one, other = share(), share()
    episodes = [library.start({"mood": 1.0}) for library in (one, other, other)]
    for episode in episodes:
        episode.tell(episode.ask()[0])
    assert episodes[0].finish() == 0
    one.remove_items(range(28))
    assert other.add_items([{"price": 99.0, "strength": 1}]) == [30]
    assert episodes[2].best()["price"] >= 28
    assert [episode.finish() for episode in episodes[1:]] == [1, 2]
    assert list(look(one).catalogue()) == [28, 29, 30]
    assert [tuple(one[i]) for i in one] == [tuple(other[i]) for i in other]
    assert one.solution_weights == other.solution_weights


def test_functions_that_others_would_not_get_are_refused(path, share):
    def alike(asked, stored):
        return float(asked[0] == stored[0])

    table = {"name": ["Ada", "Bo"], "x": [1, 2], "y": [1.0, 2.0]}
    dacl.CaseLibrary(table, target="y", attributes={"name": alike}).save(path)
    library = share(attributes={"name": alike})
    library.set_weights({"name": 2})
    library.alter(attributes={"x": dacl.Numeric(span=4)})
    before = library.options
    with pytest.raises(ValueError, match="new functions"):
        library.alter(attributes={"name": lambda asked, stored: 1.0})
    with pytest.raises(ValueError, match="new functions"):
        library.adaptation = {"x": lambda asked, stored, solution: 1.0}
    assert library.options == before == dacl.load(path, attributes={"name": alike}).options


def test_a_stream_that_was_saved_without_a_listener_can_be_given_one(path):
    events = []
    dacl.DACL(max_libraries=2).save(path)
    dacl.load(path, on_event=events.append).retain({"x": 1})
    assert [event.kind for event in events] == ["opened"]


def test_sharing_and_owning_a_file_exclude_each_other(path, share, monkeypatch):
    monkeypatch.setattr(sharing, "BRIEF_PATIENCE", 0.01)
    library = SUBJECTS["CaseLibrary"].new()
    library.save(path)
    with dacl.open(path), pytest.raises(FileInUse):
        share()
    one, other = share(), share()
    for last in (one, other):
        with pytest.raises(FileInUse):
            dacl.open(path)
        with pytest.raises(FileInUse):
            library.save(path)
        last.close()
    assert os.listdir(path.parent) == [path.name]
    library.save(path)


def test_the_last_to_close_leaves_no_trace_of_forgotten_cases(path, share):
    dacl.CaseLibrary({"name": ["kept", "secret"]}).save(path)
    one, other = share(), share()
    one.forget(1)
    one.close()
    with pytest.raises(ValueError, match="closed"):
        one.forget(0)
    other.close()
    assert b"secret" not in path.read_bytes()
    assert len(other) == len(dacl.load(path)) == 1


def test_a_reader_follows_an_owner_and_a_save_and_changes_nothing(subject, path, share):
    subject.new(30).save(path)
    before, reader = path.read_bytes(), share(read_only=True)
    with pytest.raises(ValueError, match="read_only"):
        subject.add(reader, subject.case(1))
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])
    with dacl.open(path) as owner:
        subject.add(owner, subject.case(77))
        wait_until(lambda: subject.contents(reader) == subject.contents(owner))
    subject.new(9).save(path)
    wait_until(lambda: len(reader) == 9)
    subject.new(12).save(path.with_suffix(".new"))
    shutil.copyfile(path.with_suffix(".new"), path)
    wait_until(lambda: subject.contents(reader) == subject.contents(subject.new(12)))
    with pytest.raises(ValueError, match="shared=True"):
        dacl.open(path, read_only=True)


def test_a_file_of_another_class_or_none_keeps_the_answers_and_refuses_changes(path, unwatched):
    SUBJECTS["CaseLibrary"].new().save(path)
    library = dacl.open(path, shared=True)
    dacl.KDTree(np.eye(2)).save(path.with_suffix(".new"))
    os.replace(path.with_suffix(".new"), path)
    with pytest.raises(TypeError, match="now holds a KDTree"):
        library.forget(0)
    path.unlink()
    with pytest.raises(FileNotFoundError, match="nothing was changed"):
        library.forget(0)
    with pytest.raises(FileNotFoundError):
        library.close()
    assert len(library) == 20


def test_a_file_that_cannot_be_followed_gives_a_warning(path, share, monkeypatch):
    monkeypatch.setattr(sharing, "LOOK_EVERY", 0.0001)
    SUBJECTS["KDTree"].new().save(path)
    reader = share(read_only=True)
    with pytest.warns(RuntimeWarning, match="answers may be old") as warned:  # noqa: PT031
        path.write_bytes(b"nonsense")
        wait_until(lambda: len(warned))
    assert len(reader) == 20


def test_the_watch_outlasts_a_warning_that_is_raised(path, share, monkeypatch, capsys):
    monkeypatch.setattr(sharing, "LOOK_EVERY", 0.0001)
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    reader = share(read_only=True)
    with warnings.catch_warnings(action="error"):
        path.unlink()
        wait_until(lambda: "answers may be old" in capsys.readouterr().err)
    dacl.CaseLibrary({"x": [1.0, 2.0]}).save(path)
    wait_until(lambda: len(reader) == 2)


def test_a_look_during_a_read_of_its_own_thread_is_put_off(path, share, unwatched):
    """Under gevent the watcher is a greenlet, which runs whenever a reader yields."""
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    one, other = share(), share()
    other.retain({"x": 2.0})
    one._engine.journal.look(one.while_unchanged(one._engine.journal.look, None))
    assert len(one) == 2


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_change_that_is_not_written_is_taken_back_and_blocks_nobody(
    failure, path, share, monkeypatch
):
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    one, other = share(), share()

    def fail(*arguments):
        raise failure

    with monkeypatch.context() as patch:
        patch.setattr(compaction.Writer, "write", fail)
        with pytest.raises(type(failure)):
            one.retain({"x": 2.0})
    assert other.retain({"x": 3.0}) == 1
    wait_until(lambda: dict(one.items()) == {0: {"x": 1.0}, 1: {"x": 3.0}})


def test_a_whole_change_counts_though_its_writer_died_before_marking_it(path, share, monkeypatch):
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    one, other = share(), share()
    with monkeypatch.context() as patch:
        patch.setattr(compaction.Writer, "put_mark", lambda writer, tip: None)
        one.retain({"x": 2.0})
    wait_until(lambda: len(other) == 2)
    assert other.retain({"x": 3.0}) == 2
    assert len(dacl.load(path)) == 3


def test_a_file_with_two_names_is_compacted_in_place(path, share, monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_WASTE", 5_000)
    subject, link = SUBJECTS["CaseLibrary"], path.with_suffix(".link")
    subject.new(30).save(path)
    os.link(path, link)
    with dacl.open(link, shared=True) as linked:
        libraries = share(), linked
        ids = [libraries[n % 2].retain(subject.case(n)) for n in range(30, 130)]
        assert ids == list(range(30, 130))
        assert path.samefile(link)
    assert subject.contents(dacl.load(path)) == subject.contents(subject.new(130))


def test_queries_go_on_while_a_change_waits_for_its_turn(path, share):
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    library, holder = share(), os.open(path, os.O_RDWR)
    wait_until(lambda: system.try_lock(holder, lasting=True))
    waiting = threading.Thread(target=library.retain, args=({"x": 2.0},))
    waiting.start()
    waiting.join(0.05)
    assert len(library) == 1
    os.close(holder)
    waiting.join()
    assert len(library) == 2


def test_a_read_that_begins_while_a_change_waits_holds_up_no_other_process(path, share):
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    one, other, holder = share(), share(), os.open(path, os.O_RDWR)
    wait_until(lambda: system.try_lock(holder, lasting=True))
    waiting = threading.Thread(target=one.retain, args=({"x": 2.0},))
    waiting.start()
    waiting.join(0.05)

    def read_for_long():
        os.close(holder)
        waiting.join(0.05)
        return other.retain({"x": 3.0})

    assert one.while_unchanged(read_for_long) == 1
    waiting.join()
    assert one[2] == {"x": 2.0}


def test_nobody_waits_for_the_lock_of_a_file_that_was_compacted(path, share, unwatched):
    """Under gevent, the old file is closed only once its writer yields."""
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    library, holder = share(), os.open(path, os.O_RDWR)
    assert system.try_lock(holder, lasting=True)
    dacl.CaseLibrary({"x": [1.0, 2.0]}).save(path.with_suffix(".new"))
    replacing = threading.Timer(0.05, os.replace, (path.with_suffix(".new"), path))
    replacing.start()
    assert library.retain({"x": 3.0}) == 2
    replacing.join()
    os.close(holder)


def test_ctrl_c_at_the_end_of_a_turn_that_wrote_nothing_blocks_nobody(
    path, share, unwatched, monkeypatch
):
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    one, other = share(), share()
    one.retain({"x": 2.0})
    seen = one._engine.journal.look(None)
    with monkeypatch.context() as patch:
        patch.setattr(following.FollowedFile, "settle", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            one.forget([])
    one._engine.journal.look(seen)
    assert other.retain({"x": 3.0}) == 2


def test_a_forked_child_shares_the_file_too(path, share):
    dacl.CaseLibrary({"x": [1.0]}).save(path)
    library = share()
    child = os.fork()
    if child == 0:
        try:
            wait_until(lambda: len(library) == 2)
            os._exit(library.retain({"x": 3.0}))
        finally:
            os._exit(1)
    library.retain({"x": 2.0})
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
    wait_until(lambda: len(library) == 3)


def test_several_may_create_a_file_at_once(path, share):
    def visit():
        share(create=dacl.CaseLibrary).retain({"x": 1})

    threads = [threading.Thread(target=visit) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert dacl.load(path).ids.tolist() == [0, 1, 2, 3]


def test_a_file_of_format_1_is_followed_as_it_is_and_converted_by_a_writer(path, share):
    shutil.copyfile(FIXTURES / "format1" / "KDTree.dacl", path)
    before, reader = path.read_bytes(), share(read_only=True)
    assert path.read_bytes() == before
    size = len(reader)
    share().add(reader.points[0])
    wait_until(lambda: len(reader) == size + 1)


@pytest.mark.parametrize("name", ["KDTree", "CaseLibrary", "MCL"])
def test_killed_processes_lose_nothing_and_block_nobody(name, tmp_path):
    assert shared_kills.run(name, 8, tmp_path) > 0


@pytest.mark.parametrize("read_only", [False, True])
def test_catching_up_takes_in_every_change_that_has_returned(
    subject, read_only, path, share, unwatched, eager
):
    subject.new(30).save(path)
    writer, other = share(), share(read_only=read_only)
    for number in range(30, 90):
        assert not other.is_stale
        subject.remove(writer, [subject.add(writer, subject.case(number)) - 1])
        assert (writer.is_stale, other.is_stale) == (False, True)
        other.catch_up()
        assert subject.contents(other) == subject.contents(writer)


def test_catching_up_takes_no_lock_when_there_is_nothing_new(path, share, unwatched):
    dacl.CaseLibrary({"x": [1]}).save(path)
    shared, owned = share(), dacl.open(path.with_name("owned"), create=dacl.CaseLibrary)
    (closed := share()).close()
    shared.retain({"x": 2})
    with owned:
        for library in (shared, closed, owned, dacl.load(path)):
            library.while_unchanged(library.catch_up)  # A lock for writing would be refused here.
            assert not library.is_stale
    assert len(closed) == 1


@pytest.mark.parametrize("mishap", [Path.unlink, lambda path: path.write_bytes(b"junk")])
def test_catching_up_with_a_lost_file_raises_until_there_is_another(mishap, path, share, unwatched):
    dacl.CaseLibrary({"x": [1]}).save(path)
    library = share(read_only=True)
    mishap(path)
    for _ in range(2):
        with pytest.raises((FileNotFoundError, dacl.storage.BadFile)):
            library.catch_up()
        assert (len(library), library.is_stale) == (1, False)
    dacl.CaseLibrary({"x": [1, 2]}).save(path)
    assert library.is_stale
    library.catch_up()
    assert len(library) == 2


def test_processes_that_calibrate_on_the_same_cases_give_the_same_interval(path, share):
    rng = np.random.default_rng(0)
    dacl.CaseLibrary({"x": rng.random(1_500), "y": rng.random(1_500)}, target="y").save(path)
    writer, follower = share(), share()
    writer.retain_many({"x": rng.random(100), "y": rng.random(100)})
    writer.forget(range(5, 50))
    writer.revise(1, {"y": 2.0})
    follower.catch_up()
    libraries = (writer, follower, dacl.load(path))
    assert len({library.reuse({"x": 0.5}).interval() for library in libraries}) == 1
