"""The store of cases and the k-d trees over it: building, changing and describing them."""
