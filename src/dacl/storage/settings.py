"""A library's class and settings as bytes and back. What is the user's own is asked for again."""

import math
import struct
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from importlib import import_module
from typing import Any

from dacl._core.encoding.whole_column import Cells
from dacl.attributes import Attribute
from dacl.checks import suggestion
from dacl.storage.errors import NotSupplied
from dacl.storage.storable import State, Storable
from dacl.storage.values import Decoder, Encoder, as_bytes
from dacl.tables.inference import as_attribute

CLASSES = ("KDTree", "CaseLibrary", "MCL", "DACL", "PreferenceLibrary")
# A file can ask for the dataclasses that these modules export, and for no others.
HOMES = ("attributes", "policies", "reuse")
ATTRIBUTE_KEYWORDS = {"attributes", "problem_attributes"}


def is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "dacl"


def exported(home: str, name: str) -> Any:
    kind = vars(import_module(f"dacl.{home}")).get(name) if home in HOMES else None
    return kind if isinstance(kind, type) and is_dataclass(kind) and is_ours(kind) else None


def holds_code(attribute: Attribute) -> bool:
    """Whether a measure is of the user's own class, or has a function or such a measure in it."""
    parts = [getattr(attribute, field.name) for field in fields(attribute)]
    return not is_ours(type(attribute)) or any(
        holds_code(part) if isinstance(part, Attribute) else callable(part) for part in parts
    )


class OwnObject(TypeError):
    """Raised up to the nearest setting that has a name, which is then asked for whole."""


class SettingsEncoder(Encoder):
    most_empty_rows = math.inf  # The arrays here are dacl's own.

    def __init__(self, keyword: str = "attributes") -> None:
        self.keyword = keyword

    def pair(self, key: Any, value: Any, depth: int) -> list[Any]:
        if key == "columns" and type(value) is list:
            return [key, [self.column(entry, depth) for entry in value]]
        try:
            return super().pair(key, value, depth)
        except OwnObject as found:
            if not (isinstance(key, str) and key.isidentifier()):
                raise
            return [key, {"own": [key, str(found)]}]

    def column(self, entry: Any, depth: int) -> Any:
        if not (type(entry) is tuple and entry and isinstance(entry[-1], Attribute)):
            return Encoder().encode(entry, depth)
        *described, attribute = entry
        listed = Encoder().each(described, depth)
        if holds_code(attribute):
            own = self.each([self.keyword, described[0], attribute.weight], depth)
            return {"tuple": [*listed, {"own_attribute": own}]}
        try:
            return {"tuple": [*listed, self.encode(attribute, depth)]}
        except TypeError as error:
            raise TypeError(f"column {described[0]!r}: {error}") from None

    def other(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is Cells:
            parts = value.values, value.forms, value.categories, value.originals
            return {"cells": Encoder().each(parts, depth)}
        if is_dataclass(kind) and is_ours(kind):
            return self.instance(value, depth)
        # Data that a file cannot hold is refused. Behaviour is the user's to supply again.
        if callable(value) or hasattr(value, "__dict__") or hasattr(value, "__slots__"):
            raise OwnObject(getattr(value, "__qualname__", kind.__qualname__))
        return super().other(value, depth)

    def instance(self, value: Any, depth: int) -> Any:
        kind = type(value)
        likely = sorted(HOMES, key=lambda home: not kind.__module__.startswith(f"dacl.{home}"))
        home = next((home for home in likely if exported(home, kind.__name__) is kind), None)
        if home is None:
            return super().other(value, depth)
        given = []
        for field in fields(value):
            part = getattr(value, field.name)
            # A measure's levels are data, whatever they look like, and are never asked for again.
            if home == "attributes":
                is_data = not (holds_code(value) or isinstance(part, Attribute))
            else:
                is_data = home == "reuse" and field.name in ("attribute", "levels", "classes")
            given.append([field.name, (Encoder() if is_data else self).encode(part, depth + 1)])
        return {"instance": [home, kind.__name__, given]}


def class_name(library: Storable) -> str:
    """The name of dacl's own class, which the library's may extend."""
    names = (kind.__name__ for kind in type(library).__mro__ if is_ours(kind))
    return next(name for name in names if name in CLASSES)


def encode_settings(library: Storable) -> bytes:
    name = class_name(library)
    keyword = "problem_attributes" if name == "PreferenceLibrary" else "attributes"
    return as_bytes([name, SettingsEncoder(keyword).encode(library._settings())])


class LearnedEncoder(Encoder):
    """This state may be written with every change, and printing floats would take most of that."""

    def encode(self, value: Any, depth: int = 0) -> Any:
        if type(value) is list and value:
            kinds = set(map(type, value))
            if kinds == {float}:
                return {"floats": b64encode(struct.pack(f"<{len(value)}d", *value)).decode()}
            if kinds == {int} and max(map(abs, value)) < 2**63:
                return value
        return super().encode(value, depth)


def encode_learned(library: Storable) -> bytes:
    return as_bytes(LearnedEncoder().encode(library._learned()))


def encode_fixed(state: State | None) -> bytes:
    return as_bytes(SettingsEncoder().encode(state))


class SettingsDecoder(Decoder):
    """Holds what the user passed to `load`, and checks it against what the file asks for."""

    def __init__(self, enums: Iterable[type[Enum]], own: Mapping[str, Any]) -> None:
        super().__init__(enums)
        self.own = {keyword: given for keyword, given in own.items() if given is not None}
        for keyword in self.own.keys() & ATTRIBUTE_KEYWORDS:
            self.own[keyword] = {n: as_attribute(n, it) for n, it in dict(own[keyword]).items()}
        self.missing: list[str] = []
        self.may_need_less = False
        self.asked: dict[str, list[Any]] = {}  # by keyword, with the columns of attributes
        self.readers |= {
            "cells": lambda parts: Cells(*parts),
            "floats": lambda text: [x for (x,) in struct.iter_unpack("<d", b64decode(text))],
            "instance": lambda parts: instance_from(*parts),
            "own": lambda parts: self.own_object(*parts),
            "own_attribute": lambda parts: self.own_attribute(*parts),
        }
        # A callback may be given up on purpose, by passing None.
        self.declined = own.keys() - self.own.keys()

    def again(self) -> "SettingsDecoder":
        """For a later state of the same file, which may need less. A listener is not the file's."""
        decoder = SettingsDecoder(self.enums.values(), self.own | dict.fromkeys(self.declined))
        decoder.declined.add("on_event")
        decoder.may_need_less = True
        return decoder

    def own_object(self, keyword: str, was: str) -> Any:
        self.asked[keyword] = []
        if keyword not in self.own and keyword not in self.declined:
            self.missing.append(f"{keyword}=... (it was {was!r})")
        return self.own.get(keyword)

    def own_attribute(self, keyword: str, name: Any, weight: float) -> Any:
        self.asked.setdefault(keyword, []).append(name)
        if name in self.own.get(keyword, ()):
            return replace(self.own[keyword][name], weight=weight)
        self.missing.append(f"{keyword}={{{name!r}: ...}}")
        return None

    def state(self, settings: bytes, learned: bytes | None, fixed: bytes) -> tuple[str, State]:
        name, decoded = self.decode(settings)
        if name not in CLASSES:
            raise ValueError(f"it names the unknown class {name!r}")
        if learned is not None:
            decoded["learned"] = decoded.get("learned", {}) | self.decode(learned)
        if "on_event" in decoded:  # A stream may gain a listener at any time.
            decoded["on_event"], self.asked["on_event"] = self.own.get("on_event"), []
        state = {"settings": decoded, "fixed": self.decode(fixed)}
        if self.missing:
            listed = " and ".join(dict.fromkeys(self.missing))
            raise NotSupplied(f"a file holds no code, so pass your own again: {listed}")
        for keyword, given in () if self.may_need_less else self.own.items():
            if keyword in ATTRIBUTE_KEYWORDS:
                for column in given:
                    check_asked(column, self.asked.get(keyword, ()))
            else:
                check_asked(keyword, self.asked)
        return name, state


def check_asked(name: object, asked: Collection[Any]) -> None:
    if name not in asked:
        advice = f"; {suggestion(name, asked)}" if asked else ""
        raise NotSupplied(f"the file needs nothing of your own for {name!r}{advice}")


def instance_from(home: str, name: str, given: list[list[Any]]) -> Any:
    kind, values = exported(home, name), dict(given)
    if kind is None:
        raise ValueError(f"it names the unknown class {name!r}")
    later = {f.name: values.pop(f.name) for f in fields(kind) if not f.init}
    instance = kind(**values)
    for field, value in later.items():
        object.__setattr__(instance, field, value)
    return instance
