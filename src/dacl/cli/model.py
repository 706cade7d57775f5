"""A new library, from the flags and a similarity model in TOML."""

from collections.abc import Collection
from dataclasses import MISSING, fields
from datetime import timedelta
from pathlib import Path
from typing import Any

import dacl
from dacl.checks import checked_weight, choice
from dacl.cli import places
from dacl.cli.options import Design, Reading
from dacl.cli.rules import adaptation_of, rules_for, voting_of
from dacl.cli.tables import kind_for, owned
from dacl.reading.rules import Kind
from dacl.tables.spelling import alike, column_named

KINDS = {"flat": "CaseLibrary", "mcl": "MCL", "dacl": "DACL"}
OWNERS = {"group_by": "mcl", "max_cases": "dacl", "max_age": "dacl", "max_libraries": "dacl"}
KEYS = (
    *(field.name for field in fields(Design) if field.name != "model"),
    "k",
    "attributes",
    "adaptation",
)
MEASURES = {
    name.lower(): getattr(dacl, name)
    for name in dacl.attributes.__all__
    if name not in ("Attribute", "Custom")
}
AMOUNTS = ("span", "tolerance", "within", "scale", "midpoint", "period")
# These are the kinds of cells that only one measure takes, by what that measure holds.
READ_AS: dict[str | None, Kind] = {"tags": "tags", "vector": "vector", "place": "location"}


def read_model(path: Path) -> dict[str, Any]:
    """The arguments of a library. An attribute with a weight and no kind is only that weight."""
    import tomllib

    try:
        model = tomllib.loads(path.read_text("utf-8-sig"))
        for key in model:
            choice("key", key, KEYS)
        entries = model.get("attributes", {})
        if not isinstance(entries, dict):
            raise ValueError("attributes must be a table: [attributes]")
        joins = {name: parts for name, e in entries.items() if (parts := taken_columns(name, e))}
        attributes = {name: attribute(name, entry) for name, entry in entries.items()}
        readers = {"voting": voting_of, "adaptation": adaptation_of}
        model |= {key: read(model[key]) for key, read in readers.items() if key in model}
        return model | {"attributes": attributes, "joins": joins}
    except UnicodeError:
        raise ValueError(f"{path}: a TOML file must be saved as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def taken_columns(name: str, entry: Any) -> list[str] | None:
    """Take from a location's entry the columns that it joins, if it names any."""
    if not isinstance(entry, dict) or str(entry.get("kind")).lower() != "location":
        return None
    match entry.pop("columns", None):
        case None:
            return None
        case [str(north), str(east)] if north != east:
            return [north, east]
    raise ValueError(f'attribute {name!r}: columns must be two, as in ["latitude", "longitude"]')


def attribute(name: str, entry: Any) -> Any:
    if not isinstance(entry, dict):
        entry = {"kind" if isinstance(entry, str) else "weight": entry}
    try:
        if list(entry) == ["weight"]:
            return checked_weight(entry["weight"])
        if "kind" not in entry:
            raise ValueError(f"give a weight alone, or a kind: {', '.join(MEASURES)}")
        kind = str(entry.pop("kind")).lower()
        choice("kind", kind, list(MEASURES))
        known = {field.name: field.default for field in fields(MEASURES[kind])}
        for key in entry:
            choice(f"key of {kind}", key, [*known, *["columns"] * (kind == "location")])
        for key in known.keys() - entry.keys():
            if known[key] is MISSING:
                raise ValueError(f"{kind} needs {key}")
        for key, value in entry.items():
            # Any text would count as true, even "no".
            if isinstance(known.get(key), bool) and not isinstance(value, bool):
                raise ValueError(f"{key} must be true or false, not {value!r}")
        if "curve" in entry:
            entry["curve"] = attribute("curve", entry["curve"])
        return MEASURES[kind](**{k: amount(v) if k in AMOUNTS else v for k, v in entry.items()})
    except (ValueError, TypeError) as error:
        raise ValueError(f"attribute {name!r}: {error}") from None


def amount(value: Any) -> Any:
    """TOML has no durations, so they are written {days = 30}."""
    if isinstance(value, list):
        return tuple(map(amount, value))
    return timedelta(**value) if isinstance(value, dict) else value


def arguments_of(design: Design, reading: Reading) -> dict[str, Any]:
    """Flags take precedence over the model. What `--as` calls a place or vector is compared so."""
    flags = design.given()
    arguments = (read_model(flags.pop("model")) if design.model else {}) | flags
    attributes = arguments.setdefault("attributes", {})
    uncompared = [arguments.get("target"), arguments.get("id")]
    for name, _ in owned(reading.kinds):
        kind, name = kind_for(name, reading), alike(name, attributes)
        others = [*uncompared, *split_names(arguments.get("ignore", []), [name])]
        weight = attributes.get(name)
        is_open = alike(name, others) not in others and not isinstance(weight, dacl.Attribute)
        if kind in ("vector", "location") and is_open:
            attributes[name] = MEASURES[kind](**{} if weight is None else {"weight": weight})
    return arguments


def kind_of(attribute: dacl.Attribute) -> Kind:
    """How cells must be read for a measure to take them."""
    measure = attribute.measure()
    if measure.holds in ("text", "words"):
        return "text"
    if measure.holds != "category":
        return READ_AS.get(measure.holds, "numeric")
    are_text = {isinstance(level, str) for level in measure.levels}
    if are_text == {True}:
        return "text"
    return "numeric" if are_text == {False} else "nominal"


def kinds_in(arguments: dict[str, Any]) -> dict[str, Kind]:
    """What the arguments of a library say of its columns, which no guess may overrule."""
    measures = arguments.get("attributes", {})
    kinds = {name: kind_of(m) for name, m in measures.items() if isinstance(m, dacl.Attribute)}
    kinds |= dict.fromkeys(places.parts_of(arguments.get("joins", {})), "numeric")
    if arguments.get("task") == "regression" and "target" in arguments:
        kinds[arguments["target"]] = "numeric"
    if "case_weight" in arguments:
        kinds[arguments["case_weight"]] = "numeric"
    if "id" in arguments:
        kinds[arguments["id"]] = "nominal"
    return kinds


def split_names(names: list[str] | str, known: Collection[Any]) -> list[str]:
    """Each name may also be several, with commas between them."""
    names = [names] if isinstance(names, str) else names
    return [part for name in names for part in ([name] if name in known else name.split(","))]


def new_library(table: dict[str, Any], arguments: dict[str, Any]) -> dacl.CaseLibrary:
    """With an empty table, the library takes its columns from the cases to come."""

    def named(name: str) -> Any:
        return column_named(name, table) if table else name

    options = dict(arguments)
    joins = options.pop("joins", None)
    kind = options.pop("kind", next((OWNERS[key] for key in options if key in OWNERS), "flat"))
    choice("kind", kind, list(KINDS))
    for key in options:
        if OWNERS.get(key, kind) != kind:
            raise ValueError(f"{key}= is for --kind {OWNERS[key]}, not {kind}")
    roles = ("target", "id", "group_by", "case_weight")
    options |= {key: named(options[key]) for key in roles if key in options}
    rules = options.pop("adaptation") if options.get("adaptation") else None
    options["ignore"] = list(map(named, split_names(options.get("ignore", []), table)))
    given = {named(name): value for name, value in options.pop("attributes", {}).items()}
    weights = {name: value for name, value in given.items() if isinstance(value, float)}
    measures = {name: value for name, value in given.items() if name not in weights}
    library: dacl.CaseLibrary = getattr(dacl, KINDS[kind])(table, attributes=measures, **options)
    if weights and not len(library):
        raise ValueError(f"give {next(iter(weights))!r} a kind: no case shows what it holds")
    if weights:
        library.set_weights(weights)
    if rules:
        library.adaptation = rules_for(library, rules)
    if joins:
        library.metadata = {**library.metadata, places.KEY: joins}
    return library
