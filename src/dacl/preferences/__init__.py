"""Preference-based reasoning: solve a problem from a few comparisons, and learn from each."""

from dacl.preferences.episode import Episode
from dacl.preferences.library import PreferenceCase, PreferenceLibrary
from dacl.preferences.maintenance import Removed

__all__ = ["Episode", "PreferenceCase", "PreferenceLibrary", "Removed"]
