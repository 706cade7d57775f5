"""Columns whose cells already have types, as in a workbook or in JSON. Their text stays text."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dacl.reading import columns, numbers, vectors
from dacl.reading.cells import BLANK_WORDS, is_value, read_cells, sort_of, tidy
from dacl.reading.rules import Rules

_ISO_8601 = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d|-?P(\d+D)?T")


def read_values(values: Sequence[Any], rules: Rules, has_dates: bool = True) -> columns.Column:
    """`has_dates` says whether the format has a type for them. If not, they come as ISO 8601."""
    if rules.missing or "" in values:
        values = [None if v == "" or str(v) in rules.missing else v for v in values]
    types = set(map(type, values)) - {type(None)}
    if rules.kind == "text":
        return [v if v is None else json.dumps(v) if type(v) is list else str(v) for v in values]
    if rules.kind in vectors.KINDS or (rules.kind is None and vectors.are_vectors(values)):
        return vectors.read([None if _is_blank(value) else value for value in values], rules)
    if list in types:
        first = next(value for value in values if type(value) is list)
        are_texts = rules.kind is None and set(map(type, first)) == {str}
        if are_texts and len(first) > 2 and vectors.split(f"[{', '.join(first)}]"):
            rules.doubts.append("its lists have numbers typed as text: kinds= converts them")
        return [None if value is None else _tags(value, row) for row, value in enumerate(values, 1)]
    texts = dict.fromkeys(value for value in values if type(value) is str)
    words = [text for text in texts if tidy(text).lower() not in BLANK_WORDS]
    if types <= {str} and rules.kind in (None, "nominal"):
        if not has_dates and are_iso_times(words):
            return read_cells(values, rules)
        if rules.kind is None and (sort := sort_of(words)):
            rules.doubts.append(f"its {sort.name} are typed as text: kinds= converts them")
        return list(values)
    is_alike = len(types - {str}) == 1 or types - {str} == {int, float}
    if is_alike and not words and rules.kind not in ("decimal", "tags"):
        column = columns.pack([None if type(value) is str else value for value in values])
        return columns.narrowed(numbers.without_codes(column, rules.missing))
    column = read_cells([_spelled(value, rules) for value in values], rules)
    if words and rules.kind is None and str not in map(type, columns.listed(column)):
        rules.doubts.append(f"text such as {words[0]!r} is converted like the rest; text= keeps it")
    return column


def are_iso_times(texts: Sequence[str | None]) -> bool:
    cells = {text for text in texts if text and text.lower() not in BLANK_WORDS}
    return bool(cells) and all(_ISO_8601.match(cell) and is_value(cell) for cell in cells)


def _is_blank(value: Any) -> bool:
    return type(value) in (str, float) and tidy(str(value)).lower() in BLANK_WORDS


def _spelled(value: Any, rules: Rules) -> str | None:
    if type(value) not in (float, Decimal):
        return None if value is None else str(value)
    # A fourth decimal keeps 1.234 from passing for thousands.
    return re.sub(r"(?<=\.\d{3})$", "0", str(value)).replace(".", rules.conventions.decimal or ".")


def _tags(value: Any, row: int) -> list[Any]:
    tags = value if isinstance(value, list) else [value]
    if any(isinstance(tag, list | tuple | dict) for tag in tags):
        raise ValueError(f"data row {row} nests lists or objects")
    return [tag for tag in tags if tag is not None]
