"""Measures that call Python. The other attributes decide which cases are worth the call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from dacl.attributes.measure import Attribute, Measure
from dacl.checks import choice
from dacl.extras import require

TextMethod: TypeAlias = Literal["levenshtein", "damerau", "indel", "jaro", "jaro_winkler"]
# What rapidfuzz calls each method.
SCORERS: dict[TextMethod, str] = {
    "levenshtein": "Levenshtein",
    "damerau": "DamerauLevenshtein",
    "indel": "Indel",
    "jaro": "Jaro",
    "jaro_winkler": "JaroWinkler",
}


@dataclass(frozen=True)
class Text(Attribute):
    """Compare strings by their normalised edit similarity. This needs the `text` extra.

    The index cannot bound it, so it is far slower than the measures on categories.

    Args:
        method: "levenshtein", "damerau", "indel", "jaro" or "jaro_winkler", as in rapidfuzz.
        ignore_case: Whether capital and small letters count as the same.
        weight: As for `Attribute`.

    Example:
        >>> name = dacl.Text(ignore_case=True)
        >>> people = dacl.CaseLibrary({"name": ["Anna", "Anne"]}, attributes={"name": name})
        >>> people.retrieve({"name": "anna"}).similarities
        array([1.  , 0.75])
    """

    method: TextMethod = "levenshtein"
    ignore_case: bool = False

    def _check(self) -> None:
        choice("text method", self.method, get_args(TextMethod))
        self.measure()

    def measure(self) -> Measure:
        methods = require("rapidfuzz.distance", "text")
        similarity = getattr(methods, SCORERS[self.method]).normalized_similarity

        def without_case(query: str, case: str) -> Any:
            return similarity(query.casefold(), case.casefold())

        def compare_all(query: str, cases: list[str | None]) -> Any:
            process = require("rapidfuzz.process", "text")
            return process.cdist([query], cases, scorer=similarity, dtype=np.float64)[0]

        measure = Measure("function", "category", 1, text=True)
        if self.ignore_case:
            return measure._replace(function=without_case)
        return measure._replace(function=similarity, compare_all=compare_all)


@dataclass(frozen=True)
class Custom(Attribute):
    """Compare values by a function of your own. A bare function in `attributes` does the same.

    The index cannot bound it, so it is far slower than the other measures. For a few categories,
    use a `Table`.

    Args:
        similarity: Takes the query's value and a case's, and gives a number from 0 to 1. It never
            sees a missing value.
        weight: As for `Attribute`.

    Example:
        >>> ratio = dacl.Custom(lambda query, case: min(query, case) / max(query, case))
        >>> tanks = dacl.CaseLibrary({"litres": [50, 400]}, attributes={"litres": ratio})
        >>> tanks.retrieve({"litres": 100}).similarities
        array([0.5 , 0.25])
    """

    similarity: Callable[[Any, Any], float]

    def _check(self) -> None:
        if not callable(self.similarity):
            raise TypeError(f"Custom: the similarity must be a function, not {self.similarity!r}")

    def measure(self) -> Measure:
        return Measure("function", "category", 1, function=self.similarity)
