"""The measure that a column's values suggest, where the user has declared none."""

import reprlib
from collections import Counter
from collections.abc import Hashable
from statistics import median_low
from typing import Any

import numpy as np

from dacl._core.encoding.cells import domain_of, is_missing
from dacl._core.encoding.survey import first_number, first_value, texts_among, word_counts
from dacl._core.encoding.whole_column import Cells
from dacl.attributes import Attribute, Nominal, Numeric, Ordinal, Tags, Vector, Words
from dacl.options import Role
from dacl.tables.columns import Values

NOMINAL, NUMERIC = Nominal(), Numeric()
SEQUENCES = (list, tuple, np.ndarray)
COLLECTIONS = (set, frozenset, list, np.ndarray)
SEQUENCE_SAMPLE = 100  # rows
TEXT_SAMPLE = 1000
FEW_TEXTS = 20  # cannot show whether a column repeats its values


def suggested_measure(name: Hashable, role: Role, first: Any, values: Values) -> Attribute:
    """`first` is the first of the values that is not missing."""
    if role != "target" and isinstance(first, SEQUENCES):
        cells = [cell for cell in values[:SEQUENCE_SAMPLE] if isinstance(cell, SEQUENCES)]
        return for_sequences(name, role, cells or [first])
    if role != "target" and isinstance(first, set | frozenset):
        return Tags()
    if not is_categorical(name, role, first, values):
        return NUMERIC
    if role == "attribute" and isinstance(first, str) and are_sentences(values):
        return Words()
    return NOMINAL


def declared_by_type(attribute: Attribute | None, values: Values) -> Attribute | None:
    """The measure of an ignored column, if the type of a frame chose it and the values did not."""
    are_codes = isinstance(attribute, Nominal) and domain_of(first_value(values)) is not None
    return attribute if are_codes or isinstance(attribute, Ordinal) else None


def for_sequences(name: Hashable, role: Role, cells: list[Any]) -> Attribute:
    """Numbers in an order that matters must not become a set of tags, which would lose it."""
    items = [item for cell in cells for item in first_items(cell) if not is_missing(item)]
    is_tuple = isinstance(cells[0], tuple)
    if not items or any(domain_of(item) != "number" for item in items):
        return NOMINAL if is_tuple else Tags()
    has_floats = any(isinstance(item, float | np.floating) for item in items)
    lengths = Counter(cell.size if isinstance(cell, np.ndarray) else len(cell) for cell in cells)
    length, count = lengths.most_common(1)[0]
    if not has_floats:
        if is_tuple:
            return NOMINAL  # as versions are
        if len(lengths) > 1 or length == 1:
            return Tags()
    if role == "ignored":
        return NOMINAL  # which takes anything
    # A few cells of another length are mistakes, and the column will name their rows.
    if has_floats and not is_tuple and length > 2 and 2 * count >= len(cells):
        return Vector()
    raise ValueError(
        f"column {name!r}: {reprlib.repr(cells[0])} could be a vector, a place or a set of tags; "
        "declare it in attributes= as dacl.Vector(), dacl.Location() or dacl.Tags()"
    )


def first_items(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return cell.flat[:8]
    return [item for each in cell[:8] for item in (each if type(each) is list else [each])]


def are_sentences(values: Values) -> bool:
    """Whether texts are mostly distinct and of several words, so that equality tells little."""
    sample = values[:: 1 + len(values) // TEXT_SAMPLE]
    texts = texts_among(sample)
    if not texts or len(set(texts)) < 0.6 * len(texts):
        return False
    words = median_low(word_counts(texts, most=4))
    if words < (4 if len(texts) < FEW_TEXTS else 3):
        return False
    return all(isinstance(value, str) or value is ... or is_missing(value) for value in values)


def is_categorical(name: Hashable, role: Role, first: Any, values: Values) -> bool:
    """Words among numbers are refused: taking the column for text would quietly spoil retrieval."""
    domain = domain_of(first)
    if role == "target" and domain not in (None, "number"):
        return True
    if isinstance(values, Cells):
        return domain is None or isinstance(first, bool)
    if domain is not None and not isinstance(first, bool | np.bool_):
        return False
    if role == "ignored" or (found := first_number(values)) is None:
        return True
    if domain is not None:
        return False
    row, value = found
    remedy = 'pass task="classification"' if role == "target" else "declare it Nominal()"
    raise ValueError(
        f"row {row}, column {name!r}: {value!r} is a {domain_of(value)}, but {first!r} is "
        f"not; use None for missing values, or {remedy} if these are categories"
    )
