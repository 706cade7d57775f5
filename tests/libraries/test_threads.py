"""Readers beside writers, callbacks that come back in, forks, and Ctrl-C."""

import os
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from interrupts import can_interrupt, ctrl_c_midway
from processes import can_fork, run_alone
from subjects import SUBJECTS

import dacl


@pytest.fixture(params=SUBJECTS)
def subject(request):
    return SUBJECTS[request.param]


@contextmanager
def meanwhile(*functions):
    """Each function is called again and again on a thread of its own, at least once."""
    stop, interval = threading.Event(), sys.getswitchinterval()

    def repeat(function):
        function()
        while not stop.is_set():
            function()

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(len(functions)) as pool:
        futures = [pool.submit(repeat, function) for function in functions]
        try:
            yield
        finally:
            stop.set()
            sys.setswitchinterval(interval)
    for future in futures:
        future.result()


@pytest.mark.parametrize("on_file", [False, True])
def test_every_answer_fits_one_whole_state(subject, on_file, tmp_path):
    """Cases come and go five at a time, so any other count is half a change."""
    library = subject.new(20)
    if on_file:
        library.save(tmp_path / "file")
        library = dacl.open(tmp_path / "file")

    def whole(library):
        cases = subject.contents(library)
        assert len(cases) % 5 == 0
        assert cases == {n: subject.case(n) for n in cases}
        return cases

    def read():
        cases, answer = library.while_unchanged(
            lambda: (whole(library), subject.answer(library, 1))
        )
        if subject.expected:
            assert answer[1] == subject.expected(cases, 1)[1]

    def load():
        if not on_file:
            library.save(tmp_path / "file")
        whole(dacl.load(tmp_path / "file"))

    with library, meanwhile(read, lambda: subject.answer(library, 2), load):
        for first in range(20, 120, 5):
            subject.add_many(library, [subject.case(first + i) for i in range(5)])
            subject.remove(library, list(range(first - 20, first - 15)))
    assert list(whole(library)) == list(range(100, 120))


def test_writers_lose_nothing_to_each_other(subject):
    library = subject.new(0)
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda n: subject.add(library, subject.case(n)), range(120)))
    assert subject.contents(library) == {i: subject.case(n) for n, i in enumerate(ids)}


def test_a_writer_passes_readers_that_always_overlap():
    tree, reads = dacl.KDTree([[0.0]]), []

    def read():
        reads.append(tree.while_unchanged(time.sleep, 0.002))

    with meanwhile(read, read, read):
        for number in range(20):
            tree.add([number])
            time.sleep(0.001)
    assert 3 <= len(reads) < 5_000


def test_columns_may_grow_under_readers(make):
    library = make(target="y")
    library.retain({"x": 0, "y": "a"})

    def read():
        assert library.retrieve({"x": 0}, k=1).cases == [{"x": 0, "y": "a"}]
        assert library.attributes["x"] == dacl.Numeric()
        assert library.predict_many([{"x": 0}] * 4, k=1, workers=2).tolist() == ["a"] * 4

    with meanwhile(read, read):
        for number in range(1, 60):
            library.retain({"x": number, "y": "b", number: 1.0})
            library.set_weights({"x": 1})


def test_a_callback_may_read_but_not_change(make):
    refusals = []

    def similarity(asked, value):
        if asked == "outer":
            assert len(library.retrieve({"x": 1}, k=2)) == 2
            try:
                library.forget(0)
            except RuntimeError as error:
                refusals.append(str(error))
        return 0.5

    cases = [{"x": n, "own": f"v{n}", "y": "ab"[n % 2]} for n in range(6)]
    library = make(cases, target="y", attributes={"own": similarity})
    # The waiting writer must not keep out the read inside a read.
    with meanwhile(lambda: library.revise(1, {"x": 1})):
        for workers in (1, 2) * 5:
            library.retrieve_many([{"own": "outer"}] * 8, k=6, workers=workers)
    assert set(refusals) == {"a library cannot be changed from inside a query on it"}
    assert len(library) == 6


def test_a_value_cannot_reach_into_the_change_that_stores_it(make):
    library = make([{"x": "a", "y": "b"}], target="y")
    tree = dacl.KDTree([[0.0]])

    class Meddler:
        def __hash__(self):
            return library.forget(0)

        def __array__(self, *_, **__):
            return tree.__init__([[1.0, 2.0]])

    with pytest.raises(RuntimeError, match="in the middle of a change"):
        library.retain({"x": Meddler(), "y": "b"})
    with pytest.raises(RuntimeError, match="in the middle of a change"):
        tree.add(Meddler())
    assert (len(library), len(tree), tree.width) == (1, 1, 1)


def test_an_event_may_change_the_library_and_a_policy_may_not_use_it(tmp_path):
    class Nosy:
        def keep(self, arrival):
            with pytest.raises(RuntimeError, match="in the middle of a change"):
                len(stream)
            return True

    def mark(event):
        stream.revise(stream.ids[-1], {"opened": True})
        with pytest.raises(RuntimeError, match="cannot be closed"):
            stream.close()

    path, own = tmp_path / "file", {"retention": Nosy(), "on_event": mark}
    with dacl.open(path, create=lambda: dacl.DACL(**own), **own) as stream:
        stream.retain({"x": 1})
        assert dacl.load(path, **own)[0] == stream[0] == {"x": 1, "opened": True}


def test_objects_that_were_never_initialised_do_not_crash(tmp_path):
    run_alone(
        """
        from contextlib import suppress
        from itertools import product
        values = [None, 0, [], [0], {}, {"x": 1}, [{"x": 1}], np.empty((2, 0)), np.ones((2, 1))]
        os.chdir(sys.argv[1])
        for kind in (getattr(dacl, name) for name in SUBJECTS):
            special = ["__len__", "__repr__", "__reduce__", "__iter__", "__getitem__"]
            for name in [name for name in dir(kind) if name[0] != "_"] + special:
                for arguments in [(), *product(values), *product(values, values[:6])]:
                    with suppress(Exception):
                        getattr(kind.__new__(kind), name)(*arguments)
        """,
        tmp_path,
    )


def test_initialising_again_under_readers(make, tmp_path):
    tables = [
        [dict.fromkeys("xuvw"[:n], i) | {"y": "ab"[i % 2]} for i in range(50)] for n in (1, 4)
    ]
    library, tree = make(tables[0], target="y"), dacl.KDTree(np.ones((9, 1)))

    def read():
        with suppress(ValueError):
            assert tree.query([0.0])[1].tolist() == [0]
        assert library.retrieve({"x": 0}, k=1).ids.tolist() in ([0], [])
        with suppress(Exception):
            library.meta_cases[0].centre  # noqa: B018

    with meanwhile(read, read):
        for turn in range(60):
            with suppress(RuntimeError):  # a class may refuse
                library.__init__(tables[turn % 2], target="y")
            tree.__init__(np.ones((9, 1 + turn % 2)))
    assert (len(library), tree.width) == (50, 2)
    with dacl.open(tmp_path / "file", create=lambda: tree) as opened:
        with pytest.raises(RuntimeError, match="initialised again"):
            opened.__init__([[1.0]])
        assert len(opened) == 9


@can_fork
def test_a_child_forked_beside_writers_finds_whole_libraries(tmp_path):
    run_alone(
        """
        subject = SUBJECTS["CaseLibrary"]
        inner, outer = subject.new(), dacl.open(sys.argv[1], create=subject.new)
        stop = threading.Event()

        def change(library, meanwhile):
            added = library.retain(subject.case(1))
            meanwhile()
            library.forget(added)

        def change_inner():
            inner._engine.changing(change, inner, os.sched_yield)

        def write():  # one lock is taken inside the other
            while not stop.is_set():
                outer._engine.changing(change, outer, change_inner)

        def read():
            while not stop.is_set():
                inner.while_unchanged(time.sleep, 0.001)

        def fork():
            if (child := os.fork()) == 0:
                return child
            assert os.waitpid(child, 0)[1] == 0
            return child

        threads = [threading.Thread(target=job, daemon=True) for job in (write, read)]
        [thread.start() for thread in threads]
        for turn in range(10):
            if fork() == 0:
                whole = len(inner) == len(outer) == len(dacl.load(sys.argv[1])) == 20
                inner.forget(0)
                os._exit(not whole or len(outer.retrieve({"x": 0})) != 5)
        stop.set()
        threads[0].join()

        # A fork from inside a change, while a reader waits its turn.
        waiting = threading.Thread(target=len, args=[inner])
        if inner._engine.changing(lambda: (waiting.start(), time.sleep(0.02), fork()))[2] == 0:
            inner.forget(0)
            os._exit(len(inner) != 19)
        """,
        tmp_path / "file",
    )


@can_interrupt
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_batch(workers):
    points = np.random.default_rng(0).random((60_000, 40))
    tree = dacl.KDTree(points)
    with ctrl_c_midway():
        tree.query(points, workers=workers, search="scan")
    assert tree.query(points[7])[1].tolist() == [7]
    assert tree.add(points[0]) == 60_000


@can_interrupt
def test_ctrl_c_stops_a_build(tmp_path):
    points = np.random.default_rng(0).random((1_000_000, 2))

    def create():
        return dacl.KDTree(points[:10], split="median", leaf_size=1)

    with dacl.open(tmp_path / "file", create=create) as tree:
        with ctrl_c_midway():
            tree.add(points)
        assert (len(tree), tree.add(points[10])) == (10, 10)
        assert tree.query(points[:11])[1].ravel().tolist() == list(range(11))
        assert len(dacl.load(tmp_path / "file")) == 11


@can_interrupt
def test_ctrl_c_stops_tuning(make):
    values = np.random.default_rng(0).random((20, 20_000))
    library = make(dict(enumerate(values)) | {"y": values[0] > 0.5}, target="y")
    weights = library.weights
    with ctrl_c_midway():
        library.tune()
    assert library.weights == weights
    assert library.retrieve(library[9], k=1).ids.tolist() == [9]
    library.forget(9)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_the_gil_stays_off():
    run_alone(
        """
        import importlib, pkgutil
        for module in pkgutil.walk_packages(dacl._core.__path__, "dacl._core."):
            if ".avx" not in module.name:
                importlib.import_module(module.name)
        assert not sys._is_gil_enabled()
        """
    )


@can_fork
def test_a_batch_ends_only_when_its_helpers_have():
    run_alone(
        """
        import signal
        running = []

        def slow(asked, value):
            if threading.current_thread() is threading.main_thread():
                time.sleep(0.02)
            else:
                running.append(value)
                for _ in range(3):
                    time.sleep(0.05)
                    os.kill(os.getpid(), signal.SIGUSR1)
                time.sleep(0.05)
                running.pop()
            return 0.5

        def time_out(*_):
            raise TimeoutError

        signal.signal(signal.SIGUSR1, time_out)
        library = dacl.CaseLibrary({"v": ["a"]}, attributes={"v": slow})
        with pytest.raises(TimeoutError):
            library.retrieve_many({"v": ["b", "c"]}, workers=2)
        assert not running
        library.forget(0)
        """
    )


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="greenlets switch stacks")
def test_greenlets_may_take_turns_inside_a_measure():
    pytest.importorskip("gevent")
    run_alone(
        """
        import gevent

        def yielding(asked, value):
            gevent.sleep(0.001 * asked)
            return 1 / (1 + abs(asked - value))

        options = {"attributes": {"v": yielding}}
        libraries = [dacl.CaseLibrary({"v": range(4)}, **options) for _ in range(20)]
        jobs = [gevent.spawn(each.retrieve, {"v": v}, 1) for each in libraries for v in (3, 1, 2)]
        change = gevent.spawn(pytest.raises, RuntimeError, libraries[0].forget, 0)
        gevent.joinall([*jobs, change], raise_error=True)
        assert [job.value.ids[0] for job in jobs] == [3, 1, 2] * 20
        for library in libraries:
            library.forget(0)
        """
    )


@pytest.mark.parametrize(
    "work",
    [
        lambda library: library.tune(),
        lambda library: library.evaluate(),
        lambda library: library.prune(),
        lambda library: library.competence(),
        lambda library: library.predict_many(library.to_columns()),
    ],
    ids=["tune", "evaluate", "prune", "competence", "batch"],
)
def test_queries_go_on_while_a_writer_waits_for_long_work(make, work):
    begun, answered = threading.Event(), threading.Event()

    def stalling(asked, value):
        begun.set()
        assert answered.wait(30)
        return 0.5

    table = {"x": range(30), "own": ["v"] * 30, "y": list("ab") * 15}
    answered.set()
    library = make(table, target="y", attributes={"own": stalling})
    begun.clear()
    answered.clear()
    with ThreadPoolExecutor(2) as pool:
        working = pool.submit(work, library)
        assert begun.wait(30)
        writing = pool.submit(library.retain, {"x": 99, "y": "a"})
        time.sleep(0.05)
        assert library.retrieve({"x": 99}, 1).ids.tolist() == [29]
        assert library.predict_many({"x": [0]}, 1).tolist() == ["a"]
        answered.set()
    working.result()
    assert library[writing.result()] == {"x": 99, "y": "a"}


def test_readers_pass_between_the_removals_of_a_long_pruning():
    x = np.random.default_rng(0).random(20_000)
    library = dacl.CaseLibrary({"x": x, "y": x > 0.5}, target="y")

    def read():
        assert library.predict_many({"x": [0.1, 0.9]}, 1).tolist() == [False, True]

    with meanwhile(read):
        pruned = library.prune()
    assert len(library) == pruned.remaining < 2_000
