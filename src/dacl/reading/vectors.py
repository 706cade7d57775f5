"""Cells of several numbers in an order that matters: vectors and places."""

import re
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dacl.reading.rules import Rules

KINDS = ("vector", "location")
_NUMPY_SCALAR = re.compile(r"np\.float\d+\(([^()]*)\)")  # A list of numpy's floats prints so.
_NUMBER, _DECIMAL = r"[-+]?\.?[0-9][-+.0-9eE]*", r"[-+]?[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?"
# This also takes lists that are nested or cut short, so that they are refused and not left as text.
_LIST = re.compile(
    rf"\[[\s\[]*(?:{_NUMBER}|nan|-?inf)[\s,]"
    r"(?:[-+.…0-9e,\s\[\]]++|nan|inf(?:inity)?|null|none)*+(?<=[\].…])",
    re.IGNORECASE,
)
# A few bare decimals, such as 3.9, 3.10, 3.11, are as often versions.
_BARE = rf"{_DECIMAL}(?:,\s*{_DECIMAL})(?:(?:,\s*{_DECIMAL}){{6,}})?"
_ROW = re.compile(rf"{_BARE}|\(\s*{_DECIMAL}(?:,\s*{_DECIMAL})+\s*\)")
_FRACTION = re.compile(r"[.…]|[0-9][eE]")


def split(cell: str) -> str | None:
    """The cell if it spells several numbers, unless all are whole, as tags may be."""
    cell = _NUMPY_SCALAR.sub(r"\1", cell)
    is_list = _LIST.fullmatch(cell) and _FRACTION.search(cell)
    return cell if is_list or _ROW.fullmatch(cell) else None


def are_vectors(values: Sequence[Any]) -> bool:
    """Whether the first lists among typed values hold numbers, not all of them whole."""
    lists = [value for value in values if type(value) is list][:100]
    types = {type(item) for items in lists for item in items[:100]}
    return float in types and types <= {float, int, type(None)}


def read(
    values: Sequence[Any], rules: Rules, row_of: Callable[[int], int] = lambda i: i + 1
) -> list[Any]:
    """An array for each text, list or array, or for a place a tuple. None stays None."""
    column: list[Any] = []
    for i, value in enumerate(values):
        try:
            numbers = None if value is None else _numbers(value)
            is_place = numbers is not None and rules.kind == "location"
            column.append(_place(numbers) if is_place else numbers)
        except ValueError as error:
            shown = reprlib.repr(value.tolist() if isinstance(value, np.ndarray) else value)
            raise ValueError(f"{shown} in data row {row_of(i)} {error}") from None
    return column


def _numbers(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, str) and ("..." in value or "…" in value):
        raise ValueError("was cut short when it was printed: write all its numbers")
    try:
        if (numbers := np.array(_items(value) if type(value) is str else value, float)).ndim == 1:
            return numbers
    except (ValueError, TypeError, OverflowError):
        pass
    raise ValueError("is not a list of numbers: correct it, or list it in missing=")


def _items(text: str) -> list[str]:
    text = _NUMPY_SCALAR.sub(r"\1", text)
    text = text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text
    if ";" in text:  # Semicolons part numbers where the comma is the decimal mark.
        return text.replace(",", ".").split(";")
    return text.replace("\N{MINUS SIGN}", "-").split("," if "," in text else None)


def _place(numbers: Any) -> tuple[float, ...]:
    if len(numbers) != 2:
        raise ValueError("is not a place: give a latitude and a longitude, as in 52.52, 13.40")
    return tuple(numbers.tolist())
