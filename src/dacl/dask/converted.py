"""Text that Dask may have made of other values.

By default Dask turns every column of Python objects into text, before dacl sees it. Such a column
then has the same type as one that was text all along, so only its words can give it away.
"""

import re
import reprlib
import warnings
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary

pd = require("pandas", "dask")

Words: TypeAlias = dict[Hashable, list[str]]

SAMPLE_ROWS = 1_000
TEXTS = ("words", "text")  # Columns that hold these take nothing but text.
# This is what `str` makes of a boolean, a number, a date, a time, a duration or a collection.
PRINTED_OBJECT = re.compile(
    r"True|False|-?(0|[1-9]\d*)(\.\d+|/\d+)?([eE][-+]\d+)?|-?(inf|Infinity)"
    r"|\d{4}-\d\d-\d\d([ T]\d\d:.*)?|(-?\d+ days?,? \+?)?\d+:\d\d:\d\d.*"
    r"|(frozen)?set\(.*\)|[\[{(].*[\]})]",
    re.DOTALL,
)
MEASURES = "by declaring it dacl.Nominal(), dacl.Words() or dacl.Text()"
KEEP_OBJECTS = (
    'call dask.config.set({"dataframe.convert-string": False}) and then make the frame again, '
    "or give the column a type before Dask gets it"
)


def words_of(partition: Any) -> Words:
    """Sample the words of each column that has the type which Dask converts to.

    Args:
        partition: A pandas DataFrame.
    """
    return {
        name: column.dropna().head(SAMPLE_ROWS).unique().tolist()
        for name, column in partition.items()
        if column.dtype == pd.StringDtype("pyarrow")
    }


def suspects(samples: Iterable[Words]) -> dict[Hashable, str]:
    """Describe each column of which at least half the words look like printed objects.

    Args:
        samples: The words of each partition.
    """
    pooled: dict[Hashable, set[str]] = {}
    for sample in samples:
        for name, words in sample.items():
            pooled.setdefault(name, set()).update(words)
    found = {}
    for name, distinct in pooled.items():
        printed = list(filter(PRINTED_OBJECT.fullmatch, distinct))
        if printed and 2 * len(printed) >= len(distinct):
            found[name] = (
                f"column {name!r} is text such as {reprlib.repr(min(printed))}, "
                "which Dask may have made of other values"
            )
    return found


def check_cases(samples: Iterable[Words], declared: CaseLibrary) -> None:
    """Refuse such text where it would change the answers, and warn where it only comes back.

    Args:
        samples: The words of each partition.
        declared: An empty library with the user's options, which shows what they declared.
    """
    for name, problem in suspects(samples).items():
        role, holds = declared.schema[name]
        advice = f'{problem}: {KEEP_OBJECTS}. If it is text, say so with astype("category")'
        if holds not in ("category", *TEXTS) and role != "ignored":
            option = 'task="classification"' if role == "target" else MEASURES
            raise ValueError(f"{advice} or {option}")
        if role != "attribute":
            warnings.warn(advice, stacklevel=3)


def check_queries(partition: Any, library: CaseLibrary) -> None:
    """Refuse such text for a column that holds none. The library would too, but with no remedy.

    Args:
        partition: A pandas DataFrame of queries.
        library: The library that is to answer them.
    """
    for name, problem in suspects([words_of(partition)]).items():
        if name not in library.attributes or library.schema[name].holds in TEXTS:
            continue
        if library.schema[name].holds != "category" or not any(
            isinstance(category, str) for category in library.categories(name)
        ):
            raise ValueError(f"{problem}: {KEEP_OBJECTS}")
