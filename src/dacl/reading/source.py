"""A file's bytes and text."""

import gzip
import io
import zlib
from pathlib import Path

from dacl._extras import require

MAX_BYTES = 2**31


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
    """The text, with every kind of line end as a line feed."""
    if encoding is None:
        # Left to choose among all code pages, it takes short Western files for Baltic ones.
        match = require("charset_normalizer", "cli").from_bytes(
            data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
        )
        if not match:
            raise ValueError("this is not UTF-8, UTF-16 or Windows-1252 text: pass encoding=")
        text = str(match.best())
    else:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"encoding={encoding!r} does not read this file: {error}") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff")
