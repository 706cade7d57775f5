"""The kinds of attribute, each with its local similarity measure."""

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
