"""Columns whose cells already have types, as in a workbook or in JSON."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from dacl.reading import columns
from dacl.reading.cells import BLANK_WORDS, read_cells, tidy
from dacl.reading.columns import Column
from dacl.reading.rules import Reader, Rules, check_width, without_codes


def read_values(values: Sequence[Any], rules: Rules) -> Column:
    """Keep the typed cells as they are, and read the written ones like those of a CSV file."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return read_cells(values, rules)
    if list in kinds:
        return [_tags(value, row) for row, value in enumerate(values, 1)]
    if not rules.text:
        column = columns.pack(_with_strings_read(values, rules) if str in kinds else values)
        if column is not None:
            return columns.narrowed(without_codes(column, rules.missing))
    return read_cells([None if value is None else str(value) for value in values], rules)


def _with_strings_read(values: Sequence[Any], rules: Rules) -> list[Any]:
    # Spelling the typed cells out instead would expose 1.234 to the file's decimal comma.
    written = [
        value if isinstance(value, str) and tidy(value).lower() not in BLANK_WORDS else None
        for value in values
    ]
    column = read_cells(written, rules)
    if not isinstance(column, list):
        column = column.astype("datetime64[us]" if column.dtype.kind == "M" else column.dtype)
    read = column if isinstance(column, list) else column.tolist()
    return [new if isinstance(old, str) else old for old, new in zip(values, read, strict=True)]


def _tags(value: Any, row: int) -> list[Any] | None:
    if value is None or value == "":
        return None
    tags = value if isinstance(value, list) else [value]
    if any(isinstance(tag, list | dict) for tag in tags):
        raise ValueError(f"data row {row} nests a list or an object in a list of tags")
    return [tidy(tag) if isinstance(tag, str) else tag for tag in tags if tag is not None]


def record_readers(records: Sequence[dict[str, Any]]) -> dict[str, Reader]:
    """One column for each key, with nested objects flattened to names such as `engine.size`."""
    table: dict[str, list[Any]] = {}
    for name, values in _fields(records, ""):
        if name in table:
            raise ValueError(f"two columns are named {name!r}: rename one")
        table[name] = values
    return {name: partial(read_values, values) for name, values in table.items()}


def _fields(records: Sequence[dict[str, Any]], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(len(keys))
    for key in keys:
        name, values = prefix + tidy(str(key)), [record.get(key) for record in records]
        if dict in map(type, values):
            yield from _fields([v if isinstance(v, dict) else {} for v in values], name + ".")
            values = [None if isinstance(value, dict) else value for value in values]
            if all(value is None for value in values):
                continue
        yield name, values
