"""Python values as the numbers that the trees hold, and queries as questions to them."""
