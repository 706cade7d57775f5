"""JSON as the names and values that a library holds."""

import json
from ast import literal_eval
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import Enum
from functools import cache
from itertools import chain, repeat
from math import inf
from threading import Lock
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

import dacl
from dacl.cli import places
from dacl.cli.filters import condition_of
from dacl.cli.options import Reading
from dacl.cli.values import Categories, Interpreter
from dacl.reading.rules import Kind
from dacl.results.as_json import plain
from dacl.serve.limits import MOST_DIVERSE, MOST_LETTERS, MOST_SPELLED, MOST_TESTS, tests_in
from dacl.tables.spelling import alike

# By what a column holds, this has the types of JSON that the library takes as they are.
NATIVE: dict[str | None, set[type]] = {
    "number": {int, float},
    "text": {str},
    "words": {str},
    "tags": {list},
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


class Translator(Interpreter):
    """The command line's interpreter, made exact: a program means what it sends.

    It serves one schema. What it remembers of the cases is only which types each column has.
    """

    def __init__(self, library: dacl.CaseLibrary) -> None:
        super().__init__(library, Reading())
        self.respells = False
        self.key = library.options["id"]
        self.texts = [name for name, column in self.columns.items() if column.holds == "text"]
        self.natives: dict[Any, set[type]] = {}
        self.examples: dict[Any, dict[type, Any]] = {}

    def tell(self, text: str) -> None:
        """Nobody would see a note on a doubtful date or number, so it is refused."""
        raise ValueError(text)

    def asked(self, name: Any, text: Any) -> Any:
        return self.value(name, text)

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

    def categories_of(self, name: Any) -> Categories:
        categories = super().categories_of(name)
        if not categories.known:
            self.categories.pop(name, None)  # The first case to come will show their type.
        return categories

    def examples_of(self, name: Any) -> dict[type, Any]:
        """One category of each type that a column has."""
        if not self.examples.get(name):
            levels = self.attributes[name].measure().levels if name in self.attributes else ()
            known = chain(levels, self.library.categories(name))
            self.examples[name] = {type(category): category for category in known}
        return self.examples[name]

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
        for example in examples.values():
            with suppress(ValueError, TypeError, SyntaxError, ArithmeticError, PydanticUserError):
                readings.append(like(example, value))
        if len(readings) > 1:
            known = self.library if name == self.key else self.categories_of(name).known
            readings = [reading for reading in readings if reading in known] or readings
        return readings[0] if readings else value

    def name(self, name: str) -> Any:
        """A key of JSON is text, even where the column's name is a number."""
        return alike(name, self.columns)

    def named(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        # Of very many names most are unknown anyway, and looking for each would be slow.
        if values.keys() <= self.columns.keys() or len(values) > len(self.columns) + 100:
            return dict(values)
        found = {self.name(name): value for name, value in values.items()}
        return found if len(found) == len(values) else dict(values)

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
            return int(given) if isinstance(given, str) and given.isdecimal() else given
        return self.held(self.key, given)

    def where(self, given: Any) -> Any:
        if isinstance(given, list):
            return [self.where(each) for each in given]
        if not isinstance(given, dict):
            return given
        conditions = self.named(given)
        for name, condition in conditions.items():
            holds = self.columns[name].holds if name in self.columns else None
            if holds and holds not in TIMES and not self.native(name):
                try:
                    conditions[name] = condition_of(self, name, condition)
                except ValueError as error:
                    raise ValueError(str(error).removeprefix("--")) from None
        return conditions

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


def like(example: Any, value: Any) -> Any:
    """Undo `plain`: give a value from JSON the type that an example has, or raise."""
    if type(example) is str:
        return str(value) if type(value) in (int, float) else adapter(str).validate_python(value)
    if type(example) in SCALARS and type(value) in SCALARS - {str}:
        return value  # The library knows whether 1, 1.0 and true are the same here.
    if isinstance(example, tuple | frozenset):
        parts = adapter(list).validate_python(json.loads(value) if type(value) is str else value)
        examples = chain(example, repeat(None))
        make = tuple if isinstance(example, tuple) else frozenset
        return make(
            part if type(e) in SCALARS else like(e, part)
            for part, e in zip(parts, examples, strict=False)
        )
    if isinstance(example, Enum):
        return next((member for member in type(example) if plain(member) == value), value)
    if isinstance(example, bytes) and value[:2] in ("b'", 'b"') and len(value) <= MOST_SPELLED:
        return adapter(bytes).validate_python(literal_eval(value), strict=True)
    if isinstance(example, date | time) and not isinstance(value, str):
        raise TypeError("pydantic would take a number for a timestamp")
    if isinstance(example, timedelta) and isinstance(value, str):
        with suppress(ValueError):
            return timedelta(seconds=float(value))
    kind: type = type(example)
    return value if example is None else adapter(kind).validate_python(value)


@cache
def adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
