"""The vote and the rules of adaptation, as a model file spells them."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from datetime import timedelta
from typing import Any

import dacl
from dacl.checks import choice
from dacl.cli.cells import spelled
from dacl.tables.spelling import alike, folded

FORMS = "a number, { amount = 5, per = 100 }, { proportion = 1 } or { worths = { a = 0, b = 5 } }"


def voting_of(entry: Any) -> Any:
    """A name, or a table with the arguments of `Voting`."""
    if not isinstance(entry, dict):
        return entry
    for key in entry:
        choice("key of voting", key, [field.name for field in fields(dacl.Voting)])
    return dacl.Voting(**entry)


def adaptation_of(entries: Any) -> Any:
    if entries is False:
        return False
    if not isinstance(entries, dict):
        raise ValueError("adaptation must be false, or a table of rules: [adaptation]")
    return {name: rule_of(name, entry) for name, entry in entries.items()}


def rule_of(name: str, entry: Any) -> Any:
    try:
        match entry:
            case int() | float():
                return dacl.PerUnit(entry)
            case {"proportion": power} if len(entry) == 1:
                return dacl.Proportion(power)
            case {"worths": dict(worths)} if len(entry) == 1:
                return worths
            case {"amount": amount}:
                for key in entry:
                    choice("key", key, [field.name for field in fields(dacl.PerUnit)])
                per, relative = entry.get("per", 1), entry.get("relative", False)
                if not isinstance(relative, bool):
                    raise ValueError(f"relative must be true or false, not {relative!r}")
                return dacl.PerUnit(
                    amount, timedelta(**per) if type(per) is dict else per, relative
                )
        raise ValueError(f"give {FORMS}")
    except (ValueError, TypeError) as error:
        raise ValueError(f"the rule for {name!r}: {error}") from None


def rules_for(library: dacl.CaseLibrary, rules: Mapping[str, Any]) -> dict[Any, Any]:
    """The rules under the library's own names of columns and categories."""
    named = {alike(name, library.columns): rule for name, rule in rules.items()}
    return {
        name: worths_for(library, name, rule) if isinstance(rule, dict) else rule
        for name, rule in named.items()
    }


def worths_for(library: dacl.CaseLibrary, name: Any, worths: dict[str, Any]) -> dict[Any, Any]:
    """TOML's keys are always text, but a column may hold numbers or booleans."""
    holds = library.schema[name].holds if name in library.schema else None
    if holds == "number":
        try:
            return {float(key): worth for key, worth in worths.items()}
        except ValueError:
            raise ValueError(
                f"the rule for {name!r}: its worths must be those of numbers"
            ) from None
    categories = library.categories(name) if holds == "category" else []
    known = {folded(spelled(category)): category for category in categories}
    exact = set(categories)
    return {key if key in exact else known.get(folded(key), key): w for key, w in worths.items()}


def entries_of(library: dacl.CaseLibrary) -> dict[str, Any]:
    """How a library reuses solutions, under the keys of a model. Learned effects are only named."""
    adaptation: Any = library.adaptation
    if isinstance(adaptation, Mapping):
        adaptation = {name: entry_of(rule) for name, rule in adaptation.items()}
    elif adaptation:
        adaptation = "learned"
    weighting = {name: library.options[name] for name in ("class_weight", "case_weight")}
    return {"voting": asdict(library.voting), "adaptation": adaptation} | weighting


def entry_of(rule: Any) -> Any:
    if isinstance(rule, dacl.Proportion):
        return {"proportion": rule.power}
    if not isinstance(rule, dacl.PerUnit):
        return {"worths": rule}
    per = {"seconds": rule.per.total_seconds()} if isinstance(rule.per, timedelta) else rule.per
    return asdict(rule) | {"per": per}
