"""How each column is to be read: what the caller has said, and what other columns have shown."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar, cast, get_args

from dacl.checks import choice
from dacl.reading.columns import Column, has_numbers
from dacl.tables.spelling import alike, column_named

T = TypeVar("T")
DecimalMark: TypeAlias = Literal[".", ","]
Kind: TypeAlias = Literal["numeric", "decimal", "nominal", "tags", "text", "vector", "location"]
Kinds: TypeAlias = Mapping[str, Kind] | Callable[[str], Kind | None]
Codes: TypeAlias = str | float | Iterable[str | float]
Missing: TypeAlias = Codes | Mapping[Any, Codes] | Callable[[str], Codes]
Text: TypeAlias = Iterable[str] | Callable[[str], bool]
# For each column, this has the "decimal", "dayfirst" and "unit" that its first values showed.
Precedents: TypeAlias = dict[str, dict[str, Any]]


class Conventions:
    """How one file spells its numbers and dates."""

    def __init__(self, decimal: str | None, dayfirst: bool | None, first_year: int | None) -> None:
        if decimal not in (None, *get_args(DecimalMark)):
            raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
        if dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be True or False, not {dayfirst!r}")
        if first_year is not None and first_year not in range(1000, 9900):
            raise ValueError(f"first_year must be a year such as 1950, not {first_year!r}")
        self.decimal, self.dayfirst, self.first_year = decimal, dayfirst, first_year
        self.shown: dict[str, set[Any]] = defaultdict(set)
        self.all_seen = False
        self.point_is_usual = False  # If so, 1.234 is below two unless another cell says not.
        self.precedents: Precedents = {}


@dataclass
class Rules:
    """How to read one column, how it was found to be spelled, and the doubts that were left."""

    conventions: Conventions
    name: str = ""  # This is the column's name among the precedents.
    missing: set[str] = field(default_factory=set)
    kind: Kind | None = None
    found: dict[str, Any] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    def settle(self, option: str, shown: T, doubt: str | None, usual: T | None = None) -> T:
        """Choose for a column, which has `shown` its choice or else may be in `doubt`."""
        chosen = getattr(self.conventions, option)
        if chosen is None and shown is not None:
            self.conventions.shown[option].add(chosen := shown)
        elif chosen is None and doubt:
            chosen = self.infer(option, doubt, usual)
        if doubt or shown is not None:
            self.found[option] = chosen
        return cast(T, chosen)

    def infer(self, option: str, doubt: str | None, usual: Any) -> Any:
        """Go by the other columns and by earlier values, which must agree, or else as is usual."""
        shown, precedents = self.conventions.shown[option], self.conventions.precedents
        own = precedents.get(self.name, {})
        asked = [own] if option in own else precedents.values()
        if earlier := {each[option] for each in asked if option in each}:
            spelled = " and ".join(f"{option}={json.dumps(e).title()}" for e in sorted(earlier))
            doubt = f"earlier values were read with {spelled}, and here {doubt}"
        choices = shown | earlier or {usual} - {None}
        if not self.conventions.all_seen or len(choices) != 1:
            raise ValueError(doubt)
        if not shown and usual not in choices:
            self.doubts.append(f"{doubt}; for now it is read as they were")
        return choices.pop()

    def set_precedent(self) -> None:
        """Add what was found to the precedents, unless the column's unit has changed."""
        own = self.conventions.precedents.get(self.name, {})
        if are_mixed(units := [each["unit"] for each in (own, self.found) if "unit" in each]):
            now, before = (f"are in {unit!r}" if unit else "have no unit" for unit in units[::-1])
            remedy = "convert them, or pass precedents=None if they are on the same scale"
            raise ValueError(f"its numbers {now}, but earlier ones {before}: {remedy}")
        # What was first shown stays, except that a unit takes the place of none.
        if merged := own | self.found | {key: value for key, value in own.items() if value != ""}:
            self.conventions.precedents[self.name] = merged


def are_mixed(units: Collection[str]) -> bool:
    """A bare number shares the unit of the others, but beside percentages it may be a fraction."""
    return len(set(units) - {""}) > 1 or set(units) == {"", "%"}


Readers: TypeAlias = list[tuple[str, Callable[[Rules], Column]]]


def rules_for(
    names: Sequence[str],
    conventions: Conventions,
    missing: Missing,
    text: Text,
    kinds: Kinds | None,
) -> dict[str, Rules]:
    """The rules of each column, under a name that no other has."""
    rules: dict[str, Rules] = {}
    for given in names:
        name, count = given, 1
        while name in rules or (name != given and name in names):
            name = f"{given}_{(count := count + 1)}"
        rules[name] = Rules(conventions, alike(name, conventions.precedents))
        if name != given:
            rules[name].doubts.append(f"it was another column named {given!r}; names= renames it")
    kinds = {name: kind for name in rules if (kind := kinds(name))} if callable(kinds) else kinds
    for name, kind in (kinds or {}).items():
        choice("kind", kind, get_args(Kind))
        rules[column_named(name, rules)].kind = kind
    for name in filter(text, rules) if callable(text) else [text] if type(text) is str else text:
        rules[column_named(name, rules)].kind = "text"
    missing = {name: missing(name) for name in rules} if callable(missing) else missing
    for key, codes in missing.items() if isinstance(missing, Mapping) else [(None, missing)]:
        listed = [codes] if isinstance(codes, str) or not isinstance(codes, Iterable) else [*codes]
        for name in rules if key is None else [column_named(key, rules)]:
            rules[name].missing.update(str(code).strip() for code in listed)
    return rules


def read_columns(readers: Readers, rules: dict[str, Rules]) -> dict[str, Column]:
    """Read every column, and return to those that fail once the others have had their say."""
    table: dict[str, Column] = {}
    for all_seen in (False, True):
        for name, (_, reader) in zip(rules, readers, strict=True):
            rules[name].conventions.all_seen = all_seen
            try:
                table[name] = table[name] if name in table else reader(rules[name])
            except (ValueError, OverflowError) as error:
                if all_seen:
                    remedy = "; or name the column in text=" * (rules[name].kind != "text")
                    raise ValueError(f"column {name!r}: {error}{remedy}") from None
    for name, column in table.items():
        if has_numbers(column):
            rules[name].found.setdefault("unit", "")
        try:
            rules[name].set_precedent()
        except ValueError as error:
            raise ValueError(f"column {name!r}: {error}") from None
    return table
