"""What libraries answer, and how it prints."""

from dacl._core.search.distances import tie_keys
from dacl.results.matches import CopiedMatches, Explanation, Match, Matches, Prediction, Reason

__all__ = ["CopiedMatches", "Explanation", "Match", "Matches", "Prediction", "Reason", "tie_keys"]
