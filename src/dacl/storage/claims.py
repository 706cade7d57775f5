"""The sole right to write a file: a lock on a small file beside it, which a kill also releases.

SQLite's own locks last for one transaction, and would stay with a file that `save` has replaced.
"""

import errno
import os
import sys
import time
import weakref
from contextlib import suppress

from dacl.storage.errors import FileInUse

PATIENCE = 60.0  # seconds of waiting for another's save to end

if sys.platform == "win32":

    def try_lock(path: str) -> int | None:
        with suppress(FileExistsError):
            return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        return None

else:
    import fcntl

    def try_lock(path: str) -> int | None:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last holder may have removed it between our opening and our locking.
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                os.ftruncate(descriptor, 0)
                return descriptor
        except BaseException as error:
            if not isinstance(error, BlockingIOError | FileNotFoundError):
                os.close(descriptor)
                raise
        os.close(descriptor)
        return None


class Claim:
    """Others wait for a claim that is not `lasting`, and are refused at once by one that is."""

    descriptor: int | None = None

    def __init__(self, path: str, lasting: bool) -> None:
        lock, deadline = f"{path}-lock", time.monotonic() + PATIENCE
        if not os.path.isdir(os.path.dirname(path)):
            raise FileNotFoundError(errno.ENOENT, "No such folder", os.path.dirname(path))
        while (descriptor := try_lock(lock)) is None:
            with suppress(FileNotFoundError):
                if os.path.getsize(lock) or time.monotonic() > deadline:
                    raise FileInUse(
                        f"{path!r} is open for writing elsewhere; close that library first, "
                        "or use dacl.load to read a copy"
                    )
            time.sleep(0.005)
        self.lock, self.descriptor = lock, descriptor
        held.add(self)
        if lasting:
            os.ftruncate(descriptor, 1)

    def release(self, remove: bool = True) -> None:
        descriptor, self.descriptor = self.descriptor, None
        if descriptor is not None:
            if remove:
                with suppress(OSError):
                    os.unlink(self.lock)
            os.close(descriptor)

    __del__ = release


held: weakref.WeakSet[Claim] = weakref.WeakSet()


def disown() -> None:
    """A forked child must neither keep its parent's claims alive nor release them."""
    for claim in list(held):
        claim.release(remove=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=disown)
