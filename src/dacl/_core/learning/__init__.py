"""The loops over cases behind tuning, maintenance and preferences."""
