"""A file's bytes and text."""

import gzip
import io
import math
import re
import zlib
from pathlib import Path

from dacl._extras import require

MAX_BYTES = 2**31
# Left to choose among all code pages, charset-normalizer misreads short Western files.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_CHAOS = 0.2  # its default limit on how garbled a text may look
_FENCE = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"the file unpacks to more than the limit of {MAX_BYTES:,} bytes")


def read_bytes(path: Path) -> bytes:
    check_size(path.stat().st_size)
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            data = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip file is damaged: {error}") from None
    check_size(len(data))
    return data


def decode(data: bytes, encoding: str | None) -> str:
    """The text, with every kind of line end as a line feed and without a code fence."""
    if encoding is None:
        matches = require("charset_normalizer", "cli").from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        # Its own ranking can put Windows-1252 above valid UTF-8 that mixes scripts or has prices.
        match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
        if match is None or (match.encoding == "cp1252" and match.chaos > _MAX_CHAOS):
            raise ValueError("this is not UTF-8, UTF-16 or Windows-1252 text: pass encoding=")
        text = str(match)
    else:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"encoding={encoding!r} does not read this file: {error}") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.removeprefix("\ufeff")
    if fenced := _FENCE.fullmatch(text):  # pasted from a chat; line numbers stay as they were
        return "\n" * text.count("\n", 0, fenced.start(1)) + fenced[1]
    return text
