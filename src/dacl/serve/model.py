"""A library's model, as the TOML that `dacl build --model` reads."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import tomli_w

import dacl
from dacl.checks import checked_weight, suggestion
from dacl.cli import places
from dacl.cli.cells import spelled
from dacl.cli.model import KEYS, KINDS, MEASURES, OWNERS
from dacl.cli.rules import entries_of
from dacl.libraries.describing import entry_of


def model_of(library: dacl.CaseLibrary, weights: Mapping[Any, float]) -> str:
    """Write the model. A comment names whatever TOML cannot hold, such as a function."""
    attributes, joins = library.attributes, library.metadata.get(places.KEY, {})
    for name in weights:
        if name not in attributes:
            raise ValueError(f"unknown attribute {name!r}; {suggestion(name, attributes)}")
    entries, lacking = {}, []
    for name, attribute in attributes.items():
        entry = {"weight": float(checked_weight(weights.get(name, attribute.weight), name))}
        if measure := measure_of(attribute):
            entry = measure | entry | ({"columns": joins[name]} if name in joins else {})
        else:
            lacking.append(f"the measure of {name!a}")
        entries[str(name)] = entry
    settings = {}
    for key, value in settings_of(library).items():
        try:
            settings[key] = in_toml(value)
        except TypeError:
            lacking.append(f"the {key}")
    if settings.get("adaptation") == "learned":
        del settings["adaptation"]
        lacking.append("the learned adaptation, which dacl tune learns again")
    comments = "".join(f"# This leaves out {each}.\n" for each in lacking)
    return comments + tomli_w.dumps(settings | {"attributes": entries})


def settings_of(library: dacl.CaseLibrary) -> dict[str, Any]:
    """The top level of the model, without what is not set."""
    options = dict(library.options) | entries_of(library)
    if library.options["voting"] is None:
        del options["voting"]  # A vote that a model gives is one that `tune` may not change.
    for kind, name in KINDS.items():
        if kind != "flat" and isinstance(library, getattr(dacl, name)):
            options["kind"] = kind
    options |= {key: getattr(library, key, None) for key in OWNERS}
    if isinstance(library, dacl.DACL) and library.learns_k:
        del options["k"]
    if options["group_by"] == library.target:
        del options["group_by"]  # An MCL groups by its target unless it is told otherwise.
    keys = [key for key in KEYS if key != "attributes"]
    return {key: options[key] for key in keys if options.get(key) not in (None, (), [])}


def measure_of(attribute: dacl.Attribute) -> dict[str, Any] | None:
    """An attribute's kind and arguments, or None if a model cannot spell them."""
    entry = entry_of(attribute)
    if MEASURES.get(entry["kind"]) is not type(attribute):
        return None
    if "tree" in entry:
        if not all(isinstance(category, str) for category in entry["tree"]):
            return None  # The keys of TOML are text.
        # TOML has no null for the parent of a root, but an empty list says the same.
        entry["tree"] = {child: [] if up is None else up for child, up in entry["tree"].items()}
    try:
        return dict(in_toml(entry))
    except TypeError:
        return None


def in_toml(value: Any) -> Any:
    """A value in the types of TOML, or else a TypeError."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {spelled(key): in_toml(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(in_toml, value))
    if isinstance(value, timedelta):
        is_days = not value % timedelta(days=1)
        return {"days": value.days} if is_days else {"seconds": value.total_seconds()}
    if not isinstance(value, str | int | float):
        tomli_w.dumps({"value": value})
    return value
