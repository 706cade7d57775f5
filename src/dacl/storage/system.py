"""What files need of the operating system, where systems differ."""

import errno
import os
import sys
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

# Opening a pipe would otherwise wait for its other end, and Windows would translate line ends.
PLAINLY = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
MOST_AT_ONCE = 1 << 30  # bytes that every system takes in one call
# Windows neither renames, replaces nor removes a file that anyone has open.
PINS_OPEN_FILES = os.name == "nt"

if sys.platform == "win32":
    import msvcrt

    # Locks here keep readers out too, so they are on two bytes that no file reaches. They are
    # within 16 TiB, since a file system may refuse a seek beyond its largest file.
    ANY_CLAIM, LASTING_CLAIM = 1 << 43, (1 << 43) + 1

    def pread(descriptor: int, size: int, offset: int) -> bytes:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)

    def pwrite(descriptor: int, data: bytes, offset: int) -> int:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.write(descriptor, data)

    def locking(descriptor: int, place: int, mode: int) -> bool:
        os.lseek(descriptor, place, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, mode, 1)
        except PermissionError:
            return False
        return True

    def try_lock(descriptor: int, lasting: bool) -> bool:
        places = (ANY_CLAIM, LASTING_CLAIM) if lasting else (ANY_CLAIM,)
        return all(locking(descriptor, place, msvcrt.LK_NBLCK) for place in places)

    def has_lasting_lock(descriptor: int) -> bool:
        return not locking(descriptor, LASTING_CLAIM, msvcrt.LK_NBLCK)

    def unlock(descriptor: int) -> None:
        for place in (LASTING_CLAIM, ANY_CLAIM):
            locking(descriptor, place, msvcrt.LK_UNLCK)

    def sync(descriptor: int) -> None:
        os.fsync(descriptor)

else:
    import fcntl

    pread, pwrite = os.pread, os.pwrite

    def try_lock(descriptor: int, lasting: bool) -> bool:
        """Unlike a POSIX lock, this one outlives the closing of other descriptors of the file."""
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if lasting else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def has_lasting_lock(descriptor: int) -> bool:
        return not try_lock(descriptor, lasting=False)

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def sync(descriptor: int) -> None:
        """On macOS, `fsync` leaves the data in the drive's cache."""
        if hasattr(fcntl, "F_FULLFSYNC"):
            try:
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                    raise
        os.fsync(descriptor)


def read_at(descriptor: int, size: int, offset: int) -> bytes:
    """Fewer bytes than were asked for mean that the file ends there."""
    data = pread(descriptor, min(size, MOST_AT_ONCE), offset)
    if 0 < len(data) < size:
        data += read_at(descriptor, size - len(data), offset + len(data))
    return data


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += pwrite(descriptor, data[done : done + MOST_AT_ONCE], offset + done)


def sync_name(path: str) -> None:
    """Make the name of a file survive a loss of power."""
    # Windows opens no folder, and no system opens one that may be written but not listed.
    with suppress(PermissionError):
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            sync(folder)
        finally:
            os.close(folder)


@cache
def boot_stamp() -> int:
    """32 bits that change when the machine restarts."""
    try:
        return zlib.crc32(Path("/proc/sys/kernel/random/boot_id").read_bytes())
    except OSError:
        return int(time.time() - time.monotonic()) // 60 & 0xFFFFFFFF
