"""How the nearest cases' solutions are reused: the vote, and their adaptation to the query."""

from dacl.reuse.effects import Effect, Effects
from dacl.reuse.rules import PerUnit, Proportion
from dacl.reuse.voting import Voting

__all__ = ["Effect", "Effects", "PerUnit", "Proportion", "Voting"]
