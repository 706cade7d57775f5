"""What the page needs to make its form."""

from itertools import chain
from typing import Any

import dacl
from dacl.results.as_json import plain, plain_keys

MOST_CHOICES = 200


def form_of(library: dacl.CaseLibrary) -> dict[str, Any]:
    """The library's description, in which a column also has the choices to offer for it."""
    description = library.describe()
    form = description.as_dict()
    columns = description.columns
    for column, key, name in zip(form["columns"], plain_keys(columns), columns, strict=True):
        column["name"], facts = key, columns[name]
        column.pop("parameters", None)  # A table of similarities can be very large.
        if facts.role == "attribute" and facts.holds in ("category", "tags"):
            column |= choices_for(library, name)
    return form


def choices_for(library: dacl.CaseLibrary, name: Any) -> dict[str, Any]:
    """Some values to offer, and whether they are all that there are."""
    values = list(library.attributes[name].measure().levels)
    if not values:
        categories = library.categories(name)
        if library.schema[name].holds == "tags":
            categories = list(set(chain.from_iterable(categories)))
        values = sorted(categories, key=str)
    return {"choices": plain(values[:MOST_CHOICES]), "complete": 0 < len(values) <= MOST_CHOICES}
