"""`--where`, typed or as JSON, in the filter language of a library."""

import json
import re
from decimal import Decimal
from itertools import product
from typing import Any, TypeAlias

from dacl.cli.values import TEXTS, Interpreter
from dacl.tables.spelling import alike, column_named

Conditions: TypeAlias = dict[Any, Any]

COMPARISONS = ("<", "<=", ">", ">=")
SIGN = re.compile(r"[<>]=?|!=")
MOST_ALTERNATIVES = 10_000


def where_of(typed: Interpreter, filters: list[str] | None) -> list[Conditions] | None:
    """Read all the `--where` flags of a command, as alternatives of which a case must meet one.

    Args:
        typed: Reads names and values for the library.
        filters: What each flag was given. A case must pass them all.
    """
    if not filters:
        return None
    equal: Conditions = {}
    others: list[list[Conditions]] = []
    for given in filters:
        name, sign, text = parted(typed, given)
        if not sign:
            others.append(from_json(typed, given))
        elif sign == "!=":
            others.append([{name: {"not": present(name, short_form(typed, name, text))}}])
        elif sign != "=":
            others.append([{name: {sign: present(name, typed.end(name, text.strip()))}}])
        else:
            wanted = short_form(typed, name, text)
            if name in equal and tuple in (type(wanted), type(equal[name])):
                raise ValueError(f"--where names {name!r} twice: give one range, LOW..HIGH")
            equal[name] = equal[name] + wanted if name in equal else wanted
    alternatives = [equal]
    for choices in others:
        if len(alternatives) * len(choices) > MOST_ALTERNATIVES:
            raise ValueError(f"--where takes at most {MOST_ALTERNATIVES:,} alternatives in all")
        alternatives = [both(*pair) for pair in product(alternatives, choices)]
    return alternatives


def parted(typed: Interpreter, given: str) -> tuple[Any, str, str]:
    """The column, the sign and the value of a filter. JSON has no sign.

    A name may hold signs or brackets, so NAME=VALUE is tried first, and then the longest name.
    """
    head, equals, _ = given.partition("=")
    signs = [(len(head), "=")] * len(equals)
    signs += [(found.start(), found[0]) for found in SIGN.finditer(given)][::-1]
    for place, sign in signs:
        if (name := alike(given[:place], typed.columns)) in typed.columns:
            if sign != "=" and not given[place + len(sign) :].strip():
                present(name, None)
            check_filtered(typed, name)
            return name, sign, given[place + len(sign) :]
    if given.lstrip().startswith(("{", "[")):
        return None, "", given
    if signs and min(signs)[0]:
        column_named(given[: min(signs)[0]].strip(), typed.columns)
    raise ValueError(
        f"--where {given!r} is not NAME=VALUE, a comparison or JSON; "
        "quote a filter that has spaces, < or >, as in 'price>=10'"
    )


def check_filtered(typed: Interpreter, name: Any) -> None:
    if (holds := typed.columns[name].holds) in ("vector", "place"):
        usable = {"within": [[52.5, 13.4], 2]} if holds == "place" else {"missing": False}
        raise ValueError(
            f"--where cannot filter on {name!r} by value, since it holds {holds}s; "
            f"it takes JSON such as {example(name, usable)}"
        )


def example(name: Any, condition: Any) -> str:
    return f"'{json.dumps({str(name): condition}, ensure_ascii=False)}'"


def present(name: Any, wanted: Any) -> Any:
    """Refuse to compare with a missing value, which only its own operator can ask for."""
    if wanted is None or (isinstance(wanted, list) and any(each is None for each in wanted)):
        raise ValueError(
            f"--where {name!r}: nothing compares with a missing value; "
            f"write {example(name, {'missing': True})}, or false"
        )
    return wanted


def short_form(typed: Interpreter, name: Any, text: str) -> Any:
    """A list of the values that pass, or a range as a tuple."""
    holds = typed.columns[name].holds
    if holds in TEXTS:  # A comma may be part of a text, so the whole of it passes too.
        return [text, *text.split(",")]
    if holds == "category" and text in typed.categories_of(name).known:
        return [typed.choice(name, text)]
    if ".." in text:
        return tuple(typed.end(name, end) if end else None for end in text.split("..", 1))
    if holds == "tags":
        return typed.value(name, text) or []
    return [
        typed.choice(name, part) for part in (text.split(",") if holds == "category" else [text])
    ]


def both(first: Conditions, second: Conditions) -> Conditions:
    """The conditions that a case meets if it meets each of two sets of them."""
    joined = first | second
    for name in first.keys() & second.keys():
        ours, theirs = as_operators(first[name]), as_operators(second[name])
        joined[name] = ours | theirs
        for sign in ours.keys() & theirs.keys():
            are_lists = isinstance(ours[sign], list) and isinstance(theirs[sign], list)
            if sign not in ("not", "all") or not are_lists:
                raise ValueError(f"--where has {sign!r} twice for {name!r}: give it once")
            joined[name][sign] = ours[sign] + theirs[sign]
    return joined


def as_operators(condition: Any) -> dict[str, Any]:
    if isinstance(condition, tuple):
        ends = zip((">=", "<="), condition, strict=True)
        return {sign: end for sign, end in ends if end is not None} or {"missing": False}
    return condition if isinstance(condition, dict) else {"in": condition}


def from_json(typed: Interpreter, text: str) -> list[Conditions]:
    try:
        # A Decimal keeps every digit until the column shows whether they count.
        given = json.loads(text, parse_float=Decimal, object_pairs_hook=without_repeats)
        alternatives = given if isinstance(given, list) else [given]
        if not all(isinstance(each, dict) for each in alternatives):
            raise ValueError('--where: a JSON list holds objects, as in [{"a": 1}, {"b": 2}]')
        named = [
            without_repeats([(column_named(name, typed.columns), c) for name, c in each.items()])
            for each in alternatives
        ]
        return [{name: condition_of(typed, name, c) for name, c in each.items()} for each in named]
    except json.JSONDecodeError as error:
        raise ValueError(
            f"--where is not valid JSON at character {error.pos + 1}: {error.msg}; "
            "put single quotes around it, and double quotes around its names and texts"
        ) from None
    except RecursionError:
        raise ValueError("--where is nested too deeply") from None


def without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"--where has {key!r} twice in one JSON object")
        found[key] = value
    return found


def condition_of(typed: Interpreter, name: Any, given: Any) -> Any:
    """A condition from JSON, with its values as the column holds them."""
    if isinstance(given, dict):
        return {sign: operand(typed, name, sign, value) for sign, value in given.items()}
    check_filtered(typed, name)
    values = present(name, given if isinstance(given, list) else [given])
    values = [plain(typed, name, value) for value in values]
    if typed.columns[name].holds == "tags":
        return [tag for value in values for tag in tags_for(typed, name, value)]
    if typed.columns[name].holds in TEXTS:
        return [str(value) for value in values]
    return present(name, [typed.choice(name, value) for value in values])


def operand(typed: Interpreter, name: Any, sign: str, given: Any) -> Any:
    if sign in COMPARISONS:
        check_filtered(typed, name)
        return present(name, typed.end(name, plain(typed, name, present(name, given))))
    if sign == "not":
        return condition_of(typed, name, given)
    if sign in ("in", "all"):
        return condition_of(typed, name, given if isinstance(given, list) else [given])
    match sign, given := json.loads(json.dumps(given, default=float)):
        case "within", [str(centre), radius]:
            return [typed.value(name, centre), radius]
    return given  # The library judges the rest, and knows which operators there are.


def plain(typed: Interpreter, name: Any, value: Any) -> Any:
    """One value from JSON. A number stays one, so that no decimal comma applies to it."""
    if isinstance(value, list | dict):
        shown = json.dumps(value, default=float)
        raise ValueError(f"--where {name!r}: expected one value, not {shown}")
    if type(value) is int and typed.has_dates(name):
        return str(value)  # It is a year.
    return float(value) if type(value) is Decimal and typed.kind(name) != "decimal" else value


def tags_for(typed: Interpreter, name: Any, value: Any) -> list[Any]:
    """A value from JSON is one tag, commas and all. A table's tags are text, even its numbers."""
    if isinstance(value, str):
        return [value] if "," in value else typed.value(name, value) or [value]
    known = typed.categories_of(name).known
    return [value if any(value in tags for tags in known) else str(value)]
