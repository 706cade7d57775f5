"""The kinds of attribute, each with its local similarity measure.

A column that is not declared takes its measure from its values:

- Numbers, dates, times of day and durations are `Numeric`. Dates with and without a time zone
  cannot share a column.
- Ordered categoricals of pandas or Arrow, and a polars `Enum`, are `Ordinal`.
- Texts are `Words` if at least 60% of them are distinct and half have three words or more; four, if
  there are under 20 texts.
- Arrays or lists of three or more floats, all of one length, are a `Vector`. Pairs or tuples of
  floats, and lists of integers all of one length, are an error, since they could be vectors, places
  or tags. Other sets and lists are `Tags`.
- Anything else is `Nominal`. A column with only missing values is settled by its first value.
"""

from dacl.attributes.categories import Nominal, Ordinal, Table, Tags
from dacl.attributes.functions import Custom
from dacl.attributes.measure import Attribute
from dacl.attributes.numbers import Cyclic, Exponential, Numeric, Sigmoid, Threshold
from dacl.attributes.taxonomy import Taxonomy
from dacl.attributes.texts import Text, Words
from dacl.attributes.vectors import Location, Vector

__all__ = [
    "Attribute",
    "Custom",
    "Cyclic",
    "Exponential",
    "Location",
    "Nominal",
    "Numeric",
    "Ordinal",
    "Sigmoid",
    "Table",
    "Tags",
    "Taxonomy",
    "Text",
    "Threshold",
    "Vector",
    "Words",
]
