"""Categories that are spelled nearly alike: `Manual` is `manual`, but `mW` is not `MW`."""

from collections import Counter

from dacl.reading.columns import Column
from dacl.reading.rules import Rules
from dacl.tables.spelling import folded

MANY_LABELS = 100


def respelled(column: Column, rules: Rules, merge: bool) -> Column:
    """The column with each category in its commonest spelling if `merge`, or else with a doubt."""
    first = next((v for v in column if v is not None), None) if isinstance(column, list) else None
    is_text = isinstance(first, str)
    counts = Counter(filter(None, column) if is_text and rules.kind is None else ())
    if len(counts) > max(MANY_LABELS, counts.total() / 2):
        return column
    usual: dict[str, str] = {}
    spellings = {text: usual.setdefault(folded(text), text) for text, _ in counts.most_common()}
    if (other := next((text for text in counts if text != spellings[text]), None)) and not merge:
        remedy = "pass merge_spellings=True if they are the same, or name the column in text="
        rules.doubts.append(f"{other!r} and {spellings[other]!r} are kept apart: {remedy}")
    return list(map(spellings.get, column)) if other and merge else column
