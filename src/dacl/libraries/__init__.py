"""The public classes: KDTree, CaseLibrary, MCL and DACL."""
