"""Names and categories as people type them."""

import re
from collections.abc import Collection
from typing import Any
from unicodedata import normalize

from dacl.checks import suggestion


def folded(text: str) -> str:
    """What is left of a text without letter case, letter width, extra spaces or a final point."""
    key = " ".join(normalize("NFKC", text).casefold().split())
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def loose(name: object) -> str:
    """What `Sepal length` and `sepal_length` have in common."""
    return re.sub(r"[\s_-]+", "", str(name).casefold())


def alike(name: Any, known: Collection[Any]) -> Any:
    """The one known name that differs only in letter case or spacing, or else `name` itself."""
    if name in known:
        return name
    found = [each for each in known if loose(each) == loose(name)]
    return found[0] if len(found) == 1 else name


def column_named(name: Any, known: Collection[Any]) -> Any:
    if (found := alike(name, known)) not in known:
        raise ValueError(f"unknown column {name!r}; {suggestion(name, known)}")
    return found
