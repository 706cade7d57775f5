"""Measures on text: by its words, or by its spelling."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, TypeAlias, get_args

from dacl.attributes.measure import Attribute, Measure
from dacl.checks import choice
from dacl.extras import require

# The enum in src/_core/search/asked.pxd has these in the same order.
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
class Words(Attribute):
    """Compare texts by the words that they share, of which the rare ones count most.

    The similarity is a case's BM25 score over the score that the query would give itself, up to 1.
    Letter case is ignored. A column of mostly distinct sentences is compared this way by default.

    Args:
        tokenizer: Gives the words of a text. By default they are its runs of letters and digits,
            which suits any language that is written with spaces.
        k1: How much the repeats of a word add, from 0 for nothing to 100.
        b: How much a long text is marked down, from 0 for not at all to 1.
        weight, unknown: As for `Attribute`.

    Example:
        >>> table = {"title": ["Printer is offline", "Password has expired", "Printer jams"]}
        >>> tickets = dacl.CaseLibrary(table, attributes={"title": dacl.Words()})
        >>> tickets.retrieve({"title": "my printer is offline"}).ids
        array([0, 2, 1])
    """

    tokenizer: Callable[[str], Iterable[str]] | None = None
    k1: float = field(default=1.2, kw_only=True)
    b: float = field(default=0.75, kw_only=True)

    def _check(self) -> None:
        if self.tokenizer is not None and not callable(self.tokenizer):
            raise TypeError(f"Words: the tokenizer must be a function, not {self.tokenizer!r}")
        for name, given, most in (("k1", self.k1, 100), ("b", self.b, 1)):
            if not isinstance(given, Real) or not 0 <= float(given) <= most:
                raise ValueError(f"Words: {name} must be from 0 to {most}, not {given!r}")

    def measure(self) -> Measure:
        return Measure("words", "words", 1, function=self.tokenizer, bm25=(self.k1, self.b))


@dataclass(frozen=True)
class Text(Attribute):
    """Compare short strings, such as names, by edit similarity. This needs the `text` extra.

    Counts of letters rule out most cases. For the rest, every method but the default calls
    rapidfuzz, as do queries of over 64 letters.

    Args:
        method: "levenshtein", "damerau", "indel", "jaro" or "jaro_winkler", as in rapidfuzz.
        ignore_case: Whether capital and small letters count as the same.
        weight, unknown: As for `Attribute`.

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
        scorer = getattr(require("rapidfuzz.distance", "text"), SCORERS[self.method])
        return Measure(
            "text",
            "text",
            1,
            function=scorer.normalized_similarity,
            method=get_args(TextMethod).index(self.method),
            ignore_case=bool(self.ignore_case),
        )
