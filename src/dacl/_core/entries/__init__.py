"""The stores of values that do not fit in cells."""
