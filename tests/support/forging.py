"""The records of a file, and a file made of any records with right checksums.

It follows docs/reference/file-format.md, and shares no code with the product.
"""

import struct
from zlib import crc32

FIXED, SETTINGS, LEARNED, CASES = 1, 2, 3, 4
HEADER_SIZE = 96


def records_in(data):
    """Each record as a list: its kind, 1 if it ends a change, and its data."""
    (at,), found = struct.unpack_from("<Q", data, 16), []
    while any(data[at : at + 16]):
        length, kind, last = struct.unpack_from("<QHH", data, at)
        found.append([kind, last, data[at + 16 : at + 16 + length]])
        at += 16 + length
    return found


def changes_in(path):
    return sum(last for _, last, _ in records_in(path.read_bytes()))


def sealed(part):
    return part + struct.pack("<I", crc32(part))


def resealed(data):
    """The same bytes, with the checksums of the header put right."""
    parts = [sealed(data[at : at + 28]) for at in range(0, HEADER_SIZE, 32)]
    return b"".join(parts) + data[HEADER_SIZE:]


def file_of(records, version=2):
    body, checksum = b"", 0
    for kind, last, data in records:
        described = struct.pack("<QHH", len(data), kind, last)
        checksum = crc32(described + data, checksum)
        body += described + struct.pack("<I", checksum) + data
    end = HEADER_SIZE + len(body)
    opening = sealed(struct.pack("<8sIIQ4x", b"\x89dacl\r\n\x1a", version, 0, HEADER_SIZE))
    return opening + 2 * sealed(struct.pack("<QQIII", end, end, checksum, 0, 0)) + body


def forge(path, kind, change):
    """Change the data of a file's first record of a kind."""
    records = records_in(path.read_bytes())
    record = next(each for each in records if each[0] == kind)
    record[2] = change(record[2])
    path.write_bytes(file_of(records))
