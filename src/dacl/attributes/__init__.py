"""The kinds of attribute, each with its local similarity measure."""

from dacl.attributes.categories import Nominal, Ordinal, Table, Tags
from dacl.attributes.functions import Custom, Text
from dacl.attributes.measure import Attribute
from dacl.attributes.numbers import Cyclic, Exponential, Numeric, Sigmoid, Threshold
from dacl.attributes.taxonomy import Taxonomy

__all__ = [
    "Attribute",
    "Custom",
    "Cyclic",
    "Exponential",
    "Nominal",
    "Numeric",
    "Ordinal",
    "Sigmoid",
    "Table",
    "Tags",
    "Taxonomy",
    "Text",
    "Threshold",
]
