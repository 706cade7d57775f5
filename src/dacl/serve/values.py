"""JSON as the names and values that a library holds.

An id or a category that its column has is taken as it is. Any other is given the column's type if
it fits, so "7" fits a column of integers and "007" does not. A value of a user's own class is found
by the way that answers spell it.

Text among numbers or times is read as on the command line, and a code that was given to `--missing`
is missing. `GET /case?id=1` asks for the id 1, or else for "1", and `id="1"` asks for the text.
"""

import json
from ast import literal_eval
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import Enum
from functools import cache
from itertools import chain, repeat
from math import inf
from threading import Lock
from typing import Any

import numpy as np
from pydantic import PydanticUserError, TypeAdapter

import dacl
from dacl.cli import places
from dacl.cli.filters import COMPARISONS
from dacl.cli.options import Reading
from dacl.cli.values import Interpreter
from dacl.reading.rules import Kind
from dacl.results.as_json import keys_for, plain
from dacl.serve.limits import MOST_DIVERSE, MOST_LETTERS, MOST_SPELLED, MOST_TESTS, tests_in

# By what a column holds, this has the types of JSON that the library takes as they are.
NATIVE: dict[str | None, set[type]] = {
    "number": {int, float},
    "text": {str},
    "words": {str},
    "place": {list},
    "vector": {list},
}
# The library's filters read these in ISO 8601 themselves.
TIMES: dict[str | None, tuple[type[date] | type[time], ...]] = {
    "date": (date, datetime),
    "zoned date": (datetime,),
    "time of day": (time,),
}
SCALARS = {str, int, float, bool}
PARSING = Lock()  # The reader catches warnings, and their filters belong to the whole process.


class Unfit(ValueError):
    """A value from JSON stands for nothing of the types that its column has."""


class Translator(Interpreter):
    """The command line's interpreter, made exact: a program means what it sends.

    It serves one schema. What it remembers of the cases is only which types each column has.
    """

    def __init__(self, library: dacl.CaseLibrary) -> None:
        super().__init__(library, Reading())
        self.respells = False
        self.key = library.options["id"]
        self.texts = [name for name, column in self.columns.items() if column.holds == "text"]
        self.keys = keys_for(self.columns)
        self.names = {key: name for name, key in self.keys.items()}
        self.renames = any(type(name) is not str for name in self.keys)
        self.natives: dict[Any, set[type]] = {}
        self.examples: dict[Any, dict[type, Any]] = {}
        self.has_opaque: dict[Any, bool] = {}
        self.spellings: dict[Any, dict[str, list[Any]]] = {}

    def begin(self) -> None:
        """Start on a request. The cases may have changed since the last one."""
        self.categories, self.spellings = {}, {}

    def tell(self, text: str) -> None:
        """Nobody would see a note on a doubtful date, number or unit, so it is refused."""
        raise ValueError(text)

    def held(self, name: Any, value: Any) -> Any:
        holds = self.columns[name].holds if name in self.columns else None
        if holds == "duration" and type(value) is bool:
            return value  # It is no count of seconds, and the library says so.
        if holds == "number" and type(value) is str and self.has_text(name):
            return value
        value = super().held(name, value)
        if holds == "tags" and isinstance(value, list):
            return [self.tag(name, tag) for tag in value]
        return value

    def has_text(self, name: Any) -> bool:
        """A column that is only carried may have text among its numbers, such as "01067"."""
        return self.columns[name].role == "ignored" and str in self.types_of(name)

    def number(self, name: Any, text: str) -> Any:
        """A time that is spelled as in answers needs no reader, which takes far longer."""
        for kind in TIMES.get(self.columns[name].holds, ()):
            with suppress(ValueError):
                if (value := kind.fromisoformat(text)).isoformat() == text:
                    return value
        return super().number(name, text)

    def parse(self, name: Any, text: str, kind: Kind | None = None) -> Any:
        if len(text) > MOST_SPELLED:
            raise ValueError(
                f"column {name!r}: text of over {MOST_SPELLED:,} characters is no value"
            )
        with PARSING:
            return super().parse(name, text, kind)

    def examples_of(self, name: Any) -> dict[type, Any]:
        """One category or tag of each type that a column has."""
        if not self.examples.get(name):
            known: Iterable[Any]
            if self.columns[name].holds == "tags":
                # To list every set of tags would take seconds in a large library.
                known = chain.from_iterable(self.sample_of(name))
            else:
                known = self.known(name)
            examples = {type(each): each for each in map(in_python, known)}
            self.has_opaque[name] = any(map(is_opaque, examples.values()))
            self.examples[name] = examples
        return self.examples[name]

    def spelled_as(self, name: Any, value: Any) -> list[Any]:
        """The category or tag that answers spell so, if the column has any that are opaque."""
        if not self.has_opaque[name]:
            return []
        spellings = self.spellings  # Another thread may begin a request meanwhile.
        if name not in spellings:
            by_spelling: dict[str, list[Any]] = {}
            for each in self.known(name):
                by_spelling.setdefault(repr(plain(each)), []).append(each)
            spellings[name] = by_spelling
        if len(found := spellings[name].get(repr(value), [])) > 1:
            raise ValueError(
                f"column {name!r}: {len(found)} different values are spelled {value!r}"
            )
        return found

    def known(self, name: Any) -> Iterable[Any]:
        """Each category, level or tag of a column, once."""
        categories = self.library.categories(name)
        if self.columns[name].holds == "tags":
            return set(chain.from_iterable(categories))
        levels = self.attributes[name].measure().levels if name in self.attributes else ()
        return dict.fromkeys(chain(levels, categories))

    def first_of(self, name: Any, readings: list[Any], value: Any) -> Any:
        """With no reading a value stays as it is, but only among values that are as plain."""
        if readings:
            return readings[0]
        others = sorted(kind.__name__ for kind in self.examples_of(name).keys() - SCALARS)
        if others and value is not None:
            raise Unfit(
                f"column {name!r} holds values of type {others[0]}, and {value!r} neither spells "
                "one that it has nor can be made into one"
            )
        return value

    def native(self, name: Any) -> set[type]:
        """The types of JSON that need no reading in a column."""
        if name not in self.natives:
            holds = self.columns[name].holds if name in self.columns else None
            types = set(self.examples_of(name)) if holds == "category" else NATIVE.get(holds)
            if not types:
                return set()
            is_plain = holds != "category" or types <= SCALARS
            self.natives[name] = types if is_plain else set()
        return self.natives[name]

    def category(self, name: Any, value: Any) -> Any:
        examples = self.examples_of(name)
        if type(value) in examples and examples.keys() <= SCALARS:
            return value
        readings = [value] if type(value) in examples else []
        readings += readings_of(value, examples.values())
        readings.sort(key=lambda reading: reading is not value)  # A number stays one if it can.
        readings = self.spelled_as(name, value) + readings
        if name == self.key or len(readings) != 1 or examples.keys() & SCALARS:
            # The column may have gained a type, so a value that it has is never taken for another.
            known = self.library if name == self.key else self.categories_of(name).known
            for reading in [value, *readings]:
                if not isinstance(reading, list | dict) and reading in known:
                    return reading
        return self.first_of(name, readings, value)

    def tag(self, name: Any, tag: Any) -> Any:
        """Text and lists stand for the tags that JSON has no type for."""
        if not isinstance(tag, str | list):
            return tag
        examples = self.examples_of(name)
        readings = [tag] if type(tag) in examples else readings_of(tag, examples.values())
        return self.first_of(name, self.spelled_as(name, tag) + readings, tag)

    def name(self, key: str) -> Any:
        """A key of JSON is text, even where the column's name is a number."""
        return self.names.get(key, key)

    def named(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        if not self.renames:
            return dict(values)
        return {self.names.get(key, key): value for key, value in values.items()}

    def cells(self, record: Mapping[str, Any]) -> dict[Any, Any]:
        case = self.named(record)
        for name, value in case.items():
            if self.reading.missing or type(value) not in self.native(name):
                case[name] = self.value(name, value)
        return places.joined_case(case, self.joins) if self.joins else case

    def sought(self, record: Mapping[str, Any]) -> dict[Any, Any]:
        query = self.cells(record)
        for name in self.texts:
            if isinstance(text := query.get(name), str) and len(text) > MOST_LETTERS:
                raise ValueError(
                    f"column {name!r}: a query may have {MOST_LETTERS} letters at most"
                )
        return query

    def stored(self, record: Mapping[str, Any]) -> dict[Any, Any]:
        """A case to store, whose floats become Decimals in a column that has those."""
        return {
            name: self.held(name, value) if type(value) is float else value
            for name, value in self.cells(record).items()
        }

    def id(self, given: Any) -> Any:
        if self.key is None:
            return next(iter(readings_of(given, [0])), given)  # The library numbers its cases.
        try:
            return self.held(self.key, given)
        except Unfit:
            return given  # No case has it, as the library will say.

    def id_in_url(self, text: str) -> Any:
        """A URL has only text, so an id of another type is spelled there in JSON.

        Beside the id 1, the id "1" needs its quotes.
        """
        as_text = self.id(text)
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            given = json.loads(text)
            if self.key is not None and not (type(given) is str and as_text in self.library):
                stored = self.library[self.id(given)][self.key]
                if json.dumps(plain(stored)) == json.dumps(given):
                    return stored
        return as_text

    def where(self, given: Any) -> Any:
        if isinstance(given, list):
            return [self.where(each) for each in given]
        if not isinstance(given, dict):
            return given
        return {
            name: self.condition(name, condition) if name in self.columns else condition
            for name, condition in self.named(given).items()
        }

    def condition(self, name: Any, given: Any) -> Any:
        """A condition with its values as the column holds them. The library judges its form."""
        if isinstance(given, list):
            return [self.operand(name, value) for value in given]
        if not isinstance(given, dict):
            value = self.operand(name, given)
            return [value] if isinstance(value, tuple | frozenset) else value
        tests = dict(given)
        for sign, value in given.items():
            if sign in COMPARISONS:
                tests[sign] = self.operand(name, value)
            elif sign in ("in", "all", "not"):
                tests[sign] = self.condition(name, value)
        return tests

    def operand(self, name: Any, value: Any) -> Any:
        holds = self.columns[name].holds
        if holds == "tags":
            return self.tag(name, value)
        if holds in (None, "place", "vector") or type(value) in self.native(name):
            return value
        # The library reads a time itself, and a date as its whole day.
        if type(value) is str and self.has_times(name):
            return value
        held = self.held(name, value)
        return value if held is None else held

    def has_times(self, name: Any) -> bool:
        if (holds := self.columns[name].holds) == "category":
            return all(issubclass(kind, date | time) for kind in self.examples_of(name))
        return holds in TIMES

    def keywords(self, body: Mapping[str, Any], *others: str) -> dict[str, Any]:
        """The keywords for the library: all of a body but the named others."""
        keywords = {key: v for key, v in body.items() if v is not None and key not in others}
        if not keywords:
            return keywords
        k = keywords.get("k", inf if "radius" in keywords else 0)
        if keywords.get("diversity") and k > MOST_DIVERSE:
            raise ValueError(f"diversity needs a k of at most {MOST_DIVERSE}")
        if "where" in keywords:
            if tests_in(keywords["where"]) > MOST_TESTS:
                raise ValueError(f"where: at most {MOST_TESTS} tests; a list of values is one")
            keywords["where"] = self.where(keywords["where"])
        if "exclude" in keywords:
            ids = keywords["exclude"]
            keywords["exclude"] = list(map(self.id, ids if isinstance(ids, list) else [ids]))
        if "distinct" in keywords:
            keywords["distinct"] = self.name(keywords["distinct"])
        for key in ("weights", "prefer"):
            if key in keywords:
                keywords[key] = self.named(keywords[key])
        return keywords


def in_python(example: Any) -> Any:
    """numpy's numbers and texts equal Python's, which JSON has."""
    is_scalar = isinstance(example, np.generic) and example.dtype.kind in "biufU"
    return example.item() if is_scalar else example


def is_opaque(example: Any) -> bool:
    """Whether a value cannot be made again from its spelling, as with most classes of a user's."""
    return type(example) not in SCALARS and example not in readings_of(plain(example), [example])


def readings_of(value: Any, examples: Iterable[Any]) -> list[Any]:
    """A value from JSON in the type of each example that it fits."""
    readings = []
    for example in examples:
        with suppress(ValueError, TypeError, SyntaxError, ArithmeticError, PydanticUserError):
            readings.append(like(example, value))
    return readings


def like(example: Any, value: Any) -> Any:
    """Undo `plain`: give a value from JSON the type that an example has, or raise."""
    if type(example) is str:
        return str(value) if type(value) in (int, float) else adapter(str).validate_python(value)
    if type(example) in SCALARS and type(value) in SCALARS - {str}:
        return value  # The library knows whether 1, 1.0 and true are the same here.
    if type(example) is int and type(value) is str and str(int(value)) != value:
        raise ValueError('a code such as "007" is not the category 7')
    if isinstance(example, tuple | frozenset):
        parts = adapter(list).validate_python(json.loads(value) if type(value) is str else value)
        examples = chain(example, repeat(None))
        make = tuple if isinstance(example, tuple) else frozenset
        return make(
            part if type(e) in SCALARS else like(e, part)
            for part, e in zip(parts, examples, strict=False)
        )
    if isinstance(example, Enum):
        (member,) = (each for each in type(example) if plain(each) == value)
        return member
    if isinstance(example, bytes) and value[:2] in ("b'", 'b"') and len(value) <= MOST_SPELLED:
        return adapter(bytes).validate_python(literal_eval(value), strict=True)
    if isinstance(example, date | time) and not isinstance(value, str):
        raise TypeError("pydantic would take a number for a timestamp")
    if isinstance(example, timedelta) and isinstance(value, str):
        with suppress(ValueError):
            return timedelta(seconds=float(value))
    kind: type = timedelta if isinstance(example, timedelta) else type(example)
    if kind is np.datetime64 or kind.__module__.partition(".")[0] == "pandas":
        # pydantic knows no Timestamp or Period. These read text themselves, but also guess at it.
        made = kind(value)
        if plain(made) != value:
            adapter(datetime).validate_strings(value)
        return made
    return value if example is None else adapter(kind).validate_python(value)


@cache
def adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
