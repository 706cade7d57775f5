"""What was typed or sent, as the names and values that a library's columns hold."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property, lru_cache, partial
from typing import Any

import dacl
from dacl.checks import suggestion
from dacl.cli.options import Reading
from dacl.cli.output import note
from dacl.reading.cells import BLANK_WORDS, parse_value, tidy
from dacl.tables.spelling import alike, column_named, folded, loose

MOST_NOTES = 10
REMEMBERED_VALUES = 10_000
MOST_SUGGESTED = 5_000  # A suggestion among more categories would take longer than the query.


class Categories:
    """The values that a column has, which show how a new one is spelled."""

    def __init__(self, values: list[Any]) -> None:
        self.known = dict.fromkeys(values)
        self.are_text = all(isinstance(value, str) for value in self.known)

    @cached_property
    def spellings(self) -> dict[str, str | None]:
        """Each category by its folded spelling, or None where several share that spelling."""
        found: dict[str, str | None] = {}
        for value in self.known:
            if isinstance(value, str):
                found[folded(value)] = None if folded(value) in found else value
        return found

    def spelled(self, text: str) -> str:
        if text in self.known:
            return text
        return self.spellings.setdefault(folded(text), text) or text


class Interpreter:
    """Reads names and values for one library."""

    def __init__(self, library: dacl.CaseLibrary, reading: Reading) -> None:
        self.library, self.reading = library, reading
        self.verbatim = {loose(name) for name in reading.text or ()}
        self.notes: set[str] = set()
        parse = partial(parse_value, decimal=reading.decimal_mark, dayfirst=reading.dayfirst)
        self.parse = lru_cache(REMEMBERED_VALUES)(parse)
        self.refresh()

    def refresh(self) -> None:
        self.columns, self.attributes = self.library.schema, self.library.attributes
        self.categories: dict[Any, Categories] = {}

    def categories_of(self, name: Any) -> Categories:
        if name not in self.categories:
            self.categories[name] = Categories(self.library.categories(name))
        return self.categories[name]

    def tell(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < MOST_NOTES:
            self.notes.add(text)
            note(text)

    def is_text(self, name: str) -> bool:
        name = alike(name, self.columns)
        column = self.columns.get(name)
        if column is None or column.holds != "category":
            return False
        categories = self.categories_of(name)
        return bool(categories.known) and categories.are_text

    def parsed(self, name: Any, text: str) -> Any:
        try:
            return self.parse(text)
        except ValueError as error:
            raise ValueError(f"column {name!r}: {error}") from None

    def is_missing(self, name: Any, value: Any) -> bool:
        codes = (code.rpartition("=") for code in self.reading.missing or ())
        return value == "" or any(
            code == str(value) and loose(owner) in ("", loose(name)) for owner, _, code in codes
        )

    def value(self, name: Any, value: Any) -> Any:
        """A text, or a value from JSON, as its column holds it."""
        value = tidy(value) if isinstance(value, str) else value
        if value is None or self.is_missing(name, value):
            return None
        holds = self.columns[name].holds if name in self.columns else None
        if holds == "category":
            return self.category(name, value)
        if isinstance(value, str):
            if holds == "tags":
                return [tag.strip() for tag in value.split(",") if tag.strip()]
            if holds is None:
                # JSON has a type for numbers but none for dates, so only dates are parsed here.
                first = None if loose(name) in self.verbatim else self.parsed(name, value)
                return first if isinstance(first, date) else value
            text, value = value, None if value.lower() in BLANK_WORDS else self.parsed(name, value)
            if holds == "number" and isinstance(value, date):
                raise ValueError(f"column {name!r} holds numbers, and {text!r} is a date")
        is_seconds = holds == "duration" and isinstance(value, int | float)
        return timedelta(seconds=value) if is_seconds else value

    def category(self, name: Any, value: Any) -> Any:
        categories, column = self.categories_of(name), self.columns[name]
        if not isinstance(value, str):
            as_text = type(value) is int and categories.known and categories.are_text
            return str(value) if as_text else value
        if value in categories.known:
            return value
        if not categories.are_text:
            value = self.parsed(name, value)
        exact = column.role == "id" or isinstance(self.attributes.get(name), dacl.Text)
        if exact or not isinstance(value, str) or loose(name) in self.verbatim:
            return value
        if (spelled := categories.spelled(value)) != value:
            self.tell(f"column {name!r}: took {value!r} for {spelled!r}")
        return spelled

    def asked(self, name: Any, text: str) -> Any:
        """A value in a query, with a word of warning if no case has it."""
        value, column = self.value(name, text), self.columns[name]
        if column.holds == "category" and isinstance(self.attributes.get(name), dacl.Nominal):
            known = self.categories_of(name).known
            if value is not None and value not in known:
                hint = f"; {suggestion(value, known)}" if len(known) <= MOST_SUGGESTED else ""
                self.tell(f"no case has {value!r} in column {name!r}{hint}")
        return value

    def pairs(self, pairs: Iterable[str] | None) -> list[tuple[Any, str]]:
        found = []
        for pair in pairs or ():
            name, sign, text = pair.partition("=")
            if not sign or not name:
                raise ValueError(
                    f"{pair!r} is not NAME=VALUE: put no spaces around =, "
                    "and quote a name or value that has spaces"
                )
            found.append((column_named(name, self.columns), text))
        return found

    def query(self, pairs: Iterable[str] | None) -> dict[Any, Any]:
        query: dict[Any, Any] = {}
        for name, text in self.pairs(pairs):
            if name in query:
                raise ValueError(f"{name!r} is given twice; --where takes a choice of values")
            query[name] = self.asked(name, text)
            if self.columns[name].role != "attribute":
                self.tell(f"column {name!r} is not compared; --where filters on it")
        return query

    def weights(self, pairs: Iterable[str] | None) -> dict[Any, Any] | None:
        return {name: self.parsed(name, text) for name, text in self.pairs(pairs)} or None

    def where(self, filters: Iterable[str] | None) -> dict[Any, Any] | None:
        where: dict[Any, Any] = {}
        for given in filters or ():
            if (
                set(given.partition("=")[0]) & set("<>!")
                and given.split("=")[0] not in self.columns
            ):
                raise ValueError(f"{given!r}: write a range as NAME=LOW..HIGH, either end optional")
            ((name, text),) = self.pairs([given])
            listing = self.columns[name].holds == "category"
            whole = listing and text in self.categories_of(name).known
            wanted: Any
            if ".." in text and not whole:
                wanted = tuple(self.value(name, end) for end in text.split("..", 1))
            else:
                parts = text.split(",") if listing and not whole else [text]
                if self.columns[name].holds == "tags":
                    wanted = self.value(name, text) or []
                else:
                    wanted = [self.asked(name, part) for part in parts]
            if name in where and tuple in (type(wanted), type(where[name])):
                raise ValueError(f"--where names {name!r} twice: give one range, LOW..HIGH")
            where[name] = where[name] + wanted if name in where else wanted
        return where or None

    def renamed(self, named: Mapping[Any, Any]) -> dict[Any, Any]:
        if self.library.schema is not self.columns:
            self.refresh()
        found = {alike(name, self.columns): value for name, value in named.items()}
        return found if len(found) == len(named) else dict(named)

    def case(self, record: Mapping[str, Any]) -> dict[Any, Any]:
        return {name: self.value(name, v) for name, v in self.renamed(flat(record)).items()}

    def table(self, table: Mapping[str, Any]) -> dict[Any, Any]:
        """A table from `read_table`, with the library's names and spellings."""
        table = self.renamed(table)
        for name, values in table.items():
            holds = self.columns[name].holds if name in self.columns else None
            if holds == "duration" or (holds is not None and isinstance(values, list)):
                values = values if isinstance(values, list) else values.tolist()
                distinct = dict.fromkeys(v for v in values if isinstance(v, str | int | float))
                read = {value: self.value(name, value) for value in distinct}
                table[name] = [v if isinstance(v, list) else read.get(v, v) for v in values]
        return table


def flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects under names such as `engine.size`, as `read_table` gives them."""
    found: dict[str, Any] = {}
    for key, value in record.items():
        found |= (
            flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return found
