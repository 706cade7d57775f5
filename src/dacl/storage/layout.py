"""The bytes of a file's header and records. docs/reference/file-format.md describes them."""

import struct
from enum import IntEnum
from typing import NamedTuple, TypeAlias
from zlib import crc32

VERSION = 2
MAGIC = b"\x89dacl\r\n\x1a"
SQLITE = b"SQLite format 3\0"  # with which format 1 begins
SIGNATURES = (MAGIC, SQLITE)
# The header is three parts of one size, each of which ends with its own checksum.
PART_SIZE = 32
HEADER_SIZE = 3 * PART_SIZE
OPENING = struct.Struct("<8sIIQ4x")  # the magic, the version, the generation and the start
MARK = struct.Struct("<QQIII")
ORIGIN = struct.Struct("<IQQI")  # a Tip
DESCRIPTION = struct.Struct("<QHH")  # a record's length, its kind, and 1 if it ends a change
CHECKSUM_SIZE = 4
RECORD_HEAD = DESCRIPTION.size + CHECKSUM_SIZE


class Kind(IntEnum):
    FIXED = 1
    SETTINGS = 2
    LEARNED = 3
    CASES = 4
    AMENDMENT = 5
    ORIGIN = 6


Record: TypeAlias = tuple[int, bytes]  # its kind and its data


class Tip(NamedTuple):
    """Where a series of records starts and ends, and the checksum that the next goes on from."""

    generation: int
    start: int
    end: int
    checksum: int


def empty_series(generation: int = 0, start: int = HEADER_SIZE) -> Tip:
    return Tip(generation, start, start, generation)


class Mark(NamedTuple):
    """How far the records must reach. Up to `synced` they are on the disk.

    `inode` and `boot` say in which file, and since which start of the machine, the rest waited.
    """

    end: int
    synced: int
    checksum: int
    inode: int
    boot: int


def sealed(part: bytes) -> bytes:
    return part + crc32(part).to_bytes(CHECKSUM_SIZE, "little")


def is_sealed(part: bytes) -> bool:
    return sealed(part[:-CHECKSUM_SIZE]) == part


def header_for(tip: Tip) -> bytes:
    """The header of a file whose records are all on the disk."""
    mark = sealed(MARK.pack(tip.end, tip.end, tip.checksum, 0, 0))
    return sealed(OPENING.pack(MAGIC, VERSION, tip.generation, tip.start)) + mark + mark
