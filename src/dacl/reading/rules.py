"""How each column is to be read: what the caller has said, and what other columns have shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar, cast, get_args

from dacl.checks import choice
from dacl.reading.columns import Column
from dacl.tables.spelling import column_named

T = TypeVar("T")
DecimalMark: TypeAlias = Literal[".", ","]
Kind: TypeAlias = Literal["numeric", "decimal", "nominal", "tags", "text"]
Kinds: TypeAlias = Mapping[str, Kind] | Callable[[str], Kind | None]
Codes: TypeAlias = str | float | Iterable[str | float]
Missing: TypeAlias = Codes | Mapping[Any, Codes] | Callable[[str], Codes]
Text: TypeAlias = Iterable[str] | Callable[[str], bool]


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

    def settle(self, option: str, shown: T, doubt: str | None, usual: T | None = None) -> T:
        """Choose for a column, which has `shown` its choice or else may be in `doubt`."""
        if getattr(self, option) is not None:
            return cast(T, getattr(self, option))
        if shown is not None or doubt is None:
            self.shown[option] |= {shown} - {None}
            return shown
        if self.all_seen and len(choices := self.shown[option] or {usual} - {None}) == 1:
            return cast(T, next(iter(choices)))
        raise ValueError(doubt)


@dataclass
class Rules:
    """How to read one column, and the doubts that reading it left."""

    conventions: Conventions
    missing: set[str] = field(default_factory=set)
    kind: Kind | None = None
    doubts: list[str] = field(default_factory=list)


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
        rules[name] = Rules(conventions)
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
    return table
