"""Preference-based reasoning: solve a problem from a few comparisons, and learn from each.

A person with the ideal c is taken to prefer a to b with the chance 1 / (1 + exp(-beta * (D(c, b) -
D(c, a)))), where D is the distance between solutions.

In a catalogue, numbers count half by their size and half by their rank, unless they have a span or
a curve. Under those, and under any other measure but `Nominal` and `Ordinal`, the wanted value is
one of at most 256 of the column's values.
"""

from dacl.preferences.episode import Episode
from dacl.preferences.library import PreferenceCase, PreferenceLibrary
from dacl.preferences.maintenance import Removed

__all__ = ["Episode", "PreferenceCase", "PreferenceLibrary", "Removed"]
