"""One spelling for each category: `Manual` and `manual` are the same gearbox."""

from collections import Counter
from collections.abc import Callable

from dacl.reading.columns import Column
from dacl.tables.spelling import folded

MANY_LABELS = 100
LONGEST_CODE = 2  # in codes this short, such as Aa and aa, letter case often has a meaning,
RARER = 10  # unless one spelling is this many times rarer than the other


def respelled(column: Column, warn: Callable[[str], None]) -> Column:
    """The column with each category in its commonest spelling. Labels stay as they are."""
    if not isinstance(column, list) or not isinstance(next(filter(None, column), None), str):
        return column
    counts = Counter(filter(None, column))
    if len(counts) > max(MANY_LABELS, counts.total() / 2):
        return column
    usual: dict[str, str] = {}
    spellings = {text: usual.setdefault(folded(text), text) for text, _ in counts.most_common()}
    others = [text for text, spelling in spellings.items() if text != spelling]
    if not others:
        return column
    slips = [
        text
        for text in others
        if len(text) > LONGEST_CODE or counts[text] * RARER <= counts[spellings[text]]
    ]
    other = (slips or others)[0]
    more = f", and {len(others) - 1:,} more like it" * (len(others) > 1)
    if not slips or (len(slips) < len(others) and max(map(len, counts)) <= LONGEST_CODE):
        warn(
            f"{other!r} and {spellings[other]!r} are nearly the same code but are kept apart"
            f"{more}; correct them, or name the column in text= if that is right"
        )
        return column
    warn(f"took {other!r} for {spellings[other]!r}{more}; text= keeps a column as written")
    return list(map(spellings.get, column))
