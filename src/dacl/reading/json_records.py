"""JSON and JSON Lines: where the records are, and their fields as columns."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, partial
from typing import Any, Literal, TypeAlias

from dacl.reading.layout import check_width
from dacl.reading.rules import Readers, Rules
from dacl.reading.values import read_values

Orient: TypeAlias = Literal["columns", "rows"]

STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')


def json_readers(text: str, by_line: bool, key: str | None, orient: Orient | None) -> Readers:
    """`by_line` says that an object is one record even if it is the only one."""

    @cache
    def fields(number: type) -> list[tuple[str, list[Any]]]:
        return list(_fields(_records(text, number, by_line, key, orient), ""))

    def read(i: int, rules: Rules) -> Any:
        _, values = fields(Decimal if rules.kind == "decimal" else float)[i]
        return read_values(values, rules, has_dates=False)

    return [(name, partial(read, i)) for i, (name, _) in enumerate(fields(float))]


def _records(text: str, number: type, by_line: bool, key: str | None, orient: Orient | None) -> Any:
    documents, position, decoder = [], 0, json.JSONDecoder(parse_float=number)
    try:
        # Going by position rather than by line lets indented objects be read too.
        while found := re.compile(r"\S").search(text, position):
            document, position = decoder.raw_decode(text, found.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
    records = []
    for document in documents:
        for part in key.split(".") if key else ():
            if not isinstance(document, dict) or (document := document.get(part)) is None:
                raise ValueError(f"records= names {part!r}, and the JSON has no such key there")
        if isinstance(document, dict) and (key or orient or (len(documents) == 1 and not by_line)):
            document = _records_in(document, orient)
        records += document if isinstance(document, list) else [document]
    for row, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ValueError(f"record {row}, {json.dumps(record)[:40]}, is not a JSON object")
    return records


def _records_in(table: dict[str, Any], orient: Orient | None) -> list[Any]:
    """The records of an object that is the whole table, or that wraps it."""
    types = set(map(type, table.values()))
    lists = {name: value for name, (value,) in _fields([table], "") if type(value) is list}
    nested = [name for name, value in lists.items() if {dict, list} & set(map(type, value))]
    if table.get("type") == "FeatureCollection" and "features" in lists:
        return list(map(_placed, lists["features"]))
    if lists.keys() >= {"columns", "data"} and nested == ["data"] and orient is None:
        rows, names = lists["data"], list(map(str, lists["columns"]))
        return [dict(zip(names, r, strict=True)) if type(r) is list else r for r in rows]
    is_even = types == {list} and len(set(map(len, lists.values()))) == 1
    if is_even and (orient or len(nested) < len(table)):
        return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    if len(nested) == 1 and orient is None:
        return lists[nested[0]]
    if types == {dict} and not (lists and orient is None):
        labels = dict.fromkeys(label for inner in table.values() for label in inner)
        if orient is None and "".join(labels).isdigit() == "".join(table).isdigit():
            raise ValueError('its keys may name columns or rows: pass orient="columns" or "rows"')
        if orient == "columns" or (orient is None and "".join(labels).isdigit()):
            table = {label: {name: table[name].get(label) for name in table} for label in labels}
        is_numbered = list(table) == list(map(str, range(len(table))))
        return [row if is_numbered else {"key": label, **row} for label, row in table.items()]
    if lists or dict in types:
        raise ValueError("pass records= with the key of its table, or put [ ] around a single case")
    return [table]


def _placed(feature: Any) -> Any:
    """A feature of GeoJSON with a point as numbers, or any other shape as text."""
    if not isinstance(feature, dict) or not isinstance(shape := feature.pop("geometry", 0), dict):
        return feature
    if shape.get("type") != "Point" or type(place := shape.get("coordinates")) is not list:
        return feature | {"geometry": json.dumps(shape, default=str)}
    return feature | dict(zip(("longitude", "latitude", "height"), place, strict=False))


def _fields(records: list[dict[str, Any]], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    """A column for each key, with nested objects flattened to names such as `engine.size`."""
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(len(keys))
    for key in keys:
        name, values = prefix + key, [record.get(key) for record in records]
        if dict in map(type, values):
            yield from _fields([v if isinstance(v, dict) else {} for v in values], f"{name}.")
            values = [None if isinstance(value, dict) else value for value in values]
            if all(value is None for value in values):
                continue
        yield name, values
