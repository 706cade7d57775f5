"""Measures that call Python. The other attributes decide which cases are worth the call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dacl.attributes.measure import Attribute, Measure
from dacl.checks import choice
from dacl.extras import require

TEXT_METHODS = {
    "levenshtein": "Levenshtein",
    "damerau": "DamerauLevenshtein",
    "indel": "Indel",
    "jaro": "Jaro",
    "jaro_winkler": "JaroWinkler",
}


@dataclass(frozen=True)
class Text(Attribute):
    """The normalised edit similarity of two strings, from rapidfuzz."""

    method: str = "levenshtein"
    ignore_case: bool = False

    def _check(self) -> None:
        choice("text method", self.method, tuple(TEXT_METHODS))
        self.measure()

    def measure(self) -> Measure:
        methods = require("rapidfuzz.distance", "text")
        similarity = getattr(methods, TEXT_METHODS[self.method]).normalized_similarity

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
    """Any `similarity(query_value, case_value)` from 0 to 1. It never sees a missing value."""

    similarity: Callable[[Any, Any], float]

    def _check(self) -> None:
        if not callable(self.similarity):
            raise TypeError(f"Custom: the similarity must be a function, not {self.similarity!r}")

    def measure(self) -> Measure:
        return Measure("function", "category", 1, function=self.similarity)
