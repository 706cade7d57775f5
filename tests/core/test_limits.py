"""Past a limit, a quick refusal; out of memory, MemoryError and nothing half done."""

import platform

import pytest
from processes import can_cap_memory, run_alone
from subjects import SUBJECTS

pytestmark = can_cap_memory


def test_limits_are_refused_in_little_memory():
    run_alone(
        """
        vast = np.broadcast_to(1.0, (2_000_000_000, 1))
        line = {level + 1: level for level in range(1_002)}
        tree, library = dacl.KDTree([[0.0]]), dacl.CaseLibrary([{"x": 1}])
        cap_memory(100)
        for attempt, message in [
            (lambda: dacl.KDTree(np.zeros((1, 10_001))), "10,000 columns"),
            (lambda: dacl.CaseLibrary([dict.fromkeys(range(10_001), 1)]), "10,000 columns"),
            (lambda: dacl.CaseLibrary().retain(dict.fromkeys(range(10_001), 1)), "10,000 columns"),
            (lambda: dacl.KDTree(vast), "1,000,000,000 cases"),
            (lambda: dacl.KDTree(vast.T), "10,000 columns"),
            (lambda: tree.add(vast), "1,000,000,000 cases"),
            (lambda: dacl.Taxonomy(line), "1,000 levels"),
            (lambda: dacl.Table({(n, n): 1 for n in range(5_001)}), "5,000 levels"),
        ]:
            with pytest.raises(ValueError, match=message):
                attempt()
        with pytest.raises((ValueError, MemoryError)):
            library.retain_many(vast)
        assert len(tree.query([0.0], k=10**30)[1]) == len(library.retrieve({"x": 1}, k=10**30)) == 1
        """
    )


@pytest.mark.parametrize("name", [name for name in SUBJECTS if name != "PreferenceLibrary"])
def test_running_out_of_memory_changes_nothing(name, tmp_path):
    run_alone(
        """
        name, path = sys.argv[1:]
        subject, count = SUBJECTS[name], 60_000
        if name == "KDTree":
            library, table = subject.new(), np.random.default_rng(0).random((4 * count, 3))
            add = library.add
        else:
            first = [subject.case(n) | {"key": n} for n in range(20)]
            library = getattr(dacl, name)(first, target="label", id="key")
            keys = list(range(20, 20 + count))
            table = {"x": np.arange(count) / 7, "n": [2**60] * count, "key": keys}
            table["label"], add = ["a"] * count, library.retain_many
        before, failures = (subject.contents(library), subject.answer(library, 1)), 0
        for megabytes in np.arange(1, 200, 0.75):
            cap_memory(megabytes)
            try:
                add(table)
                break
            except MemoryError:
                failures += 1
            finally:
                cap_memory(None)
            if name == "DACL" and len(library) > 20:
                # It takes a table case by case, and those that it has taken stay.
                library.forget(library.ids[20:])
            assert (subject.contents(library), subject.answer(library, 1)) == before, megabytes
        assert failures > 2 and len(library) >= 20 + count
        library.save(path)
        cap_memory(1)
        with pytest.raises(MemoryError):
            [dacl.load(path) for _ in range(100)]
        cap_memory(None)
        assert len(dacl.load(path)) == len(library)
        """,
        name,
        tmp_path / "file",
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other systems refuse so small a stack")
def test_batches_fit_the_smallest_stack_that_python_allows():
    run_alone(
        """
        import threading
        rng, shapes = np.random.default_rng(0), []
        sizes = [(500, 3), (5000, 16), (60_000, 20)]
        trees = {d: dacl.KDTree(rng.random((n, d))) for n, d in sizes}
        def ask():
            for width, tree in trees.items():
                shapes.extend(tree.query(rng.random((99, width)), k)[1].shape for k in (1, 10, 100))
        threading.stack_size(32768)
        (thread := threading.Thread(target=ask)).start()
        thread.join()
        assert shapes == [(99, 1), (99, 10), (99, 100)] * 3
        """
    )
