"""Competence and case-base editing.

Pruning uses the votes of `predict`, before any adaptation, class weights or rule for drift, with a
k of at most 1,000. These rules are ours:

- After "footprint" or "cnn", each removed case that the vote got right is still right, unless
  `search="pme"` missed its neighbours. The cases at the ends of each range stay, so no distance
  changes.
- Those two keep a case unless its nearest kept case is right too, and every wrong voter is further
  off by at least the share `margin`. Of identical cases that disagree, they let the outvoted ones
  go.
- "bbnr" drops a case only if that puts right a case that it misled. Otherwise the sound neighbours
  of a noisy case would get the blame.
- A class that would lose every case is left whole, unless `keep_classes` is False.
- Cases with no solution, or with no attribute value, are never removed.
"""
