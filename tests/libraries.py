"""Every class of library, as the contract suite builds it."""

import dacl

MAKERS = {"CaseLibrary": dacl.CaseLibrary}
