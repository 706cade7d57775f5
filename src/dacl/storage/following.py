"""Keeping a library in step with a file that other processes change.

The file is the log of changes, and a follower reads on from where it stopped. A compaction ends
with a record of where the old file ended, so whoever had read that far goes on in the new one.
Whatever cannot be followed in this way is mended by reading the whole file again.

To read on, a follower needs only the offset and the checksum at which it stopped. One that wants to
write must check the path again after taking the lock, since a compaction may have put another file
there meanwhile.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from dacl.storage import claims, layout, reader, snapshots, system
from dacl.storage.claims import Handle
from dacl.storage.compaction import CompactFile
from dacl.storage.errors import BadFile, NotSupplied
from dacl.storage.layout import HEADER_SIZE, Kind, Mark, Tip
from dacl.storage.reader import Contents
from dacl.storage.settings import SettingsDecoder, class_name
from dacl.storage.storable import Storable
from dacl.storage.writer import Writer


class FollowedFile(CompactFile):
    """The caller of each method but `appearance` holds the library's lock for writing.

    Args:
        flags: How the file is opened.
        own: A decoder with what the user passed.
        read: Reads the whole file behind a handle.
        build: Makes a library of what was read.
    """

    def __init__(
        self,
        path: str,
        flags: int,
        sync: bool,
        own: SettingsDecoder,
        read: Callable[[Handle], Contents],
        build: Callable[[Contents, SettingsDecoder], Storable],
    ) -> None:
        super().__init__(
            Writer(claims.open_regular(path, flags), path, layout.empty_series()), sync
        )
        self.flags, self.own, self.read, self.build = flags, own, read, build
        self.is_in_step = False  # whether memory holds what the file does up to the writer's tip
        self.has_replayed = False  # since the file was last read whole
        # The marks that may stand in the header with no record for us to read, as end and checksum.
        self.known_marks: set[tuple[int, int]] = set()
        # How the file appeared when memory last had all of it.
        self.taken_in: object = None

    def appearance(self) -> object:
        """A cheap value that changes when the file does."""
        try:
            return appearance_of(self.writer.handle, os.stat(self.writer.path))
        except OSError as error:
            return error.errno

    def load(self) -> tuple[Storable, Callable[[], None]]:
        """A new library with all of the file, and what to call once it is in use."""
        handle = self.handle_at_path()
        appearance, marks = appearance_of(handle), []
        with suppress(BadFile):  # format 1 has no such header, and `read` tells what is wrong
            marks = self.header_of(handle)[1]
        contents = self.read(handle)
        own, self.own = self.own, self.own.again()
        library = self.build(contents, own)
        cases = len(library._engine)

        def adopt() -> None:
            self.go_on_from(handle, contents.tip or layout.empty_series(), cases)
            self.base_size, self.changes = contents.first_end, max(0, contents.changes - 1)
            self.known_marks |= {(mark.end, mark.checksum) for mark in marks}
            self.is_in_step, self.has_replayed, self.taken_in = True, False, appearance

        return library, adopt

    def handle_at_path(self) -> Handle:
        handle, path = self.writer.handle, self.writer.path
        return handle if handle.is_at(path) else claims.open_regular(path, self.flags)

    def header_of(self, handle: Handle) -> tuple[Tip, list[Mark]]:
        header = system.read_at(handle.descriptor, HEADER_SIZE, 0)
        return reader.parse_header(header, self.writer.path)

    def go_on_from(self, handle: Handle, tip: Tip, cases: int) -> None:
        old, self.writer = self.writer, Writer(handle, self.writer.path, tip)
        # Whoever renamed this file may have been killed before its name was on the disk.
        self.writer.name_is_synced = False
        self.known_marks = {(tip.end, tip.checksum)}
        self.start_counting(cases)
        if old.handle is not handle:
            self.retire(old.handle)

    def catch_up(self, library: Storable) -> None:
        """Bring a library up to the last whole change of the file that is at the path."""
        handle = self.handle_at_path()
        if self.is_in_step:
            # If this is cut short in any way, memory may hold a part of a change.
            self.is_in_step = False
            with suppress(Exception):
                appearance = appearance_of(handle)
                if self.follow(library, handle):
                    self.is_in_step, self.taken_in = True, appearance
        if not self.is_in_step:
            successor, adopt = library._engine.beside_readers(self.load)
            if class_name(successor) != class_name(library):
                raise NotSupplied(f"{self.writer.path!r} now holds a {class_name(successor)}")
            library._become(successor)
            adopt()

    def follow(self, library: Storable, handle: Handle) -> bool:
        """Replay the new changes, and say whether that was possible."""
        (series, marks), old, news = self.header_of(handle), self.writer, Contents()
        is_same_file = os.path.samestat(handle.status, old.handle.status)
        if not is_same_file and old.handle.descriptor >= 0:
            self.read_on(news)  # a file that was renamed over stays whole, and changes no more
        if not is_same_file or series[:2] != old.tip[:2]:
            origin, tip = reader.origin_of(handle.descriptor, series)
            if origin != old.tip:
                return False
            self.go_on_from(handle, tip, len(library._engine))
            self.has_replayed = True  # A compaction also has the state that no change records.
        elif handle is not old.handle:
            old.handle = handle  # a forked child has closed its parent's
        self.read_on(news)
        mark = max(marks)
        if (mark.end, mark.checksum) not in self.known_marks:
            return False
        self.known_marks = {known for known in self.known_marks if known[0] >= mark.end}
        if news.changes == 0:
            return True
        self.has_replayed = True
        return snapshots.replay(library, news, self.own.again())

    def read_on(self, news: Contents) -> None:
        writer, change = self.writer, []
        size = os.fstat(writer.handle.descriptor).st_size
        for kind, data, ended in reader.records(writer.handle.descriptor, writer.tip, size):
            change.append((kind, data))
            if ended is not None:
                news.take(change)
                writer.tip, change, self.changes = ended, [], self.changes + 1
                self.known_marks.add((ended.end, ended.checksum))

    # These are for the process whose turn it is to write.

    def wrote(self) -> None:
        self.known_marks = {(self.writer.tip.end, self.writer.tip.checksum)}
        self.taken_in = appearance_of(self.writer.handle)

    def begin(self, library: Storable) -> None:
        """A draft cannot wait for this process's next turn, so a compaction is done at once."""
        library._engine.beside_readers(self.compact, library)

    def compact(self, library: Storable) -> None:
        self.rewrite(library, [(Kind.ORIGIN, layout.ORIGIN.pack(*self.writer.tip))])


def appearance_of(handle: Handle, status: os.stat_result | None = None) -> object:
    """Each change leaves a mark in the header. The `status` is by default that of the handle."""
    status = status or os.fstat(handle.descriptor)
    header = system.pread(handle.descriptor, HEADER_SIZE, 0)
    return header, status.st_ino, status.st_size, status.st_mtime_ns
