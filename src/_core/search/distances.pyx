"""Gives Python the names of the kinds and curves that distances.pxd defines."""
