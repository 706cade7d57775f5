"""The right to write a file: a lock on the file itself, under any name, which a kill releases.

An open library has a lasting claim, which refuses others at once. They wait for that of a `save`.
"""

import errno
import os
import stat
import time
import weakref
from collections.abc import Callable
from contextlib import closing, suppress

from dacl.storage import system
from dacl.storage.errors import FileInUse

PATIENCE = 60.0  # seconds of waiting for another's save to end
PAUSE = 0.005  # seconds between attempts
MOMENT = 0.2  # seconds for which Windows may refuse a file whose name is just being changed
REFUSALS = 4  # in a row, since whoever clears a draft away holds a lasting claim for a moment
SHARERS = "-sharers"  # the ending of an empty file, on which each who shares holds a lock
NO_LINK = getattr(os, "O_NOFOLLOW", 0)


def descriptor_of(path: str, flags: int, mode: int) -> int:
    deadline = time.monotonic() + MOMENT
    while True:
        try:
            return os.open(path, flags, mode)
        except PermissionError:
            if not system.PINS_OPEN_FILES or time.monotonic() > deadline:
                raise
        time.sleep(PAUSE)


class Handle:
    """An open file, which stays the same one whatever becomes of its name."""

    descriptor = -1

    def __init__(self, path: str, flags: int, mode: int = 0o666) -> None:
        self.owner = os.getpid()
        self.descriptor = descriptor_of(path, flags | system.PLAINLY, mode)
        handles.add(self)
        self.status = os.fstat(self.descriptor)

    def is_at(self, path: str) -> bool:
        try:
            return self.descriptor >= 0 and os.path.samestat(self.status, os.stat(path))
        except FileNotFoundError:
            return False

    def claim(self, path: str, lasting: bool) -> "Handle | None":
        """This handle if it gets the lock, and the last holder left the file at that path."""
        if system.try_lock(self.descriptor, lasting) and self.is_at(path):
            return self
        self.close()
        return None

    def remove(self, path: str) -> None:
        """Take this name from the file, unless it has passed to another."""
        if not self.is_at(path):
            return
        if system.PINS_OPEN_FILES:
            self.close()
            # Whoever else has it open is waiting for it, and removes it in turn.
            with suppress(FileNotFoundError, PermissionError):
                os.unlink(path)
        else:
            with suppress(FileNotFoundError):
                os.unlink(path)

    def unlock(self) -> None:
        # A forked child shares the lock. It must not release it, and must not keep it alive.
        if self.descriptor >= 0 and self.owner == os.getpid():
            with suppress(OSError):
                system.unlock(self.descriptor)

    def close(self) -> None:
        self.unlock()
        descriptor, self.descriptor = self.descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    __del__ = close


def open_regular(path: str, flags: int) -> Handle:
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        number = errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL
        raise OSError(number, "Not a regular file", path)
    return Handle(path, flags)


def has_writer(path: str) -> bool:
    try:
        with closing(Handle(path, os.O_RDONLY)) as handle:
            return system.has_lasting_lock(handle.descriptor)
    except (FileNotFoundError, PermissionError):
        return False


def has_sharers(path: str) -> bool:
    try:
        with closing(Handle(path + SHARERS, os.O_RDONLY | NO_LINK)) as handle:
            return not system.try_lock(handle.descriptor, lasting=True)
    except OSError:
        return False


def join_sharers(path: str, claimed: Handle) -> Handle | None:
    """Be known as one who takes turns at a file. Where that cannot be, turns are safe even so."""
    try:
        handle = Handle(
            path + SHARERS, os.O_RDONLY | os.O_CREAT | NO_LINK, claimed.status.st_mode & 0o666
        )
    except OSError:
        return None
    while not system.try_lock(handle.descriptor, lasting=False):
        time.sleep(PAUSE)  # somebody is asking `has_sharers`
    return handle


def in_use(path: str) -> FileInUse:
    return FileInUse(
        f"{path!r} is open for writing elsewhere; close that library first, "
        "use dacl.load to read a copy, or open it everywhere with shared=True"
    )


def patiently(attempt: Callable[[], Handle | None], locked: str, path: str) -> Handle:
    """Repeat an attempt to claim the file `locked`, for the sake of the library at `path`."""
    deadline, refusals = time.monotonic() + PATIENCE, 0
    while (handle := attempt()) is None:
        refusals = refusals + 1 if has_writer(locked) else 0
        if refusals == REFUSALS or time.monotonic() > deadline:
            raise in_use(path)
        time.sleep(PAUSE)
    return handle


def claim(path: str, lasting: bool) -> Handle:
    """Those who share a file hold its lock only for their turns, so they are asked for apart."""
    handle = patiently(lambda: open_regular(path, os.O_RDWR).claim(path, lasting), path, path)
    if has_sharers(path):
        handle.close()
        raise in_use(path)
    with suppress(OSError):
        os.unlink(path + SHARERS)
    return handle


handles: weakref.WeakSet[Handle] = weakref.WeakSet()


def close_in_child() -> None:
    for handle in list(handles):
        handle.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=close_in_child)
