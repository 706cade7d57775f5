"""What libraries answer, and how it prints."""

from dacl._core.search.distances import tie_keys
from dacl.results.matches import CopiedMatches, Explanation, Match, Matches, Reason
from dacl.results.prediction import Adjustment, Adjustments, ClassAdjustment, Prediction

__all__ = [
    "Adjustment",
    "Adjustments",
    "ClassAdjustment",
    "CopiedMatches",
    "Explanation",
    "Match",
    "Matches",
    "Prediction",
    "Reason",
    "tie_keys",
]
