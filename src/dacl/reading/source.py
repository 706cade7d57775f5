"""A file's bytes and text."""

import gzip
import io
import math
import re
import zlib
from pathlib import Path

from dacl.extras import require

MAX_BYTES = 2**31
# Left to choose among all code pages, or to judge by looks, charset-normalizer misreads some files.
_BY_VALIDITY = {"cp_isolation": ["utf_8", "utf_16", "cp1252"], "threshold": math.inf}
_BY_VALIDITY |= {"steps": 1, "chunk_size": 1, "preemptive_behaviour": False}
_ACCENTED = re.compile(r"\w{0,12}[^\0-\x7f]\w{0,12}")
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
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip file is damaged: {error}") from None
    check_size(len(data))
    return data


def decode(data: bytes, encoding: str | None, doubts: list[str]) -> str:
    """The text, with every kind of line end as a line feed and without a code fence."""
    if encoding is None:
        match = require("charset_normalizer", "cli").from_bytes(data, **_BY_VALIDITY).best()
        if match is None:
            raise ValueError("this is not UTF-8, UTF-16 or Windows-1252 text: pass encoding=")
        text = str(match)
        if match.encoding == "cp1252" and (found := _ACCENTED.search(text)):
            doubts.append(f"it was read as Windows-1252; if {found[0]!r} is wrong, pass encoding=")
    else:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"encoding={encoding!r} does not read this file: {error}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")
    if fenced := _FENCE.fullmatch(text):  # Line numbers must stay as they were.
        return "\n" * text.count("\n", 0, fenced.start(1)) + fenced[1]
    return text
