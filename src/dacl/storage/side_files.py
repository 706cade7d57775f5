"""The files that dacl 0.1.0 kept beside a library: SQLite's log, and the lock of its writer.

A log is ignored beside a file of format 2, or beside one of format 1 whose header expects none.
Otherwise it is applied to a temporary copy, or read in place if its writer is running. A log that
does not go on from its file is a `BadFile`.

`open` raises `FileInUse` while 0.1.0 has the file. Both `open` and `save` remove the side files
once the path has format 2.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dacl.storage import claims, system
from dacl.storage.claims import Handle
from dacl.storage.layout import SQLITE

LOG, INDEX, LOCK = "-wal", "-shm", "-lock"


def is_format1(handle: Handle) -> bool:
    start = system.read_at(handle.descriptor, len(SQLITE), 0)
    return bool(start) and SQLITE.startswith(start)


def has_old_writer(path: str) -> bool:
    if os.name == "nt":
        # There 0.1.0 took no lock, but held the file in a way that lets nobody else open it.
        try:
            os.close(os.open(path + LOCK, os.O_RDONLY))
        except FileNotFoundError:
            return False
        except PermissionError:
            return True
    return claims.has_writer(path + LOCK)


@contextmanager
def superseding(path: str, handle: Handle | None) -> Iterator[None]:
    """Keep 0.1.0 from writing a path, and remove its log once the path has format 2."""
    lock = path + LOCK
    was_locked = os.path.exists(lock)
    if was_locked and has_old_writer(path):
        raise claims.in_use(path)
    held = None
    if handle is not None and is_format1(handle):
        # Where no lock can be made, 0.1.0 cannot start to write either.
        with suppress(OSError):
            held = Handle(lock, os.O_RDWR | os.O_CREAT | claims.NO_LINK)
    if held is None:
        yield
        remove_all(path)
        return
    if held.claim(lock, lasting=True) is None:
        raise claims.in_use(path)
    with closing(held):
        try:
            yield
            remove_all(path)
        finally:
            with suppress(OSError):
                held.remove(lock)


def remove_all(path: str) -> None:
    """A log that cannot be removed does no harm, for format 2 never reads one."""
    for ending in (LOG, INDEX, LOCK):
        with suppress(OSError):
            os.unlink(path + ending)
