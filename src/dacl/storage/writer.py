"""Writing records to a claimed file, and noticing if anything else has written to it."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from zlib import crc32

from dacl.storage import layout, reader, system
from dacl.storage.claims import Handle
from dacl.storage.errors import BadFile
from dacl.storage.layout import CHECKSUM_SIZE, DESCRIPTION, MARK, PART_SIZE, Mark, Record, Tip

# Zeros are kept ahead of the records, since tar and rsync take a file's size before its header.
# They also show that the disk is full before a small change is made, and not after.
ROOM = 1 << 17
LEAST_ROOM = 1 << 12


class FileLost(OSError):
    """The path of an open library no longer leads to what it has written."""


class Writer:
    """Ctrl-C may stop any method at any line. `tip` moves last, so the work is then done again."""

    def __init__(self, handle: Handle, path: str, tip: Tip) -> None:
        self.handle, self.path = handle, path
        self.tip = self.attempted = tip
        self.synced = 0
        self.name_is_synced = True
        self.mark = (0, b"")  # the place and the bytes of the latest
        self.is_overwritten = False
        self.note_status()

    def note_status(self) -> None:
        status = os.fstat(self.handle.descriptor)
        self.size, self.modified = status.st_size, status.st_mtime_ns

    def check(self) -> None:
        """Raise unless the path leads to this file, and the file is as it was left."""
        try:
            status = os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            raise FileLost(errno.ENOENT, "The file was deleted or moved while open") from None
        if not os.path.samestat(status, self.handle.status):
            raise FileLost(errno.ESTALE, "Another file took the place of the open one")
        place, mark = self.mark
        # The time alone would not do, for it can stand still for milliseconds.
        if (
            self.is_overwritten
            or status.st_size != self.size
            or status.st_mtime_ns != self.modified
            or system.pread(self.handle.descriptor, len(mark), place) != mark
        ):
            self.check_records()

    def check_records(self) -> None:
        """Tell a mere `touch`, or a write of ours that was cut short, from another's writing."""
        if not self.is_overwritten:
            with suppress(BadFile):
                found = reader.read(self.handle.descriptor, self.path).tip
                if found is not None and found in (self.tip, self.attempted):
                    self.resume(found)
                    return
            # What is in the file now is not ours, so others may open it, and we may save over it.
            self.is_overwritten = True
            self.handle.close()
        raise FileLost(errno.ESTALE, "The file was overwritten while open")

    def write(self, after: Tip, records: Iterable[Record], whole: bool = True) -> Tip:
        """Write records, of which the last ends a change if they are `whole`."""
        generation, start, end, checksum = after
        waiting = iter(records)
        record = next(waiting, None)
        while record is not None:
            (kind, data), record = record, next(waiting, None)
            is_last = whole and record is None
            described = DESCRIPTION.pack(len(data), kind, is_last)
            checksum = crc32(data, crc32(described, checksum))
            data = described + checksum.to_bytes(CHECKSUM_SIZE, "little") + data
            after = Tip(generation, start, end + len(data), checksum)
            if is_last:
                self.attempted = after
            system.write_at(self.handle.descriptor, data, end)
            end = after.end
        return after

    def append(self, records: Iterable[Record], sync: bool) -> None:
        """Add one change."""
        size = self.size
        try:
            tip = self.write(self.tip, records)
        except OSError:
            self.cut(size)
            raise
        self.put_mark(tip)
        self.note_status()
        if self.size != max(size, tip.end):
            self.check_records()
        if sync:
            system.sync(self.handle.descriptor)
            if not self.name_is_synced:
                system.sync_name(self.path)
            self.synced, self.name_is_synced = tip.end, True
        self.tip = tip

    def put_mark(self, tip: Tip) -> None:
        """The two marks take turns, so that whoever reads the header finds one of them whole."""
        place = 2 * PART_SIZE if self.mark[0] == PART_SIZE else PART_SIZE
        inode, boot = self.handle.status.st_ino & 0xFFFFFFFF, system.boot_stamp()
        mark = layout.sealed(MARK.pack(tip.end, self.synced, tip.checksum, inode, boot))
        system.write_at(self.handle.descriptor, mark, place)
        self.mark = (place, mark)

    def take_over(self, marks: list[Mark]) -> None:
        """Go on from the marks that another writer left. `tip` is at the last whole change."""
        latest, self.is_overwritten = max(marks), False
        if latest.end > self.tip.end or len(marks) == 1:
            self.resume(self.tip)
            return
        self.synced = latest.synced
        self.mark = (PART_SIZE * (1 + marks.index(latest)), layout.sealed(MARK.pack(*latest)))
        self.note_status()

    def put_header(self, tip: Tip) -> None:
        """Declare a series of records that is on the disk, or will be before anyone sees it."""
        header = layout.header_for(tip)
        system.write_at(self.handle.descriptor, header, 0)
        self.tip, self.synced, self.mark = tip, tip.end, (PART_SIZE, header[PART_SIZE:-PART_SIZE])

    def resume(self, tip: Tip) -> None:
        """Make these records the whole of the file, durably, and go on from them."""
        system.sync(self.handle.descriptor)
        self.put_header(tip)
        system.sync(self.handle.descriptor)
        self.cut(tip.end)

    def cut(self, size: int) -> None:
        os.ftruncate(self.handle.descriptor, size)
        self.note_status()

    def make_room(self) -> None:
        if self.size - self.tip.end < ROOM:
            try:
                system.write_at(self.handle.descriptor, bytes(ROOM + ROOM // 4), self.size)
            except OSError:
                if os.fstat(self.handle.descriptor).st_size - self.tip.end < LEAST_ROOM:
                    raise
            finally:
                self.note_status()

    def rewrite_in_place(self, records: Iterable[Record]) -> None:
        """Make these the only records: first after the present ones, and then in their place.

        The header always names a whole series that is not being written over.
        """
        self.move_to(self.tip.end, records)
        while self.tip.start > layout.HEADER_SIZE:
            generation, start, end, _ = self.tip
            series = layout.empty_series(generation, start)
            found = (each[:2] for each in reader.records(self.handle.descriptor, series, end))
            # A library that has outgrown the old records fits in front after one more move.
            fits = layout.HEADER_SIZE + end - start <= start
            self.move_to(layout.HEADER_SIZE if fits else end, found, end - start)

    def move_to(self, start: int, records: Iterable[Record], length: int | None = None) -> None:
        size, generation = self.size, (self.tip.generation + 1) & 0xFFFFFFFF
        try:
            tip = self.write(layout.empty_series(generation, start), records)
        except BaseException:
            self.cut(size)
            raise
        if length not in (None, tip.end - start):
            raise OSError(errno.EIO, "The file does not hold what was written to it")
        self.resume(tip)
