"""Checks of simple arguments, whose errors say what would be right."""

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def suggestion(name: object, known: Iterable[object]) -> str:
    """The end of an error message: the closest known name, or else the first few."""
    import difflib

    names = {str(each).casefold(): each for each in known}
    close = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5)
    if close:
        return f"did you mean {names[close[0]]!r}?"
    listed = ", ".join(repr(each) for each in list(names.values())[:12])
    if not names:
        return "none is known yet"
    return f"choose from {listed}, ..." if len(names) > 12 else f"choose from {listed}"


def choice(option: str, value: object, known: Sequence[str]) -> int:
    """The place of a value among the known names."""
    if isinstance(value, str) and value in known:
        return known.index(value)
    raise ValueError(f"unknown {option} {value!r}; {suggestion(value, known)}")


def positive_integer(option: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{option} must be a whole number, not {value!r}")
    if operator.index(value) < 1:
        raise ValueError(f"{option} must be at least 1, not {value}")
    return operator.index(value)


def plain_json(option: str, mapping: object) -> str:
    """A mapping as JSON, provided that it would come back the same."""
    import json

    if not isinstance(mapping, Mapping):
        raise TypeError(f"{option} must be a mapping, not {mapping!r}")
    for key, value in mapping.items():
        try:
            is_plain = json.loads(json.dumps({key: value})) == {key: value}
        except (TypeError, ValueError):
            is_plain = False
        if not is_plain:
            raise TypeError(
                f"{option} cannot hold {key!r}: {value!r}; "
                "give text, numbers, booleans, None, lists, and dicts with text keys"
            )
    return json.dumps(dict(mapping))


def thread_count(workers: int) -> int:
    """More threads than processors gain nothing, beyond a few. -1 asks for one each."""
    processors = os.cpu_count() or 1
    if workers == -1:
        return processors
    return min(positive_integer("workers", workers), 4 * processors)


def checked_weight(weight: Any, name: object = None) -> float:
    whose = "a weight" if name is None else f"the weight of {name!r}"
    if isinstance(weight, str | bytes) or not hasattr(weight, "__float__"):
        raise TypeError(f"{whose} must be a number, not {weight!r}")
    # numpy would round the limit to the weight's own type, where it may be infinite.
    number = weight.item() if hasattr(weight, "dtype") else weight
    if number != number or not 0 <= number <= 1e100:
        raise ValueError(f"{whose} must be from 0 to 1e100, not {weight!r}")
    return float(weight)
