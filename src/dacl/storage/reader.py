"""Reading the records of a file, which needs no lock and changes nothing."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from zlib import crc32

from dacl.storage import layout
from dacl.storage.errors import BadFile
from dacl.storage.layout import DESCRIPTION, HEADER_SIZE, PART_SIZE, RECORD_HEAD, Kind, Mark, Tip
from dacl.storage.system import boot_stamp, read_at

ATTEMPTS = 20  # at a file whose writer keeps changing the header


@dataclass
class Contents:
    """What a file's whole changes come to. A file of format 1 has no `tip`."""

    fixed: bytes = b""
    settings: bytes = b""
    learned: bytes | None = None
    blocks: list[bytes] = field(default_factory=list)
    amendments: list[bytes] = field(default_factory=list)
    changes: int = 0
    first_end: int = 0  # of the first change, which is the whole library
    tip: Tip | None = None

    def take(self, change: list[layout.Record]) -> None:
        fixed = []
        for kind, data in change:
            if kind == Kind.CASES:
                self.blocks.append(data)
            elif kind == Kind.LEARNED:
                self.learned = data
            elif kind == Kind.SETTINGS:
                self.settings, self.learned = data, None
            elif kind == Kind.FIXED:
                fixed.append(data)
            elif kind == Kind.AMENDMENT:
                self.amendments.append(data)
            elif kind != Kind.ORIGIN:
                raise ValueError(f"a record is of the unknown kind {kind}")
        if fixed:
            self.fixed = b"".join(fixed)
        self.changes += 1


def records(descriptor: int, after: Tip, size: int) -> Iterator[tuple[int, bytes, Tip | None]]:
    """Each record's kind and data, and the tip if it ends a change, until one is not whole."""
    generation, start, end, checksum = after
    while end + RECORD_HEAD <= size:
        head = read_at(descriptor, RECORD_HEAD, end).ljust(RECORD_HEAD, b"\0")
        length, kind, last = DESCRIPTION.unpack_from(head)
        end += RECORD_HEAD + length
        if kind == 0 or end > size:
            return
        data = read_at(descriptor, length, end - length)
        checksum = crc32(data, crc32(head[: DESCRIPTION.size], checksum))
        if checksum != int.from_bytes(head[DESCRIPTION.size :], "little"):
            return
        yield kind, data, Tip(generation, start, end, checksum) if last else None


def origin_of(descriptor: int, series: Tip) -> tuple[Tip | None, Tip]:
    """The tip of the records that the first change was compacted from, if it says; and its own.

    The records on the way are skipped, and not checked.
    """
    end, last = series.end, False
    while not last:
        head = read_at(descriptor, RECORD_HEAD, end).ljust(RECORD_HEAD, b"\0")
        length, kind, last = DESCRIPTION.unpack_from(head)
        end += RECORD_HEAD + length
        if kind == 0:
            return None, series
    tip = series._replace(end=end, checksum=int.from_bytes(head[DESCRIPTION.size :], "little"))
    if kind != Kind.ORIGIN or length != layout.ORIGIN.size:
        return None, tip
    return Tip(*layout.ORIGIN.unpack(read_at(descriptor, length, end - length))), tip


def parse_header(header: bytes, path: str) -> tuple[Tip, list[Mark]]:
    """Where the records start, and the marks that are whole."""
    if not layout.MAGIC.startswith(header[: len(layout.MAGIC)]):
        raise BadFile(path, "foreign", "dacl.read_table reads tables, and pickle.load pickles")
    if len(header) < HEADER_SIZE:
        raise BadFile(path, "truncated", "it ends within its header" if header else "it is empty")
    opening, *parts = (header[at : at + PART_SIZE] for at in range(0, HEADER_SIZE, PART_SIZE))
    _, version, generation, start = layout.OPENING.unpack_from(opening)
    if layout.is_sealed(opening) and version > layout.VERSION:
        detail = f"its format is {version}, and this one reads up to {layout.VERSION}"
        raise BadFile(path, "newer", detail)
    marks = [Mark(*layout.MARK.unpack_from(part)) for part in parts if layout.is_sealed(part)]
    if not (layout.is_sealed(opening) and marks):
        raise BadFile(path, "damaged", "its header fails its checksum")
    if version < layout.VERSION or start < HEADER_SIZE:
        raise BadFile(path, "damaged", "its header is not one that dacl writes")
    return layout.empty_series(generation, start), marks


def read(descriptor: int, path: str) -> Contents:
    """One whole state of a file, with every change that was acknowledged before this call."""
    for _ in range(ATTEMPTS):
        header = read_at(descriptor, HEADER_SIZE, 0)
        try:
            return read_under(header, descriptor, path)
        except BadFile as error:
            # A writer that compacts in place moves the records from under its readers.
            if read_at(descriptor, HEADER_SIZE, 0) == header:
                raise
            failure = error
    raise failure


def read_under(header: bytes, descriptor: int, path: str) -> Contents:
    tip, marks = parse_header(header, path)
    mark = max(marks)
    status, contents, change, reached = os.fstat(descriptor), Contents(), [], False
    for kind, data, ended in records(descriptor, tip, status.st_size):
        change.append((kind, data))
        if ended is not None:
            try:
                contents.take(change)
            except ValueError as error:
                raise BadFile(path, "damaged", str(error)) from None
            tip, change = ended, []
            contents.first_end = contents.first_end or tip.end
            if tip.end == mark.end:
                reached = tip.checksum == mark.checksum
    if not reached:
        check_power_failed(mark, tip, status, path)
    # A mark may have been read while it was being written, but then its change is there.
    if len(marks) == 1 and tip.end <= mark.end:
        raise BadFile(path, "damaged", "its header fails its checksum")
    contents.tip = tip
    return contents


def check_power_failed(mark: Mark, tip: Tip, status: os.stat_result, path: str) -> None:
    """Nothing else excuses records that stop short of the mark.

    It takes only what was not synced, from the very file that was being written, with a restart.
    """
    is_same_file = mark.inode == status.st_ino & 0xFFFFFFFF
    if mark.synced <= tip.end < mark.end and is_same_file and mark.boot != boot_stamp():
        warnings.warn(
            f"the machine stopped before the last changes to {path!r} reached the disk, so it "
            "holds an earlier state; dacl.open(sync=True) waits for each change to get there",
            RuntimeWarning,
            stacklevel=2,
        )
    elif status.st_size < mark.end:
        raise BadFile(path, "truncated", f"it ends after {status.st_size:,} of {mark.end:,} bytes")
    else:
        raise BadFile(path, "damaged", f"a record after byte {tip.end:,} fails its checksum")
