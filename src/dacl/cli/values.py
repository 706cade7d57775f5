"""What was typed or sent, as the names and values that a library's columns hold."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import UTC, date, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import dacl
from dacl.checks import suggestion
from dacl.cli import places
from dacl.cli.errors import reworded
from dacl.cli.model import READ_AS, kind_of
from dacl.cli.options import Reading
from dacl.cli.output import note
from dacl.cli.periods import lacks_zone, period_of, with_zone
from dacl.cli.sources import check_table
from dacl.cli.tables import codes_for, kind_for, memory_of, read_for, remember, with_meanings
from dacl.reading import parse_value
from dacl.reading.cells import BLANK_WORDS, is_value, tidy
from dacl.reading.columns import listed
from dacl.reading.rules import Kind, Precedents
from dacl.reading.values import are_iso_times
from dacl.tables import Cells
from dacl.tables.spelling import alike, column_named, folded

TEXTS = ("text", "words")
MOST_NOTES = 10
SAMPLED_VALUES = 1_000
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
    """Reads names and values for one library. What it is `learning` stays as it was spelled."""

    def __init__(self, library: dacl.CaseLibrary, reading: Reading, learning: bool = False) -> None:
        self.library, self.flags, self.reading = library, reading, with_meanings(library, reading)
        self.respells = self.reading.merge_spellings or not learning
        self.learning = learning
        self.joins: places.Joins = library.metadata.get(places.KEY, {})
        self.parts = places.parts_of(self.joins)
        self.precedents: Precedents = memory_of(library, reading).get("precedents", {})
        for name, column in library.schema.items():
            if column.holds == "duration":  # A number stands for seconds, so 5 min is no 5.
                self.precedents[str(name)] = {"unit": "s"}
        self.kept = dict(self.precedents)
        self.notes: set[str] = set()
        self.parsed = lru_cache(REMEMBERED_VALUES)(self.parse)
        self.refresh()

    def refresh(self) -> None:
        self.columns, self.attributes = self.library.schema, self.library.attributes
        self.categories: dict[Any, Categories] = {}
        self.types: dict[Any, set[type]] = {}

    def categories_of(self, name: Any) -> Categories:
        categories = self.categories  # In the server, another thread may replace the dict.
        if name not in categories:
            categories[name] = Categories(self.library.categories(name))
        return categories[name]

    def tell(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < MOST_NOTES:
            self.notes.add(text)
            note(text)

    def sample_of(self, name: Any) -> Cells:
        """Some of the values of a column, from all its periods."""
        cells = self.library.to_columns(columns=[name])[name]
        rows = np.flatnonzero(cells.present())
        return cells[rows[:: len(rows) // SAMPLED_VALUES + 1]]

    def types_of(self, name: Any) -> set[type]:
        if name not in self.types:
            self.types[name] = set(map(type, self.sample_of(name)))
        return self.types[name]

    def kind(self, name: Any) -> Kind | None:
        """How a column's cells are read, going by what the library has in it."""
        column = self.columns.get(name := alike(name, self.columns))
        if column is None or column.holds is None:
            return "numeric" if name in self.attributes or self.is_part(name) else None
        if column.holds in READ_AS:
            return READ_AS[column.holds]
        if column.holds in TEXTS:
            return "text"
        if column.holds == "category":
            categories = self.categories_of(name)
            if categories.known and categories.are_text:
                return "text"
            if column.role == "id" or (name in self.attributes and not categories.known):
                return "nominal" if column.role == "id" else kind_of(self.attributes[name])
        if Decimal in self.types_of(name):
            return "decimal"
        return None if column.holds == "category" else "numeric"

    def is_part(self, name: Any) -> bool:
        """Whether a name is that of a latitude or a longitude which the model joins."""
        return alike(name, self.parts) in self.parts

    def read(self, path: Path) -> dict[str, Any]:
        check_table(path)
        before = dict(self.precedents)
        table = read_for(self.library, path, self.flags, self.kind, self.precedents)
        self.check_units(before, self.precedents)
        return table

    def keep_precedents(self) -> None:
        """Save how the cases that were just learned are spelled, if that is news."""
        if self.precedents != self.kept and not self.flags.afresh:
            remember(self.library, precedents=self.precedents)
            self.kept = dict(self.precedents)

    def parse(self, name: Any, text: str, kind: Kind | None = None) -> Any:
        """Read a value as the earlier ones of its column were read.

        Args:
            name: The column.
            text: The value as it was written.
            kind: What it must be, if that is known.
        """
        precedents = self.precedents if self.learning else dict(self.precedents)
        before = dict(precedents)
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always")
            value = self.by_flags(name, text, kind=kind, precedents=precedents, column=str(name))
        for doubt in doubts:
            self.tell(reworded(doubt.message))
        self.check_units(before, precedents)
        return value

    def check_units(self, before: Precedents, after: Precedents) -> None:
        """The reader drops a unit, which is safe only if the column is known to be in that one.

        Args:
            before, after: The precedents on either side of a reading.
        """
        for key, precedent in after.items():
            unit = precedent.get("unit")
            if not unit or before.get(key, {}).get("unit") or self.flags.afresh:
                continue
            column = self.columns.get(name := alike(key, self.columns))
            # The first values that are learned set the unit of their column.
            if column is not None and not (self.learning and column.holds is None):
                self.tell(
                    f"column {name!r} has no known unit, so a number in {unit!r} is not converted: "
                    "give a bare number on the column's own scale"
                )

    def by_flags(self, name: Any, text: str, **options: Any) -> Any:
        """Remembered flags yield to a value that contradicts them, as 1.5 does a decimal comma."""
        errors = []
        for reading in (self.reading, self.flags):
            options |= {"decimal": reading.decimal, "dayfirst": reading.dayfirst}
            try:
                return parse_value(text, first_year=self.reading.first_year, **options)
            except ValueError as error:
                errors.append(error)
        raise ValueError(f"column {name!r}: {str(errors[0]).replace(' in data row 1', '')}")

    def is_missing(self, name: Any, value: Any) -> bool:
        """As in a table, a code finds a number by its value, and text by its spelling."""
        if isinstance(value, np.ndarray):
            return False
        codes = codes_for(name, self.reading) if self.reading.missing else ()
        if value is None or value == "" or str(value) in codes:
            return True
        is_number = type(value) in (int, float, Decimal)
        return (
            bool(codes)
            and is_number
            and parse_value(str(value), missing=codes, decimal=".") is None
        )

    def value(self, name: Any, value: Any) -> Any:
        """A text, or a value from JSON, as its column holds it, or None for a missing code."""
        if self.is_missing(name, value):
            return None
        value = self.held(name, value)
        return None if self.is_missing(name, value) else value

    def held(self, name: Any, value: Any) -> Any:
        holds = self.columns[name].holds if name in self.columns else None
        if holds == "category":
            return self.category(name, value)
        if holds in TEXTS:
            value = str(value) if type(value) in (int, float) else value
            return tidy(value) if self.respells and isinstance(value, str) else value
        if isinstance(value, str):
            if holds is None:
                # JSON has a type for numbers but none for times, so only those are parsed here.
                kind = kind_for(name, self.reading) or self.kind(name)
                is_parsed = kind or are_iso_times([value])
                return self.parsed(name, value, kind) if is_parsed else value
            if holds in READ_AS:
                return self.parsed(name, value, READ_AS[holds])
            text, value = value, self.number(name, tidy(value))
            if holds == "number" and isinstance(value, date):
                raise ValueError(f"column {name!r} holds numbers, and {text!r} is a date")
            self.check_zone(name, text, value)
        elif type(value) is float and holds == "number" and self.kind(name) == "decimal":
            return Decimal(repr(value))
        is_seconds = holds == "duration" and isinstance(value, int | float)
        return timedelta(seconds=value) if is_seconds else value

    def check_zone(self, name: Any, text: str, value: Any) -> None:
        """Refuse a date with no zone for a column with zones, and show a spelling that works.

        Args:
            name: The column, whose latest case gives the zone to suggest.
            text: What was typed.
            value: What that was read as.
        """
        if self.columns[name].holds == "zoned date" and lacks_zone(value):
            cells = self.library.to_columns(columns=[name])[name]
            latest = cells[np.flatnonzero(cells.present())[-1:]].tolist()
            spelled = with_zone(value, latest[0].tzinfo if latest else UTC)
            raise ValueError(f"column {name!r} has time zones, and {text!r} none: write {spelled}")

    def period(self, name: Any, text: Any) -> np.datetime64 | None:
        """Give the month or the year that a filter names, if its column holds dates.

        Args:
            name: The column.
            text: One value of the filter, or one end of its range. From JSON it may be a number.
        """
        if not (isinstance(text, str) and is_value(text := tidy(text)) and self.has_dates(name)):
            return None
        period = period_of(text, self.parsed(name, text, "numeric"))
        self.check_zone(name, text, period)
        return period

    def has_dates(self, name: Any) -> bool:
        holds = self.columns[name].holds
        if holds == "category":
            return isinstance(next(iter(self.categories_of(name).known), None), date)
        return holds in ("date", "zoned date")

    def end(self, name: Any, text: Any) -> Any:
        """An end of a range. It is no cell, so a code for missing does not leave it open."""
        period = self.period(name, text)
        return self.held(name, text) if period is None else period

    def choice(self, name: Any, text: Any) -> Any:
        """One of the values that a filter lets pass."""
        period = None if self.is_missing(name, text) else self.period(name, text)
        return self.asked(name, text) if period is None else period

    def number(self, name: Any, text: str) -> Any:
        """A number or a time, as exactly as the column has its own. The library refuses a word."""
        if not is_value(text):
            return None if text.lower() in BLANK_WORDS else text
        value = self.parsed(name, text, "decimal" if self.kind(name) == "decimal" else "numeric")
        if type(value) is float and abs(value) >= 2**53 and float not in self.types_of(name):
            exact = self.parsed(name, text, "decimal")
            return int(exact) if exact.is_finite() and exact == int(exact) else value
        return value

    def category(self, name: Any, value: Any) -> Any:
        categories = self.categories_of(name)
        if not isinstance(value, str):
            is_text = type(value) in (int, float) and self.kind(name) == "text"
            return str(value) if is_text else value
        if value in categories.known:
            return value
        value = tidy(value) if self.respells else value
        if categories.known and not categories.are_text:
            value = self.parsed(name, value, self.kind(name) if is_value(value) else None)
        is_exact = self.columns[name].role == "id" or kind_for(name, self.reading) == "text"
        if (
            is_exact
            or not isinstance(value, str)
            or isinstance(self.attributes.get(name), dacl.Text)
        ):
            return value
        if (spelled := categories.spelled(value)) == value:
            return value
        if self.respells:
            self.tell(f"column {name!r}: took {value!r} for {spelled!r}")
            return spelled
        remedy = "--merge-spellings joins them"
        self.tell(f"column {name!r}: {value!r} and {spelled!r} are kept apart; {remedy}")
        return value

    def asked(self, name: Any, text: Any) -> Any:
        """A value in a query, with a word of warning if no case has it."""
        value, column = self.value(name, text), self.columns.get(name)
        if value is None and text:
            self.tell(f"column {name!r}: {text!r} stands for a missing value")
        if (
            column
            and column.holds == "category"
            and isinstance(self.attributes.get(name), dacl.Nominal)
        ):
            known = self.categories_of(name).known
            if value is not None and value not in known:
                hint = f"; {suggestion(value, known)}" if len(known) <= MOST_SUGGESTED else ""
                self.tell(f"no case has {value!r} in column {name!r}{hint}")
        return value

    def pairs(self, pairs: Iterable[str] | None, more: Iterable[str] = ()) -> list[tuple[Any, str]]:
        found = []
        for pair in pairs or ():
            name, sign, text = pair.partition("=")
            if not sign or not name:
                raise ValueError(
                    f"{pair!r} is not NAME=VALUE: put no spaces around =, "
                    "and quote a name or value that has spaces"
                )
            found.append((column_named(name, [*self.columns, *more]), text))
        return found

    def query(self, pairs: Iterable[str] | None) -> dict[Any, Any]:
        query: dict[Any, Any] = {}
        for name, text in self.pairs(pairs, self.parts):
            if name in query:
                raise ValueError(f"{name!r} is given twice; --where takes a choice of values")
            query[name] = self.asked(name, text)
            if name in self.columns and self.columns[name].role != "attribute":
                self.tell(f"column {name!r} is not compared; --where filters on it")
        return places.joined_case(query, self.joins)

    def weights(self, pairs: Iterable[str] | None) -> dict[Any, Any] | None:
        return {name: self.by_flags(name, text) for name, text in self.pairs(pairs)} or None

    def renamed(self, named: Mapping[Any, Any]) -> dict[Any, Any]:
        if self.library.schema is not self.columns:
            self.refresh()
        found = {alike(name, self.columns): value for name, value in named.items()}
        return found if len(found) == len(named) else dict(named)

    def case(self, record: Mapping[str, Any]) -> dict[Any, Any]:
        case = {name: self.value(name, v) for name, v in self.renamed(flat(record)).items()}
        return places.joined_case(case, self.joins)

    def table(self, table: Mapping[str, Any]) -> dict[Any, Any]:
        """A table from `read_table`, with the library's names and spellings."""
        table = self.renamed(places.joined_table(table, self.joins))
        for name, values in table.items():
            holds = self.columns[name].holds if name in self.columns else None
            is_seconds = holds == "duration" and getattr(values, "dtype", np.dtype("O")).kind != "m"
            if is_seconds or (holds == "category" and not isinstance(values, np.ndarray)):
                values = listed(values)
                distinct = dict.fromkeys(v for v in values if isinstance(v, str | int | float))
                read = {value: self.held(name, value) for value in distinct}
                table[name] = [
                    v if isinstance(v, list | np.ndarray) else read.get(v, v) for v in values
                ]
        return table


def flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects under names such as `engine.size`, as `read_table` gives them."""
    found: dict[str, Any] = {}
    for key, value in record.items():
        found |= (
            flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return found
