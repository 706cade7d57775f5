"""JSON Lines, and its close relative, one JSON array of objects."""

import json
import re
from typing import Any

from dacl.reading.rules import Reader
from dacl.reading.values import record_readers

STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_GAP = re.compile(r"\s*")


def json_readers(text: str) -> dict[str, Reader]:
    decoder = json.JSONDecoder()
    records: list[dict[str, Any]] = []
    position = 0
    try:
        # By position rather than by line, so that indented objects read too.
        while (gap := _GAP.match(text, position)) and gap.end() < len(text):
            value, position = decoder.raw_decode(text, gap.end())
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise json.JSONDecodeError("Expecting an object", text, gap.end())
                records.append(record)
        if not any(records):
            raise ValueError("the file holds no table")
        return record_readers([record for record in records if record])
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not a JSON object: {error.msg}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
