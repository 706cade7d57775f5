"""Saving where, as on Windows, no file that is open can be renamed, replaced or removed."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

import dacl
from dacl.storage import FileInUse, claims, drafts, system


@pytest.fixture(autouse=True)
def pinned(monkeypatch):
    """Imposes that rule on dacl's own handles, and gives an event that is set at each refusal."""
    lock, refused, opened = threading.RLock(), threading.Event(), claims.Handle.__init__

    def open_alone(*arguments):
        with lock:
            opened(*arguments)

    def refusing(function):
        def call(*paths, **options):
            with lock:
                if any(handle.is_at(path) for handle in list(claims.handles) for path in paths):
                    refused.set()
                    raise PermissionError(errno.EACCES, "Access is denied", paths[0])
                return function(*paths, **options)

        return call

    monkeypatch.setattr(system, "PINS_OPEN_FILES", True)
    monkeypatch.setattr(claims.Handle, "__init__", open_alone)
    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return refused


def of_size(size):
    return dacl.CaseLibrary({"x": range(size)})


@pytest.fixture
def reader(path):
    of_size(1).save(path)
    with closing(claims.open_regular(str(path), os.O_RDONLY)) as handle:
        yield handle


def test_a_save_waits_for_a_reader_and_the_next_save_for_it(path, reader, pinned):
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(of_size(2).save, path)
        assert pinned.wait(30)
        second = pool.submit(of_size(3).save, path)
        assert len(dacl.load(path)) == 1
        reader.close()
    assert (first.exception(), second.exception()) == (None, None)
    assert (len(dacl.load(path)), os.listdir(path.parent)) == (3, [path.name])


def test_a_reader_that_never_ends_leaves_the_old_file_and_no_draft(path, reader, monkeypatch):
    monkeypatch.setattr(claims, "PATIENCE", 0)
    with pytest.raises(PermissionError, match="the file is as it was"):
        of_size(2).save(path)
    assert (len(dacl.load(path)), os.listdir(path.parent)) == (1, [path.name])


def test_a_writer_that_comes_while_a_save_waits_refuses_it(path, reader, monkeypatch):
    def claim_first(name, target):
        assert reader.claim(target, lasting=True)
        replace(name, target)

    replace = drafts.replace_between_readers
    monkeypatch.setattr(drafts, "replace_between_readers", claim_first)
    with pytest.raises(FileInUse):
        of_size(2).save(path)
    assert (len(dacl.load(path)), os.listdir(path.parent)) == (1, [path.name])


def test_saves_take_turns_beside_readers(path):
    def save_and_load(size):
        of_size(size).save(path)
        return len(dacl.load(path))

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(save_and_load, [1, 2, 3] * 10)) <= {1, 2, 3}
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("verb", [lambda path: dacl.open(path).close(), of_size(1).save])
def test_what_a_killed_save_left_is_cleared_away(verb, path):
    of_size(1).save(path)
    for ending in (drafts.SAVING, drafts.TURN):
        Path(f"{path}{ending}").touch()
    verb(path)
    assert os.listdir(path.parent) == [path.name]


def test_a_file_that_is_refused_while_it_is_being_replaced_is_tried_again(path, monkeypatch):
    of_size(1).save(path)
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    refusal = PermissionError(errno.EACCES, "Access is denied")
    with monkeypatch.context() as patch:
        patch.setattr(claims, "MOMENT", 30)
        patch.setattr(os, "open", Mock(side_effect=[refusal, descriptor]))
        assert len(dacl.load(path)) == 1
