"""Distances, and the searches that find the nearest cases in a forest."""
