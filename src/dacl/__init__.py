"""Case-based reasoning in microseconds."""
